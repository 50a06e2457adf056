// `npm run typecheck` compiles this, and nothing runs it.
import { generateText, streamText, type LanguageModel } from "ai";
import { z } from "zod";
import { Fault, Paddock, tool } from "../src/index.js";

declare const model: LanguageModel;
await using p = await Paddock.start();

await p.execute({ code: "", providers: { calc: { description: "Sums.", double: { handler: async ({ n }) => n * 2 } } } });

const inputSchema = z.object({ n: z.number().default(1), when: z.coerce.date() });
const typed = tool({ inputSchema, handler: ({ n, when }, call) => [n satisfies number, when satisfies Date, call.key satisfies string] });
// @ts-expect-error The input has no such field.
tool({ inputSchema, handler: ({ m }) => m });
// @ts-expect-error The handler does not fit the schema.
tool({ inputSchema, handler: (input: { n: string }) => input });
tool({ inputSchema: { type: "object" }, handler: ({ anything }) => anything });
tool<{ n: number }>({ inputSchema: { type: "object" }, handler: ({ n }) => n.toFixed() });
// @ts-expect-error The option is misspelt.
await p.execute({ code: "", limit: {} });
// @ts-expect-error The schema is under another name.
await p.execute({ code: "", providers: { calc: { double: { handler: () => 1, parameters: {} } } } });
await p.execute({ code: "" }).catch((error) => error instanceof Fault && error.waiting[0]?.call);
for (const beforeCall of [() => {}, () => false, async () => {}, async () => true]) await p.execute({ code: "", beforeCall });
// @ts-expect-error A match is no verdict.
await p.execute({ code: "", beforeCall: (call) => call.tool.match(/^get/) });
// @ts-expect-error The scope is missing.
await p.codeTool({ durable: { ask: ["writes"] } });

await using code = await p.codeTool({ providers: { calc: { typed } } });
const { toolResults } = await generateText({ model, prompt: "", tools: code.tools });
toolResults.map((result) => !result.dynamic && (result.output.text satisfies string));
streamText({ model, prompt: "", tools: { ...code.tools } });
