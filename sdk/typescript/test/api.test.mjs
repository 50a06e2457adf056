import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { getEventListeners, once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { generateText, jsonSchema, stepCountIs } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { OutcomeUnknown, Paddock, tool, ToolError } from "paddock-sdk";
import { z } from "zod";
import * as mini from "zod/mini";
import { z as z3 } from "zod/v3";
import { deferred, folder, hanging, here, start } from "./support.mjs";

let p;
before(async () => (p = await Paddock.start({ store: folder() })));
after(() => p.close());

const calc = { double: { handler: async ({ n }) => n * 2 } };
/** Runs a program whose one tool is t.f. */
const run = (code, f, options) => p.execute({ code, providers: { t: { f } }, ...options });
const invalid = (message) => ({ name: "Fault", code: "INVALID_REQUEST", message });

describe("requests", () => {
  test("200 runs at once each get their own answers and context", async () => {
    const storage = new AsyncLocalStorage();
    const results = await Promise.all(Array.from({ length: 200 }, (_, n) => storage.run(n, async () => {
      const seen = new Set();
      const note = () => void seen.add(storage.getStore());
      const { value } = await run("t.f()", { handler: () => [n, storage.getStore()] }, { beforeCall: note, onEvent: note });
      return [...value, ...seen];
    })));
    assert.deepEqual(results, results.map((_, n) => [n, n, n]));
  });

  test("a handler is told about its call", async () => {
    let call;
    const { runId } = await run("t.f(1)", { readOnly: true, handler: (_, given) => void (call = given) });
    const { signal, ...rest } = call;
    assert.deepEqual(rest, { provider: "t", tool: "f", input: 1, readOnly: true, runId, number: 1, key: `${runId}-1` });
    assert.equal(signal.aborted, false);
  });

  test("a fault keeps the program's error apart from its own", async () => {
    await assert.rejects(p.execute({ code: "function f() { null.x }\nf()" }), {
      name: "Fault", errorName: "TypeError", errorStack: /at f /, stack: /connection\.js/, line: 1, runId: /^run_/, waiting: [],
    });
  });

  test("nothing misspelt is dropped", async () => {
    await assert.rejects(Paddock.start({ sever: "x" }), invalid(/sever/));
    await assert.rejects(p.execute({ code: "1", limit: {} }), invalid(/limit/));
    await assert.rejects(p.execute({ code: "1", onEvnet() {} }), invalid(/onEvnet/));
    await assert.rejects(p.execute({ code: "1", abortSignal: new AbortController().signal }), invalid(/abortSignal/));
    await assert.rejects(p.execute({ code: "1", durable: { id: "a", needApproval: () => true } }), invalid(/needApproval/));
    await assert.rejects(run("1", { handler() {}, parameters: {} }), invalid(/parameters/));
    await assert.rejects(run("1", {}), invalid(/t\.f .*handler/));
    await assert.rejects(p.execute({ code: "1", providers: { double() {} } }), invalid(/double must be an object/));
    await assert.rejects(p.runs.approve("a", { by: "ada", call: [1] }), invalid(/call/));
    await assert.rejects(p.codeTool({ statefull: true }), invalid(/statefull/));
    await assert.rejects((await p.codeTool()).call("execute", { code: "1" }, { id: "a" }), invalid(/"id"/));
  });

  for (const [name, options, cure] of [
    ["a Map of providers", { providers: new Map([["calc", calc]]) }, /providers must be a plain object/],
    ["a provider of a class", { providers: { shop: new (class { refund() {} })() } }, /shop must be an object of tools.*handler/],
    ["a provider that is a Map", { providers: { calc: new Map(Object.entries(calc)) } }, /calc must be an object of tools/],
    ["an infinite limit", { limits: { timeoutMs: Infinity } }, /timeoutMs must be a finite number/],
    ["a wait that is NaN", { durable: { id: "a", maxWaitMs: NaN } }, /maxWaitMs must be a finite number/],
    ["an id for durable", { durable: "abc" }, /durable must be an object.*\{id\}/],
    ["a controller for a signal", { signal: new AbortController() }, /controller\.signal/],
    ["a header that is undefined", { headers: { api: { Authorization: undefined } } }, /headers\.api .*configured/],
    ["headers that are undefined", { headers: { api: undefined } }, /headers\.api .*configured/],
  ]) {
    test(`the cure is named for ${name}`, () => assert.rejects(p.execute({ code: "1", ...options }), invalid(cure)));
  }
  test("the cure is named for bare code", () => assert.rejects(p.execute("1+1"), invalid(/execute\(\{code\}\)/)));
  test("the cure is named for flags in a string", (t) => assert.rejects(start(t, { args: "--slots=2" }), invalid(/args must be an array/)));
  test("the cure is named for MCP servers in place", (t) => assert.rejects(start(t, { mcp: [{ mcpServers: {} }] }), invalid(/mcp takes paths/)));

  test("beforeCall refuses with any falsy answer but undefined", async () => {
    const statuses = [];
    for (const answer of [undefined, true, false, null, 0, ""]) {
      statuses.push((await run("t.f().catch(() => {})", { handler() {} }, { beforeCall: async () => answer })).calls[0].status);
    }
    assert.deepEqual(statuses, ["ok", "ok", "refused", "refused", "refused", "refused"]);
  });

  test("a needsApproval without an answer asks", async () => {
    for (const answer of [undefined, null]) {
      await assert.rejects(run("t.f()", { handler() {} }, { durable: { id: `${answer}`, needsApproval: async () => answer } }), { code: "PAUSED" });
    }
  });

  test("many runs share a signal without a warning", async (t) => {
    const warn = t.mock.method(process, "emitWarning");
    const { signal } = new AbortController();
    await Promise.all(Array.from({ length: 12 }, () => p.execute({ code: "1", signal })));
    assert.equal(warn.mock.callCount(), 0);
  });

  test("a signal that has aborted sends nothing, and none keeps a listener", async () => {
    const f = { handler: () => assert.fail("it ran") };
    await assert.rejects(run("t.f()", f, { signal: AbortSignal.abort() }), (fault) => fault.code === "CANCELLED" && !fault.runId);
    const { signal } = new AbortController();
    await p.execute({ code: "console.log(1)", signal, onEvent: () => new Promise(setImmediate) });
    await assert.rejects(p.execute({ code: "null.x", signal }));
    assert.deepEqual(getEventListeners(signal, "abort"), []);
  });

  test("an onEvent that fails cancels the run", async () => {
    const error = new Error("full");
    const same = (thrown) => thrown === error;
    const hang = hanging();
    await assert.rejects(run("t.f()", hang.tool, { onEvent: () => hang.started.then(() => Promise.reject(error)) }), same);
    await hang.stopped;
    await assert.rejects(p.execute({ code: "console.log(1); for (;;);", onEvent() { throw error; } }), same);
    // This one rejects once a longer run has ended, and so after its own has succeeded.
    const late = () => p.execute({ code: "await new Promise(r => setTimeout(r, 50))" }).then(() => Promise.reject(error));
    await assert.rejects(p.execute({ code: "console.log(1)", onEvent: late }), same);
  });

  test("the error of an onEvent has the call log as its cause", async () => {
    const failing = (code, error) => run(code, { handler() {} }, { onEvent: ({ callEnded }) => callEnded && Promise.reject(error) }).catch((thrown) => thrown);
    for (const code of ["t.f()", "await t.f(); for (;;);"]) assert.equal((await failing(code, new Error("full"))).cause.calls[0].status, "ok");
    assert.equal((await failing("t.f()", new Error("full", { cause: "disk" }))).cause, "disk");
    for (const error of ["full", Object.freeze(new Error("full"))]) assert.equal(await failing("t.f()", error), error);
  });

  test("an onEvent that never settles only delays the result", { timeout: 15_000 }, async () => {
    assert.equal((await p.execute({ code: "console.log(1); 2", onEvent: () => new Promise(() => {}) })).value, 2);
  });

  test("a call in doubt can be failed or ordered again", async () => {
    let attempts = 0;
    const providers = { t: { f: { handler: () => Promise.reject(new OutcomeUnknown(`attempt ${++attempts}`)) } } };
    await assert.rejects(p.execute({ code: "t.f().catch(e => e.message)", providers, durable: { id: "doubt" } }), { code: "PAUSED", state: "waiting" });
    for (const decision of [{}, { again: false }, { value: 1, error: "no" }]) {
      await assert.rejects(p.runs.resolve("doubt", 1, { by: "ada", ...decision }), invalid(/exactly one/));
    }
    await p.runs.resolve("doubt", 1, { by: "ada", again: true });
    await assert.rejects(p.runs.resume("doubt", { providers }), { code: "PAUSED" });
    await p.runs.resolve("doubt", 1, { by: "ada", error: "it never arrived" });
    assert.match((await p.runs.resume("doubt", { providers })).value, /it never arrived/);
    assert.equal(attempts, 2);
  });

  test("MCP servers and REST APIs stand beside local tools", async (t) => {
    const server = createServer((request, response) => response.setHeader("content-type", "application/json").end(JSON.stringify(request.headers["x-user"])));
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close());
    const url = `http://127.0.0.1:${server.address().port}`;
    const [document, mcp] = ["api.json", "mcp.json"].map((name) => join(folder(), name));
    const paths = { "/me": { get: { operationId: "me", responses: { 200: { description: "The user." } } } } };
    writeFileSync(document, JSON.stringify({ openapi: "3.1.0", info: { title: "API", version: "1" }, servers: [{ url }], paths }));
    writeFileSync(mcp, JSON.stringify({ mcpServers: { words: { command: process.execPath, args: [here("fixtures/mcp.mjs")] } } }));

    const p = await start(t, { mcp: [mcp], openapi: { api: document, admin: { document, headers: { "X-User": "root" } } } });
    const asked = [];
    const { value } = await p.execute({
      code: "[await words.shout({text: await api.me()}), await admin.me(), await calc.double({n: 2})]",
      providers: { calc }, headers: { api: { "X-User": "ada" } }, beforeCall: (call) => void asked.push(call.provider),
    });
    assert.deepEqual(value, ["ADA", "root", 4]);
    assert.deepEqual(asked, ["api", "words", "admin", "calc"]);
  });
});

