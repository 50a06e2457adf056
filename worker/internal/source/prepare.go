package source

import (
	"slices"
	"strings"
)

func prepare(in Input, compile compiler) (text, *Error) {
	code, err := decode("", in.Code)
	if err != nil {
		return text{}, err
	}
	tr := translator{compile: compile, kind: programKind, retain: in.Retain}
	if in.Session {
		tr.kind = sessionKind
	}
	program, err := tr.translateMarkdown(code)
	if err != nil {
		return text{}, err
	}
	if program.kind == programKind && !program.needsLoader() {
		return program.function, nil
	}
	script, err := link(program, in.Modules, compile)
	if err != nil {
		return text{}, err
	}
	return script, compile.check(script)
}

// unitKind is the kind of a Description in js/modules.js.
type unitKind string

const (
	programKind unitKind = "program"
	sessionKind unitKind = "session"
	moduleKind  unitKind = "module"
	commonKind  unitKind = "common"
	scriptKind  unitKind = "script"
	jsonKind    unitKind = "json"
)

// A unit is a program or module in a form that V8 accepts.
type unit struct {
	linkage
	compile compiler
	kind    unitKind
	// scan is the JavaScript that the linkage's offsets refer to, and body what is left of it without module syntax.
	scan *scan
	body text
	// typed says that it was TypeScript, and lowered that it has syntax which V8 lacks.
	typed, lowered bool
	// function is an expression for a Factory of js/modules.js. For a plain program that needs none, it is one for an async function.
	function text
}

// A translator makes a unit of one text.
type translator struct {
	compile compiler
	kind    unitKind
	// typed says that it is known to be TypeScript, and common to be CommonJS.
	typed, common bool
	retain        bool
	// merging are the enums and namespaces of a session's program, found before its types were stripped.
	merging map[string]bool
}

func moduleTranslator(extension string, compile compiler) translator {
	return translator{
		compile: compile, kind: moduleKind,
		typed: slices.Contains([]string{".ts", ".mts", ".cts"}, extension), common: extension == ".cjs" || extension == ".cts",
	}
}

// translateMarkdown translates a text's fence, unless it has none or is a program with one in a literal.
func (tr translator) translateMarkdown(whole text) (unit, *Error) {
	code, doubtful, err := unfence(whole)
	if doubtful {
		if u, err := tr.translate(whole); err == nil {
			return u, nil
		}
	}
	if err != nil {
		return unit{}, err
	}
	return tr.translate(code)
}

// translate tries the cheapest reading first: JavaScript as it stands, then
// TypeScript, then that with syntax lowered for an older V8.
//
// Only code whose brackets are certain to pair up is put in a function, so
// none can close the function and open another.
func (tr translator) translate(code text) (unit, *Error) {
	code, err := escapeNUL(dropShebang(code))
	if err != nil {
		return unit{}, err
	}
	s := scanText(code)
	if !tr.typed && !s.broken && !s.guessed && !s.hasTypeArguments() {
		if u, err := tr.read(s, false); err == nil {
			return u, nil
		}
	}
	tr.typed = true
	if tr.kind == sessionKind && !s.broken {
		tr.merging = s.mergingNames()
	}
	if s, err = stripTypes(s); err != nil {
		return unit{}, err
	}
	u, err := tr.read(s, false)
	if err != nil {
		return tr.read(s, true)
	}
	return u, nil
}

// read makes a unit of JavaScript.
func (tr translator) read(s *scan, lower bool) (unit, *Error) {
	statements := s.outline()
	links, edits, err := s.readLinkage(statements)
	if err != nil {
		return unit{}, err
	}
	if tr.kind != moduleKind {
		edits = append(edits, s.resultEdits(statements, links.defaultExport(), tr)...)
	}
	if lower {
		edits = append(edits, s.regExpEdits()...)
	}
	u := unit{linkage: links, compile: tr.compile, kind: tr.kind, scan: s, body: s.apply(edits), typed: tr.typed, lowered: lower}
	// As in Node, what cannot be CommonJS is an ES module.
	if common := u; tr.kind == moduleKind && !links.isESM && (tr.common || links.usesCommonJS) {
		if common.kind = commonKind; common.wrap("", nil) == nil {
			return common, nil
		}
	}
	if err := u.wrap("", nil); err != nil || tr.kind != sessionKind {
		return u, err
	}
	// V8 has judged the declarations as they were written. Only now are they taken out.
	var guard string
	if u.body, guard, err = hoist(u.body, u.importedNames(), tr.merging); err != nil {
		return unit{}, err
	}
	return u, u.wrap(guard, nil)
}

// wrap sets the function. guard is the head of a statement that is to enclose it.
// live maps the imports that have to be read afresh at each use to the expression that does that.
func (u *unit) wrap(guard string, live map[string]string) (err *Error) {
	head := "async function(){"
	switch u.kind {
	case commonKind:
		head = "function(module,exports,require){"
	case moduleKind:
		head += `"use strict";` + u.declareExports()
	default:
	}
	u.function = enclose("("+head, u.body, "\n})")
	if u.lowered || len(live) > 0 {
		if u.function, err = rewrite(u.function, live, u.lowered); err != nil {
			return err
		}
	}
	if u.kind != programKind || u.needsLoader() {
		var b builder
		b.write("(function(", moduleName, ",", importsName)
		if u.require && u.kind != sessionKind { // a session has it as a global, which its variables can hide
			b.write(",require")
		}
		b.write("){")
		u.bindImports(&b, live)
		b.write(guard, "return ")
		b.add(u.function)
		b.write("})")
		u.function = b.text()
	}
	return u.compile.check(u.function)
}

// hasVariable is false for what a module only passes on, and for what a session binds itself.
func (u *unit) hasVariable(b binding) bool {
	if strings.HasPrefix(b.Local, generatedPrefix) {
		return u.kind != moduleKind
	}
	return u.kind != sessionKind
}

// bindImports makes a constant of each import that is not live.
func (u *unit) bindImports(b *builder, live map[string]string) {
	done := map[string]bool{} // the loader refuses a name that is imported twice
	for _, req := range u.requests {
		for _, bound := range req.bindings {
			if _, isLive := live[bound.Local]; !isLive && !done[bound.Local] && u.hasVariable(bound) {
				done[bound.Local] = true
				b.writeFor(u.scan.text, bound.offset, "const "+bound.Local+"="+importsName+"."+bound.Local+";")
			}
		}
	}
}

// declareExports gives the loader a module's variables before its first statement, so that a cycle can call its functions.
func (u *unit) declareExports() string {
	var code strings.Builder
	imported := u.importedNames()
	for _, e := range u.exports {
		if !slices.Contains(imported, e.Local) {
			code.WriteString("[" + literal(e.Local) + ",()=>" + e.Local + "],")
		}
	}
	return u.prologue + "if(" + moduleName + ".declare([" + code.String() + "]))await " + moduleName + ".turn;"
}
