import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, symlinkSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Paddock, ToolError } from "paddock-sdk";
import { binary, deferred, folder, hanging, here, isRunning, start } from "./support.mjs";

const fake = (FAKE, options) => ({ binary: here("fixtures/fake.mjs"), env: { FAKE }, onStderr() {}, ...options });
const failed = (message) => ({ code: "PROCESS_FAILED", retryable: false, message });

/** Kills the process in the middle of a call. */
async function kill(p) {
  const hang = hanging();
  hang.started.then(() => process.kill(p.pid, "SIGKILL"));
  await assert.rejects(p.execute({ code: "t.f()", providers: { t: { f: hang.tool } } }), failed(/SIGKILL.*not undone/));
  await hang.stopped;
}

describe("starting", () => {
  test("a missing binary is named, with its origin and how to install it", async () => {
    const missing = join(folder(), "nothing");
    await assert.rejects(Paddock.start({ binary: missing }), failed(/nothing" \(from the option binary\).*ENOENT.*go install \.\/cmd\/paddock/));
    await assert.rejects(Paddock.start({ env: { PADDOCK_BINARY: missing } }), failed(/nothing" \(from PADDOCK_BINARY\).*go install/));
    await assert.rejects(Paddock.start({ env: { PADDOCK_BINARY: undefined, PATH: folder() } }), failed(/"paddock" \(from the PATH\).*go install/));
    await assert.rejects(Paddock.start({ binary: join(binary, "below") }), failed(/ENOTDIR.*go install/));
  });

  test("so is one that is too old", async () => {
    await assert.rejects(Paddock.start(fake("old")), failed(/fake\.mjs" .* too old.*go install/));
    await assert.rejects(Paddock.start(fake("refusing")), failed(/fake\.mjs" .* too old \(serves protocol 0\).*go install/));
    await assert.rejects(Paddock.start(fake("foreign")), failed(/another protocol.*go install/));
  });

  test("a wrong flag or document is not blamed on the binary's age", async () => {
    await assert.rejects(Paddock.start({ args: ["--nonsense"], onStderr() {} }), failed(/status 2 while it was starting.*\n.*--nonsense/));
    await assert.rejects(Paddock.start({ openapi: { api: join(folder(), "none.json") } }), { code: "INVALID_REQUEST", message: /none\.json/ });
  });

  test("a binary that never answers fails in the end", async (t) => {
    t.mock.timers.enable({ apis: ["setTimeout"] });
    const starting = Paddock.start(fake("silent"));
    t.mock.timers.tick(120_000);
    await assert.rejects(starting, failed(/did not answer within 120 s/));
  });

  test("secrets are variables, and not flags", async (t) => {
    const options = { server: "nats://u:secret@127.0.0.1:1", credential: "token", mcp: ["a", "b"], store: "s", packages: "p", args: ["--x"] };
    const { args, env } = (await (await start(t, fake("", options))).execute({ code: "command" })).value;
    assert.deepEqual(args, ["serve", "--mcp=a", "--mcp=b", "--store=s", "--packages=p", "--x"]);
    assert.deepEqual([env.PADDOCK_SERVER, env.PADDOCK_CREDENTIAL, env.PATH], [options.server, "token", process.env.PATH]);
  });
});

describe("a process that fails", () => {
  const print = (input) => ({ code: "print", input });
  for (const [name, request, message] of [
    ["text", print("hello"), /garbled line \("hello"\)/],
    ["JSON that is no message", print('{"id":2,"result":{}}'), /garbled line/],
    ["an answer without a result", print('{"jsonrpc":"2.0","id":2}'), /garbled line/],
    ["an answer to no request", print('{"jsonrpc":"2.0","id":99,"result":{}}'), /garbled line/],
    ["a complaint about a line", print('{"jsonrpc":"2.0","id":null,"error":{"message":"broken"}}'), /could not read a message \(broken\)/],
    ["a line without an end", { code: "flood" }, /more than 100000 bytes/],
    ["the end of its output", { code: "mute" }, /closed its output/],
  ]) {
    test(`${name} fails all that is open`, async (t) => {
      const p = await start(t, fake("stubborn"));
      const { pid } = p;
      await Promise.all([{ code: "ignore" }, request].map((options) => assert.rejects(p.execute(options), failed(message))));
      await p.close();
      assert.equal(isRunning(pid), false);
    });
  }

  test("a death is reported with the end of stderr, while a grandchild holds the pipes", async (t) => {
    const p = await start(t, fake(""));
    const fault = await p.execute({ code: "die" }).catch((error) => error);
    process.kill(Number(fault.message.match(/grandchild (\d+)$/)[1]));
    assert.match(fault.message, /^paddock serve exited with status 3/);
    assert.ok(fault.message.length < 5000);
    assert.equal(p.pid, undefined);
  });

  test("a death lists the calls that this request had made", async (t) => {
    const p = await start(t);
    const hang = hanging();
    hang.started.then(() => process.kill(p.pid, "SIGKILL"));
    const providers = { t: { ok: { handler() {} }, bad: { handler: () => Promise.reject(new ToolError("no")) }, hang: hang.tool } };
    await p.execute({ code: "t.ok()", providers });
    const { calls } = await p.execute({ code: "await t.ok(); await t.bad().catch(() => t.hang())", providers, beforeCall() {} }).catch((error) => error);
    assert.deepEqual(calls.map((call) => `${call.number} ${call.provider}.${call.tool} ${call.status}`), ["1 t.ok ok", "2 t.bad error", "3 t.hang unknown"]);
  });

  test("a call of a run that has ended is refused", async (t) => {
    const { value } = await (await start(t, fake(""))).execute({ code: "call", input: -1 });
    assert.equal(value.data.status, "refused");
  });

  test("a handler that was interrupted may have taken effect", async (t) => {
    const p = await start(t, fake(""));
    const hang = hanging();
    const controller = new AbortController();
    hang.started.then(() => controller.abort());
    const { value } = await p.execute({ code: "call", providers: { t: { f: hang.tool } }, signal: controller.signal });
    assert.equal(value.data.status, "unknown");
  });

  test("racing calls start it again once, and one of them can be cancelled meanwhile", async (t) => {
    const p = await start(t);
    await kill(p);
    await assert.rejects(p.execute({ code: "1", signal: AbortSignal.abort() }), { code: "CANCELLED" });
    assert.equal(p.pid, undefined);

    const controller = new AbortController();
    const pids = new Set();
    const [first, ...rest] = [controller.signal, undefined, undefined].map((signal) => {
      const running = p.execute({ code: "1", signal });
      pids.add(p.pid);
      return running;
    });
    controller.abort();
    // No answer of the new process can come before the next turn of the event loop.
    assert.equal(await Promise.race([first.catch((fault) => fault.code), new Promise(setImmediate)]), "CANCELLED");
    assert.deepEqual((await Promise.all(rest)).map(({ value }) => value), [1, 1]);
    assert.deepEqual([...pids], [p.pid]);
  });

  test("a start that fails is tried again by the next call", async (t) => {
    const link = join(folder(), "paddock");
    symlinkSync(binary, link);
    const p = await start(t, { binary: link });
    await kill(p);
    rmSync(link);
    await assert.rejects(p.execute({ code: "1" }), failed(/ENOENT/));
    symlinkSync(binary, link);
    assert.equal((await p.execute({ code: "1" })).value, 1);
  });
});

describe("closing", () => {
  test("a durable write in flight is still recorded", async (t) => {
    const store = folder();
    const p = await start(t, { store });
    const { pid } = p;
    const started = deferred();
    const closing = started.then(() => Promise.all([p.close(), p[Symbol.asyncDispose]()]));
    const providers = { t: { f: { handler: () => (started.resolve(), sleep(100, "written")) } } };
    await assert.rejects(p.execute({ code: "await t.f(); await new Promise(r => setTimeout(r, 9000))", providers, durable: { id: "a" } }), { code: "CANCELLED" });
    await closing;
    assert.equal(isRunning(pid), false);
    await assert.rejects(p.execute({ code: "1" }), { code: "INVALID_REQUEST", message: /closed/ });

    const { calls } = await (await start(t, { store })).runs.show("a");
    assert.deepEqual(calls.map(({ status, value }) => [status, value]), [["ok", "written"]]);
  });

  test("a request that waits for a new process is cancelled", async (t) => {
    const p = await start(t);
    await kill(p);
    await Promise.all([assert.rejects(p.execute({ code: "1" }), { code: "CANCELLED" }), p.close()]);
  });

  test("a process that does not stop is killed", async (t) => {
    const ignoring = deferred();
    const p = await Paddock.start(fake("stubborn", { onStderr: ignoring.resolve }));
    const { pid } = p;
    const running = assert.rejects(p.execute({ code: "ignore" }), failed(/did not exit/));
    await ignoring;
    t.mock.timers.enable({ apis: ["setTimeout"] });
    const closing = p.close();
    t.mock.timers.tick(5000);
    t.mock.timers.tick(7000);
    await Promise.all([running, closing]);
    assert.equal(isRunning(pid), false);
  });

  /** Starts a Node process with a Paddock `p`, and gives it with its first output. */
  async function parent(t, script) {
    const source = `import { Paddock } from "paddock-sdk"; const p = await Paddock.start(); ${script}`;
    const child = spawn(process.execPath, ["--input-type=module", "-e", source], { cwd: here(".."), stdio: ["ignore", "pipe", "inherit"] });
    t.after(() => child.kill());
    const exited = once(child, "exit");
    const [output] = await Promise.race([once(child.stdout, "data"), once(child.stdout, "end")]);
    return { child, exited, pid: Number(output) };
  }

  /** Polls, since only its parent is told of a process's exit. In a container, nothing may reap it. */
  async function gone(pid) {
    assert.ok(pid > 0);
    const isZombie = () => readFile(`/proc/${pid}/stat`, "utf8").then((stat) => stat.includes(") Z "), () => false);
    while (isRunning(pid) && !(await isZombie())) await sleep(10);
  }

  test("Node waits for a run, and exits without a close", async (t) => {
    const { exited, pid } = await parent(t, `await p.execute({code: "await new Promise(r => setTimeout(r, 20))"}); console.log(p.pid)`);
    assert.deepEqual(await exited, [0, null]);
    await gone(pid);
  });

  test("the process does not outlive a parent that is killed", async (t) => {
    const { child, pid } = await parent(t, `await p.execute({code: "t.f()", providers: {t: {f: {handler: () => new Promise(() => console.log(p.pid))}}}})`);
    assert.equal(isRunning(pid), true);
    child.kill("SIGKILL");
    await gone(pid);
  });
});

test("Node stays for a cancellation that follows its run's answer, and no longer", async () => {
  const script = `
    import { Paddock } from "paddock-sdk";
    const p = await Paddock.start({ binary: process.argv[1] });
    const handler = (_, { signal }) => new Promise(() => signal.addEventListener("abort", () => console.log("aborted")));
    await p.execute({ code: "late", providers: { t: { f: { handler } } } });`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script, here("fixtures/fake.mjs")], { cwd: here("."), timeout: 60_000 });
  assert.equal(stdout, "aborted\n");
});
