package guest_test

import (
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/guest/guesttest"
)

// values runs each program and compares its result, as JSON text.
func values(t *testing.T, cases map[string]string) {
	t.Helper()
	for code, want := range cases {
		if got := guesttest.Run(t, code); got.Value != want {
			t.Errorf("%s\n got %s %v\nwant %s", code, got.Value, got.Fault, want)
		}
	}
}

// faults runs each program and looks for a text in its fault.
func faults(t *testing.T, cases map[string]string) {
	t.Helper()
	for code, want := range cases {
		if got := guesttest.Run(t, code); got.Fault == nil || !strings.Contains(got.Fault.Error(), want) {
			t.Errorf("%s\n got %s %v\nwant a fault with %q", code, got.Value, got.Fault, want)
		}
	}
}

func TestValueMapping(t *testing.T) {
	values(t, map[string]string{
		`return undefined`: `null`,
		`return {a: undefined, b: NaN, c: [undefined, -Infinity], d: -0, e: new Date(0), f: {toJSON: () => 1n}}`:                                    `{"b":null,"c":[null,null],"d":0,"e":"1970-01-01T00:00:00.000Z","f":1}`,
		`return [2n ** 70n, -(2n ** 64n), Object(3n), 2 ** 53, 2 ** 60, -(2 ** 60), 1e21]`:                                                          `[1180591620717411303424,-18446744073709551616,3,9007199254740992,1.152921504606847e+18,-1.152921504606847e+18,1e+21]`,
		`return (await t.echo([2n ** 53n, 2n ** 53n + 1n, -(2n ** 70n), 2 ** 60, "12345678901234567890", 0.12345678901234568])).map(v => typeof v)`: `["number","bigint","bigint","number","string","number"]`,
		`return t.echo({'a"\\': '\\', n: 2n ** 60n})`:                                                                                               `{"a\"\\":"\\","n":1152921504606846976}`,
		`return [new Set([new Set([1n])]), new Map([["__proto__", 1]]), new Map([[1, new Map()]]), /a/g]`:                                           `[[[1]],{"__proto__":1},[[1,{}]],"/a/g"]`,
		`return [new RangeError("x"), new (class Mine extends Error { name = "Mine" })("y")]`:                                                       `[{"name":"RangeError","message":"x"},{"name":"Mine","message":"y"}]`,
		`const b = new Uint8Array([1, 2, 3]); return [b, b.buffer, new DataView(b.buffer, 1), new Float32Array([.5])]`:                              `["AQID","AQID","AgM=",[0.5]]`,
		`const shared = {n: 1}; return [shared, {shared}, new (class { x = 1; m() {} })]`:                                                           `[{"n":1},{"shared":{"n":1}},{"x":1}]`,
		`return (await t.echo("\ud800")).charCodeAt(0)`:                                                                                             `55296`,
	})
}

func TestAnErrorsFieldsCross(t *testing.T) {
	const (
		e    = `const e = (fields) => Object.assign(new Error("m"), fields); `
		head = `{"name":"Error","message":"m"`
	)
	values(t, map[string]string{
		e + `return t.echo(e({status: 429, id: 2n ** 60n, at: new Date(0), tags: new Set([1]), none: null, stack: "s"}))`: head + `,"status":429,"id":1152921504606846976,"at":"1970-01-01T00:00:00.000Z","tags":[1],"none":null}`,
		e + `return new Error("m", {cause: new AggregateError([e({code: "A"}), 1], "all")})`:                              head + `,"cause":{"name":"AggregateError","message":"all","errors":[` + head + `,"code":"A"},1]}}`,
		e + `const shared = e({a: 1}); return [shared, e(), e({b: shared})]`:                                              `[` + head + `,"a":1},` + head + `},` + head + `,"b":` + head + `,"a":1}}]`,
		e + `return [e({a: 1, toJSON: () => "own"}), e({cause: e({toJSON: () => "inner"})})]`:                             `["own",` + head + `,"cause":"inner"}]`,
		e + `return e({name: undefined, message: undefined, a: 1})`:                                                       `{"a":1}`,
		e + `return e({message: e({a: 1}), b: 2})`:                                                                        `{"name":"Error","message":` + head + `,"a":1},"b":2}`,
		e + `return Object.defineProperties(e(), {hidden: {value: 1}, ["__proto__"]: {value: 2, enumerable: true}})`:      head + `,"__proto__":2}`,
		// What cannot cross is left out.
		e + `return e({f() {}, s: Symbol(), p: Promise.resolve(), r: new Response(), in: {f() {}, list: [new WeakMap(), 1]}})`:                        head + `,"in":{"list":[null,1]}}`,
		e + `const row = {error: e({a: 1})}; Object.assign(row.error, {row, cause: e({cause: row.error})}); return row`:                               `{"error":` + head + `,"a":1,"cause":` + head + `}}}`,
		e + `return Object.defineProperty(e({a: {toJSON() { throw 1 }}, b: 1}), "c", {get() { throw 1 }, enumerable: true})`:                          head + `,"b":1}`,
		e + `return e({text: "x".repeat(1e7), bytes: new Uint8Array(1e7), a: 1})`:                                                                     head + `,"a":1}`,
		e + `let graph = {}; for (let i = 0; i < 50; i++) graph = [graph, graph]; return e({graph, a: 1})`:                                            head + `,"a":1}`,
		e + `let cause; for (let i = 0; i < 1e4; i++) cause = e({cause}); let n = 0; for (let c = await t.echo(cause); c; c = c.cause) n++; return n`: `65`,
		e + `return (await t.echo(["x".repeat(3 << 20), e({text: "x".repeat(2 << 20), a: 1})]))[1]`:                                                   head + `,"a":1}`,
	})
}

