package source_test

import "testing"

func TestResultIsTheReturnedValueOrTheLastExpression(t *testing.T) {
	gives(t, map[string]string{
		"return 2 + 2 // total":               "4",
		"":                                    "undefined",
		"// nothing\n":                        "undefined",
		"const r = await t.echo({n: 2}); r.n": "2",
		"t.echo(3);;\n// done":                "3",
		"if (true) return 1\n2":               "1",
		"return\n5":                           "undefined",
		"const a = 10\na\n  + 5":              "15",
		"const a = [1, 2]\na\n  .map(n => n)\n[1]": "2",
		"let a = 1, b = 1\na\n++b":                 "2",
		"let a = 1\na++\n[a]":                      "[2]",
		"let a = 1; {} ++\na":                      "2",
		"let a\n[a] = [7]":                         "[7]",
		"let a\n/x/.test('x')":                     "true",
		"const f = () => {}\n[1, 2]":               "[1,2]",
		"const f = function ()\n{ return 4 }\nf()": "4",
		"const a = 1\na\n  ? 'y'\n  : 'n'":         `"y"`,
		"const a = {b: 1}\n'b'\nin a":              "true",
		"const a = {if: 6}\na.\nif / 2":            "3",
		"const s = 'a'\n;`${s};\n${{s}.s}`":        `"a;\na"`,
		"1, 2":                                     "2",
		"'text'":                                   `"text"`,
		"class A { x = 1 }\nnew A()":               `{"x":1}`,
		"class A extends class {} {}\n[1]":         "[1]",
		"do ; while (false) 8":                     "8",
		"if (1) {} else {}\n[3]":                   "[3]",
		"try {} catch {} finally {}\n(4)":          "4",
		"switch (1) {}\n-5":                        "-5",
		"out: for (;;) break out\n6":               "6",
		"if (1) /[;)']/.test(';'); /'/.test('')":   "false",
		"if (1) {} /'/.test(''); 7":                "7",
		"if (1) {}\n/}/.test('}')":                 "true",
		"let n = 3; n++ / 3 / 1":                   "1",
		"const of = 8; of / 2 / 2":                 "2",
		"const x = {valueOf: () => 8}\n/ 2 / 2\nx": "2",

		"const a = 1, b = 2;\n{a, b}":         `{"a":1,"b":2}`,
		"const a = 1\n{ a }":                  `{"a":1}`,
		"{total: 1}":                          `{"total":1}`,
		`{"a": 1, "b": [2]};`:                 `{"a":1,"b":[2]}`,
		"const a = {x: 1};\n{...a, y: 2}":     `{"x":1,"y":2}`,
		"{ const a = 1; a }":                  "undefined",
		"{ out: for (;;) { break out } }":     "undefined",
		"const a = 1\nif (a)\n{ a }":          "undefined",
		"const a = 1":                         "undefined",
		"if (false) 1\nelse 2":                "undefined",
		"if (true) do 1; while (0); else\n2":  "undefined",
		"[].push(1)\nfunction helper() { 2 }": "undefined",
	})
	calls(t, "for (const n of [1, 2, 3])\n  await t.echo(n)", "undefined", 3)
	calls(t, "for await (const n of [1, 2])\n  if (n) t.echo(n)", "undefined", 2)
}

func TestEntryFunctionIsCalledOnce(t *testing.T) {
	const main = "async function main() { return t.echo(1) }\n"
	for code, want := range map[string]string{
		"async () => t.echo(1)":                                      "1",
		"async () => { return t.echo(1) };":                          "1",
		"(async () => t.echo(1))":                                    "1",
		"async input => t.echo(input ?? 1)":                          "1",
		"async function () { return t.echo(1) }":                     "1",
		"const n = 1\nfunction () { return t.echo(n) }":              "1",
		"(function named() { return t.echo(1) });":                   "1",
		"const f = n => t.echo(n)\nasync () => f(1)":                 "1",
		"(async () => t.echo(1))();":                                 "1",
		"(async function () { return t.echo(1) }())":                 "1",
		"await (async () => t.echo(1))()":                            "1",
		"async function run() { return t.echo(1) }":                  "1",
		"'use strict'; const run = async () => t.echo(1)":            "1",
		"function run(n = 2) { return n ? run(n - 1) : t.echo(1) }":  "1",
		"const n = 1, main = () => t.echo(n);":                       "1",
		"export " + main:                                             "1",
		main + "export { main }":                                     "1",
		main + "function helper() {}":                                "1",
		main + "void 0":                                              "1",
		main + "const o = {main: 1, b: {main() {}}, c: 'main'}.main": "1",
		"[].push(0)\n" + main:                                        "1",
		main + "main()":                                              "1",
		"main();\n" + main:                                           "1",
		main + "main().then(n => n + 1)":                             "2",
		main + "main().catch(() => 0);":                              "1",
		main + "return main()":                                       "1",
		main + "const out = await main();":                           "undefined",
		main + "const all = await Promise.all([0].map(main))":        "undefined",
		"export default async () => t.echo(1)":                       "1",
		"export default function () { return t.echo(n) }\nvar n = 1": "1",
		"export default " + main + "void 0":                          "1",
		"export default " + main + "main()":                          "1",
		main + "main();\nexport default main;":                       "1",
		main + "if (false) main();\nexport default main;":            "1",
		main + "export { main as default }":                          "1",
		main + "export default await main()":                         "1",
		main + "export default main()":                               "1",
		main + "if (import.meta.main) await main()":                  "null",
		"export default {n: await t.echo(1)}":                        `{"n":1}`,
	} {
		calls(t, code, want, 1)
	}
}

