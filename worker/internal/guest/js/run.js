// Starting a program or a handle, and turning what it gives or throws into the job's result.

const { bareArray, uncurry } = require("./host.js");
const { madeSinceWake } = require("./calls.js");
const { describe } = require("./errors.js");
const { fail, failWith, job, succeed } = require("./job.js");
const { link } = require("./modules.js");
const program = require("./program.js");
const { defineProvider } = require("./providers.js");
const session = require("./session.js");
const { decode, encode } = require("./values.js");

const { Map, Promise, RangeError } = globalThis;
const { apply, defineProperty } = Reflect;
const isPrototypeOf = uncurry(Object.prototype.isPrototypeOf);
const mapDelete = uncurry(Map.prototype.delete);
const mapGet = uncurry(Map.prototype.get);
const mapSet = uncurry(Map.prototype.set);
const mapSize = uncurry(Object.getOwnPropertyDescriptor(Map.prototype, "size")?.get);

/** @type {{fn: Function, holder: unknown}[]} a handle's id is its index plus one */
const handles = bareArray();
/** @type {Map<Function, Map<unknown, number>>} so that a function returned again keeps its id */
const handleIDs = new Map();
/** How many handles have reached a caller. Any others were in a result that failed. */
let issued = 0;
let retain = false;

/**
 * Fails the job with whatever was thrown.
 * @param {unknown} thrown
 */
function report(thrown) {
  const { code, call, name, message, line, column, frames } = describe(thrown);
  if (job.state === "failed") return;
  failWith(code, program.requestAbout(["fault", job.faultText, name, message, line, column, frames, madeSinceWake()]), call);
}
exports.fail = report;

/**
 * @param {any[]} found the pointer and the id of each handle in the result so far
 * @returns {(fn: Function, holder: unknown, pointer: string) => void}
 */
const keepHandlesIn = (found) => (fn, holder, pointer) => {
  const byHolder = mapGet(handleIDs, fn) ?? new Map();
  const id = mapGet(byHolder, holder) ?? handles.length + 1;
  if (id > job.handles || found.length / 2 >= job.handles) {
    const message = `the execution would have more than ${job.handles} handles; return fewer functions`;
    fail("PAYLOAD_TOO_LARGE", message);
    throw new RangeError(message);
  }
  found[found.length] = pointer;
  found[found.length] = id;
  handles[id - 1] = { fn, holder };
  mapSet(handleIDs, fn, mapSet(byHolder, holder, id));
};

/** @param {() => unknown} entry */
async function finishWith(entry) {
  const { number } = job;
  try {
    await undefined; // outside a microtask, V8 loses the positions of a stack overflow
    const outcome = entry();
    if (isPrototypeOf(Promise.prototype, outcome)) {
      // With this, await uses the engine's own then, whatever Promise.prototype has become.
      const constructor = { __proto__: null, value: Promise, configurable: true };
      defineProperty(/** @type {object} */ (outcome), "constructor", constructor);
    }
    const value = await outcome;
    const found = bareArray();
    if (number === job.number) succeed(encode(value, "result", retain ? keepHandlesIn(found) : undefined) ?? "null", found);
  } catch (thrown) {
    if (number === job.number) report(thrown);
  }
}

/**
 * @param {Uint8Array} encoded the program, as the node sent it
 * @param {boolean} inSession
 * @param {string} input JSON, or empty
 * @param {boolean} longDigits
 */
exports.start = (encoded, inSession, input, longDigits) => {
  const loaded = program.load(encoded, inSession);
  if (!loaded) return;
  if (inSession) require("./console.js").endGroups();
  const { providers } = loaded;
  for (let i = 0; i < providers.length; i += 2) defineProvider(providers[i], providers[i + 1]);
  retain = loaded.retain;
  if (input !== "") session.setInput(decode(input, longDigits));
  const { entry } = loaded;
  void finishWith(entry.length > 0 ? () => entry(link) : entry);
};

/**
 * @param {number} id
 * @param {string} args a JSON array
 * @param {boolean} longDigits
 */
exports.invoke = (id, args, longDigits) => {
  if (id < 1 || id > issued) return fail("INVALID_REQUEST", `this execution has no handle ${id}; its handles are 1 to ${issued}`);
  const { fn, holder } = handles[id - 1];
  void finishWith(() => apply(fn, holder, decode(args || "[]", longDigits)));
};

/** Keeps what a job has left for later ones. The handles of one that has failed are forgotten. */
exports.settle = () => {
  if (program.inSession()) {
    session.settle();
    require("./packages.js").abandon();
  }
  if (job.state !== "failed") issued = handles.length;
  for (; handles.length > issued; handles.length--) {
    const last = handles[handles.length - 1];
    const byHolder = mapGet(handleIDs, last.fn);
    mapDelete(byHolder, last.holder);
    if (mapSize(byHolder) === 0) mapDelete(handleIDs, last.fn);
  }
};