func TestValuesThatCannotCrossAreNamed(t *testing.T) {
	faults(t, map[string]string{
		`const a = {b: [{}]}; a.b[0]["x y"] = a.b; return a`: `result.b[0]["x y"] is a circular reference to result.b,`,
		`const m = new Map; m.set("m", m); return m`:         "result.m is a circular reference",
		`const s = new Set; s.add([s]); return s`:            "result[0][0] is a circular reference",
		`return {a: {}, rows: [1, t.echo(1)]}`:               "result.rows[1] is a promise",
		"\nawait t.echo({on: {done() {}}})":                  "input.on.done is a function, which cannot be sent as JSON; call it and use what it returns, or leave it out (line 2,",
		`return [Symbol()]`:                                  "result[0] is a symbol",
		`return {keys: new Map().keys()}`:                    "result.keys is an iterator",
		`return (async function* () {})()`:                   "Array.fromAsync",
		`return new Blob([]).stream()`:                       "new Response(stream).text()",
		`return new WeakMap`:                                 "result is an object of type WeakMap",
		`return {get x() { throw new Error("no") }}`:         "Error: no (line 1,",
		`return t.echo(1, 2)`:                                "takes one argument",
	})
}

func TestPromisesAndTimers(t *testing.T) {
	values(t, map[string]string{
		`const p = Promise.reject(1); await t.echo(); return p.catch(() => "late")`: `"late"`,
		`setInterval(() => { throw 1 }, 1); return 1`:                               `1`,
		`const r = []; t.echo(1).then(v => r.push(v)); return r`:                    `[]`,
		`const o = []; for (const n of [1, 2, 3]) setTimeout(n => { o.push(n); queueMicrotask(() => o.push("m")) }, 0, n);
		 clearTimeout(setTimeout(() => o.push("no"), 0)); await new Promise(r => setTimeout(r, 1)); return o`: `[1,"m",2,"m",3,"m"]`,
		// A stall between two calls moves a timer's time, so each is known only to lie between two readings of the clock.
		`const fired = await new Promise(r => { const all = []; for (const ms of [40, 0, 20, 10, 30, 0]) {
			const due = {from: performance.now() + ms}; setTimeout(() => all.push(due) == 6 && r(all), ms); due.to = performance.now() + ms } });
		 return fired.every((due, i) => i == 0 || fired[i - 1].from <= due.to)`: `true`,
		`let n = 0; await new Promise(r => { const id = setInterval(() => { if (++n == 3) { clearInterval(id); setImmediate(r) } }, 1) }); return n`: `3`,
		`const a = performance.now(); await new Promise(r => setTimeout(r, 5)); return performance.now() - a > 4.99`:                                 `true`,
	})
	faults(t, map[string]string{
		`await new Promise(() => {})`:                                                               "nothing can settle",
		`clearTimeout(setTimeout(() => {}, 1e9)); await new Promise(() => {})`:                      "nothing can settle",
		`new Promise(() => { throw new Error("first") }); await new Promise(() => {})`:              "first",
		`t.echo().then(() => { throw new Error("afterwards") }); return 1`:                          "afterwards",
		`setTimeout(() => { throw new Error("tick") }); await new Promise(r => setTimeout(r, 1e6))`: "tick",
		`queueMicrotask(() => { throw new Error("micro") }); return 1`:                              "micro",
		`for (let i = 0; i < 10_001; i++) await t.echo().catch(() => {})`:                           "CALL_LIMIT",
	})
}

