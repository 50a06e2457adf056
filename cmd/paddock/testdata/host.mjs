// An MCP host made of the official client. It takes steps through `paddock mcp`, and prints what it was told at each.
// A step is {name, tool, input}, or {name, kill} with a file that holds the id of a process to kill.
// Its user accepts every question but one that holds the word "forbidden".
// usage: node host.mjs STEPS (URL | COMMAND [ARG...])

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [steps, target, ...args] = process.argv.slice(2);
const host = new Client({ name: "host", version: "1" }, { capabilities: { elicitation: {} } });
let heard = [];
host.setRequestHandler(ElicitRequestSchema, ({ params }) => {
  heard.push(`asked: ${params.message}`);
  if (params.message.includes("forbidden")) return { action: "decline" };
  return { action: "accept", content: params.requestedSchema.properties.name ? { name: "Ada" } : {} };
});
await host.connect(
  target.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${process.env.TOKEN}` } } })
    : new StdioClientTransport({ command: target, args }),
);

async function call(name, input) {
  heard = [];
  const onprogress = ({ message }) => heard.push(`progress: ${message}`);
  const { content, isError, structuredContent } = await host.callTool({ name, arguments: input }, undefined, { onprogress, resetTimeoutOnProgress: true });
  const blocks = content.map((block) => block.text ?? `<${block.type} ${block.mimeType ?? block.resource.uri}>`);
  return (isError ? "failed: " : "") + [...blocks, ...heard, JSON.stringify(structuredContent)].join("\n");
}

async function kill(file) {
  const pid = Number(readFileSync(file, "utf8"));
  process.kill(pid, "SIGKILL");
  // Signal 0 fails once the gateway has reaped it.
  for (let tries = 0; tries < 1000; tries++) {
    try {
      process.kill(pid, 0);
    } catch {
      return "killed";
    }
    await sleep(10);
  }
  return "still there";
}

const told = { tools: (await host.listTools()).tools.map((tool) => tool.name).join(" ") };
for (const step of JSON.parse(steps)) told[step.name] = await (step.kill ? kill(step.kill) : call(step.tool, step.input));
console.log(JSON.stringify(told));
await host.close();