func TestOtherFunctionsAreNotCalled(t *testing.T) {
	for code, want := range map[string]string{
		"function main() { t.echo(1) }\nreturn 2":             "2",
		"function main() { t.echo(1) }\nreturn":               "undefined",
		"function main() { t.echo(1) }\n0":                    "0",
		"function a() { t.echo(1) }\nfunction b() { a() }":    "undefined",
		"const n = 1\nfunction helper() { return t.echo(n) }": "undefined",
		"return () => t.echo(1)":                              "function",
		"() => t.echo(1), 2":                                  "2",
		"const main = 3":                                      "undefined",
		"export default () => t.echo(1)\nreturn 2":            "2",
	} {
		calls(t, code, want, 0)
	}
}

func TestRetainKeepsAnEntryFunctionThatDeclaresAParameter(t *testing.T) {
	for code, want := range map[string]string{
		"r => r":                                          "function",
		"async (r = 1) => r":                              "function",
		"(...all) => 1":                                   "function",
		"function ({a}) {}":                               "function",
		"function score(r) {}":                            "function",
		"const k = 1; const main = (r = k) => r":          "function",
		"export default function (r = 1) {}":              "function",
		"const f = (r = 1) => r; f(2); export default f":  "function",
		"export default [r => r][0]":                      "function",
		"(r: number): number => r":                        "function",
		"async (/* none */) => 1":                         "1",
		"function main() { return 1 }":                    "1",
		"export default [() => 1][0]":                     "1",
		"export default function (this: void) {return 1}": "1",
	} {
		if got := run(t, input{Code: code, Retain: true}); got.value != want {
			t.Errorf("%q gave %v, want %s", code, got, want)
		}
	}
}

func TestProgramsAreSloppyUnlessTheySayOtherwise(t *testing.T) {
	const mode = "(function () { return this ? 'sloppy' : 'strict' })()"
	gives(t, map[string]string{
		mode:                                              `"sloppy"`,
		"'use strict'\n;" + mode:                          `"strict"`,
		"export const n: number = 1;" + mode:              `"sloppy"`,
		"'use strict'; const n: 1 = 1;" + mode:            `"strict"`,
		"'use strict'; await (1 as 1);" + mode:            `"strict"`,
		"total = 010; with ({a: 1}) total += a; total":    "9",
		"const package: number = await 1; return package": "1",
	})
}

func TestAProgramMayShadowAnyGlobal(t *testing.T) {
	const shadows = "const Promise = 1, Object = 2, undefined = 3, Symbol = 4, globalThis = 5, Map = 6, Error = 7, require = 8;\n"
	for _, code := range []string{
		"return Promise", "function main() { return Promise }\nvoid 0", "export default () => Promise",
		"enum E { A = 1 }\nE.A", "import {one} from 'm'\none", "(await import('m')).one", "using none = null; return Promise",
	} {
		if got := run(t, input{Code: shadows + code, Modules: modules{"m": "export const one = 1"}}); got.value != "1" {
			t.Errorf("%q gave %v", code, got)
		}
	}
}

func TestNoTextLeavesItsFunction(t *testing.T) {
	for _, code := range []string{
		"}); (async function () { return 1",
		"return 1 }, async function () { return 2",
		"x = {}\n/ 1 }, async function () { 2 / 1",
		"let a\n/[{/*]/ }, async function () { // */]}",
		"if (1) {} /'/ }, async function () { /'/",
		"const package: 1 = await 1 } async function g() {",
		"1); (2",
		"return 1 /*",
		"return `",
		"function main() {}\nif (true)",
		"export default 1\nwhile (false)",
	} {
		if got := run(t, input{Code: code}); !got.refused || got.err.Name != "SyntaxError" {
			t.Errorf("%q gave %v, want it refused", code, got)
		}
	}
}
