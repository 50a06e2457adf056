package source_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
)

// ticks lets a test write ' for a backtick.
func ticks(code string) string { return strings.ReplaceAll(code, "'", "`") }

func TestFenceIsTheProgram(t *testing.T) {
	cases := map[string]string{}
	for _, code := range []string{
		"'''javascript\nreturn 5\n'''",
		"'''\n5\n'''\n",
		"'''TypeScript title=\"a.ts\"\r\n5 as number\r\n'''\r\n",
		"~~~JS\nreturn 5\n~~~",
		"~~~\n5\n~~~",
		"~~~js\n~~~-6\n~~~",
		"''''js\n/*\n'''\n*/ 5\n''''",
		"Solution:\n'''js\nreturn 5\n'''",
		"Solution: '''js\nreturn 5\n'''",
		"Done\n'''\n5\n'''\nDone",
		"1. Run \"this:\n   '''js\n   return 5\n   '''\n2. It’s 5 :)",
		"Use 'x' or 'y\n'''js\nreturn 5\n'''",
		"Files in src/* at http://a.test\n'''js\n/* c */ return 5\n'''",
		"Two odd things: ' and /* here\n'''js\n/* c */ return 5\n'''",
		strings.Repeat("\"\n", 100_000) + "'''js\nreturn 5\n'''",
		"Note: /* never closed\n'''js\nreturn 5\n'''",
		"# Plan\n\n~~~js\nreturn 5\n~~~\nIt uses 'return",
		"\ufeff'''js\n#!/usr/bin/env node\nreturn 5\n'''",
		"'''js\nreturn 5",
		"'''js\nreturn 5'''",
		"'''js return 5'''",
		"'''return 5'''",
		"return 5\n'''",
		"'''js\nreturn 5\n'''\n'''",
		"'''sh\nnpm i\n'''\nThen:\n'''js\nreturn 5\n'''\nOutput:\n'''\n6\n'''",
		"'''\nreturn 5\n'''\n'''json\n6\n'''",
		"'''js\n/*\n'''\n*/\nreturn 5\n'''",
		"~~~js\nconst s = '\n~~~\n'\nreturn s.length\n~~~",
		"'''js\nconst s = \"'''\" // '''\nreturn /'''/.test(s) && 5\n'''",
	} {
		cases[ticks(code)] = "5"
	}
	cases["Here's one:\n```js\nreturn 5\n```\nThat's all."] = "5"
	gives(t, cases)
}

func TestNoProseHidesAFence(t *testing.T) {
	for _, before := range []string{
		"", "Globs: **/*.js", "Check (./*.ts)", "- src/*", "/*.js", "Note: /* opens a comment", "Search for /*", "1. `src/**/*.js`, `*/`",
		"Here's `a's`", "It's `x` or it's `y", "Note: `x", "`", "- (`a", "Type a ` in", "Costs: `${", "``a`b``", "`a`\n`b", "50% / 'x", "*/",
	} {
		for _, after := range []string{"", "That's `all`.", "Skips **/*.md, and it's done", "Output:\n```\nsrc/*.js\n```"} {
			for _, fence := range []string{"```js\nreturn 5\n```", "```ts\n/** Five. */\nreturn +`${5}` // it's\n```", "~~~js\n/* c */ +`5`\n~~~"} {
				gives(t, map[string]string{before + "\n" + fence + "\n" + after: "5"})
			}
		}
		gives(t, map[string]string{"```sh\n" + before + "\n```\n" + before + "\n```js\n/* c */ +`5`\n```": "5"})
	}
}

func TestFenceInsideCodeIsNotOne(t *testing.T) {
	gives(t, map[string]string{
		ticks("\"'''js\\nreturn 1\\n'''\".length"):          "18",
		ticks("/*\n'''js\nreturn 1\n'''\n*/\nreturn 2"):     "2",
		ticks("// '''js\nreturn 2\n// '''"):                 "2",
		ticks("const s = '\n~~~js\n1\n~~~\n'; s.length"):    "13",
		ticks("return String.raw'\n~~~\n${1}\n~~~'.length"): "10",
		ticks("'\n\\'\\'\\'js\n1\n\\'\\'\\''.length"):       "12",
		ticks("\"\\\n'''js\\\n'''\".length"):                "8",
		ticks("type A = 1; /*\n'''js\n1\n'''\n*/ 2"):        "2",
		ticks("const a = 2; a/*\n'''js\n1\n'''\n*/"):        "2",
		ticks("/*\n'''js\nreturn 1\n*/ 2 // '''"):           "2",
		ticks("String.raw '\n~~~\n1\n~~~'.length"):          "10",
		ticks("const s = '\n~~~js\n1\n~~~\n'; 2 // '"):      "2",
		"const n = 1;\n~~~n":                                "-2",
	})
}