describe("values", () => {
  test("what JSON.stringify would lose crosses", async () => {
    const shared = { a: undefined };
    const input = {
      buffer: Buffer.from("xabc").subarray(1), arrayBuffer: Uint8Array.of(255).buffer, floats: Float32Array.of(0.5), set: new Set([1]),
      map: new Map([["a", 1]]), pairs: new Map([[1, 2]]), date: new Date(0), error: new RangeError("far"), pattern: /a/g,
      gaps: [undefined, NaN, ...new Array(1)], twice: [shared, shared], big: [2n ** 53n + 1n, 2 ** 60, 1e300, 2 ** 53 - 1], text: '\\":12345678901234567890,',
    };
    assert.deepEqual((await p.execute({ code: "input", input })).value, {
      buffer: "YWJj", arrayBuffer: "/w==", floats: [0.5], set: [1], map: { a: 1 }, pairs: [[1, 2]], date: "1970-01-01T00:00:00.000Z",
      error: { name: "RangeError", message: "far" }, pattern: "/a/g", gaps: [null, null, null], twice: [{}, {}], big: input.big, text: input.text,
    });
  });

  test("a long text of digits stays text beside a big integer", async () => {
    const { value } = await p.execute({ code: "['1'.repeat(12e6), 2n ** 64n]" });
    assert.deepEqual([value[0].length, value[1]], [12e6, 2n ** 64n]);
  });

  test("bytes of any kind are a Uint8Array as a whole result", async () => {
    for (const bytes of [Buffer.from("xab").subarray(1), Uint8Array.of(97, 98).buffer]) {
      assert.deepEqual((await run("[...await t.f()]", { handler: () => bytes })).value, [97, 98]);
    }
  });

  test("what cannot cross is an error", async () => {
    const cycle = [];
    cycle.push(cycle);
    await assert.rejects(p.execute({ code: "1", input: { rows: Promise.resolve() } }), invalid(/"rows" .*Promise/));
    await assert.rejects(p.execute({ code: "1", input: cycle }), invalid(/circular/));
    const { value } = await run("t.f().catch(e => [e.message, e.code])", { handler: () => Promise.reject(new ToolError("no", { code: "NO", data: cycle })) });
    assert.deepEqual(value, ["no", "NO"]);
  });

  test("a handler may throw anything", async () => {
    for (const [thrown, text] of [["words", "words"], [undefined, "undefined"], [Object.create(null), "null prototype"]]) {
      assert.match((await run("t.f().catch(e => e.message)", { handler: () => Promise.reject(thrown) })).value, new RegExp(text));
    }
  });

  test("a line that is too long costs only its own request", async (t) => {
    const p = await start(t, { args: ["--max-message=1MiB"] });
    const { pid } = p;
    const long = "é".repeat(10 << 20); // fewer characters than the bound, and more bytes
    await assert.rejects(p.execute({ code: "1", input: long }), { code: "PAYLOAD_TOO_LARGE" });
    const providers = { t: { value: { handler: () => long }, error: { handler: () => Promise.reject(new OutcomeUnknown(long)) } } };
    const { calls } = await p.execute({ code: "await Promise.allSettled([t.value(), t.error()]); return 1", providers });
    assert.deepEqual(calls.map((call) => call.status), ["ok", "unknown"]);
    assert.match(calls[0].error, /^t\.value ran, but its result cannot be sent: the message has more than/);
    assert.equal(p.pid, pid);
  });
});