func TestErrorsShowOnlyTheProgram(t *testing.T) {
	got := guesttest.Run(t, "function inner() {\n  null.x\n}\nawait t.echo();\n[1].map(inner)").Fault
	if got == nil || got.Name != "TypeError" || got.Line != 2 || got.Column != 8 || got.Stack != "at inner (program:2:8)\nat program:5:5" {
		t.Errorf("got %#v", got)
	}
	got = guesttest.Run(t, "\nconst f = n => f(n + 1) + 1\nf(0)").Fault
	if got == nil || got.Name != "RangeError" || got.Line != 2 || strings.Count(got.Stack, "\n") > 1 {
		t.Errorf("a stack overflow gave %#v", got)
	}
	faults(t, map[string]string{
		`throw {status: 404}`: "{ status: 404 }",
		"const s = AbortSignal.timeout(0)\nawait new Promise(r => s.onabort = r); s.throwIfAborted()": "due to timeout (line 1,",
		`throw undefined`: "undefined",
		`process.exit(0)`: "not Node.js",
		`throw Object.defineProperty(new Error, "message", {get() { throw 1 }})`: "cannot be shown",
		`throw new Error("x".repeat(1e7))`:                                       "truncated from 10000000 bytes",
		"Error.prepareStackTrace = () => 1\nthrow new Error":                     "line 2",
	})
}

func TestAThrownValueIsPlacedOnlyIfItHasOneSource(t *testing.T) {
	const nowhere = 0
	for code, line := range map[string]int{
		"await t.echo()\nthrow 'x'": 2,
		"const n: number = 0\nif (n) throw 'no'\nif (n) throw new Error('not')\nif (!n) { throw 'not' }": 4,
		"if (0) throw `b ${1}`\nif (0) throw {a: 1}\nthrow `a ${1}`":                                     3,
		"if (0) throw 'a' + 1\nif (0) throw {status: 1}\nthrow {code: 1}":                                3,
		"try {\nthrow (await t.echo({e: 1})).e } catch (e) {\nthrow e }":                                 2,
		"class MyError {}\nif (0) throw new TypeError()\nthrow new MyError()":                            3,
		"await new Promise(r => setTimeout(r))\nreturn Promise.reject('x')":                              2,
		"if (0) throw 'y'\nawait new Promise((_, no) =>\nsetTimeout(() => no('x')))":                     3,
		"await import('m').catch(() => {})\nthrow 1":                                                     2,

		"if (0) throw 'x'\nthrow 'x'":                                              nowhere,
		"const e = {code: 2}\nif (0) throw {code: 1}\nthrow e":                     nowhere,
		"if (0) throw 'x'\nthrow 'X'.toLowerCase()":                                nowhere,
		"if (0) throw 'x'\nawait new Promise((_, no) => setTimeout(no, 0, 'x'))":   nowhere,
		"if (0) throw 'x'\nconst run = (_, no) => no('x'); await new Promise(run)": nowhere,
		"if (0) throw 'x'\nAbortSignal.abort('x').throwIfAborted()":                nowhere,
		"if (0) throw 'x'\neval('throw `x`')":                                      nowhere,
	} {
		if got := guesttest.Run(t, code).Fault; got == nil || got.Name != "" || got.Line != line {
			t.Errorf("%s\n got %v, want line %d", code, got, line)
		}
	}
}

