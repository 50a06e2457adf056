// The entry points that Go calls: start a program, invoke a handle, end a job.

const { native, uncurry } = require("./host.js");
const { report, reportPosition } = require("./errors.js");
const { decode, encode } = require("./values.js");
const { dropCalls, oldestCall, rejectCall, resolveCall } = require("./calls.js");
const { defineProvider } = require("./providers.js");

const { Map, Promise } = globalThis;
const { apply, defineProperty } = Reflect;
const { setPrototypeOf } = Object;
const isPrototypeOf = uncurry(Object.prototype.isPrototypeOf);
const mapClear = uncurry(Map.prototype.clear);
const mapDelete = uncurry(Map.prototype.delete);
const mapForEach = uncurry(Map.prototype.forEach);
const mapGet = uncurry(Map.prototype.get);
const mapSet = uncurry(Map.prototype.set);
const mapSize = uncurry(Object.getOwnPropertyDescriptor(Map.prototype, "size")?.get);

/** @type {Map<Promise<unknown>, unknown>} rejected promises without a handler, kept by the engine */
const rejections = new Map();

/** @type {{fn: Function, holder: unknown}[]} a handle's id is its index plus one */
const handles = setPrototypeOf([], null);
/** @type {Map<Function, Map<unknown, number>>} so that a function returned again keeps its id */
const handleIDs = new Map();

/** Set by timers.js when it loads. */
const timers = { fire() {}, drop() {}, origin: /** @returns {Error | undefined} */ () => undefined };

let retain = false;
/** Counts jobs, so that an invocation that has ended cannot finish a later one. */
let currentJob = 0;

/** @type {(fn: Function, holder: unknown, pointer: string) => void} */
function keepHandle(fn, holder, pointer) {
  const byHolder = mapGet(handleIDs, fn) ?? new Map();
  const id = mapGet(byHolder, holder) ?? handles.length + 1;
  native("handle", pointer, id); // throws beyond the bound
  handles[id - 1] = { fn, holder };
  mapSet(handleIDs, fn, mapSet(byHolder, holder, id));
}

/** @param {() => unknown} entry */
async function finishWith(entry) {
  const job = currentJob;
  try {
    await undefined; // outside a microtask, V8 loses the positions of a stack overflow
    const outcome = entry();
    if (isPrototypeOf(Promise.prototype, outcome)) {
      // With this, await uses the engine's own then, whatever Promise.prototype has become.
      const constructor = { __proto__: null, value: Promise, configurable: true };
      defineProperty(/** @type {object} */ (outcome), "constructor", constructor);
    }
    const value = await outcome;
    if (job === currentJob) native("result", encode(value, "result", retain ? keepHandle : undefined));
  } catch (thrown) {
    if (job === currentJob) report(thrown);
  }
}

/**
 * @param {() => Promise<unknown>} program
 * @param {string} providers their names, as JSON
 * @param {boolean} retainHandles
 */
exports.start = (program, providers, retainHandles) => {
  /** @type {string[]} */ (decode(providers, false)).forEach(defineProvider);
  retain = retainHandles;
  void finishWith(program);
};

/**
 * @param {number} id one that Go has checked
 * @param {string} args a JSON array
 * @param {boolean} marked
 * @param {number} issued how many handles have reached a caller; any others were in a result that failed
 */
exports.invoke = (id, args, marked, issued) => {
  for (; handles.length > issued; handles.length--) {
    const last = handles[handles.length - 1];
    const byHolder = mapGet(handleIDs, last.fn);
    mapDelete(byHolder, last.holder);
    if (mapSize(byHolder) === 0) mapDelete(handleIDs, last.fn);
  }
  const { fn, holder } = handles[id - 1];
  void finishWith(() => apply(fn, holder, decode(args, marked)));
};

/** Reports the first rejection that nothing handled, and clears what the job left behind. */
exports.endJob = () => {
  currentJob++;
  let reported = false;
  mapForEach(rejections, (/** @type {unknown} */ reason) => {
    if (!reported) report(reason);
    reported = true;
  });
  mapClear(rejections);
  timers.drop();
  dropCalls();
};

exports.fireTimer = () => timers.fire();
exports.locate = () => reportPosition(oldestCall() ?? timers.origin());
exports.fail = report;
exports.currentJob = () => currentJob;
exports.timers = timers;
exports.rejections = rejections;
exports.resolveCall = resolveCall;
exports.rejectCall = rejectCall;

require("./globals.js");
