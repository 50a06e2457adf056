package webapi_test

import "testing"

// streamHelpers has all, which collects a stream, and failure, which gives what a promise rejects with.
const streamHelpers = `const all = (s) => Array.fromAsync(s), from = ReadableStream.from, tick = () => new Promise((r) => setTimeout(r)), log = [],
	failure = (p) => p.then(() => "nothing", (e) => e?.name ?? e); `

func runStreamExamples(t *testing.T, examples []example) {
	t.Helper()
	for i := range examples {
		examples[i].code = streamHelpers + examples[i].code
	}
	runExamples(t, examples)
}

func TestReadableStream(t *testing.T) {
	runStreamExamples(t, []example{
		{"pulls up to its mark", `let n = 0; const r = new ReadableStream({pull: (c) => c.enqueue(++n)}, new CountQueuingStrategy({highWaterMark: 3})).getReader();
			await tick(); log.push(n, await r.read()); await tick(); return [...log, n]`, `[3, {"value": 1, "done": false}, 4]`},
		{"counts bytes", `new ReadableStream({start(c) { c.enqueue(new Uint8Array(3)); log.push(c.desiredSize) }}, new ByteLengthQueuingStrategy({highWaterMark: 8})); return log`, `[5]`},
		{"pulls from a tool", `let page = 0; return all(new ReadableStream({async pull(c) { page < 2 ? c.enqueue(await t.echo(++page)) : c.close() }}))`, `[1, 2]`},
		{"leaving a loop cancels", `const s = from((function* () { try { for (;;) yield Promise.resolve(1) } finally { log.push("ended") } })()); for await (const n of s) { log.push(n); break } return [log, s.locked]`, `[[1, "ended"], false]`},
		{"preventCancel", `const s = from([1, 2]); for await (const _ of s.values({preventCancel: true})) break; return all(s)`, `[2]`},
		{"an error drops the queue, and is not unhandled", `const r = new ReadableStream({start(c) { c.enqueue(1); c.error("e") }}).getReader(); return failure(r.read())`, `"e"`},
		{"locks", `const s = new ReadableStream(), r = s.getReader(), read = r.read(); log.push(thrown(() => s.getReader()), await failure(s.cancel())); r.releaseLock();
			return [...log, await failure(read), await failure(r.closed), s.locked]`, `["TypeError", "TypeError", "TypeError", "TypeError", false]`},
		{"tee", `const [a, b] = from([1, 2]).tee(), both = new ReadableStream({cancel: (why) => log.push(why)}).tee();
			await Promise.all(both.map((s, i) => s.cancel(i))); return [await all(a), await all(b), log]`, `[[1, 2], [1, 2], [[0, 1]]]`},
		{"bytes", `const chunk = Uint8Array.of(1), [a, b] = new ReadableStream({type: "bytes", start(c) { c.enqueue(chunk); log.push(thrown(() => c.enqueue("a")), c.byobRequest); c.close() }}).tee();
			(await all(a))[0].fill(0); return [await all(b), chunk.length, log]`, `[["AQ=="], 0, ["TypeError", null]]`},
		{"autoAllocateChunkSize", `let n = 0; return all(new ReadableStream({type: "bytes", autoAllocateChunkSize: 4, pull(c) { if (n == 2) c.close(); else c.byobRequest.view[0] = 1; c.byobRequest.respond(n++ < 2 ? 1 : 0) }}))`, `["AQ==", "AQ=="]`},
		{"no BYOB reader", `try { new Blob([]).stream().getReader({mode: "byob"}) } catch (e) { return e.message.includes("not supported") }`, `true`},
		{"bad arguments", `return [() => new ReadableStream(null), () => new ReadableStream({pull: 1}), () => new ReadableStream({}, {highWaterMark: -1}), () => from(1), () => new ReadableStreamDefaultController(), () => structuredClone(from([]))].map(thrown)`,
			`["TypeError", "TypeError", "RangeError", "TypeError", "TypeError", "DataCloneError"]`},
		{"a long queue", `return (await all(new ReadableStream({start(c) { for (let i = 0; i < 1e5; i++) c.enqueue(i); c.close() }}))).length`, `100000`},
	})
}

func TestWritableStream(t *testing.T) {
	runStreamExamples(t, []example{
		{"writes one at a time", `const w = new WritableStream({async write(n) { log.push(n); await tick(); log.push(-n) }, close: () => log.push(0)}).getWriter();
			w.write(1); w.write(2); const size = w.desiredSize; await w.ready; await w.close(); return [size, log, await failure(w.write(3))]`, `[-1, [1, -1, 2, -2, 0], "TypeError"]`},
		{"an abort waits for the write", `const w = new WritableStream({async write(n, c) { await tick(); log.push(c.signal.reason) }, abort: () => log.push("abort")}).getWriter();
			await w.write(0); log.length = 0; return [await Promise.all([w.write(1), w.write(2), w.abort("why"), w.closed].map(failure)), log]`, `[["nothing", "why", "nothing", "why"], ["why", "abort"]]`},
		{"a failed write fails the rest", `const w = new WritableStream({write() { throw "e" }}).getWriter(); return Promise.all([w.write(1), w.write(2), w.close(), w.closed].map(failure))`, `["e", "e", "e", "e"]`},
	})
}

