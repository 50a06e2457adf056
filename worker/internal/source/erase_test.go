package source_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/worker/internal/source"
)

// marked finds the types in a test's program, which are written «like this».
var marked = regexp.MustCompile(`«([^»]*)»`)

// agrees runs a program with its types and without, and returns how it ended.
func agrees(t *testing.T, code string) outcome {
	t.Helper()
	library := modules{"m": "globalThis.loaded = true; export const one = 1; export default 2"}
	plain := run(t, input{Code: marked.ReplaceAllString(code, ""), Modules: library})
	typed := run(t, input{Code: marked.ReplaceAllString(code, "$1"), Modules: library})
	plain.err.Column, typed.err.Column = 0, 0
	if plain != typed {
		t.Errorf("%q gave %v, and without types %v", code, typed, plain)
	}
	return plain
}

// Each of these makes a module of a text, in a compiler's eyes, or is no JavaScript at all.
var preludes = []string{
	"const n«: number» = await 0;",
	"«enum E { A } namespace N { export const a = 1 }» export const n = await 0;",
}

func TestTypesLeaveSloppyModeAlone(t *testing.T) {
	for _, code := range []string{
		"function f() { return 1 }\nfunction f() { return 2 }\nreturn f()",
		"var f = 1; function f() {} return f",
		"with ({a: 1}) return a",
		`return [010, 089, "\101"]`,
		"x = 1; return delete x",
		"var static = 1, package = 2, let = 3, yield = 4, interface = 5; return [static, package, let, yield, interface]",
		"var eval = 1; function f(arguments) { return arguments } return f(eval)",
		"function f(a, a) { return a } return f(1, 2)",
		"const before = typeof f; { function f() {} } return [before, f.name]",
		"{ function f() { return 1 } function f() { return 2 } } return f()",
		"if (true) function f() {} l: function g() {} return [f.name, g.name]",
		"switch (1) { case 0: function f() { return 1 } case 1: return f() }",
		"for (var i = 1 in {}); return i",
		"return [this === globalThis, typeof new.target, arguments.length]",
		"function f(a) { arguments[0] = 2; return [a, typeof this] } return f(1)",
		"1 <!-- a comment\nreturn 2",
		"a: b: for (;;) { if (globalThis.again) return 1; again = true; continue a }",
		"try { Object() = 1 } catch (e) { return e.name }",
		"function f() { 'use\\x20strict'; with ({}) return typeof this } return f()",
	} {
		for _, prelude := range preludes {
			if got := agrees(t, prelude+code); got.value == "" {
				t.Errorf("%q gave %v", code, got)
			}
		}
	}
}

func TestTypesLeaveTheRestAsWritten(t *testing.T) {
	for _, code := range []string{
		"«type A = 1; interface B {}»\n'use strict'; return (function () { return typeof this })()",
		"'use strict'; «enum E { A }» return (function () { return typeof this })()",
		"function f(a«: 1»)«: string» { 'use strict'; return typeof this } return f()",
		"const f«: any» = true && function () {}, g = (0, class {}), h = null ?? (() => 1); return [f.name, g.name, h.name]",
		"let f«: any»; (f) = function () {}; return f.name",
		"const row«: 1» = 1, row2 = 2; return (() => { const row = () => 1; return row.name })()",
		"function f«<T>»(a«?: T», /* why */ b«: number» = 0x10)«: void» { return 'a' + 'b' } return String(f)",
		"const o«: any» = {m() { return this === o }}; return [(o.m«!»)(), (o.m« as any»)(), (1 && o.m)()]",
		"const a«: 1» = 1; return [(eval« as any»)('a'), (0, eval)('typeof a')]",
		"class A { a«: number»; b«?: string»; c«!: 1»; «declare d: 1;» static e«: 1» } return [Object.keys(new A), Object.keys(A)]",
		"class A { set a(v«: 1») { throw 1 } } class B extends A { «override» a«: 1» = 1 } return new B",
		"import {one} from 'm'; const a«: 1» = 1; return globalThis.loaded",
		"import two, {one«, type T, U»} from 'm'; const a«: T | U» = one; with ({}) return [a, two, 010]",
		"const a«: 1» = 1; with ({}) return [import.meta.main, (await import('m')).one]",
		"«type T = 1; export type {T as U}; export {T};» export default function ()«: T» { return 010 }",
		"«type T = 1;» const a = 1; {a, b: f()}\nfunction f() { return 2 }",

		// Both languages can read these.
		"const a«: 1» = 1, b = 2, f = (...all) => all; return [f(a < b, b > (a)), f(a<b,b>(a)), f(a<3,b>(a)), a<b>(0), a < b >> (1)]",
		"const a«: 1» = 1, b = 2; return [a < b > a, a < b >= a, a < b > -1, a < b >\na]",
		"const a«: 1» = 1, b = 2; return [a ? (b) : c => c, (a ? (c)«: 1» => c : 0)(3)]",
		"const a«: 1» = 1; switch (a) { case (a): c => c; return 2 }",
		"var type«: 1» = 1, declare = 2, namespace = 3, abstract = 4, as = 5, N = 6\ntype\nN = 7\ndeclare\nvar x\nabstract\nclass A {}\nnamespace\nN\n{}\nas\nreturn [N, typeof A]",
		"class A { readonly«: 1» = 1; private\nb\ndeclare() {} static static; get«: 1» = 1\nset } return Object.keys(new A)",
		"let a«: 1» = 1\n!a\nreturn a",

		// Deleting a type must not join what was around it.
		"const a«: Array<Array<1>>»= [[1]]; return a«!»[0]«!».length«!» / 1 + 1.5«!».toFixed()",
		"const f = (a«: 1»)«\n: 1» => a; return «<1>\n»f(1)",
		"const f = () => «<{a: 1}>»({a: 1}); for (const a«: 1[]» of«<any>» [f()]) return a",
		"class A«<T>» extends Array«<T> implements B, C<T>» { «[key: string]: any; m(): 1;» «public» static «readonly» a = 1; m«<U>»(«this: A<T>, »b«?: U») { return b } } return new A«<1>»().m(2)",
		"«function f(a: 1): 1\nfunction f(a: 2): 2\n»function f(a«: any»)«: a is 1» { try { throw a } catch (e«: unknown») { return e } } return f(1)",
		"const f = async «<T extends {a: 1} = any,>»(a«: T extends infer U extends 1 ? (b: U) => void : never»)«: Promise<(1 | 2)[]>» => a; return f«<typeof f>»(1)",
	} {
		if got := agrees(t, code); got.value == "" {
			t.Errorf("%q gave %v", code, got)
		}
	}
}

