package source

import (
	"fmt"
	"slices"

	"github.com/tdewolff/parse/v2/js"
)

// Names that generated code adds to a program's scope.
const (
	generatedPrefix = "__paddock_"
	defaultName     = generatedPrefix + "default" // a default export with no name of its own
	valueName       = generatedPrefix + "value"
	recordName      = generatedPrefix + "record"
)

// A function is one that the top level declares or holds in a variable.
type function struct {
	span       // its name and body
	name       string
	parameters bool
}

// functionLiteral reports whether p is a function and nothing more.
func (s *scan) functionLiteral(p span) (parameters, ok bool) {
	for s.is(p.first, js.OpenParenToken) && s.skip(p.first) == p.end {
		p = span{p.first + 1, p.end - 1}
	}
	if p.first >= p.end {
		return false, false
	}
	if i := s.functionKeyword(p.first); i >= 0 {
		i = max(s.accept(i+1, js.MulToken), s.functionName(p.first)+1)
		return !s.is(i+1, js.CloseParenToken), s.bodyEnd(p.first) == p.end
	}
	i := p.first
	if !s.is(i+1, js.ArrowToken) {
		i = s.accept(i, js.AsyncToken)
	}
	return !s.is(i+1, js.CloseParenToken), s.is(s.skip(i), js.ArrowToken) && s.expressionEnd(i, true) >= p.end
}

func (s *scan) functionsOf(st statement) []function {
	var found []function
	switch {
	case st.kind == functionDeclaration || st.isDefault():
		if parameters, ok := s.functionLiteral(st.span); ok {
			found = append(found, function{st.span, s.declaredName(st), parameters})
		}
	case st.kind == variableDeclaration:
		list, _ := s.declarators(s.firstBinding(st.first))
		for _, d := range list {
			if parameters, ok := s.functionLiteral(d.value); ok && s.isName(d.binding) {
				found = append(found, function{span{d.binding, d.value.end}, s.word(d.binding), parameters})
			}
		}
	}
	return found
}

// isObjectLiteral reports whether a block was meant as an object, as in a last line of "{total, rows}".
func (s *scan) isObjectLiteral(st statement) bool {
	if st.kind != otherStatement || !s.is(st.first, js.OpenBraceToken) {
		return false
	}
	for i := st.first + 1; i < st.end; i = s.skip(i) {
		if s.is(i, js.SemicolonToken) {
			return false
		}
	}
	key := st.first + 1
	if after := s.skip(key); s.is(after, js.ColonToken) {
		return !isHeader(s.kind(after+1)) && !s.is(after+1, js.DoToken, js.SwitchToken, js.TryToken)
	}
	return s.is(key, js.EllipsisToken) || s.isName(key) && s.is(key+1, js.CommaToken, js.CloseBraceToken)
}

// A resultPlan works out which edits make a program return its result.
type resultPlan struct {
	*scan
	statements      []statement // without imports, export lists and "use strict"
	functions       []function
	retain, session bool
}

// resultEdits takes the variable that holds the default export, or "".
func (s *scan) resultEdits(statements []statement, defaultExport string, tr translator) []edit {
	p := resultPlan{scan: s, retain: tr.retain, session: tr.kind == sessionKind}
	for _, st := range statements {
		directive := st.end == st.first+1 && !st.exported() && s.is(st.first, js.StringToken) && unquote(s.word(st.first)) == "use strict"
		if st.kind != importStatement && st.kind != exportList && !directive {
			p.statements = append(p.statements, st)
			p.functions = append(p.functions, s.functionsOf(st)...)
		}
	}
	last, hasLast := p.lastExpression()
	if defaultExport != "" {
		return p.defaultExportEdits(defaultExport, last, hasLast)
	}
	if parameters, ok := s.functionLiteral(last); ok {
		return s.surround(last, "return (", ")"+p.arguments(parameters)+";")
	}
	entry, hasEntry := p.uncalledEntry()
	switch {
	case hasLast && hasEntry && entry.first < last.first:
		edits := s.surround(last, "const "+valueName+" = await (", ");if ("+valueName+" !== void 0) return "+valueName+";")
		return append(edits, p.atEnd("return "+entry.name+p.arguments(entry.parameters)))
	case hasEntry:
		return []edit{p.atEnd("return " + entry.name + p.arguments(entry.parameters))}
	case hasLast:
		return s.surround(last, "return await (", ");")
	default:
		return nil
	}
}

