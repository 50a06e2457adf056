// The public types. docs/serve.md in Paddock's repository defines the fields that they share with the protocol.

/** What a program gave or passed: JSON, with a BigInt for each integer beyond 2^53. */
export type Value = any; // eslint-disable-line @typescript-eslint/no-explicit-any -- as JSON.parse has it

export interface StartOptions {
  /** Default: the variable PADDOCK_BINARY, or else `paddock` on the PATH. */
  binary?: string;
  /** The broker of a fleet. Without one, programs run on an embedded node. */
  server?: string;
  credential?: string;
  /** Files of MCP servers, each of which becomes a provider. */
  mcp?: string[];
  /** REST APIs by their providers' names. A string is the document's path or URL. */
  openapi?: Record<string, string | OpenApi>;
  /** Where durable runs are kept: a directory, or `nats`. */
  store?: string;
  /** A folder of npm packages that programs can import. */
  packages?: string;
  /** Further flags for `paddock serve`. */
  args?: string[];
  /** Variables to add to this process's own. One that is `undefined` is removed. */
  env?: Record<string, string | undefined>;
  /** Takes the process's warnings, which otherwise go to standard error. */
  onStderr?: (text: string) => void;
}
export interface OpenApi {
  document: string; url?: string; variables?: Record<string, string>; headers?: Record<string, string>;
  include?: OpenApiFilter; exclude?: OpenApiFilter;
}
export interface OpenApiFilter { tags?: string[]; methods?: string[]; names?: string[] }

/** A JSON Schema, or a schema with Standard JSON Schema, as those of zod 4 are. */
export type Schema<T = Value> =
  | { readonly [keyword: string]: Value; "~standard"?: never } | boolean
  | { readonly "~standard": { readonly types?: { readonly output: T } | undefined } };
export interface Tool<Input = Value> {
  handler: (input: Input, call: Call) => unknown;
  description?: string; inputSchema?: Schema<Input>; outputSchema?: Schema;
  readOnly?: boolean; destructive?: boolean; idempotent?: boolean; openWorld?: boolean;
}
/** Tools by name. A string under `description` describes the provider itself. */
export type Provider = Record<string, Tool | string>;
export interface Call {
  provider: string; tool: string; input: Value; readOnly: boolean; runId: string; number: number;
  /** An idempotency key, which stays the same when a durable run repeats the call. */
  key: string;
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal;
}

export interface CommonOptions {
  providers?: Record<string, Provider>;
  limits?: { timeoutMs?: number; wallTimeoutMs?: number; memoryBytes?: number };
  /** HTTP headers for this request's calls, by the name of the MCP server or REST API. */
  headers?: Record<string, Record<string, string>>;
  traceparent?: string;
  /** Runs before each call, an MCP server's or a REST API's too. It throws, or returns false, to refuse the call. */
  beforeCall?: (call: Call) => boolean | void | Promise<boolean | void>;
  /** If this throws or rejects, the run is cancelled and fails with that error, whose `cause` is the outcome unless it had one. */
  onEvent?: (event: RunEvent) => unknown;
  signal?: AbortSignal;
}
export interface ProgramOptions extends CommonOptions { modules?: Record<string, string>; outbound?: "disabled" | "native" }
export interface ExecuteOptions extends ProgramOptions {
  code: string; input?: unknown; retainHandles?: boolean; durable?: Approval & { id: string };
  /** `"new"`, or the `executionId` of the session to go on with. */
  session?: string;
}
export interface InvokeOptions extends CommonOptions { handle: Handle; args?: unknown[] }
export interface Approval { ask?: string[]; maxWaitMs?: number; needsApproval?: (call: Call) => boolean | Promise<boolean> }

