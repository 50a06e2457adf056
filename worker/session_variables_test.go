package worker_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/worker"
)

// converse runs programs in one session. After each stands its JSON, or "!" and a pattern for its fault.
func (r *rig) converse(t *testing.T, like client.Request, turns ...string) {
	t.Helper()
	s := r.newSession()
	defer s.release()
	for turn := range slices.Chunk(turns, 2) {
		like.Code = turn[0]
		o := s.send(t.Context(), like)
		got := string(o.Value)
		if o.err != nil {
			got = "!" + o.err.Error()
		}
		if pattern, fails := strings.CutPrefix(turn[1], "!"); fails && !regexp.MustCompile("(?s)^!.*"+pattern).MatchString(got) || !fails && got != turn[1] {
			t.Errorf("%s\n gave %s\n want %s", turn[0], got, turn[1])
		}
	}
}

func TestSessionsKeepWhatTheTopLevelDeclares(t *testing.T) {
	r := newRig(t, worker.Config{})
	for name, turns := range map[string][]string{
		"kinds": {
			"var a = 1; let b = 2; const c = 3; function d() { return 4 } class E { n = 5 } async function* f() { yield 6 }; 0", "0",
			"[a, b, c, d(), new E().n, (await f().next()).value, d.name, E.name]", `[1,2,3,4,5,6,"d","E"]`,
		},
		"patterns": {
			"const {a, b: [c, ...d], e = 5, ['f']: g, ...h} = {a: 1, b: [2, 3], f: 6, i: 7}, [j] = await t.echo([8])\nlet k, l = () => {}\n0", "0",
			"[a, c, d, e, g, h, j, typeof k, l.name, typeof b, typeof f]", `[1,2,[3],5,6,{"i":7},8,"undefined","l","undefined","undefined"]`,
		},
		"nested var": {
			"if (true) { var a = 1; let inner = 1 } for (var i = 0; i < 2; i++); for (var [k] of [[3]]); for (var p in {q: 1}); try { var b = 2 } finally {} if (false) var never = 1; { function f() { var own } } 0", "0",
			"[a, i, k, p, b, never === undefined, typeof f, typeof inner, typeof own]", `[1,2,3,"q",2,true,"function","undefined","undefined"]`,
		},
		"loops keep their own": {"for (let i = 0; i < 1; i++); for (const x of [1]); 0", "0", "[typeof i, typeof x]", `["undefined","undefined"]`},
		"closures share":       {"let n = 0; const up = () => ++n; up()", "1", "n += 10; up()", "12", "n", "12"},
		"before their line":    {"return f(); function f() { return typeof v } var v = 1", `"undefined"`, "f()", `"undefined"`, "x; let x", "!Cannot access 'x' before init"},
		"from the old value":   {"const rows = [1, 2]; 0", "0", "const rows = rows.map((n) => n * 2); rows", "[2,4]", "var rows; rows", "[2,4]", "let rows; typeof rows", `"undefined"`},
		"constants":            {"const c = 1; c = 2", "!Assignment to constant", "c", "1", "let a; let a", "!already been declared", "typeof a", `"undefined"`},
		"no semicolons":        {"const a = 1\nlet b\n;[b] = [2]\nclass C {}\n(0)\nconst d = a\n+ b\nd", "3"},
		"strict mode":          {"'use strict'; const f = function () { return this }; let a; a = 1; f() === undefined", "true", "'use strict'; missing = 1", "!missing is not defined", "sloppy = 1", "1", "sloppy", "1"},
		"shapes": {
			"```ts\ninterface Row { id: number }\nenum Kind { A, B }\nconst rows: Row[] = [{id: Kind.B}]\nrows.length\n```", "1",
			"async () => rows[0].id + Kind.B", "2",
			"export const e = 5; export default function main() { return e }", "5",
			"async function again() { return e + 1 }", "6",
			"function helper(n) { return n * e }", "null",
			"helper(2)", "10",
		},
		"after a throw": {
			"const kept = 1; const lost = JSON.parse('{'); let later = 2; class Later {}", "!SyntaxError",
			"[kept, typeof lost, typeof later, typeof Later]", `[1,"undefined","undefined","undefined"]`,
			"later", "!later is not defined",
			"const lost = 3, later = 4; const kept = null.a", "!TypeError",
			"[kept, lost, later]", "[1,3,4]",
			"const broken = (", "!SyntaxError",
			"Promise.reject(new Error('late')); await new Promise((r) => setTimeout(r, 1))", "!late",
			"kept", "1",
		},
		"shadowing": {
			"const echo = t.echo; const JSON = 1, Promise = 2, Object = 3, Error = 4, Array = 5, Map = 6, Symbol = 7, Reflect = 8, String = 9, setTimeout = 10, globalThis = 11, console = 12; 0", "0",
			"[JSON, Promise, globalThis, console, await echo({a: [new URL('http://a.test').host]})]", `[1,2,11,12,{"a":["a.test"]}]`,
			"const t = 'mine'; t", `"mine"`,
			"[t, await echo(1), await self.t.echo(2)]", `["mine",1,2]`,
			"null.a", "!TypeError: Cannot read properties of null",
			"const name = 1, undefined = 2, require = 3, fetch = 4, eval2 = eval('name'); [name, undefined, require, fetch, eval2]", "[1,2,3,4,1]",
			"[typeof undefined, require]", `["undefined",3]`,
		},
		"changed built-ins": {
			"Object.prototype.extra = 1; const a = 1; { function f() {} } a", "1",
			"Array.prototype.sum = () => 0; let b = a + 1; b", "2",
			"const c = b + 1; c", "3",
		},
		"the global object": {
			"const self = {self: 1}; console.log(self.self, total); const total = 3", "!Cannot access 'total' before init",
			"const cache = globalThis.cache ??= [1]; null.a; const rows = 1", "!TypeError",
			"[cache, globalThis.cache]", "[[1],[1]]", "rows", "!rows is not defined",
		},
		"enums start afresh": {
			"enum S { A = 'a' } const T = 'text'; namespace N { export const a = 1 } 0", "0",
			"enum S { B = 'b' } enum S { C = 'c' } enum T { D = 'd' } enum Event { E = 'e' } function N() {} namespace N { export const b = 1 }\n[S, T, Event, Object.keys(N), 'E' in self.Event]",
			`[{"B":"b","C":"c"},{"D":"d"},{"E":"e"},["b"],false]`,
		},
		"what an earlier program left": {
			"await new Promise(() => {})", "!is pending$",
			"const late = new Promise((done) => setTimeout(done, 6e4)); null.a", "!TypeError",
			"await late", "!an earlier program ended with calls or timers pending",
		},
		"a name that cannot be declared": {"Object.defineProperty(globalThis, 'fixed', {value: 1}); 0", "0", "const fixed = 2", "!'fixed' cannot be a variable", "fixed", "1"},
	} {
		t.Run(name, func(t *testing.T) { r.converse(t, client.Request{}, turns...) })
	}
}

