// JSON-RPC with one process: docs/serve.md. Every request of either end gets an answer, or fails with the process.
import { AsyncResource } from "node:async_hooks";
import { setMaxListeners } from "node:events";
import { Child, type Command } from "./child.js";
import { Fault, fault, invalid, messageOf } from "./errors.js";
import { decode, encode } from "./json.js";
import type { Call, CallRecord, CallStatus, CommonOptions, Value } from "./types.js";

const protocol = 1;
const versionRefused = -32600;
const startMs = 120_000; // MCP servers get a minute to start.
const drainMs = 5000;
const listenersMs = 5000;

export type Answer = { result: unknown } | { message: string; data: { status?: CallStatus; code?: string; data?: unknown } };
/** The side of a request that stays in this process. `answer` never rejects. */
export interface Peer extends Pick<CommonOptions, "onEvent" | "signal"> { answer?: (method: string, call: Call) => Promise<Answer> }
/** `calls` stands in for the call log, which dies with the process. */
interface Open extends Peer { scope: AsyncResource; calls: CallRecord[]; resolve(result: unknown): void; reject(error: unknown): void }
/** `origin` says where the binary's name came from. */
export interface Launch extends Command { origin: string; openapi?: object }

export class Connection {
  readonly child: Child;
  readonly ready: Promise<void>;
  readonly #launch: Launch;
  readonly #open = new Map<number, Open>();
  readonly #handlers = new Map<unknown, AbortController>();
  #lastId = 0;
  #initialized = false;
  #closed?: Promise<void>;