func TestPipes(t *testing.T) {
	const ends = `const source = (more) => new ReadableStream({pull: (c) => c.enqueue(1), cancel: (why) => log.push("cancel " + why), ...more}),
		sink = (more) => new WritableStream({close: () => log.push("close"), abort: (why) => log.push("abort " + why), ...more}); `
	runStreamExamples(t, []example{
		{"closes", ends + `const w = sink({write: (n) => log.push(n)}); await from([1]).pipeTo(w, {preventClose: true}); await from([2]).pipeTo(w); return [log, w.locked]`, `[[1, 2, "close"], false]`},
		{"errors go forward", ends + `return [await failure(source({pull() { throw "e" }}).pipeTo(sink())), log]`, `["e", ["abort e"]]`},
		{"errors go back", ends + `return [await failure(source().pipeThrough(new TransformStream()).pipeTo(sink({write() { throw "e" }}))), await tick(), log]`, `["e", null, ["cancel e"]]`},
		{"a signal", ends + `const c = new AbortController(); return [await failure(source().pipeTo(sink({write: () => c.abort("s")}), c)), log]`, `["s", ["abort s", "cancel s"]]`},
		{"an aborted signal", ends + `return [await failure(source().pipeTo(sink(), {signal: AbortSignal.abort(), preventAbort: true, preventCancel: true})), log]`, `["AbortError", []]`},
		{"backpressure", `let n = 0; new ReadableStream({pull: (c) => c.enqueue(++n)}).pipeThrough(new TransformStream()); await tick(); return n`, `2`},
		{"transform", `return all(from([1, 2]).pipeThrough(new TransformStream({k: 2, start: (c) => c.enqueue(0), async transform(n, c) { c.enqueue(await t.echo(n * this.k)) }, flush: (c) => c.enqueue(9)})))`, `[0, 2, 4, 9]`},
		{"terminate", ends + `return all(source().pipeThrough(new TransformStream({transform(n, c) { c.enqueue(n); c.terminate() }})))`, `[1]`},
		{"a transform that throws", `return failure(all(from([1]).pipeThrough(new TransformStream({transform() { throw "e" }}))))`, `"e"`},
		{"a transformer's cancel", `const s = new TransformStream({cancel: (why) => log.push(why)}); await s.readable.cancel("why"); return [log, await failure(s.writable.getWriter().closed)]`, `[["why"], "why"]`},
		{"text cut anywhere", `const bytes = await new Response(from("\ufeffé🚀".split("").concat("\ud800")).pipeThrough(new TextEncoderStream())).bytes();
			return all(from(Array.from(bytes, (b) => Uint8Array.of(b))).pipeThrough(new TextDecoderStream()))`, `["é", "🚀", "\ufffd"]`},
		{"text that cannot be decoded", `return Promise.all([Uint8Array.of(0xc3), "a", undefined].map((c) => failure(all(from([c]).pipeThrough(new TextDecoderStream("utf-8", {fatal: true}))))))`, `["TypeError", "TypeError", "TypeError"]`},
	})
}

func TestBodyStreams(t *testing.T) {
	const hi = `const hi = () => from(["h", "i"]).pipeThrough(new TextEncoderStream()); `
	runStreamExamples(t, []example{
		{"a body comes in chunks", `const r = new Response(new Uint8Array(70000)); return [r.body === r.body, r.bodyUsed, (await all(r.body)).map((c) => c.buffer.byteLength), r.bodyUsed, await failure(r.text())]`, `[true, false, [65536, 4464], true, "TypeError"]`},
		{"chunks are copies", `const blob = new Blob(["a"]); (await all(blob.stream()))[0].fill(0); return [await blob.text(), await all(new Blob([]).stream())]`, `["a", []]`},
		{"reading a body locks its stream", `const a = new Response("a"), b = new Response("b"), s = a.body; return [await a.text(), await b.text(), s.locked, b.body.locked, a.bodyUsed]`, `["a", "b", true, true, true]`},
		{"a locked body", `const r = new Response("a"), reader = r.body.getReader(); log.push(await failure(r.text()), thrown(() => r.clone()), thrown(() => new Response(r.body))); reader.releaseLock(); return [log, await r.text()]`,
			`[["TypeError", "TypeError", "TypeError"], "a"]`},
		{"clone", hi + `const s = hi(), r = new Response(s), same = r.body === s, c = r.clone(); return [same, r.body === s, await r.text(), await c.text(), [...r.headers]]`, `[true, false, "hi", "hi", []]`},
		{"cancelling a cloned body", `const r = new Response("a"), c = r.body && r.clone(); await r.body.cancel(); return c.text()`, `"a"`},
		{"a request takes another's stream", hi + `const a = new Request("http://a.test", {method: "PUT", body: hi(), duplex: "half"}), b = new Request(a); return [a.bodyUsed, b.bodyUsed, await b.text()]`, `[true, false, "hi"]`},
		{"an async iterable", `return new Response((async function* () { yield "["; yield Uint8Array.of(93) })()).json()`, `[]`},
		{"failures", `return Promise.all([from(["text"]), new ReadableStream({pull() { throw "e" }})].map((s) => failure(new Response(s).text())))`, `["TypeError", "e"]`},
	})
}
