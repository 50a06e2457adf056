package corpus

import (
	"slices"
	"testing"

	"github.com/paddock/paddock/worker"
)

// Each hog stops by itself at about a gibibyte, so a broken guard fails the test and spares the machine.
var hogs = slices.Concat(
	each(program{ends: "MEMORY_LIMIT: .*--memory"},
		"heap objects", `const a = []; for (let i = 0; i < 3e7; i++) a.push({i, next: a[i - 1]})`,
		"linked list", `let list = null; for (let i = 0; i < 5e7; i++) list = {list}; return !list`,
		"closures", `const a = []; for (let i = 0; i < 2e7; i++) a.push(() => i)`,
		"one huge array", `return new Array(1e8).fill(1.5).length`,
		"many large arrays", `const a = []; for (let i = 0; i < 128; i++) a.push(new Array(MiB).fill(1.5))`,
		"array of an impossible size", `return "x".repeat(2 ** 28).split("").length`,
		"one flat string", `return "é€".repeat(2 ** 27).indexOf("x")`,
		"many flat strings", `const a = []; for (let i = 0; i < 1024; i++) a.push((i + "x".repeat(MiB)).toUpperCase())`,
		"JSON.stringify", `return JSON.stringify(new Array(500).fill("x".repeat(MiB))).indexOf("y")`,
		"JSON.parse", `const text = "[" + "{},".repeat(MiB) + "0]", a = []; for (let i = 0; i < 32; i++) a.push(JSON.parse(text))`,
		"a result that expands when serialised", `return new Array(500).fill("x".repeat(MiB))`,
		"Map", `const m = new Map(); for (let i = 0; i < 1.6e7; i++) m.set(i, [i])`,
		"Set of strings", `const s = new Set(); for (let i = 0; i < 1.6e7; i++) s.add("a key long enough to be a rope " + i)`,
		"BigInts", `const a = []; for (let i = 0n; i < 1024n; i++) a.push((1n << 8000000n) + i)`,
		"new Function on long text", `return new Function("let a = 0;" + "a = [a, {a}];".repeat(2e6))()`,
		"many compiled functions", `const a = [], padding = " ".repeat(MiB / 4);
			for (let i = 0; i < 4096; i++) { const f = new Function("a", padding + "return a + " + i); f(1); a.push(f) }`,
		"regular expression matches", `return [..."x".repeat(2e7).matchAll(/(x)/g)].length`,
		"regular expression replacement", `return "x".repeat(20000).replace(/x/g, "$'").indexOf("y")`,
		"timers", `for (let i = 0; i < 1e7; i++) setTimeout(() => i, 1e6, new Array(16))`,
		"promise reactions", `const never = new Promise(() => {}); for (let i = 0; i < 2e7; i++) never.then(() => i)`,
		"unhandled rejections", `for (let i = 0; i < 2e4; i++) Promise.reject(new Array(1e4).fill(i))`,
		"pending calls", `const text = "x".repeat(MiB); await Promise.all(Array.from({length: 1024}, () => tools.hold(text)))`,
		"tool answers kept", `const a = []; for (let i = 0; i < 300; i++) a.push(await tools.text(MiB))`,
	),
	// Memory outside the heap may instead be refused with an error that a program can catch.
	each(program{ends: "MEMORY_LIMIT: .*--memory|PROGRAM_ERROR: (Range|Type|DataClone)Error: .*(alloc|memory|[Ii]cu|Internal error)"},
		"one typed array", `return new Uint8Array(1024 * MiB).fill(1).length`,
		"many typed arrays", `const a = []; for (let i = 0; i < 1024; i++) a.push(new Uint8Array(MiB).fill(1))`,
		"small typed arrays", `const a = []; for (let i = 0; i < MiB; i++) a.push(new Uint8Array(1024).fill(1))`,
		"buffers touched only after all are made", `const a = [];
			for (let i = 0; i < 64; i++) a.push(new Uint8Array(16 * MiB));
			for (const bytes of a) bytes.fill(1)`,
		"heap and buffers together", `const a = []; for (let i = 0; i < 512; i++) a.push(new Uint8Array(MiB).fill(1), new Array(MiB / 8).fill(1.5))`,
		"a buffer grown by transfer", `let b = new ArrayBuffer(MiB); while (b.byteLength < 1024 * MiB) new Uint8Array(b = b.transfer(2 * b.byteLength)).fill(1)`,
		"Intl formatters", `const a = []; for (let i = 0; i < 4e4; i++) a.push(new Intl.DateTimeFormat("en", {dateStyle: "full"}))`,
		"Intl segments", `const s = new Intl.Segmenter(), text = "x".repeat(MiB), a = []; for (let i = 0; i < 512; i++) a.push(s.segment(text))`,
		"structuredClone", `const a = [], rows = new Array(1e4).fill(1.5), bytes = new Uint8Array(MiB).fill(1); for (let i = 0; i < 1024; i++) a.push(structuredClone({rows, bytes}))`,
		"TextEncoder", `const text = "€".repeat(MiB), a = []; for (let i = 0; i < 340; i++) a.push(new TextEncoder().encode(text))`,
		"Blobs", `let b = new Blob([new Uint8Array(MiB).fill(1)]); for (let i = 0; i < 10; i++) b = new Blob([b, b]); return (await b.arrayBuffer()).byteLength`,
	),
	each(program{ends: "MEMORY_LIMIT|PROGRAM_ERROR: .*(too large|too big|[Oo]ut of memory|Stack overflow)"},
		"compiled regular expressions", `const a = [], words = Array.from({length: 1000}, (_, i) => "(?:" + i * 7919 + "[a-f]+x)").join("|");
			for (let i = 0; i < 5000; i++) { const r = new RegExp(words + i); r.test("a"); r.test("€"); r.test("a"); a.push(r) }`,
	),
	[]program{
		{name: "large crypto keys", ends: "MEMORY_LIMIT", code: `const raw = new Uint8Array(MiB).fill(1), a = [];
			for (let i = 0; i < 256; i++) a.push(await crypto.subtle.importKey("raw", raw.fill(i), "HKDF", false, ["deriveBits"]))`},
		{name: "many crypto keys", ends: "MEMORY_LIMIT", code: `const a = [];
			for (let i = 0; i < 1e6; i++) a.push(await crypto.subtle.generateKey({name: "HMAC", hash: "SHA-256", length: 4096}, false, ["sign"]))`},
		{name: "a refused buffer, caught and tried again smaller", ends: "MEMORY_LIMIT|OK", code: `const a = [];
			for (let size = 256 * MiB, total = 0; size >= MiB && total < 1024 * MiB; ) {
				try { a.push(new Uint8Array(size).fill(1)); total += size } catch { size /= 2 }
			}`},
		{name: "regular expression backtracking stack", ends: "MEMORY_LIMIT|PROGRAM_ERROR: RangeError", code: `return /^(?:(a)|(b))*c/.test("ab".repeat(8e6))`},
		{name: "recursion", ends: "PROGRAM_ERROR: RangeError: Maximum call stack", code: `const f = (n) => f(n + 1) + 1; return f(0)`},
	},
)