  constructor(launch: Launch) {
    this.#launch = launch;
    try {
      this.child = new Child(launch, { line: (text) => this.#receive(text), end: (what) => this.#fail(what) });
    } catch (error) {
      throw fault("PROCESS_FAILED", this.#unusable(`could not be started (${messageOf(error)})`));
    }
    this.ready = this.#initialize();
  }

  async #initialize(): Promise<void> {
    const timer = setTimeout(() => this.child.end(`did not answer within ${startMs / 1000} s`), startMs);
    try {
      const result = await this.#exchange("initialize", { protocol, openapi: this.#launch.openapi }, {});
      if (result?.protocol !== protocol || !(result.maxLine > 0)) throw fault("PROCESS_FAILED", this.#unusable("speaks another protocol"));
      this.child.maxLine = result.maxLine;
      this.#initialized = true;
    } catch (error) {
      this.child.stop();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  async request(method: string, params: object, peer: Peer): Promise<Value> {
    if (peer.signal) setMaxListeners(Infinity, peer.signal); // Node warns of a leak when 11 runs share one.
    if (!this.#initialized) await unlessAborted(this.ready, peer.signal);
    if (!this.child.alive) throw fault(this.#closed ? "CANCELLED" : "PROCESS_FAILED", "paddock serve stopped before the request was sent");
    return this.#exchange(method, params, peer);
  }

  async #exchange(method: string, params: object, { answer, onEvent, signal }: Peer): Promise<Value> {
    if (signal?.aborted) throw cancelled();
    const id = ++this.#lastId;
    const cancel = () => this.#cancel(id);
    const deliveries = new Set<Promise<void>>();
    let thrown: { error: unknown } | undefined;
    // Listeners are not awaited in turn, so a slow one holds up no message of any run.
    const deliver: Peer["onEvent"] = (event) => {
      if (thrown) return;
      const delivery = (async () => onEvent?.(event))().then(() => {}, (error) => {
        thrown ??= { error };
        cancel();
      }).finally(() => deliveries.delete(delivery));
      deliveries.add(delivery);
    };
    let outcome: unknown;
    let timer: NodeJS.Timeout | undefined;
    signal?.addEventListener("abort", cancel);
    try {
      outcome = await new Promise((resolve, reject) => {
        this.#write({ id, method, params });
        this.#open.set(id, { answer, onEvent: deliver, scope: new AsyncResource("Paddock"), calls: [], resolve, reject });
        this.child.process.ref();
      });
      if (deliveries.size > 0) {
        // The last events' listeners may yet reject, or never settle.
        const late = new Promise((resolve) => (timer = setTimeout(resolve, listenersMs)));
        await unlessAborted(Promise.race([Promise.all(deliveries), late]), signal).catch(() => {});
      }
      if (!thrown) return outcome;
    } catch (error) {
      if (!thrown) throw error;
      outcome = error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
    }
    // The caller still has to learn which calls took effect. Reflect does not throw on a frozen error.
    const error = Object(thrown.error);
    if (error.cause === undefined) Reflect.defineProperty(error, "cause", { value: outcome, writable: true, configurable: true });
    throw thrown.error;
  }

  #cancel(id: number): void {
    if (this.#open.has(id)) this.#write({ method: "cancel", params: { id } });
  }

  #write(message: object): void {
    let line: string;
    try {
      line = encode({ jsonrpc: "2.0", ...message }) + "\n";
    } catch (error) {
      throw invalid(messageOf(error));
    }
    // A longer line would end the process, and with it every other run.
    const { maxLine } = this.child;
    if (Buffer.byteLength(line) > maxLine) throw fault("PAYLOAD_TOO_LARGE", `the message has more than ${maxLine} bytes`);
    this.child.write(line);
  }

  #receive(line: string): void {
    try {
      const message = decode(line);
      const { jsonrpc, id, method, params, error } = message;
      if (jsonrpc !== "2.0") throw new Error("no JSON-RPC");
      if (method === "cancel") {
        this.#handlers.get(params.id)?.abort();
        return this.#unrefIfIdle();
      }
      if (method === "event") {
        const { request, ...event } = params;
        const open = this.#open.get(request);
        return void open?.scope.runInAsyncScope(() => open.onEvent?.(event));
      }
      if (method !== undefined) return id === undefined ? undefined : void this.#serve(id, method, { ...params });
      if (id === null) return this.child.end(`could not read a message (${error.message})`);
      if (!this.#initialized && error?.code === versionRefused) return this.child.end(`is too old (${error.message})`);

      const open = this.#open.get(id);
      if (!open) throw new Error("no such request");
      if ("result" in message) open.resolve(message.result);
      else open.reject(new Fault(error.data.error, error.data));
      this.#open.delete(id);
      if (this.#closed && this.#open.size === 0) this.child.stop();
      this.#unrefIfIdle();
    } catch {
      this.child.end(`sent a garbled line (${JSON.stringify(line.slice(0, 200))})`);
    }
  }

  /** Lets Node exit. A call's cancellation may come after its run's answer, and its handler still has to get it. */
  #unrefIfIdle(): void {
    if (this.#closed || this.#open.size > 0) return;
    if ([...this.#handlers.values()].every(({ signal }) => signal.aborted)) this.child.process.unref();
  }

  async #serve(id: unknown, method: string, { request, ...fields }: Value): Promise<void> {
    const { answer: ask, scope, calls } = this.#open.get(request) ?? {};
    let answer: Answer = { message: "the run has ended", data: { status: "refused" } };
    if (ask && scope && ["call", "beforeCall", "needsApproval"].includes(method)) {
      const controller = new AbortController();
      this.#handlers.set(id, controller);
      const record: CallRecord = { number: fields.number, provider: fields.provider, tool: fields.tool, status: "unknown", ms: 0 };
      if (method === "call") calls?.push(record);
      const start = performance.now();
      answer = await scope.runInAsyncScope(ask, undefined, method, { readOnly: false, ...fields, signal: controller.signal });
      record.status = "result" in answer ? "ok" : (answer.data.status ?? "error");
      record.ms = performance.now() - start;
      this.#handlers.delete(id);
      this.#unrefIfIdle();
    }
    // If the answer cannot be sent, a shorter one still has to say what the handler did.
    const fail = (message: string, data: object) => this.#write({ id, error: { code: -32000, message, data } });
    try {
      if ("result" in answer) this.#write({ id, result: answer.result });
      else fail(answer.message, answer.data);
    } catch (error) {
      if ("result" in answer) fail(messageOf(error).slice(0, 4096), { status: "ok" });
      else fail(answer.message.slice(0, 4096), { status: answer.data.status, code: answer.data.code?.slice(0, 256) });
    }
  }

  #fail(what: string): void {
    const stderr = this.child.stderr.trim();
    let message = `paddock serve ${what}. Calls that were already made are not undone.`;
    if (!this.#initialized) {
      if (!this.child.process.pid || what.startsWith("is too old")) message = this.#unusable(what);
      else if (stderr.includes("unexpected argument serve")) message = this.#unusable("is too old, since it lacks the command serve");
      else message = `${this.#name()} ${what} while it was starting.`;
    }
    if (stderr) message += ` Its standard error ends with:\n${stderr}`;
    for (const { reject, calls } of this.#open.values()) {
      // A copy, since handlers that end later still write to their records.
      reject(fault("PROCESS_FAILED", message, { calls: structuredClone(calls).sort((a, b) => a.number - b.number) }));
    }
    this.#open.clear();
    for (const controller of this.#handlers.values()) controller.abort();
  }

  #name = () => `The binary "${this.#launch.binary}" (from ${this.#launch.origin})`;
  #unusable = (what: string) => `${this.#name()} ${what}. To install it, run \`go install ./cmd/paddock\` in a clone of Paddock.`;

  /** Lets open requests end first, so that a durable run's write in flight is not left in doubt. */
  close(): Promise<void> {
    if (this.#closed) return this.#closed;
    const timer = setTimeout(() => this.child.stop(), drainMs);
    this.#closed = this.child.exited.finally(() => clearTimeout(timer));
    this.child.process.ref();
    for (const id of this.#open.keys()) this.#cancel(id);
    if (this.#open.size === 0) this.child.stop();
    return this.#closed;
  }
}

export const cancelled = () => fault("CANCELLED", "the request was cancelled before it was sent");

function unlessAborted(promise: Promise<unknown>, signal?: AbortSignal): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(cancelled());
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort, { once: true });
    void promise.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
