// Declares the caller's tools and hooks to the process, and answers its requests about them.
import type { Answer, Peer } from "./connection.js";
import { invalid, messageOf, OutcomeUnknown, ToolError } from "./errors.js";
import { base64 } from "./json.js";
import { isPlain, toJsonSchema, validate } from "./schema.js";
import type { Approval, Call, CommonOptions, Provider, Tool, Value } from "./types.js";

/** Gives a handler's input the type of its schema's output. */
export function tool<Input = Value>(definition: Tool<Input>): Tool<Input> {
  return definition;
}

/** Splits options into what is sent and what stays here. Unknown ones are sent, for the process to refuse. */
export function prepare(options: CommonOptions & { durable?: Approval }): { params: object; peer: Peer } {
  check(options);
  const { providers, beforeCall, onEvent, signal, durable, ...rest } = options;
  const params = {
    ...rest,
    providers: Object.entries(providers ?? {}).map(([name, provider]) => declare(name, provider)),
    durable: durable ? { ...durable, needsApproval: Boolean(durable.needsApproval) } : undefined,
    beforeCall: Boolean(beforeCall),
    events: Boolean(onEvent),
  };
  async function answer(method: string, call: Call): Promise<Answer> {
    try {
      if (method === "call") return await perform(providers?.[call.provider]?.[call.tool] as Tool, call);
      // A policy that forgets to return must not let every call through.
      if (method === "needsApproval") return { result: Boolean((await durable?.needsApproval?.(call)) ?? true) };
      const allowed = await beforeCall?.(call);
      if (!allowed && allowed !== undefined) throw new ToolError("the call was denied", { code: "DENIED" });
      return { result: null };
    } catch (error) {
      const message = messageOf(error);
      if (error instanceof ToolError) return { message, data: { code: error.code?.toString(), data: error.data } };
      // A handler that was interrupted may have had its effect already.
      return { message, data: { status: error instanceof OutcomeUnknown || call.signal.aborted ? "unknown" : "error" } };
    }
  }
  return { params, peer: { answer, onEvent, signal } };
}

/** Refuses the mistakes that would not survive as JSON, so that the process could not name them. */
function check(options: CommonOptions & { durable?: Approval }): void {
  if (typeof options !== "object" || options === null) throw invalid("the options must be an object, as in execute({code})");
  const { providers, durable, limits, headers } = options;
  if (providers != null && !isPlain(providers)) throw invalid("providers must be a plain object, such as {shop}, and no Map, array or instance of a class");
  if (durable && typeof durable !== "object") throw invalid("durable must be an object: {id} for a run, or {scope} for a code tool");
  for (const [name, value] of Object.entries({ ...limits, maxWaitMs: durable?.maxWaitMs })) {
    if (typeof value === "number" && !Number.isFinite(value)) throw invalid(`${name} must be a finite number; leave it out for the default`);
  }
  for (const [name, fields] of Object.entries(headers ?? {})) {
    if (fields && Object.values(fields).every((value) => value !== undefined)) continue;
    throw invalid(`headers.${name} lacks a value; give each header a string, or leave it out to send the configured one`);
  }
}

function declare(provider: string, members: Provider) {
  if (!isPlain(members)) throw invalid(`the provider ${provider} must be an object of tools, such as {refund: {handler}}, and no Map or instance of a class`);
  const description = typeof members.description === "string" ? members.description : undefined;
  const tools = Object.entries(members).filter(([name]) => name !== "description" || description === undefined).map(([name, definition]) => {
    try {
      const { handler, inputSchema, outputSchema, ...rest } = definition as Tool;
      if (typeof handler !== "function") throw new Error("it must be an object with a function as its handler");
      return { ...rest, name, inputSchema: toJsonSchema(inputSchema, "input"), outputSchema: toJsonSchema(outputSchema, "output") };
    } catch (error) {
      throw invalid(`the tool ${provider}.${name} cannot be used: ${messageOf(error)}`);
    }
  });
  return { name: provider, description, tools };
}

async function perform(definition: Tool, call: Call): Promise<Answer> {
  let input: unknown;
  try {
    input = await validate(definition.inputSchema, call.input);
    // A handler that only listens for the abort would miss one that came during validation.
    call.signal.throwIfAborted();
  } catch (error) {
    return { message: messageOf(error), data: { status: "refused", code: "INVALID_INPUT" } };
  }
  const value = await definition.handler(input, call);
  const bytes = base64(value);
  return { result: bytes === undefined ? { value: value ?? null } : { bytes } };
}
