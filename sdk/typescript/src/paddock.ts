import { openCodeTool } from "./codetool.js";
import { cancelled, Connection, type Launch, type Peer } from "./connection.js";
import { invalid } from "./errors.js";
import { prepare } from "./tools.js";
import type { Approval, CodeTool, CodeToolOptions, CommonOptions, ExecuteOptions, InvokeOptions, Result, Runs, StartOptions, Value } from "./types.js";

/** Runs programs through one `paddock serve` process, which it starts again if it has died. Make one and keep it. */
export class Paddock implements AsyncDisposable {
  readonly #launch: Launch;
  #connection: Connection;
  #closed = false;

  private constructor(options: StartOptions) {
    this.#launch = launch(options);
    this.#connection = new Connection(this.#launch);
  }

  static async start(options: StartOptions = {}): Promise<Paddock> {
    const paddock = new Paddock(options);
    await paddock.#connection.ready.catch(async (error) => {
      await paddock.close();
      throw error;
    });
    return paddock;
  }

  /** The id of the current process, if there is one. */
  get pid(): number | undefined {
    const { child } = this.#connection;
    return child.alive ? child.process.pid : undefined;
  }

  /** Runs a program. A run that fails or pauses rejects with a Fault. */
  execute(options: ExecuteOptions): Promise<Result> {
    return this.#run("execute", options);
  }

  /** Calls a function that a retained execution holds. */
  async invoke({ handle, ...options }: InvokeOptions): Promise<Result> {
    return this.#run("invoke", { ...options, executionId: handle?.executionId, handle: handle?.id });
  }

  /** Ends a retained execution or a session. */
  async release(executionId: string): Promise<void> {
    await this.#request("release", { executionId });
  }

  readonly runs: Runs = {
    list: () => this.#request("runs.list", {}),
    show: (id) => this.#request("runs.show", { id }),
    delete: async (id) => void (await this.#request("runs.delete", { id })),
    resume: (id, options) => this.#run("runs.resume", { ...options, durable: { ...options?.durable, id } }),
    approve: (id, decision) => this.#request("runs.decide", { ...decision, id, verdict: "approve" }),
    deny: (id, decision) => this.#request("runs.decide", { ...decision, id, verdict: "deny" }),
    resolve: async (id, call, decision) => {
      const { error, again, ...rest } = decision as Value;
      const verdicts = ["value" in rest && "value", error !== undefined && "error", again === true && "again"].filter(Boolean);
      if (verdicts.length !== 1) throw invalid("resolve takes exactly one of value, error and again: true");
      return this.#request("runs.decide", { reason: error, ...rest, id, calls: [call], verdict: verdicts[0] });
    },
  };

  /** Makes the tools that offer these providers to a model, for one conversation. */
  codeTool(options: CodeToolOptions = {}): Promise<CodeTool> {
    return openCodeTool((method, params, peer) => this.#request(method, params, peer), options);
  }

  /** Cancels what is open, and waits for the process to exit. It may be called twice. */
  close(): Promise<void> {
    this.#closed = true;
    return this.#connection.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #run<Options extends CommonOptions & { durable?: Approval }>(method: string, options: Options): Promise<Result> {
    const { params, peer } = prepare(options);
    const { handles, ...result } = await this.#request(method, params, peer);
    delete result.ok;
    const { executionId } = result;
    return { ...result, handles: Object.fromEntries(Object.entries(handles ?? {}).map(([pointer, id]) => [pointer, { executionId, id }])) };
  }

  async #request(method: string, params: object, peer: Peer = {}): Promise<Value> {
    if (this.#closed) throw invalid("this Paddock has been closed");
    if (peer.signal && !(peer.signal instanceof AbortSignal)) throw invalid("signal must be an AbortSignal, such as controller.signal");
    if (peer.signal?.aborted) throw cancelled();
    if (!this.#connection.child.alive) this.#connection = new Connection(this.#launch);
    return this.#connection.request(method, params, peer);
  }
}

/** Fixes the command once, so that a later process is started as the first was. */
function launch({ binary, server, credential, mcp = [], openapi, store, packages, args = [], env, onStderr, ...unknown }: StartOptions): Launch {
  for (const option in unknown) throw invalid(`unknown option "${option}"`);
  if (!Array.isArray(args)) throw invalid('args must be an array, such as ["--slots=2"]');
  // Other users of the machine can see flags, and a server's URL may hold a password.
  env = { ...process.env, ...env, ...(server && { PADDOCK_SERVER: server }), ...(credential && { PADDOCK_CREDENTIAL: credential }) };
  const flags = Object.entries({ mcp, store, packages }).flatMap(([name, values]) => [values ?? []].flat().map((value) => {
    if (typeof value !== "string") throw invalid(`${name} takes paths, as strings${name === "mcp" ? ", so put the servers in a JSON file" : ""}`);
    return `--${name}=${value}`;
  }));
  return {
    binary: binary || env.PADDOCK_BINARY || "paddock",
    origin: binary ? "the option binary" : env.PADDOCK_BINARY ? "PADDOCK_BINARY" : "the PATH",
    args: ["serve", ...flags, ...args],
    cwd: process.cwd(),
    env,
    openapi: openapi && Object.fromEntries(Object.entries(openapi).map(([name, api]) => [name, typeof api === "string" ? { document: api } : api])),
    onStderr: onStderr ?? ((text) => process.stderr.write(text)),
  };
}