// arguments is what follows an entry function: a call, unless it is to be retained.
func (p resultPlan) arguments(parameters bool) string {
	if p.retain && parameters {
		return ""
	}
	return "()"
}

// atEnd starts with a declaration because, unlike a semicolon, that cannot
// complete a text that was cut off after "if (x)".
func (p resultPlan) atEnd(code string) edit {
	end := p.end(len(p.tokens) - 1)
	return edit{end, end, "\nconst __paddock_end = 0;" + code + ";"}
}

// lastExpression finds the expression that ends the program. Declarations of
// functions may follow it if it uses one of them, since they are hoisted.
func (p resultPlan) lastExpression() (span, bool) {
	i := len(p.statements) - 1
	hoisted := map[string]bool{}
	for ; i >= 0 && p.statements[i].kind == functionDeclaration; i-- {
		hoisted[p.declaredName(p.statements[i])] = true
	}
	if i < 0 {
		return span{}, false
	}
	st := p.statements[i]
	if st.exported() || st.kind != expressionStatement && !p.isObjectLiteral(st) {
		return span{}, false
	}
	counts := len(hoisted) == 0
	for j := st.first; j < st.end && !counts; j++ {
		counts = p.refers(j) && hoisted[p.word(j)]
	}
	if !counts {
		return span{}, false
	}
	return st.span, true
}

func (p resultPlan) function(name string) (function, bool) {
	for _, f := range slices.Backward(p.functions) { // the last of a name wins
		if f.name == name {
			return f, true
		}
	}
	return function{}, false
}

// uncalledEntry finds main, or the function that is the whole program, if nothing else refers to it.
func (p resultPlan) uncalledEntry() (function, bool) {
	entry, ok := p.function("main")
	if !ok && len(p.statements) == 1 && len(p.functions) == 1 {
		// In a session, one that needs arguments is there for later programs.
		entry, ok = p.functions[0], !p.session || p.retain || !p.functions[0].parameters
	}
	if !ok {
		return function{}, false
	}
	for _, st := range p.statements {
		for i := st.first; i < st.end; i++ {
			if p.word(i) == entry.name && p.refers(i) && !entry.holds(i) {
				if !p.isCall(i) && p.shadows(st, entry.name) {
					break
				}
				return function{}, false
			}
		}
	}
	return entry, true
}

// defaultExportEdits returns the export, or what calling it gives. A program
// that calls the function itself is not made to run it twice: that call counts.
func (p resultPlan) defaultExportEdits(name string, last span, hasLast bool) []edit {
	entry, known := p.function(p.aliased(name))
	var calls []edit
	for i := range p.tokens {
		if known && p.isName(i) && p.word(i) == entry.name && p.isCall(i) && !entry.holds(i) {
			calls = append(calls, p.surround(span{i, p.skip(i + 1)}, recordName+"(", ")")...)
		}
	}
	var code string
	switch {
	case known && p.arguments(entry.parameters) == "":
		code, calls = "return "+name, nil
	case len(calls) > 0:
		code = fmt.Sprintf("var %[1]s;function %[2]s(value) { %[1]s = {value}; return value } return %[1]s ? %[1]s.value : %[3]s()",
			valueName, recordName, name)
	case p.retain:
		code = fmt.Sprintf(`return typeof %[1]s === "function" && !%[1]s.length ? %[1]s() : %[1]s`, name)
	default:
		code = fmt.Sprintf(`return typeof %[1]s === "function" ? %[1]s() : %[1]s`, name)
	}
	if hasLast {
		await := p.surround(last, "await (", ");")
		calls = slices.Concat(await[:1], calls, await[1:])
	}
	return append(calls, p.atEnd(code))
}

// aliased sees through "export default name".
func (p resultPlan) aliased(name string) string {
	for _, st := range p.statements {
		if st.isDefault() && st.end == st.first+1 {
			return p.word(st.first)
		}
	}
	return name
}