func TestTypesChangeNoError(t *testing.T) {
	for _, code := range []string{
		"let a; let a", "let f; function f() {}", "const a = 1; a = 2", "a; let a", "break", "'use strict'; missing = missing",
		"function f() { 'use strict'; with ({}); }", "with ({}); let b; let b", "class A { m() { 010 } }", "function f() { await 1 }",
		"import {absent} from 'absent'", "(true && undefined).a", "const row = 1; (row => row.go())({})", "1 +", "if (n)", "/(/",
	} {
		for _, prelude := range preludes {
			if got := agrees(t, prelude+"\n"+code); got.value != "" {
				t.Errorf("%q gave %v", code, got)
			}
		}
	}
}

func TestWhatOnlyTypeScriptHas(t *testing.T) {
	gives(t, map[string]string{
		"const a = 1 as 1\n[2].length":                                   "1",
		"const f = () => <any>{a: 1}; f()":                               `{"a":1}`,
		"const a = 1, b = 3; a + b as number / 2":                        "2",
		"const s = new Set<string>\ns.size":                              "0",
		"class A { a = 1\nprivate ['b'] = 2\nc: 1\n*d() {} }\nnew A":     `{"a":1,"b":2}`,
		"type row = 1; const row = 1, f = a => a; f<row>(2)":             "2",
		"type Row = 1; const f = a => a; [f < Row > (2), f<crm.Row>(3)]": "[2,3]",

		"return E.B\nenum E { A = 1, B = A << 1 }":                                        "2",
		"const one = 1; enum E { A = one } enum E { B = A + 1 }\nE.B":                     "2",
		"enum E { A }\nfunction f() { enum E { A = 5 } return E.A }\n[f(), E.A]":          "[5,0]",
		"namespace N { export let a = 1 } namespace N { export const b = a + 1 }\nN":      `{"a":1,"b":2}`,
		"class C {} namespace C { export const a = 1 } import b = C.a\nawait b":           "1",
		"class A extends Object { a = 1; constructor(public b = 2) { super()\n} }\nnew A": `{"b":2,"a":1}`,
	})
	const module = "export enum E { A } export enum E { B = 1 } export namespace N { export const a = 1 } export namespace T { type A = 1 }"
	if got := run(t, input{Code: "Object.keys(await import('m.ts'))", Modules: modules{"m.ts": module}}); got.value != `["E","N"]` {
		t.Errorf("%q gave %v", module, got)
	}
	fails(t, input{Code: "namespace N {\n  export function f(a: any) {\n    return a.b\n  }\n}\nN.f(null)"}, "TypeError", at{Line: 3, Column: 14})
}

func TestAmbiguityTakesLittleTime(t *testing.T) {
	s := newSession()
	defer s.Close()
	for _, code := range []string{
		strings.Repeat("a ? (b) : c => (", 100) + "1" + strings.Repeat(")", 100),
		strings.Repeat("a < ", 1000) + "1",
		"a as " + strings.Repeat("A<", 500) + "A" + strings.Repeat(">", 500),
	} {
		if _, err := source.Prepare(input{Code: code}, s.compile); err != nil {
			t.Errorf("%.30q: %v", code, err)
		}
		if _, err := source.Prepare(input{Code: "let x: 1;" + code}, s.compile); err != nil {
			t.Errorf("%.30q with a type: %v", code, err)
		}
	}
}