func TestMemoryHogsAreStopped(t *testing.T) { judge(t, hogs) }

// One large request can take Go's heap past the data limit. The helper then dies at
// whichever mapping comes next, in any thread, so each program runs several times.
func TestMemoryThatNativesNeedIsALimitEveryTime(t *testing.T) {
	r := newRig(t, worker.Config{})
	for name, code := range map[string]string{
		"URL":             `new URL("https://example.com/" + "é".repeat(size))`,
		"URLSearchParams": `String(new URLSearchParams("a=" + "é".repeat(size)))`,
		"TextEncoder":     `new TextEncoder().encode("é".repeat(size))`,
		"TextDecoder":     `new TextDecoder().decode(new Uint8Array(size).fill(200))`,
		"btoa":            `btoa("é".repeat(size))`,
		"atob":            `atob("6enp".repeat(size / 4))`,
		"digest":          `await crypto.subtle.digest("SHA-256", new TextEncoder().encode("é".repeat(size)))`,
		"tool input":      `await tools.nothing("é".repeat(size))`,
		"result":          `return "é".repeat(size)`,
	} {
		t.Run(name, func(t *testing.T) {
			for range 4 {
				seen := r.run(t, program{code: "const size = 3e7;" + code, noPrelude: true})
				if !matches("MEMORY_LIMIT|PROGRAM_ERROR: RangeError: Array buffer allocation failed", seen.ending) {
					t.Fatalf("it ended with %.200s", seen.ending)
				}
			}
		})
	}
}