func TestUnclearFencesAreRefused(t *testing.T) {
	fails(t, input{Code: ticks("'''js\n1\n'''\nor\n'''ts\n2\n'''")}, "SyntaxError", at{Line: 5, Column: 1}, "2 Markdown code fences")
	for _, code := range []string{"const md = '\n'''js\nreturn 1\n'''\n'", "f('${1}\n'''\nf\n'''\n')"} {
		fails(t, input{Code: ticks(code)}, "SyntaxError", at{Line: 2, Column: 1}, "write each backtick as")
	}
	for _, code := range []string{
		"cosnt a = 1\n/**\n * '''js\n * return 1\n * '''\n */",
		"const a = ;\nconst md = '\n~~~js\nreturn 1\n~~~\n'",
		"const a = ;\n/*\n'''js\nreturn 1\n'''\n*/",
		"const a = \"x\n/*\n'''js\nreturn 1\n'''\n*/",
	} {
		if got := run(t, input{Code: ticks(code)}); !got.refused {
			t.Errorf("%q gave %v, want it refused", code, got)
		}
	}
}

func asUTF16(order binary.AppendByteOrder, code string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(code)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func TestEncodings(t *testing.T) {
	gives(t, map[string]string{
		"\ufeffconst a = 1;\r\nconst b = 2;\r\na + b\r\n": "3",
		"const a = 1\ra + 2":                              "3",
		"#!/usr/bin/env node\nreturn 3":                   "3",
		"\ufeff#!/usr/bin/env tsx\r\n3 as number":         "3",
		"#!/bin/only": "undefined",
		"`a\r\nb`":    `"a\nb"`,
		asUTF16(binary.LittleEndian, "\ufeff'é🚀'"):    `"é🚀"`,
		asUTF16(binary.BigEndian, "\ufeff'é🚀'"):       `"é🚀"`,
		"/* \x00 */ ['a\x001', `\\\x00`, '\\\\\x00']": `["a\u00001","\u0000","\\\u0000"]`,
		"const s: string = 'a\x00'; /\x00/.test(s)":   "true",
		"const é: string = '\ufffd\u2028'; é.length":  "2",
	})
	fails(t, input{Code: "1;\n'caf\xe9'"}, "SyntaxError", at{Line: 2, Column: 5}, "0xE9", "UTF-8")
	fails(t, input{Code: "\ufeff'caf\xe9'"}, "SyntaxError", at{Line: 1, Column: 5}, "0xE9", "UTF-8")
	fails(t, input{Code: asUTF16(binary.LittleEndian, "return 1")}, "SyntaxError", at{Line: 1, Column: 2}, "UTF-16", "UTF-8")
	fails(t, input{Code: asUTF16(binary.BigEndian, "return 1")}, "SyntaxError", at{Line: 1, Column: 1}, "UTF-16", "UTF-8")
	fails(t, input{Code: "\xff\xfe1\x00\x3d\xd8"}, "SyntaxError", at{Line: 1, Column: 2}, "UTF-16", "UTF-8")
	fails(t, input{Code: "return 1\x00 + 1"}, "SyntaxError", at{Line: 1, Column: 9}, "NUL")
	fails(t, input{Code: "String.raw`\x00`"}, "SyntaxError", at{Line: 1, Column: 12}, "NUL")
}

func TestErrorsPointAtTheTextSent(t *testing.T) {
	for _, c := range []struct {
		code, name   string
		line, column int
	}{
		{"null.id", "TypeError", 1, 6},
		{"\ufeff'🚀é'; null.id", "TypeError", 1, 13},
		{"const row = null;\r\nawait t.echo({});\r\nrow.id;", "TypeError", 3, 5},
		{"const s = '\u2028'\nnull.id", "TypeError", 2, 6},
		{"#!/bin/x\n  throw new RangeError()", "RangeError", 2, 9},
		{"Prose\n\n```js\nconst a = null\n a.b\n```", "TypeError", 5, 4},
		{"export default function () { return null.id }", "TypeError", 1, 42},
		{"interface A {\n  n: number\n}\nconst b: A = null\nreturn b!.n", "TypeError", 5, 11},
		{"enum E {A}\nconst s: string = '🚀\u2028'; missing(s)", "ReferenceError", 2, 26},
		{"let a: 1\n\nusing b = null\n  a.c", "TypeError", 4, 5},
		{"let a: 1\na.c\n//# sourceMappingURL=data:application/json;base64," +
			"eyJ2ZXJzaW9uIjozLCJzb3VyY2VzIjpbImEiXSwibWFwcGluZ3MiOiJBQVNBO0FBU0EifQ==", "TypeError", 2, 3},
		{"const a = 1;\nconst b = ;\nreturn a;", "SyntaxError", 2, 11},
		{"const a: number = 1\nreturn '🚀' + ;", "SyntaxError", 2, 15},
		{"~~~\nlet a\nlet a\n~~~", "SyntaxError", 3, 5},
		{"if (1) {\n  f(", "SyntaxError", 2, 5},
		{"1\n}", "SyntaxError", 2, 1},
		{"let a: 1\nconst r = /(/", "SyntaxError", 2, 11},
		{"1\nfunction f() { await t.echo(1) }", "SyntaxError", 2, 16},
		{"1\nbreak", "SyntaxError", 2, 1},
	} {
		fails(t, input{Code: c.code}, c.name, at{Line: c.line, Column: c.column})
	}
}

func TestSyntaxErrorsSayWhatTheTextIs(t *testing.T) {
	for code, want := range map[string]string{
		"f(1,\nreturn 2":         `Unexpected "return"`,
		"'🚀'; f(throw 2)":        `Unexpected "throw"`,
		`const a = 1;\nreturn a`: "escaped twice",
		`return \"a\"`:           "escaped twice",
		"```js\nconst md = `\n```json\n{}\n```\n`\n```": "write each backtick as",
		"# add up\nreturn 1":                            "starts with //",
		"Sure:\n```js\n'é' + “a”\n```":                  "straight quotes",
		"[1].map(n =&gt; n)":                            "HTML-escaped",
		"def main():\n  return 1":                       "Python",
		"return 1\n\nThis returns a number.":            "prose",
		"const a = <b>hi</b>":                           "JSX",
		"<code>\nreturn 1\n</code>":                     "XML",
	} {
		if got := run(t, input{Code: code}); !got.refused || !strings.Contains(got.err.Message, want) {
			t.Errorf("%q gave %v, want it refused with %q", code, got, want)
		}
	}
}

func TestDeepNestingIsAnError(t *testing.T) {
	const n = 200_000
	for _, nest := range []string{
		"(", "[", "{", "`${", "!", "- ", "a=>", "a=", "a?a:", "if(a)\n", "if(a)a,a;else ", "do ", "new ", "a.", "a()", "a<", "A<A,", "a**", "a:", "keyof ",
	} {
		got := run(t, input{Code: "let a: 1;" + strings.Repeat(nest, n) + "a"})
		if !got.refused || !strings.Contains(got.err.Message, "nests too deeply") {
			t.Errorf("nesting %q gave %v", nest, got)
		}
	}
	if got := run(t, input{Code: strings.Repeat("[", n) + strings.Repeat("]", n)}); !got.refused {
		t.Errorf("nested arrays gave %v", got)
	}
}

func TestLongFlatProgramsAreNotTooDeep(t *testing.T) {
	const n = 3000
	for _, flat := range []string{
		strings.Repeat("a = a + 1\n", n),
		strings.Repeat("if (a < 1e9) { a++ } else { a-- }\n", n),
		strings.Repeat("[a++].length;", n),
		"a = 0" + strings.Repeat(" + 1", n),
		"a = [" + strings.Repeat("{a: new Set<1>([1])},", n) + "].length",
	} {
		if got := run(t, input{Code: "let a: number = 0;" + flat + "\nreturn a"}); got.value != "3000" {
			t.Errorf("%.40q gave %v", flat, got)
		}
	}
}
