// The code tool, and its form for Vercel's AI SDK.
import { randomUUID } from "node:crypto";
import type { Peer } from "./connection.js";
import { Fault, invalid } from "./errors.js";
import { prepare } from "./tools.js";
import type { AiTool, CodeTool, CodeToolOptions, ToolOutcome, Value } from "./types.js";

type Request = (method: string, params: object, peer?: Peer) => Promise<Value>;
type Send = (...call: Parameters<CodeTool["call"]>) => Promise<ToolOutcome<string>>;

const maxUnfinished = 1024;

export async function openCodeTool(request: Request, options: CodeToolOptions): Promise<CodeTool> {
  const { params, peer } = prepare(options);
  const config = { conversation: randomUUID(), ...params };
  let session: string | undefined; // lets a new process go on with the conversation
  // A process that is new, or has evicted the conversation, finds a program's run only by the key that started it.
  let unfinished: { code: string; key: string; id?: string }[] = [];

  const send: Send = async (name, args, { key, signal, ...unknown } = {}) => {
    for (const option in unknown) throw invalid(`unknown option "${option}"`);
    signal = signal && peer.signal ? AbortSignal.any([signal, peer.signal]) : (signal ?? peer.signal);
    const code = options.durable && name === "execute" ? (args as Value)?.code : undefined;
    const run = unfinished.find((run) => run.code === code) ?? { code, key: key || randomUUID(), id: undefined };
    const remember = () => {
      if (typeof code === "string" && !unfinished.includes(run)) unfinished = [...unfinished, run].slice(-maxUnfinished);
    };
    const outcome = await request("codeTool.call", { session, ...config, name, arguments: args, key: run.key }, { ...peer, signal }).catch((error) => {
      // These two come before a run starts, unless onEvent threw them, which gives them a cause.
      if (!(error instanceof Fault && ["INVALID_REQUEST", "CANCELLED"].includes(error.code) && !error.cause)) remember();
      throw error;
    });
    run.id ??= outcome.durableId;
    if (outcome.unfinished) remember();
    else if (outcome.durableId) unfinished = unfinished.filter(({ id }) => id !== outcome.durableId);
    session = outcome.result?.executionId ?? session;
    return outcome;
  };

  async function close() {
    if (!session) return;
    await request("release", { executionId: session }).catch((error) => {
      if (!(error instanceof Fault && error.code === "EXECUTION_NOT_FOUND")) throw error;
    });
    session = undefined;
  }

  const definitions: CodeTool["definitions"] = await request("codeTool.list", config, peer);
  return {
    definitions,
    tools: Object.fromEntries(definitions.map((definition) => [definition.name, aiTool(definition, send)])),
    async call(name, args, options) {
      const outcome = await send(name, args, options);
      const attachments = outcome.attachments.map(({ data, ...rest }) =>
        data == null ? rest : { ...rest, data: new Uint8Array(Buffer.from(data, "base64")) });
      return { ...outcome, attachments };
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

function aiTool({ name, description, inputSchema }: CodeTool["definitions"][number], send: Send): AiTool {
  const copy = () => structuredClone(inputSchema); // The AI SDK edits what it is given.
  return {
    description,
    // The process checks the arguments, and words its refusal for the model.
    inputSchema: { "~standard": { version: 1, vendor: "paddock", validate: (value) => ({ value }), jsonSchema: { input: copy, output: copy } } },
    async execute(args, { toolCallId, abortSignal }) {
      const { text, isError, attachments, durableId } = await send(name, args, { key: toolCallId, signal: abortSignal });
      return { text, isError, attachments, durableId };
    },
    toModelOutput({ output: { text, isError, attachments } }) {
      // Models' APIs refuse the whole request over a type of file that they do not take.
      const images = attachments.flatMap(({ data, mimeType }) =>
        data && /^image\/(png|jpeg|gif|webp)$/.test(mimeType) ? [{ type: "image-data" as const, data, mediaType: mimeType }] : []);
      if (isError) return { type: "error-text", value: text };
      return images.length > 0 ? { type: "content", value: [{ type: "text", text }, ...images] } : { type: "text", value: text };
    },
  };
}