describe("schemas", () => {
  test("zod's defaults, transforms and refinements apply", async () => {
    const inputs = [];
    const f = tool({
      inputSchema: z.object({
        n: z.number().refine(async (n) => n % 2 === 0, "must be even"), unit: z.string().default("kg").transform((unit) => unit.toUpperCase()),
        id: z.coerce.bigint().optional(), when: z.coerce.date().optional(),
      }),
      handler: (input) => void inputs.push(input),
    });
    const { calls } = await run("for (const input of [{n: 2, id: 5n, when: new Date(7)}, {n: 3}, {n: 'x'}]) await t.f(input).catch(() => {})", f);
    assert.deepEqual(inputs, [{ n: 2, unit: "KG", id: 5n, when: new Date(7) }]);
    assert.deepEqual(calls.map((call) => [call.status, call.errorCode]), [["ok", undefined], ["refused", "INVALID_INPUT"], ["refused", "INVALID_INPUT"]]);
    assert.match(calls[1].error, /input\.n: must be even/);
  });

  test("a model reads the declarations, and a schema is converted once", async (t) => {
    const inputSchema = z.object({ id: z.coerce.bigint().describe("The row."), when: z.coerce.date() });
    const convert = t.mock.method(inputSchema["~standard"].jsonSchema, "input");
    const f = { inputSchema, outputSchema: z.object({ total: z.bigint() }), description: "Finds a row.", handler() {} };
    const providers = { db: { description: "The database.", f }, other: { description: f } };
    const [{ description }] = (await p.codeTool({ providers })).definitions;
    for (const text of ["The database.", "Finds a row.", "The row.", "id: number | bigint", "string | Date", "total: number | bigint", "description("]) {
      assert.ok(description.includes(text), `${text} is not in ${description}`);
    }
    assert.equal(convert.mock.callCount(), 1);
  });

  test("a schema that would check nothing, or pass nothing, is refused", async () => {
    const refused = (inputSchema, message) => assert.rejects(run("1", { inputSchema, handler() {} }), invalid(message));
    for (const schema of [z3.object({}), mini.object({}), { n: z.number() }, jsonSchema({ type: "string" })]) await refused(schema, /t\.f .*neither plain JSON Schema/);
    await refused(z.object({ id: z.bigint() }), /z\.coerce\.bigint\(\)/);
    await refused(z.array(z.date()), /z\.coerce\.date\(\)/);
    await refused(z.set(z.string()), /never fits z\.set/);
  });

  test("a bare map of fields is no schema", async () => {
    for (const inputSchema of [{ a: { type: "number" } }, { a: "number" }, { title: { type: "string" } }]) {
      await assert.rejects(run("1", { inputSchema, handler() {} }), invalid(/t\.f .*type: "object", properties/));
    }
    for (const inputSchema of [{}, { description: "Anything." }, { anyOf: [true] }, { $ref: "#/$defs/a", $defs: { a: true } }, { minLength: 1 }]) {
      await run("1", { inputSchema, outputSchema: { "x-paddock-bytes": true }, handler() {} });
    }
  });

  test("a regex keeps its flags", async () => {
    const word = z.string().regex(/^abc$/i);
    for (const inputSchema of [word, word.max(3).describe("A word.").optional(), word.regex(/^.{3}$/), z.stringFormat("word", /^abc$/i)]) {
      const { calls } = await run("await t.f('ABC'); await t.f('ABD').catch(() => {})", { inputSchema, handler() {} });
      assert.deepEqual(calls.map((call) => call.status), ["ok", "refused"]);
    }
  });

  test("a handler does not start once its call has been cancelled", async (t) => {
    const controller = new AbortController();
    const ended = deferred();
    const inputSchema = z.any().transform(() => (controller.abort(), ended));
    const handler = t.mock.fn();
    await assert.rejects(run("t.f(1)", { inputSchema, handler }, { signal: controller.signal }), { code: "CANCELLED" });
    ended.resolve();
    await new Promise(setImmediate);
    assert.equal(handler.mock.callCount(), 0);
  });
});