func TestFaultsSayWhatTheMessageLeavesOut(t *testing.T) {
	faults(t, map[string]string{
		`throw new Error("a", {cause: new TypeError("b", {cause: {status: 4}})})`:   "a (cause: TypeError: b (cause: { status: 4 }))",
		`throw new Error("saving: denied", {cause: new Error("denied")})`:           "saving: denied (line",
		`const e = new Error("a"); e.cause = new Error("b", {cause: e}); throw e`:   "a (cause: Error: b (cause: Error: a (cause: Error: b)))",
		`throw Object.defineProperty(new Error("a"), "cause", {get() { throw 1 }})`: "Error: a",
		`throw new AggregateError([1, 2, 3, 4, 5, 6, 7], "all")`:                    "all (1; 2; 3; 4; 5; and 2 more)",
		"await Promise.any([\nPromise.reject(new Error('x'))])":                     "rejected (Error: x) (line 2,",
		`tools.echo({})`: "tools is not defined; the tools are methods of: t",
		// Another answer's continuation made the last call.
		`await Promise.all([{a: {}}, {}].map(async (x) => t.echo((await t.echo(x)).a.b)))`: "(reading 'b') (line",
		`T.echo({})`:                       "the tools are methods of: t",
		`return typo`:                      "typo is not defined (line 1, column 8)",
		"let n: number\nreturn (\n  typo)": "(line 3, column 3)",
		`throw Object.assign(new Error("a"), {status: 404, body: {id: 1}})`: "a (status: 404; body: { id: 1 }) (line",
		`const r = t.echo([1]); r.map(String)`:                              "r.map is not a function; a call made just before has not been awaited",
		`const r = await t.echo(1); r.map(String)`:                          "r.map is not a function (line",
		`JSON.parse(await t.echo({}))`:                                      "without JSON.parse",
		`JSON.parse(await t.echo([{}, {}]))`:                                "an object already",
		`JSON.parse(await t.echo([1, 2]))`:                                  "parsed already",
		`JSON.parse(await t.echo([]))`:                                      "parsed already",
		`JSON.parse(t.echo(1))`:                                             "await it",
		`const r = await t.echo({}); r.content[0].text`:                     "no MCP content list",
		`const {content} = await t.echo("a"); content[0].text`:              "no MCP content list",
		`JSON.parse((await t.echo({})).content?.[0]?.text)`:                 "no MCP content list",
		`const r = await t.echo({}); r.rows[0]`:                             "(reading '0') (line",
		`import {createHash} from "node:crypto"; createHash`:                "crypto.subtle",
		`await import("fs/promises")`:                                       "no files",
		`require("zlib")`:                                                   "CompressionStream",
		`require("left-pad")`:                                               "no packages are installed (line",
		`JSON.stringify(await t.echo(2n ** 60n))`:                           "convert it with String()",
		`crypto.createHash("sha256")`:                                       "use crypto.subtle",
		`module.exports = () => 1`:                                          "export default",
		`/(?i)a/`:                                                           "as in /abc/i",
		`new RegExp("(?P<a>b)")`:                                            "(?<name>...)",
		`await sleep(1)`:                                                    "setTimeout",
		`return late; let late`:                                             "(line 1, column 8)",
	})
	got := guesttest.RunWith(t, &protocol.Program{Code: "add_row({})", Providers: []protocol.Provider{{Name: "db", Tools: []string{"add-row"}}}}, nil).Fault
	if got == nil || !strings.HasSuffix(got.Message, "the tool is db.add_row") {
		t.Errorf("a tool without its provider gave %v", got)
	}
	got = guesttest.RunWith(t, &protocol.Program{Code: "import {n} from 'm'; n()", Modules: map[string]string{"m": "export const n = 1"}}, nil).Fault
	if got == nil || got.Message != "n is not a function" {
		t.Errorf("calling an imported number gave %v", got)
	}
}

func TestToolErrorsAndBytes(t *testing.T) {
	run := func(code string) guesttest.Outcome {
		return guesttest.RunWith(t, &protocol.Program{Code: code, Providers: []protocol.Provider{{Name: "t"}}}, func(call message.Call) message.Answer {
			if call.Tool == "bytes" {
				return message.Answer{Binary: true, Value: []byte{0, 255}}
			}
			return message.Answer{Error: &protocol.CallError{Message: "denied", Code: "E1", Data: []byte(`{"id":9007199254740993}`)}}
		})
	}
	got := run(`try { await t.x() } catch (e) { return [e instanceof Error, e.name, e.code, e.data, e.stack, [...await t.bytes()]] }`)
	if want := `[true,"ToolError","E1",{"id":9007199254740993},"ToolError: denied\n    at program:1:15",[0,255]]`; got.Value != want {
		t.Errorf("got %s %v", got.Value, got.Fault)
	}
	got = run(`return t.x().catch((e) => e)`)
	if want := `{"name":"ToolError","message":"denied","code":"E1","data":{"id":9007199254740993}}`; got.Value != want {
		t.Errorf("got %s %v", got.Value, got.Fault)
	}
	if fault := run("const p = t.x()\n\nawait p").Fault; fault == nil || fault.Line != 1 {
		t.Errorf("a failed call must point at the line that made it: %v", fault)
	}
}

