package source

import (
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// Names by which a program or module reaches the loader.
const (
	moduleName  = generatedPrefix + "module"
	importsName = generatedPrefix + "imports"
)

// A linkage is what a program or module imports and exports.
type linkage struct {
	requests []request
	exports  []export
	dynamic  []dynamicRequest
	computed bool // some import() or require() has a specifier that is no literal
	meta     bool // it uses import.meta
	require  bool // it uses require without testing for it
	// isESM says that it has syntax which only an ES module may have.
	isESM                          bool
	usesCommonJS, testsForCommonJS bool
	// prologue hoists a default function that has no name.
	prologue string
}

// A request is one static "from".
type request struct {
	specifier string
	offset    int
	bindings  []binding
	star      bool // export * from
}

// A dynamicRequest is an import() or a require() of a literal.
type dynamicRequest struct {
	specifier string
	wanted    bool // its value is used
}

// A binding and an export are as in a Description of js/modules.js.
type binding struct {
	Local   string  `json:"local"`
	Request int     `json:"request"`
	Name    *string `json:"name"` // nil for the namespace
	Checked bool    `json:"checked"`
	// used is false for what may name only a type.
	used   bool
	offset int
}

type export struct {
	Name     string `json:"name"`
	Local    string `json:"local"`
	Assigned bool   `json:"assigned"`
}

func (l *linkage) needsLoader() bool {
	return len(l.requests) > 0 || len(l.dynamic) > 0 || l.computed || l.meta || l.require
}

func (l *linkage) defaultExport() string {
	for _, e := range l.exports {
		if e.Name == "default" {
			return e.Local
		}
	}
	return ""
}

func (l *linkage) importedNames() []string {
	var names []string
	for _, req := range l.requests {
		for _, b := range req.bindings {
			names = append(names, b.Local)
		}
	}
	return names
}

// A linkageReader fills a linkage and collects the edits that take module
// syntax out of the text. It leaves in place whatever it does not understand,
// for V8 to refuse.
type linkageReader struct {
	*scan
	linkage
	edits []edit
}

func (s *scan) readLinkage(statements []statement) (linkage, []edit, *Error) {
	r := linkageReader{scan: s}
	for _, st := range statements {
		r.isESM = r.isESM || st.kind == importStatement || st.kind == exportList || st.exported()
		switch {
		case st.kind == importStatement && r.readImport(st), st.kind == exportList && r.readExportList(st):
			r.edits = append(r.edits, s.replace(st.span, ";"))
		case st.isDefault():
			r.readDefault(st)
		case st.exported():
			if err := r.readExportedDeclaration(st); err != nil {
				return linkage{}, nil, err
			}
		}
	}
	r.readExpressions()
	r.markUsed(statements)
	if len(r.exports) > 0 {
		assigned := s.assignedVariables()
		for i, e := range r.exports {
			r.exports[i].Assigned = assigned[e.Local]
		}
	}
	return r.linkage, r.edits, nil
}

func (r *linkageReader) readImport(st statement) bool {
	var bindings []binding
	i := st.first + 1
	if r.is(i, js.StringToken) {
		return r.readRequest(i, request{})
	}
	if r.isName(i) {
		bindings = append(bindings, binding{Local: r.word(i), Name: new("default"), offset: r.start(i)})
		if r.is(i+1, js.FromToken) {
			return r.readRequest(i+2, request{bindings: bindings})
		} else if !r.is(i+1, js.CommaToken) {
			return false
		}
		i += 2
	}
	if r.is(i, js.MulToken) && r.is(i+1, js.AsToken) && r.isName(i+2) && r.is(i+3, js.FromToken) {
		return r.readRequest(i+4, request{bindings: append(bindings, binding{Local: r.word(i + 2), offset: r.start(i + 2)})})
	}
	pairs, ok := r.namePairs(i)
	for _, pair := range pairs {
		ok = ok && r.isName(pair.as)
		bindings = append(bindings, binding{Local: r.word(pair.as), Name: new(unquote(r.word(pair.name))), offset: r.start(pair.name)})
	}
	return ok && r.is(r.skip(i), js.FromToken) && r.readRequest(r.skip(i)+1, request{bindings: bindings})
}

func (r *linkageReader) readRequest(specifier int, req request) bool {
	if !r.is(specifier, js.StringToken) {
		return false
	}
	req.specifier, req.offset = unquote(r.word(specifier)), r.start(specifier)
	r.requests = append(r.requests, req)
	return true
}

type namePair struct{ name, as int }

// namePairs reads "{a, b as c}".
func (s *scan) namePairs(i int) (pairs []namePair, ok bool) {
	if !s.is(i, js.OpenBraceToken) {
		return nil, false
	}
	named := func(i int) bool { return js.IsIdentifierName(s.kind(i)) || s.is(i, js.StringToken) }
	for i++; !s.is(i, js.CloseBraceToken); {
		pair := namePair{i, i}
		if s.is(i+1, js.AsToken) {
			pair.as = i + 2
		}
		if !named(pair.name) || !named(pair.as) || !s.is(pair.as+1, js.CommaToken, js.CloseBraceToken) {
			return nil, false
		}
		pairs = append(pairs, pair)
		i = s.accept(pair.as+1, js.CommaToken)
	}
	return pairs, true
}

func (r *linkageReader) readExportList(st statement) bool {
	i := st.first + 1
	if r.is(i, js.MulToken) {
		if r.is(i+1, js.FromToken) {
			return r.readRequest(i+2, request{star: true})
		}
		return r.is(i+1, js.AsToken) && r.is(i+3, js.FromToken) &&
			r.readRequest(i+4, request{bindings: []binding{{Local: r.reexport(i + 2)}}})
	}
	pairs, ok := r.namePairs(i)
	if !r.is(r.skip(i), js.FromToken) {
		for _, pair := range pairs {
			ok = ok && r.isName(pair.name)
			r.exports = append(r.exports, export{Name: unquote(r.word(pair.as)), Local: r.word(pair.name)})
		}
		return ok
	}
	var req request
	for _, pair := range pairs {
		req.bindings = append(req.bindings, binding{Local: r.reexport(pair.as), Name: new(unquote(r.word(pair.name)))})
	}
	return ok && r.readRequest(r.skip(i)+1, req)
}

// reexport exports, under the name at token i, a variable for the caller to import.
func (r *linkageReader) reexport(i int) (local string) {
	local = generatedPrefix + "export" + strconv.Itoa(len(r.exports))
	r.exports = append(r.exports, export{Name: unquote(r.word(i)), Local: local})
	return local
}

// declaredName returns the variable that a function, class or default export ends up in.
func (s *scan) declaredName(st statement) string {
	i := st.first
	for st.kind == classDeclaration && i < st.end && !s.is(i, js.ClassToken) { // past any decorators
		i = s.skip(i)
	}
	switch {
	case st.kind == functionDeclaration && s.functionName(i) >= 0:
		return s.word(s.functionName(i))
	case st.kind == classDeclaration && s.isName(i+1):
		return s.word(i + 1)
	default:
		return defaultName
	}
}

// readDefault gives a function or a class that has no name the name "default", as a property's value gets its key.
func (r *linkageReader) readDefault(st statement) {
	if r.defaultExport() != "" {
		return
	}
	name := r.declaredName(st)
	r.exports = append(r.exports, export{Name: "default", Local: name})
	_, isFunction := r.functionLiteral(st.span)
	before, after := ";", ""
	switch {
	case name != defaultName:
	case st.kind == functionDeclaration:
		const maker = defaultName + "_maker"
		r.prologue = name + "=" + maker + "();"
		before, after = ";var "+name+";"+name+"??="+maker+"();"+hoistedMaker(maker, "default"), hoistedMakerEnd("default")
	case isFunction || st.kind == classDeclaration || r.is(st.first+1, js.ClassToken) && r.is(st.first, js.OpenParenToken):
		before, after = ";const "+name+"={default:", "}.default;"
	default:
		before = ";const " + name + "="
	}
	end := r.end(st.end - 1)
	r.edits = append(r.edits, r.replace(st.keywords, before), edit{end, end, after})
}

func (r *linkageReader) readExportedDeclaration(st statement) (err *Error) {
	var names []string
	switch st.kind {
	case functionDeclaration, classDeclaration:
		names = []string{r.declaredName(st)}
	case variableDeclaration:
		list, _ := r.declarators(r.firstBinding(st.first))
		names, err = r.boundNames(list)
	default:
		return nil
	}
	for _, name := range names {
		r.exports = append(r.exports, export{Name: name, Local: name})
	}
	r.edits = append(r.edits, r.replace(st.keywords, ";"))
	return err
}

// readExpressions finds import(), import.meta, and the signs of CommonJS.
func (r *linkageReader) readExpressions() {
	testsRequire := false
	for i, t := range r.tokens {
		switch word, tested := r.word(i), r.is(i-1, js.TypeofToken); {
		case word == "require" && r.refers(i):
			r.require, r.usesCommonJS, testsRequire = true, true, testsRequire || tested
			if r.isCall(i) {
				r.readDynamic(i, true)
			} else {
				r.computed = r.computed || !tested && !r.is(i+1, js.DotToken)
			}
		case (word == "module" || word == "exports") && r.refers(i):
			r.usesCommonJS, r.testsForCommonJS = true, r.testsForCommonJS || tested
		case t.kind != js.ImportToken:
		case r.is(i+1, js.DotToken) && r.word(i+2) == "meta":
			r.meta, r.isESM = true, true
			r.edits = append(r.edits, r.replace(span{i, i + 1}, moduleName))
		case r.isCall(i):
			alone := r.is(i-1, js.AwaitToken) && (r.at(i-1).newline && r.at(i-2).operand || r.is(i-2, endToken, js.SemicolonToken, js.OpenBraceToken))
			r.readDynamic(i, !alone || r.is(r.skip(i+1), js.DotToken, endToken))
			r.edits = append(r.edits, r.replace(span{i, i + 1}, moduleName+".importModule"))
		}
	}
	r.require = r.require && !testsRequire
}

func (r *linkageReader) readDynamic(callee int, wanted bool) {
	if r.is(callee+2, js.StringToken) && r.is(callee+3, js.CloseParenToken, js.CommaToken) {
		r.dynamic = append(r.dynamic, dynamicRequest{unquote(r.word(callee + 2)), wanted})
	} else {
		r.computed = true
	}
}

// markUsed tells imports of values from those that may name only a type.
func (r *linkageReader) markUsed(statements []statement) {
	if len(r.requests) == 0 {
		return
	}
	used := map[string]bool{}
	for _, st := range statements {
		for i := st.first; i < st.end && st.kind != importStatement && st.kind != exportList; i++ {
			if r.refers(i) {
				used[r.word(i)] = true
			}
		}
	}
	for _, req := range r.requests {
		for i, b := range req.bindings {
			req.bindings[i].used = used[b.Local]
		}
	}
}

// unquote returns the value of a string literal, and a name as it is.
func unquote(word string) string {
	if len(word) < 2 || word[0] != '"' && word[0] != '\'' {
		return word
	}
	var value strings.Builder
	for rest := word[1 : len(word)-1]; rest != ""; {
		r, _, tail, err := strconv.UnquoteChar(rest, 0)
		if err != nil { // an escape that Go lacks, such as \/, stands for its character
			r, tail = rune(rest[min(1, len(rest)-1)]), rest[min(2, len(rest)):]
		}
		value.WriteRune(r)
		rest = tail
	}
	return value.String()
}
