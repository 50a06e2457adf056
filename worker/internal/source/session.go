package source

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// sessionName is js/session.js, as a program reaches it.
const sessionName = moduleName + ".session"

// A hoisting turns the top-level declarations of a session's program into assignments, so that its variables are the session's.
type hoisting struct {
	*scan
	edits []edit
	// lexical and hoisted are as js/session.js takes them. constants are among the first.
	lexical, hoisted, constants []string
	// own are the names that the global scope cannot have, and inBlocks the functions that blocks declare.
	own, inBlocks []string
	// merging are as [scan.mergingNames] gives them. Each starts without a value.
	merging map[string]bool
	// functions assigns those of the top level.
	functions strings.Builder
}

// hoist takes the body of a function that V8 has accepted. It returns the new body, and what must stand before that function.
func hoist(body text, imported []string, merging map[string]bool) (_ text, guard string, _ *Error) {
	h := hoisting{scan: scanText(body), merging: merging}
	statements, start := h.outline(), 0
	for _, st := range statements {
		if err := h.add(st); err != nil {
			return text{}, "", err
		}
	}
	for _, st := range statements {
		if st.end != st.first+1 || !h.is(st.first, js.StringToken) {
			break
		}
		start = h.end(st.first) // a directive has to stay first
	}
	guard = h.guard(imported)
	return h.apply(append([]edit{{start, start, h.prologue()}}, h.edits...)), guard, nil
}

func (h *hoisting) add(st statement) *Error {
	switch st.kind {
	case variableDeclaration:
		if h.is(st.first, js.VarToken, js.LetToken, js.ConstToken) { // what using declares ends with the program
			return h.addVariables(st.first)
		}
	case classDeclaration:
		if name := h.declaredName(st); h.keep(&h.lexical, name) {
			h.edits = append(h.edits, h.surround(st.span, "void("+name+"=", ");")...)
		}
	case functionDeclaration:
		h.addFunction(st)
	case otherStatement:
		vars, functions, err := h.hoistedFrom(st)
		h.inBlocks = append(h.inBlocks, functions...)
		for _, keyword := range vars {
			if err == nil {
				err = h.addVariables(keyword)
			}
		}
		return err
	default:
	}
	return nil
}

// keep adds a name to a list, and reports whether its declaration has to become an assignment.
func (h *hoisting) keep(list *[]string, name string) bool {
	switch {
	case strings.HasPrefix(name, generatedPrefix):
		return false
	case slices.Contains([]string{"undefined", "NaN", "Infinity", "arguments", "let"}, name):
		list = &h.own
	}
	*list = append(*list, name)
	return true
}

func (h *hoisting) addVariables(keyword int) *Error {
	declarators, end := h.declarators(keyword + 1)
	names, err := h.boundNames(declarators)
	list := &h.lexical
	if h.is(keyword, js.VarToken) {
		list = &h.hoisted
	}
	for _, name := range names {
		if !h.keep(list, name) {
			return err
		}
		if h.is(keyword, js.ConstToken) {
			h.constants = append(h.constants, name)
		}
	}
	if h.is(end, js.OfToken, js.InToken) && !h.at(end).newline || h.is(keyword-1, js.OpenParenToken) && !h.is(end, js.SemicolonToken) {
		h.edits = append(h.edits, h.replace(span{keyword, keyword + 1}, ""))
		return err
	}
	h.edits = append(h.edits, h.replace(span{keyword, keyword + 1}, "void("))
	for _, d := range declarators {
		if at := h.end(d.binding); d.value == (span{}) && h.is(keyword, js.LetToken) {
			h.edits = append(h.edits, edit{at, at, "=void 0"})
		}
	}
	closer := ");"
	if h.is(end, js.SemicolonToken) {
		closer = ")"
	}
	h.edits = append(h.edits, edit{h.end(end - 1), h.end(end - 1), closer})
	return err
}

// addFunction leaves the function without a name of its own, which would hide the session's variable from it.
func (h *hoisting) addFunction(st statement) {
	at := h.functionName(st.first)
	name, maker := h.word(at), generatedPrefix+"function"+strconv.Itoa(at)
	if h.keep(&h.hoisted, name) {
		around := h.surround(st.span, hoistedMaker(maker, name), hoistedMakerEnd(name))
		h.edits = append(h.edits, around[0], h.replace(span{at, at + 1}, ""), around[1])
		h.functions.WriteString(name + "=" + maker + "();")
	}
}

// hoistedMaker starts a function that makes the function expression after it, under a name, before the first statement runs.
func hoistedMaker(maker, name string) string {
	return "function " + maker + "(){return{[" + literal(name) + "]:"
}

func hoistedMakerEnd(name string) string { return "}[" + literal(name) + "]}" }

func (h *hoisting) prologue() string {
	h.hoistGlobalProperties()
	var code strings.Builder
	for _, name := range h.own {
		code.WriteString(";var " + name)
	}
	code.WriteString(";" + sessionName + ".declare(" + list(h.lexical) + "," + list(h.hoisted) + ",{__proto__:null,")
	for _, name := range h.inBlocks {
		code.WriteString("[" + literal(name) + "]:()=>typeof " + name + `==="function"&&` + name + ",")
	}
	code.WriteString("});")
	for _, name := range h.hoisted {
		if h.merging[name] {
			code.WriteString(name + "=void 0;")
		}
	}
	return code.String() + h.functions.String()
}

// hoistGlobalProperties declares at once each variable whose stand-in the program could take for a property of the global object.
func (h *hoisting) hoistGlobalProperties() {
	reached, assigned, all := map[string]bool{}, h.assignedNames(), false
	for i := range h.tokens {
		switch word := h.word(i); {
		case word != "globalThis" && word != "self" || !h.refers(i):
		case h.is(i+1, js.DotToken, js.OptChainToken) && !h.is(i+2, js.OpenBracketToken):
			reached[h.word(i+2)] = true
		case !assigned[word]:
			all = true
		}
	}
	var lexical []string
	for _, name := range h.lexical {
		if all || reached[name] {
			h.hoisted = append(h.hoisted, name)
		} else {
			lexical = append(lexical, name)
		}
	}
	h.lexical = lexical
}

// mergingNames are those of TypeScript's enums and namespaces, which compile to code that adds to any value that the name has.
func (s *scan) mergingNames() map[string]bool {
	names := map[string]bool{}
	for i := 0; i < len(s.tokens); i = s.skip(i) {
		if slices.Contains([]string{"enum", "namespace"}, s.word(i)) && s.isName(i+1) && s.is(i+2, js.OpenBraceToken, js.DotToken) {
			names[s.word(i+1)] = true
		}
	}
	return names
}

// guard keeps constants constant. It slows every global, so it is only for those that seem to be assigned.
func (h *hoisting) guard(imported []string) string {
	assigned := h.assignedVariables()
	isSafe := func(name string) bool { return !assigned[name] || slices.Contains(h.own, name) }
	declared, imported := slices.DeleteFunc(h.constants, isSafe), slices.DeleteFunc(imported, isSafe)
	if len(declared)+len(imported) == 0 {
		return ""
	}
	return "with(" + sessionName + ".constants(" + list(declared) + "," + list(imported) + "))"
}
