// Prints the median milliseconds of each program in a JSON object of names and programs. It needs `npm run build` first.
//   PADDOCK_BINARY=paddock node bench.mjs '{"run": "1", "call": "calc.double({n: 1})"}'
import { Paddock } from "paddock-sdk";

const inputSchema = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };
const providers = { calc: { double: { inputSchema, handler: ({ n }) => n * 2 } } };
const programs = Object.entries(JSON.parse(process.argv[2]));
const paddock = await Paddock.start();

async function median(code, runs) {
  const times = [];
  for (let i = 0; i < runs; i++) {
    const start = performance.now();
    await paddock.execute({ code, providers });
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[runs >> 1];
}

const medians = {};
for (const [, code] of programs) await median(code, 100); // warms up the node and this process's compiler
for (const [name, code] of programs) medians[name] = await median(code, 300);
await paddock.close();
console.log(JSON.stringify(medians));
