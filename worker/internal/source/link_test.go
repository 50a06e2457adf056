package source_test

import "testing"

func library() modules {
	return modules{
		"half.js":      "export const half = n => n / 2; export default 7",
		"bare":         "export const one = 1",
		"./dotted.mjs": "\ufeff#!/bin/x\r\nexport const one = 1",
		"lib/index.ts": "export * from './a'; export * as a from './a.js'; export {default as seven, half} from '../half.js'; export const own: 2 = 2",
		"lib/a.ts":     "export interface Row {n: number}\nexport enum E {A = 1}\nexport const own = 1\nexport default class { n = 1 }",
		"lib/pick.js":  "export const pick = name => import('./' + name)",
		"data.json":    `{"n": 1, "__proto__": 2}`,
		"counter.js":   "export let count = 0; export function add() { count++ }",
		"slow.js":      "export const one = await t.echo(1)",
		"even.js":      "import {odd} from './odd.js'; export function even(n) { return !n || odd(n - 1) }",
		"odd.js":       "import {even} from './even.js'; export function odd(n) { return !!n && even(n - 1) }; export const early = even(0)",
		"patterns.js":  "export const {a, b: [c, d = a], ['e']: f = 5, ...g} = {a: 1, b: [2], h: 3}, i = 6; const j = 7; export {j as 'j k'}",
		"first.js":     "import './deep.js'; order.push('first')",
		"deep.js":      "await t.echo(0); globalThis.order = ['deep']",
		"second.js":    "order.push('second')",
		"strict.js":    "export default (function () { return !this })()",
		"throws.js":    "export const f = () =>\n  null.id",
		"fails.ts":     "type A = 1\nthrow new RangeError('at load')",
		"broken.js":    "export const a = 1\nconst b = ;",
		"needs.js":     "\nimport 'absent'",
		"broken.json":  "{\n  a: 1}",
		"both.json":    "0",
		"both.ts":      "export default 1",
		"common.js":    "module.exports = 1",
		"rows":         `[{"id": 1}]`,

		"cjs/named.js":    "exports.a = 1; exports.b = require('../common') + require('../data.json').n",
		"cjs/sloppy.cjs":  "undeclared = 010; this.n = undeclared; return",
		"cjs/compiled.js": "Object.defineProperty(exports, '__esModule', {value: true}); exports.default = 3; exports.n = 4",
		"cjs/typed.ts":    "const n: number = 5; module.exports = {n}",
		"cjs/client.js":   "module.exports = new class { get() { return 6 } }",
		"cjs/ping.js":     "exports.early = 1; exports.saw = require('./pong').saw",
		"cjs/pong.js":     "exports.saw = Object.keys(require('./ping'))",
		"cjs/fails.js":    "\nexports.a = null.a",
		"cjs/own.js":      "const module = await t.echo(8); globalThis.own = module",
		"umd.js": "(function (root, make) { typeof exports === 'object' ? module.exports = make() : " +
			"typeof define === 'function' && define.amd ? define(make) : root.Lib = make() })(this, function () { return {n: 9} })",

		"stars.js":   "export * from 'x1'; export * from 'x2'; export * from 'again'; export * from 'stars'",
		"x1.js":      "export const x = 1, same = 1",
		"x2.js":      "export const x = 2",
		"again.js":   "import {same} from 'x1'; export {same}",
		"hides.js":   "export * from 'stars'; export const x = 3",
		"passes.js":  "export * from 'cjs/named'; export {count, add} from 'counter'",
		"loop.js":    "export {loop} from 'loop'",
		"early.js":   "import self from 'early'; [self]; export default 1",
		"hoisted.js": "import self from 'hoisted'; export const name = self.name; export default function () {}",
		"arrow.js":   "export default async () => {}",
		"class.js":   "export default class { static own = this.name }",

		"https://cdn.test/pkg@1/main.js": "export {one} from './util.js'",
		"https://cdn.test/pkg@1/util.js": "export const one = 1",
	}
}