describe("the code tool", () => {
  const png = Buffer.from("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==", "base64");
  const usage = { inputTokens: {}, outputTokens: {} };

  /** A model that sends these programs in turn, and then ends. */
  function modelOf(...programs) {
    let turn = 0;
    return new MockLanguageModelV3({
      async doGenerate() {
        const code = programs[turn++];
        if (code === undefined) return { content: [{ type: "text", text: "done" }], finishReason: { unified: "stop" }, usage, warnings: [] };
        const call = { type: "tool-call", toolCallId: `call-${turn}`, toolName: "execute", input: JSON.stringify({ code }) };
        return { content: [call], finishReason: { unified: "tool-calls" }, usage, warnings: [] };
      },
    });
  }
  const generate = (model, code, options) => generateText({ model, tools: code.tools, prompt: "Go.", stopWhen: stepCountIs(9), ...options });

  test("the AI SDK gives the model values, errors and images", async () => {
    const code = await p.codeTool({ providers: { calc, camera: { shoot: { handler: () => png } } }, stateful: true });
    const model = modelOf("const n = await calc.double({n: 21})", "2n ** 64n + BigInt(n)", "null.x", "[await camera.shoot(), 'data:application/zip;base64,UEsFBg==']");
    const { text, steps } = await generate(model, code);
    assert.equal(text, "done");
    assert.match(model.doGenerateCalls[0].tools[0].description, /double\(/);
    assert.deepEqual(model.doGenerateCalls[0].tools[0].inputSchema.required, ["code"]);
    assert.equal(code.definitions[0].inputSchema.additionalProperties, undefined);

    const [, value, error, image] = model.doGenerateCalls.at(-1).prompt.filter(({ role }) => role === "tool").map(({ content }) => content[0].output);
    assert.deepEqual(value, { type: "text", value: "Result: 18446744073709551658" });
    assert.equal(error.type, "error-text");
    assert.match(error.value, /PROGRAM_ERROR/);
    assert.deepEqual(image.value.map((part) => part.mediaType), [undefined, "image/png"]);
    assert.match(JSON.stringify(image.value[1]), /iVBORw0KGgo/);
    assert.doesNotMatch(JSON.stringify(steps.map((step) => step.toolResults)), /executionId/);
  });

  test("a tool call that the AI SDK repeats is the same durable run", async (t) => {
    const handler = t.mock.fn();
    for (let i = 0; i < 2; i++) await generate(modelOf("t.f()"), await p.codeTool({ providers: { t: { f: { handler } } }, durable: { scope: "chat" } }));
    assert.equal(handler.mock.callCount(), 1);
  });

  test("a program that comes again after a crash goes on, and is new once it has ended", async (t) => {
    const p = await start(t);
    const write = t.mock.fn();
    const read = t.mock.fn();
    read.mock.mockImplementationOnce(() => (process.kill(p.pid, "SIGKILL"), deferred()));
    const agent = await p.codeTool({ providers: { t: { write: { handler: write }, read: { readOnly: true, handler: read } } }, durable: { scope: "crash" } });
    const send = (key) => agent.call("execute", { code: "await t.write(); await t.read(); 7" }, { key });
    await assert.rejects(send("a"), { code: "PROCESS_FAILED" });
    assert.deepEqual([(await send("b")).text, write.mock.callCount()], ["Result: 7", 1]);
    assert.deepEqual([(await send("c")).text, write.mock.callCount()], ["Result: 7", 2]);
  });

  test("identical programs in parallel are two runs, and each comes again after an eviction", async () => {
    const agent = await p.codeTool({ providers: { calc }, durable: { scope: "twins", ask: ["writes"] } });
    const send = async (options) => (await agent.call("execute", { code: "calc.double({n: 1})" }, options)).durableId;
    await assert.rejects(send({ key: 1 }), { code: "INVALID_REQUEST" });
    await assert.rejects(send({ signal: AbortSignal.abort() }), { code: "CANCELLED" });
    const ids = new Set(await Promise.all([send(), send()]));
    assert.equal(ids.size, 2);
    while (ids.size > 0) {
      await Promise.all(Array.from({ length: 256 }, () => p.codeTool()));
      const id = await send();
      assert.ok(ids.delete(id));
      await p.runs.approve(id, { by: "ada" });
      assert.equal((await agent.call("resume", { id })).text, "Result: 2");
    }
  });

  test("the last 1,024 unfinished programs are remembered", async () => {
    const { openCodeTool } = await import("../dist/codetool.js");
    const request = async (method, { key }) => (method === "codeTool.list" ? [] : { attachments: [], durableId: key, unfinished: true });
    const agent = await openCodeTool(request, { durable: { scope: "many" } });
    const send = async (n, key) => (await agent.call("execute", { code: `${n}` }, { key })).durableId;
    for (let n = 0; n <= 1024; n++) await send(n, `key-${n}`);
    assert.deepEqual([await send(1, "new"), await send(0, "new")], ["key-1", "new"]);
  });

  test("the AI SDK's signal, and the code tool's own, reach the handler", async () => {
    for (const aborted of [0, 1]) {
      const hang = hanging();
      const controllers = [new AbortController(), new AbortController()];
      hang.started.then(() => controllers[aborted].abort());
      const code = await p.codeTool({ providers: { t: { f: hang.tool } }, signal: controllers[0].signal });
      await Promise.allSettled([generate(modelOf("t.f()"), code, { abortSignal: controllers[1].signal })]);
      await hang.stopped;
    }
  });

  test("attachments are bytes, and closing releases the session", async () => {
    const open = async () => {
      const code = await p.codeTool({ providers: { camera: { shoot: { handler: () => png } } }, stateful: true });
      return { code, ...(await code.call("execute", { code: "camera.shoot()" })) };
    };
    const first = await open();
    assert.deepEqual(first.attachments, [{ mimeType: "image/png", data: new Uint8Array(png) }]);
    await first.code[Symbol.asyncDispose]();
    await assert.rejects(p.execute({ code: "1", session: first.result.executionId }), { code: "EXECUTION_NOT_FOUND" });

    const second = await open();
    await p.release(second.result.executionId);
    await second.code.close();
  });
});
