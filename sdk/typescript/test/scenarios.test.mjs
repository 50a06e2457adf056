// Runs the scenarios that the SDKs share. The file itself says how to read them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { Fault, OutcomeUnknown, ToolError } from "paddock-sdk";
import { folder, hanging, here, start, startFleet } from "./support.mjs";

const { scenarios } = JSON.parse(readFileSync(here("../../scenarios.json"), "utf8"));

const takes = (name) => ({ type: "object", properties: { [name]: { type: "integer" } }, required: [name] });
const throws = (error) => ({ handler: () => Promise.reject(error) });
const cycle = {};
cycle.self = cycle;

const tools = (world) => ({
  echo: { readOnly: true, handler: (input) => input },
  double: { readOnly: true, inputSchema: takes("n"), handler: ({ n }) => n + n },
  bytes: { readOnly: true, inputSchema: takes("size"), handler: ({ size }) => new Uint8Array(size).map((_, i) => i) },
  key: { readOnly: true, handler: (_, call) => call.key },
  missing: throws(new ToolError("no such row", { code: "NOT_FOUND", data: { id: 7 } })),
  crash: throws(new Error("boom")),
  lost: throws(new OutcomeUnknown("no answer came")),
  cycle: { handler: () => cycle },
  hang: { handler: (input, call) => world.hang.tool.handler(input, call) },
  refund: { inputSchema: takes("order"), handler: ({ order }) => (world.refunds.push(order), `refunded ${order}`) },
});

function match(actual, expected, path) {
  if (typeof expected === "string" && expected.startsWith("~")) return assert.match(actual, new RegExp(expected.slice(1)), `${path} is ${actual}`);
  if (typeof expected !== "object" || expected === null) return assert.equal(actual, expected, `${path} is ${actual}, not ${expected}`);
  assert.ok(typeof actual === "object" && actual !== null, `${path} is ${actual}`);
  if (Array.isArray(expected)) assert.equal(actual.length, expected.length, `${path} has ${actual.length} items`);
  for (const [key, item] of Object.entries(expected)) match(actual[key], item, `${path}.${key}`);
}

/** Turns a step's parameters into the SDK's options. */
function options(params, world) {
  const lookUp = (_, value) => (value?.startsWith?.("$") ? value.slice(1).split(".").reduce((part, key) => part[key], world.named) : value);
  const result = JSON.parse(JSON.stringify(params), lookUp);
  if (params.beforeCall) {
    result.beforeCall = (call) => {
      if (call.tool === params.beforeCall) throw new ToolError("not allowed", { code: "DENIED" });
      return params.beforeCall !== true;
    };
  }
  if (params.durable?.needsApproval) result.durable = { ...params.durable, needsApproval: (call) => call.input?.order > params.durable.needsApproval };
  return result;
}

const actions = {
  execute: ({ p }, params, common) => p.execute({ ...params, ...common }),
  invoke: ({ p }, params, common) => p.invoke({ ...params, ...common }),
  release: ({ p }, { executionId }) => p.release(executionId),
  "runs.list": ({ p }) => p.runs.list(),
  "runs.show": ({ p }, { id }) => p.runs.show(id),
  "runs.delete": ({ p }, { id }) => p.runs.delete(id),
  "runs.resume": ({ p }, { durable: { id, ...durable }, ...params }, common) => p.runs.resume(id, { durable, ...params, ...common }),
  "runs.decide"({ p }, { id, verdict, ...decision }) {
    if (verdict === "approve" || verdict === "deny") return p.runs[verdict](id, decision);
    const { by, calls, value, reason } = decision;
    return p.runs.resolve(id, calls[0], { by, ...{ value: { value }, error: { error: reason }, again: { again: true } }[verdict] });
  },
  async restart(world) {
    await world.p.close();
    world.p = await world.start();
  },
  async codeTool(world, params, { providers }) {
    world.code = await world.p.codeTool({ ...params, providers });
    return world.code.definitions;
  },
  callTool: ({ code }, params, { signal }) => code.call(params.name, params.arguments, { signal }),
};

async function runStep(world, { gives, fails, as, events, refunds, when, ...rest }, place) {
  const [[action, params], ...unknown] = Object.entries(rest);
  assert.deepEqual(unknown, []);
  const seen = [];
  const onEvent = ({ log, callStarted, callEnded }) =>
    seen.push(log ? `log ${log.text}` : callStarted ? `started ${callStarted.tool}` : `ended ${callEnded.tool} ${callEnded.status}`);
  const controller = new AbortController();
  world.hang = hanging();
  world.hang.started.then(() => (when.hangs === "kill" ? process.kill(world.p.pid, "SIGKILL") : controller.abort()));

  const common = { providers: { t: tools(world) }, signal: controller.signal, onEvent: events && onEvent };
  const outcome = await actions[action](world, options(params, world), common).catch((error) => (fails ? error : Promise.reject(error)));
  if (fails) assert.ok(outcome instanceof Fault, `${place} gave no fault`);
  if (fails ?? gives) match(outcome, fails ?? gives, place);
  if (when) await world.hang.stopped;
  if (events) assert.deepEqual(seen, events);
  if (refunds) assert.deepEqual(world.refunds, refunds);
  if (as) world.named[as] = outcome;
}

describe("scenarios", { concurrency: true }, () => {
  for (const mode of ["embedded", "on a fleet"]) {
    describe(mode, { concurrency: 2 }, () => {
      let fleet;
      before(async () => (fleet = mode === "embedded" ? undefined : await startFleet()));
      after(() => fleet?.stop());
      // Taking a killed process's run over waits for its lease, so such scenarios start first.
      const isSlow = ({ steps }) => steps.some((step) => step.when?.hangs === "kill" && step.execute.durable);
      for (const { name, steps } of scenarios.toSorted((a, b) => isSlow(b) - isSlow(a))) {
        test(name, async (t) => {
          const store = folder();
          const world = { refunds: [], named: {}, start: () => start(t, { server: fleet?.server, store }) };
          world.p = await world.start();
          for (const [i, step] of steps.entries()) await runStep(world, step, `step ${i + 1}`);
        });
      }
    });
  }
});
