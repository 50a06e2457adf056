package source

import (
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/tdewolff/parse/v2/js"
)

// placeName holds the place of an enum or a namespace while esbuild compiles it.
const placeName = "__paddock_place;"

// finish makes the edits, including those that depend on how the whole text uses a name.
func (e *eraser) finish() *scan {
	declared, variables, types := e.namesIn(typeName), e.namesIn(variableNames), e.namesIn(typeSyntax)
	for i, f := range e.found {
		if f.kind == angles && !e.compares(f.span, variables, types) {
			e.found[i].kind, e.found[i].edit = typeSyntax, e.suffix(f.span)
		}
	}
	types = e.namesIn(typeSyntax)
	values, exported := e.keptNames(), e.namesIn(exportClause)

	var edits []edit
	var hoisted, declarations []finding
	for _, f := range e.found {
		switch f.kind {
		case insertion, typeSyntax:
			edits = append(edits, f.edit)
		case generated:
			if f.block == 0 && e.isConstantEnum(f.span) {
				edits, hoisted = append(edits, e.replace(f.span, ";")), append(hoisted, f)
			} else {
				edits, declarations = append(edits, e.replace(f.span, ";"+placeName)), append(declarations, f)
			}
		case importClause:
			edits = append(edits, e.importEdits(f.span, types, func(name string) bool { return values[name] || exported[name] })...)
		case exportClause:
			edits = append(edits, e.exportEdits(f.span, func(name string) bool { return declared[name] && !values[name] })...)
		default:
		}
	}
	// An insertion has to come before a deletion that starts at its offset.
	slices.SortStableFunc(edits, func(a, b edit) int { return min(a.to-a.from, 1) - min(b.to-b.from, 1) })
	erased, ok := e.fill(addPlaces(e.apply(edits), len(hoisted)), append(hoisted, declarations...))
	if !ok {
		return nil
	}
	return scanText(erased)
}

// namesIn leaves out the names of a type's members and parameters.
func (e *eraser) namesIn(kind findingKind) map[string]bool {
	names := map[string]bool{}
	for _, f := range e.found {
		for i := f.first; i < f.end && f.kind == kind; i++ {
			if e.isName(i) && (kind != typeSyntax || !e.is(e.accept(i+1, js.QuestionToken), js.ColonToken) || e.is(i-1, js.QuestionToken)) {
				names[e.word(i)] = true
			}
		}
	}
	return names
}

// keptNames are those that may refer to a variable, outside imports and export lists.
func (e *eraser) keptNames() map[string]bool {
	gone := make([]bool, len(e.tokens))
	for _, f := range e.found {
		for i := f.first; i < f.end && (f.kind == typeSyntax || f.kind == importClause || f.kind == exportClause); i++ {
			gone[i] = true
		}
	}
	names := map[string]bool{}
	for i := range e.tokens {
		if !gone[i] && e.isName(i) && (!e.isKey(i) || gone[i+1]) {
			names[e.word(i)] = true
		}
	}
	return names
}

// compares reports whether angle brackets are spaced like operators or start with a value, as in f(i<n, j>(k + 1)).
func (e *eraser) compares(p span, variables, types map[string]bool) bool {
	first := e.accept(p.first+1, js.OpenParenToken)
	if js.IsNumeric(e.kind(first)) { // a type too, but not in a list with a variable
		first = e.accept(first+1, js.CommaToken)
	}
	name := e.word(first)
	if e.isSpaced(p.first) {
		return variables[name] || !types[name] && e.comparesValues(p.first, nil)
	}
	return variables[name] && !types[name]
}

// specifiers returns the entries of a clause's list in braces, each with its comma.
func (e *eraser) specifiers(clause span) (list []span) {
	i := clause.first + 1
	if e.is(i+1, js.CommaToken) {
		i += 2
	}
	if !e.is(i, js.OpenBraceToken) {
		return nil
	}
	for first, end := i+1, e.skip(i)-1; first < end; first = i {
		for i = first + 1; i < end && !e.is(i-1, js.CommaToken); {
			i++
		}
		list = append(list, span{first, i})
	}
	return list
}

// readSpecifier tells "type a" and "type a as b" from "type" and "type as b".
func (e *eraser) readSpecifier(p span) (last string, isType bool) {
	if e.is(p.end-1, js.CommaToken) {
		p.end--
	}
	return e.word(p.end - 1), e.word(p.first) == "type" && (p.end-p.first)%2 == 0
}