func TestProbesMakeNoCall(t *testing.T) {
	for _, tools := range [][]string{nil, {"then", "toJSON", "toString", "__proto__", "a-b", "q\"\n"}} {
		var called []string
		got := guesttest.RunWith(t, &protocol.Program{
			Providers: []protocol.Provider{{Name: "p", Tools: tools}},
			Code: "const q = await (async () => p)(); JSON.stringify([q]); console.log(q); `${q}`; ({...q});" +
				"for (const name of Object.keys(q)) await q[name]({}); const {a_b} = q; await Promise.all([1].map(a_b))",
		}, func(call message.Call) message.Answer {
			called = append(called, call.Tool)
			return message.Answer{}
		})
		want := "a_b"
		if tools != nil {
			want = strings.Join(tools, " ") + " a-b"
		}
		if got.Fault != nil || strings.Join(called, " ") != want {
			t.Errorf("called %q, want %q; fault %v", called, want, got.Fault)
		}
	}
}

func TestProviderIsTheSameBeforeAndAfterItIsListed(t *testing.T) {
	for code, want := range map[string]string{
		`const f = p.a_b; return [f === p["a-b"], Object.keys(p), f === p.a_b]`:                         `[true,["has","a-b"],true]`,
		`return ["a_b" in p, "c" in p, Object.hasOwn(p, "has")]`:                                        `[true,false,true]`,
		`p.has; p.has = () => 1; return [p.has(), Object.keys(p)]`:                                      `[1,["has","a-b"]]`,
		`delete p.has; return Object.keys(p)`:                                                           `["a-b"]`,
		`Object.freeze(p); return ["has" in p, await p.a_b(2)]`:                                         `[true,"a-b"]`,
		`JSON.parse = null; Object.prototype.get = Object.prototype.a_b = 1; return Reflect.ownKeys(p)`: `["has","a-b","a_b"]`,
	} {
		got := guesttest.RunWith(t, &protocol.Program{Code: code, Providers: []protocol.Provider{{Name: "p", Tools: []string{"has", "a-b"}}}},
			func(call message.Call) message.Answer {
				return message.Answer{Value: []byte(`"` + call.Tool + `"`)}
			})
		if got.Value != want {
			t.Errorf("%s\ngot %s %v, want %s", code, got.Value, got.Fault, want)
		}
	}
}

func TestTamperingDoesNotChangeMessages(t *testing.T) {
	const tamper = `const no = () => { throw new Error("tampered") };
		JSON.stringify = JSON.parse = Reflect.apply = Function.prototype.call = Function.prototype.apply = no;
		Map.prototype.forEach = Set.prototype.forEach = String.prototype.slice = WeakMap.prototype.get = no;
		Array.prototype.push = Array.prototype[Symbol.iterator] = globalThis.Promise = no;
		Object.defineProperty(Array.prototype, 0, {set: no}); Object.prototype.get = no;`
	values(t, map[string]string{tamper + `return await t.echo({m: new Map().set(1, new Set().add(2n ** 60n))})`: `{"m":[[1,[1152921504606846976]]]}`})
	faults(t, map[string]string{
		tamper + `null.x`: "TypeError",
		tamper + `throw new Error("a", {cause: new Error("b")})`:                                                       "a (cause: Error: b)",
		`JSON.parse = () => ["Object", "Array"]; tools.x()`:                                                            "the tools are methods of: t (line",
		`Promise.prototype.constructor = Object; Promise.prototype.then = ok => ok("forged"); throw new Error("real")`: "real",
	})
}

func BenchmarkTrivialRun(b *testing.B) {
	for b.Loop() {
		guesttest.Run(b, "1")
	}
}