func TestAnyNameCanBeDeclaredAgainAsAnyKind(t *testing.T) {
	r := newRig(t, worker.Config{})
	kinds := []string{"var x = {name: 'x'}", "let x = {name: 'x'}", "const x = {name: 'x'}", "function x() {}", "class x {}", "import {x} from 'm'"}
	for _, first := range kinds {
		turns := []string{"const read = () => x; let last; 0", "0"}
		for _, second := range kinds {
			const check = "\n;const fresh = read() === x && x.name; fresh"
			turns = append(turns, first+check, `"x"`, "x = null; read()", "null", second+check, `"x"`)
		}
		r.converse(t, client.Request{Modules: map[string]string{"m": "export const x = {name: 'x'}"}}, turns...)
	}
}

func TestALoggedModuleShowsItsExports(t *testing.T) {
	r := newRig(t, worker.Config{})
	result, err := r.Execute(t.Context(), client.Request{Code: "console.log(await import('m'))", Modules: map[string]string{"m": "export let n = 1"}})
	if err != nil || !strings.HasSuffix(result.Logs[0].Text, "{ n: 1 }") {
		t.Errorf("got %v, %v", result.Logs, err)
	}
}

func TestSessionsKeepImports(t *testing.T) {
	r := newRig(t, worker.Config{})
	modules := map[string]string{"counter": "export let n = 0; export const up = () => ++n; export default 'd'", "data.json": "[1]", "old.cjs": "exports.a = 2",
		"host": "export default () => new URL('http://a').host"}
	r.converse(t, client.Request{Modules: modules},
		"import d, {n, up} from 'counter'; import * as all from 'counter'; const {a} = require('old.cjs'); up()", "1",
		"up(); [d, n, all.n, a]", `["d",2,2,2]`,
		"import {up as again} from 'counter'; again()", "3",
		"import data from 'data.json'; import type {T} from 'types'; import {Unused} from 'types'; const typed: number = 1", "null",
		"data", "[1]",
		"import {absent} from 'counter'", `!no export "absent"`,
		"n", "3",
		"import host from 'host'; const URL = 'mine'; host()", `"a"`,
	)
}