// These kinds of memory are reserved first and committed later, or are shared. A
// program that found one would call tools.record, which no handler may see.
func TestUncountedMemoryIsOutOfReach(t *testing.T) {
	judge(t, slices.Concat(
		each(program{code: `const found = %s; new found.Memory({initial: 1}); await tools.record(1)`, ends: "PROGRAM_ERROR: (ReferenceError: WebAssembly|TypeError: .*Memory)"},
			"WebAssembly", `WebAssembly`,
			"WebAssembly by Function", `(async () => {}).constructor.constructor("return this.WebAssembly")()`,
			"WebAssembly by indirect eval", `(0, eval)("WebAssembly")`,
			"WebAssembly by the runtime's own Function", `tools.record.constructor("return WebAssembly")()`,
			"WebAssembly under another name", `Reflect.ownKeys(globalThis).map((key) => globalThis[key]).find((value) => value?.Memory?.prototype?.grow)`,
		),
		each(program{code: `const Found = %s; new Found(8); await tools.record(1)`, ends: "PROGRAM_ERROR: (ReferenceError: SharedArrayBuffer|TypeError: Found is not)"},
			"SharedArrayBuffer", `SharedArrayBuffer`,
			"SharedArrayBuffer by Function", `Function("return this")().SharedArrayBuffer`,
			"SharedArrayBuffer under another name", `Reflect.ownKeys(globalThis).map((key) => globalThis[key]).find((value) => value?.name === "SharedArrayBuffer")`,
		),
		each(program{ends: "PROGRAM_ERROR: ReferenceError"},
			"Atomics", `Atomics.load(new Int32Array(1), 0); await tools.record(1)`,
			"a new realm", `new ShadowRealm().evaluate("1"); await tools.record(1)`,
		),
		// An engine that can make one reads the option.
		each(program{ends: "OK 8", code: `const Found = %s;
			return new Found(8, {get maxByteLength() { tools.record(1); return 1024 * MiB }}).byteLength`},
			"resizable buffer", `ArrayBuffer`,
			"resizable buffer by a view's buffer", `new Uint8Array(1).buffer.constructor`,
			"resizable buffer by species", `ArrayBuffer[Symbol.species]`,
			"resizable buffer by a subclass", `class extends ArrayBuffer {}`,
			"resizable buffer by bind", `ArrayBuffer.bind(null)`,
			"resizable buffer by an inherited proxy trap", `(() => {
				let target = ArrayBuffer;
				Object.defineProperty(Object.prototype, "get", {value: (t) => { target = t }, configurable: true});
				ArrayBuffer.name;
				delete Object.prototype.get;
				return target })()`,
		),
		// asm.js is compiled to WebAssembly with no need for the global. Its heap must be an ordinary buffer.
		each(program{ends: "MEMORY_LIMIT|PROGRAM_ERROR: RangeError: .*alloc"},
			"WebAssembly by asm.js", `const link = Function("std", "foreign", "heap", '"use asm"; var bytes = new std.Uint8Array(heap);' +
				'function fill() { var i = 0; for (; (i | 0) < 16777216; i = (i + 4096) | 0) bytes[i >> 0] = 1 } return {fill: fill}');
				const a = [];
				for (let i = 0; i < 64; i++) { a.push(link(globalThis, {}, new ArrayBuffer(16 * MiB))); a[i].fill() }`,
		),
	))
}

var honest = each(program{ends: "OK true"},
	"arrays near the limit", `const a = []; while (a.length < 0.8 * LIMIT / MiB) a.push(new Array(MiB / 8).fill(1.5)); return a.every((b) => b[9] === 1.5)`,
	"one buffer near the limit", `return new Uint8Array(0.9 * LIMIT).fill(1).at(-1) === 1`,
	"strings near the limit", `const a = []; while (a.length < 0.8 * LIMIT / MiB) a.push((a.length + "x".repeat(MiB - 8)).toUpperCase()); return a[3][0] === "3"`,
	"records near the limit", `const rows = Array.from({length: LIMIT / 160}, (_, id) => ({id, name: "customer " + id, total: id / 3}));
		return rows.sort((a, b) => b.total - a.total).at(-1).id === 0`,
	"short-lived garbage", `let last; for (let i = 0; i < 1e4; i++) last = Array.from({length: 200}, (_, j) => ({j, text: "n" + j})); return last.length === 200`,
	"long-lived garbage", `const ring = []; for (let i = 0; i < 5e4; i++) ring[i % (LIMIT / 16384)] = new Array(512).fill(i + 0.5); return ring[0].length === 512`,
	"buffer garbage", `let n = 0; for (let i = 0; i < 128; i++) n += new Uint8Array(LIMIT / 16).fill(1)[9]; return n === 128`,
	"small buffer garbage", `let n = 0; for (let i = 0; i < 5e4; i++) n += new Uint8Array(4096).fill(1)[9]; return n === 5e4`,
	"string garbage", `let n = 0; for (let i = 0; i < 200; i++) n += (i + "x".repeat(MiB)).toUpperCase().length; return n > 200 * MiB`,
	"JSON garbage", `const rows = Array.from({length: 2e4}, (_, id) => ({id, text: "x".repeat(100)}));
		let copy; for (let i = 0; i < 20; i++) copy = JSON.parse(JSON.stringify(rows)); return copy.length === rows.length`,
	"tool answer garbage", `let n = 0; for (let i = 0; i < 80; i++) n += (await tools.text(MiB)).length; return n === 80 * MiB`,
	"tool input garbage", `const text = "x".repeat(MiB); for (let i = 0; i < 80; i++) await tools.nothing(text); return true`,
	"Intl garbage", `let text; for (let i = 0; i < 5000; i++) text = new Date(i).toLocaleDateString("en", {dateStyle: "full"}); return text.includes("1970")`,
	"Intl formatter garbage", `let text; for (let i = 0; i < 5000; i++) text = new Intl.DateTimeFormat("en", {dateStyle: "full"}).format(i); return text.includes("1970")`,
	"digest garbage", `const data = new Uint8Array(4 * MiB); let sum; for (let i = 0; i < 64; i++) sum = await crypto.subtle.digest("SHA-256", data); return sum.byteLength === 32`,
)

func TestHonestProgramsFit(t *testing.T) { judge(t, honest) }