func TestImports(t *testing.T) {
	for code, want := range map[string]string{
		"import {half} from 'half.js'\nreturn half(await t.echo(16))":           "8",
		"const n = half(4); import {half} from './half'; n":                     "2",
		"import seven, {half as h} from '/half.js'\n[seven, h(2)]":              "[7,1]",
		"import seven, * as m from 'half.js'; [Object.keys(m), {seven}]":        `[["default","half"],{"seven":7}]`,
		"import {half} from 'half.js'; (half => half)(3)":                       "3",
		"import {half} from 'half.js'\nfunction run() { return half(2) }":       "1",
		"import {one} from './bare.js'; one":                                    "1",
		"import one from './both'; one":                                         "1",
		"import {one} from 'dotted'; one":                                       "1",
		"import {E, a, own, seven} from './lib'; [E.A, a.own, own, seven]":      "[1,1,2,7]",
		"import * as lib from 'lib/'; Object.keys(lib)":                         `["E","a","half","own","seven"]`,
		"import A, {Row} from 'lib/a.js'; new A()":                              `{"n":1}`,
		"import {type Row, E} from 'lib/a'; const r: Row = {n: E.A}; return r":  `{"n":1}`,
		"import d from './data.json' with {type: 'json'}\nObject.keys(d)":       `["n","__proto__"]`,
		"import d from 'data' assert {type: 'json'}; d.n":                       "1",
		"import {one} from 'https://cdn.test/pkg@1/main.js'; one":               "1",
		"import {count, add} from 'counter'; add(); add(); count":               "2",
		"import {one} from 'slow'; one":                                         "1",
		"import {even} from 'even'; import {early} from 'odd'; [even(4),early]": "[true,true]",
		"import * as m from 'patterns'; ({...m})":                               `{"a":1,"c":2,"d":1,"f":5,"g":{"h":3},"i":6,"j k":7}`,
		"import 'first'; import 'second'; order":                                `["deep","first","second"]`,
		"import strict from 'strict'; strict":                                   "true",
		"export {default} from 'half'":                                          "7",

		"import one from 'common'; import {a, b} from 'cjs/named'; [one, a, b]": "[1,1,2]",
		"import * as m from 'cjs/named'; ({...m})":                              `{"a":1,"b":2,"default":{"a":1,"b":2}}`,
		"import m from 'cjs/named'; m === require('./cjs/named.js')":            "true",
		"require('cjs/sloppy').n":                                               "8",
		"import three, {n} from 'cjs/compiled'; [three, n]":                     "[3,4]",
		"import {n} from 'cjs/typed'; n":                                        "5",
		"import {get} from 'cjs/client'; get()":                                 "6",
		"require('cjs/ping').saw":                                               `["early"]`,
		"import 'cjs/own'; own":                                                 "8",
		"import Lib, {n} from 'umd'; [Lib.n, n, typeof globalThis.Lib]":         `[9,9,"undefined"]`,
		"import 'umd'; Lib.n":                                                   "9",
		"await import('umd'); Lib.n":                                            "9",
		"(await import('umd')).default.n":                                       "9",
		"import rows from 'rows'; import {n} from 'data'; [rows, n]":            `[[{"id":1}],1]`,
		"const name = 'half'; const {half} = require(name); half(4)":            "2",
		"require('odd').early":                                                  "true",
		"try { require('absent') } catch { return 'caught' }":                   `"caught"`,

		"import * as m from 'stars'; Object.keys(m)":                          `["same"]`,
		"import {x, same} from 'hides'; [x, same]":                            "[3,1]",
		"import {a, count, add} from 'passes'; add(); [a, count]":             "[1,1]",
		"import f, {name} from 'hoisted'; [name, /paddock/.test(f)]":          `["default",false]`,
		"import f from 'arrow'; import C from 'class'; [f.name, C.own]":       `["default","default"]`,
		"import n from 'half'; try { n() } catch (e) { return e.message }":    `"n is not a function"`,
		"import {half} from 'half'; [String(() => half(1)), eval('half(2)')]": `["() => half(1)",1]`,

		"(await import('half.js')).half(16)":                                      "8",
		"import('half.js').then(m => m.default)":                                  "7",
		"const name = 'HALF'; (await import(`./${name.toLowerCase()}`)).default":  "7",
		"import {pick} from 'lib/pick'; (await pick('x/../a')).own":               "1",
		"import * as m from 'bare'; m === await import('./bare')":                 "true",
		"(await import('data.json', {with: {type: 'json'}})).default.n":           "1",
		"(await Promise.all([import('odd'), import('even')])).length":             "2",
		"import('broken').catch(e => e.name)":                                     `"SyntaxError"`,
		"try { await import('absent') } catch { return 'caught' }":                `"caught"`,
		"await import('fails').catch(() => {}); import('fails').catch(e=>e.name)": `"RangeError"`,

		"const o = {import(n) { return n }, require: n => n}; o.import(1) + o.require(1)": "2",
		"`import('x')`.length + /import a from 'b'/.source.length // require('y')":        "28",
		"typeof require === 'function' ? require('fs') : 'none'":                          `"none"`,
		"function require(n) { return n }\nrequire(1)":                                    "1",
	} {
		if got := run(t, input{Code: code, Modules: library()}); got.value != want {
			t.Errorf("%q gave %v, want %s", code, got, want)
		}
	}
}