export interface Result {
  value: Value; logs: Log[]; calls: CallRecord[]; runId: string; executionId?: string; state?: RunState;
  /** The functions in the value, by JSON Pointer. */
  handles: Record<string, Handle>;
}
export interface Handle { executionId: string; id: number }
export interface Log { level: string; text: string }
export type CallStatus = "ok" | "error" | "refused" | "not_started" | "unknown";
export interface CallRecord {
  number: number; provider: string; tool: string; status: CallStatus; ms: number; httpStatus?: number; error?: string; errorCode?: string;
  /** JSON text, cut to 1 KiB. */
  input?: string;
}
export interface RunEvent { runId: string; log?: Log; callStarted?: Omit<CallRecord, "status" | "ms">; callEnded?: CallRecord }
export interface ErrorInfo {
  code: string; message: string; retryable: boolean; name?: string; stack?: string;
  line?: number; column?: number; module?: string; operator?: string; call?: number; toolCode?: string;
}
/** What a run left behind, whether or not it succeeded. */
export interface Outcome extends Partial<Omit<Result, "handles">> { ok: boolean; error?: ErrorInfo; waiting?: WaitingCall[] }

/** The durable runs of the store. Deciding runs nothing: `resume` does. */
export interface Runs {
  list(): Promise<RunSummary[]>;
  show(id: string): Promise<RunDetail>;
  delete(id: string): Promise<void>;
  resume(id: string, options?: CommonOptions & { durable?: Approval }): Promise<Result>;
  /** Without `calls`, this and `deny` decide all that wait for approval. */
  approve(id: string, decision: { by: string; calls?: number[] }): Promise<RunCall[]>;
  deny(id: string, decision: { by: string; reason: string; calls?: number[] }): Promise<RunCall[]>;
  /** Settles a call whose outcome is unknown. */
  resolve(id: string, call: number, decision: { by: string } & ({ value: unknown } | { error: string } | { again: true })): Promise<RunCall[]>;
}
export type RunState = "running" | "waiting" | "ready" | "interrupted" | "blocked" | "succeeded" | "failed" | "unreadable";
export interface RunSummary {
  id: string; state: RunState; runId?: string; created?: string; updated?: string;
  callCount: number; waitingCount: number; journalBytes: number; error?: ErrorInfo;
}
export interface RunDetail extends RunSummary {
  code: string; modules?: Record<string, string>; ask?: string[]; calls: RunCall[]; waiting: WaitingCall[]; logs: Log[]; value?: Value;
}
export interface WaitingCall { call: number; provider: string; tool: string; input: Value; reason?: "approval" | "unknown" }
export interface RunCall extends WaitingCall {
  status: CallStatus; value?: Value; error?: string; errorCode?: string;
  decisions?: { verdict: string; by: string; time: string; reason?: string; value?: Value }[];
}

export interface CodeToolOptions extends ProgramOptions {
  stateful?: boolean; maxOutput?: number; maxDeclarations?: number;
  /** The model can resume and read every run of its `scope`, so give each user or conversation its own. */
  durable?: Approval & { scope: string };
}
/** The tools that one conversation offers to a model. */
export interface CodeTool extends AsyncDisposable {
  definitions: { name: string; description: string; inputSchema: Record<string, unknown> }[];
  /** The same tools, for Vercel's AI SDK. */
  tools: Record<string, AiTool>;
  /** `key` is the id that the model's API gave the call. A run that fails is an outcome, since the model has to read it. */
  call(name: string, args: unknown, options?: { key?: string; signal?: AbortSignal }): Promise<ToolOutcome>;
  /** Releases the session of a stateful conversation. */
  close(): Promise<void>;
}
export interface ToolOutcome<Data = Uint8Array> {
  text: string; isError: boolean; durableId?: string; unfinished?: boolean; result?: Outcome;
  attachments: { mimeType: string; data?: Data; uri?: string; name?: string }[];
}
/** Applications store this and send it to browsers, so it is plain JSON, and lacks the `result` with its secret `executionId`. */
export type AiOutput = Omit<ToolOutcome<string>, "result" | "unfinished">;
export interface AiTool {
  description: string;
  inputSchema: {
    "~standard": {
      version: 1; vendor: string; validate(value: unknown): { value: Value };
      jsonSchema: Record<"input" | "output", () => Record<string, unknown>>;
    };
  };
  execute(args: unknown, options: { toolCallId: string; abortSignal?: AbortSignal }): Promise<AiOutput>;
  toModelOutput(options: { output: AiOutput }):
    | { type: "text"; value: string } | { type: "error-text"; value: string }
    | { type: "content"; value: ({ type: "text"; text: string } | { type: "image-data"; data: string; mediaType: string })[] };
}
