import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { Paddock } from "paddock-sdk";

if (!process.env.PADDOCK_BINARY) throw new Error("Set PADDOCK_BINARY to a paddock binary, which `go build ./cmd/paddock` makes in the repository's root.");
export const binary = (process.env.PADDOCK_BINARY = resolve(process.env.PADDOCK_BINARY));

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));

const root = mkdtempSync(join(tmpdir(), "paddock-sdk-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));
export const folder = () => mkdtempSync(join(root, "test-"));

/** Starts a Paddock that the end of the test closes. */
export async function start(t, options) {
  const p = await Paddock.start({ store: folder(), ...options });
  t.after(() => p.close());
  return p;
}

/** Starts a broker and a node. */
export async function startFleet() {
  const child = spawn(binary, ["dev", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0", "--grace", "1s"], { stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  let log = "";
  for await (const line of createInterface(child.stderr)) {
    log += line + "\n";
    if (!line.includes("worker ready")) continue;
    setImmediate(() => child.stderr.resume());
    return { server: log.match(/"broker listening" url=(\S+)/)[1], stop: () => (child.kill(), exited) };
  }
  throw new Error(`paddock dev did not start:\n${log}`);
}

export function deferred() {
  let resolve;
  const promise = new Promise((settle) => (resolve = settle));
  return Object.assign(promise, { resolve });
}

/** A tool that waits until it is cancelled. */
export function hanging() {
  const started = deferred();
  const stopped = deferred();
  async function handler(_, { signal }) {
    started.resolve();
    await once(signal, "abort");
    stopped.resolve();
    throw signal.reason;
  }
  return { started, stopped, tool: { handler } };
}

export function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