// importEdits drops an import that serves types alone. One that serves nothing still runs its module, as in JavaScript.
func (e *eraser) importEdits(clause span, types map[string]bool, isValue func(string) bool) (edits []edit) {
	var names []string
	for i := clause.first + 1; i < clause.end && !e.is(i, js.OpenBraceToken); i++ {
		if e.isName(i) && e.is(i+1, js.CommaToken, js.FromToken) {
			names = append(names, e.word(i))
		}
	}
	for _, p := range e.specifiers(clause) {
		if name, isType := e.readSpecifier(p); isType {
			edits = append(edits, e.replace(p, ""))
		} else {
			names = append(names, name)
		}
	}
	if !slices.ContainsFunc(names, isValue) && (len(edits) > 0 || slices.ContainsFunc(names, func(name string) bool { return types[name] })) {
		return []edit{e.replace(clause, ";")}
	}
	return edits
}

func (e *eraser) exportEdits(clause span, onlyType func(string) bool) (edits []edit) {
	if e.is(clause.first+1, js.DefaultToken) && onlyType(e.word(clause.first+2)) {
		return []edit{e.replace(clause, ";")}
	}
	local, list := e.skip(clause.first+1) == clause.end, e.specifiers(clause)
	for _, p := range list {
		if _, isType := e.readSpecifier(p); isType || local && onlyType(e.word(p.first)) {
			edits = append(edits, e.replace(p, ""))
		}
	}
	if len(edits) > 0 && len(edits) == len(list) {
		return []edit{e.replace(clause, ";")}
	}
	return edits
}

// isConstantEnum reports whether a declaration is an enum that reads no variable. A compiler
// would put its values where they are used, so a program may use them before the declaration.
func (e *eraser) isConstantEnum(p span) bool {
	keyword := e.accept(e.accept(p.first, js.ExportToken), js.ConstToken)
	own := map[string]bool{e.word(keyword + 1): true}
	for i := keyword + 2; i < p.end; i++ {
		if e.is(i-1, js.CommaToken) || i == keyword+3 {
			own[e.word(i)] = true
		} else if e.isName(i) && !own[e.word(i)] {
			return false
		}
	}
	return e.is(keyword, js.EnumToken)
}

// addPlaces puts them at the start, but after any "use strict".
func addPlaces(t text, count int) text {
	if count == 0 {
		return t
	}
	s, offset := scanText(t), 0
	if s.is(0, js.StringToken) && s.expressionEnd(0, false) == 1 && unquote(s.word(0)) == "use strict" {
		offset = s.end(0)
	}
	return t.apply([]edit{{offset, offset, ";" + strings.Repeat(placeName, count)}})
}

// fill has esbuild compile enums and namespaces, and puts them in their places.
func (e *eraser) fill(erased text, declarations []finding) (text, bool) {
	if len(declarations) == 0 {
		return erased, true
	}
	blocks := map[int][]span{}
	for _, d := range declarations {
		blocks[d.block] = append(blocks[d.block], d.span)
	}
	compiled := map[int][]text{}
	for block, spans := range blocks {
		if compiled[block] = e.compile(spans, block > 0); compiled[block] == nil {
			return text{}, false
		}
	}
	between := splitAtPlaces(erased)
	if len(between) != len(declarations)+1 {
		return text{}, false
	}
	var b builder
	exported := map[string]bool{}
	for i, d := range declarations {
		code := compiled[d.block][0]
		compiled[d.block] = compiled[d.block][1:]
		b.add(between[i])
		// Of several declarations that merge, one exports the name.
		if words := strings.Fields(code.code); e.is(d.first, js.ExportToken) && len(words) > 1 && words[0] == "var" && !exported[words[1]] {
			exported[words[1]] = true
			b.write("export ")
		}
		b.add(code)
	}
	b.add(between[len(declarations)])
	return b.text(), true
}

// compile takes the declarations of one block together, since they may merge.
func (e *eraser) compile(declarations []span, nested bool) []text {
	var b builder
	for _, p := range declarations {
		b.write(placeName)
		b.copy(e.text, e.start(e.accept(p.first, js.ExportToken)), e.end(p.end-1))
	}
	b.write(placeName)
	input := b.text()
	if nested {
		input = enclose("{", input, "}")
	}
	output, err := transform(input, api.TransformOptions{Loader: api.LoaderTS})
	if err != nil {
		return nil
	}
	parts := splitAtPlaces(restoreNames(scanText(input), output))
	// Anything before the first place would be a helper that the code needs.
	if len(parts) != len(declarations)+2 || strings.Trim(parts[0].code, "{ \n") != "" {
		return nil
	}
	return parts[1:]
}

func splitAtPlaces(t text) (parts []text) {
	offset := 0
	for part := range strings.SplitSeq(t.code, placeName) {
		parts = append(parts, t.slice(offset, offset+len(part)))
		offset += len(part) + len(placeName)
	}
	return parts
}