func TestAModuleRunsOnceAndOnlyIfImported(t *testing.T) {
	got := run(t, input{Code: "await Promise.all([import('slow'), import('./slow' + '.js')]); await import('slow')", Modules: library()})
	if got.value != `{"one":1}` || got.calls != 1 {
		t.Errorf("got %v, want one call", got)
	}
}

func TestImportErrors(t *testing.T) {
	for _, c := range []struct {
		code, name string
		at         at
		says       string
	}{
		{"import fs from 'node:fs'", "Error", at{Line: 1, Column: 16}, `"node:fs"`},
		{"import _ from 'lodash'; _ as 1", "Error", at{Line: 1, Column: 15}, `"bare"`},
		{"import '../half.js'", "Error", at{Line: 1, Column: 8}, `"../half.js"`},
		{"\n await import('https://cdn.test/other.js')", "Error", at{Line: 2, Column: 8}, "other.js"},
		{"await import('__proto__' + '')", "Error", at{Line: 1, Column: 7}, `"bare"`},
		{"const fs = require('fs')", "Error", at{Line: 1, Column: 12}, `cannot find module "fs"`},
		{"import {x} from 'stars'; x", "SyntaxError", at{Line: 1, Column: 9}, "more than one export *"},
		{"import {loop} from 'loop'; loop", "SyntaxError", at{Line: 1, Column: 9}, `no export "loop"`},
		{"import 'early'", "ReferenceError", at{Module: "early.js", Line: 1, Column: 28}, "Cannot access 'default' before"},
		{"require('slow')", "Error", at{Line: 1, Column: 1}, "awaits at its top level; use import"},
		{"require('fails')", "RangeError", at{Module: "fails.ts", Line: 2, Column: 7}, "at load"},
		{"require('cjs/fails')", "TypeError", at{Module: "cjs/fails.js", Line: 2, Column: 18}, "null"},
		{"import {half} from 'half'; import {one as half} from 'bare'; half", "SyntaxError", at{Line: 1, Column: 36}, "half"},
		{"import {half} from 'half'\nhalf = 1", "TypeError", at{Line: 2, Column: 6}, "constant"},
		{"import {third} from 'half'; third", "SyntaxError", at{Line: 1, Column: 9}, `"third"; it exports "default", "half"`},
		{"import {c} from 'cjs/named'; c", "SyntaxError", at{Line: 1, Column: 9}, `it exports "a", "b", "default"`},
		{"import {count} from 'counter'\ncount = 1", "TypeError", at{Line: 2, Column: 1}, `"count"`},
		{"import 'needs'", "Error", at{Module: "needs.js", Line: 2, Column: 8}, `"absent"`},
		{"import 'broken'", "SyntaxError", at{Module: "broken.js", Line: 2, Column: 11}, ";"},
		{"await import('broken')", "SyntaxError", at{Module: "broken.js", Line: 2, Column: 11}, ";"},
		{"import 'broken.json'", "SyntaxError", at{Module: "broken.json", Line: 2, Column: 3}, "JSON"},
		{"import 'fails'", "RangeError", at{Module: "fails.ts", Line: 2, Column: 7}, "at load"},
		{"import {f} from 'throws'; f()", "TypeError", at{Module: "throws.js", Line: 2, Column: 8}, "null"},
		{"import {half} from 'half'\n\n   half(null.a)", "TypeError", at{Line: 3, Column: 14}, "null"},
	} {
		fails(t, input{Code: c.code, Modules: library()}, c.name, c.at, c.says)
	}
	fails(t, input{Code: "import 'a'"}, "Error", at{Line: 1, Column: 8}, "has no modules")
	fails(t, input{Code: "import 'a'", Modules: modules{"a": "1", "./a": "2"}}, "Error", at{}, "same path")
}
