// Timers, queueMicrotask and performance.

const clock = require("./clock.js");
const run = require("./run.js");

const { Error } = globalThis;

/**
 * @typedef {object} Timer
 * @property {number} id
 * @property {number} due
 * @property {number} order breaks ties, first come first served
 * @property {number} index its place in the heap
 * @property {number | undefined} interval
 * @property {boolean} awaited says that a program which has returned waits for it, or else is told that it was dropped
 * @property {Function} callback
 * @property {unknown[]} args
 * @property {Error | undefined} origin made when the timer was set, so that a time-out can point there
 */

/** @type {Timer[]} a binary heap, earliest first */
const heap = [];
/** @type {Map<number, Timer>} */
const byID = new Map();
const maxOrigins = 64;
let lastID = 0;
let lastOrder = 0;
/** @type {Set<Timer>} those that a durable run has set since its clock last moved */
const recent = new Set();
/** No timer of a durable run is due before its clock moves, so timers cannot keep answers out. */
const leastRecordedDelay = 0.001;
/** Once the program has returned, no timer runs that is due after this. */
let end = Infinity;
let endIsRecent = false;

/** @type {(a: Timer, b: Timer) => boolean} */
const before = (a, b) => a.due < b.due || (a.due === b.due && a.order < b.order);

/**
 * Puts a timer into the heap at a vacant index, and moves it to where it belongs.
 * @param {Timer} timer
 * @param {number} index
 */
function settle(timer, index) {
  for (;;) {
    let other = (index - 1) >> 1;
    if (index === 0 || !before(timer, heap[other])) {
      other = 2 * index + 1;
      if (other + 1 < heap.length && before(heap[other + 1], heap[other])) other++;
      if (other >= heap.length || !before(heap[other], timer)) break;
    }
    (heap[index] = heap[other]).index = index;
    index = other;
  }
  (heap[index] = timer).index = index;
}

/**
 * @param {Timer} timer
 * @param {number} delay
 * @param {number} index
 */
function schedule(timer, delay, index) {
  if (clock.isRecorded()) {
    delay = Math.max(delay, leastRecordedDelay);
    recent.add(timer);
  }
  timer.due = clock.forTimers() + delay;
  timer.order = ++lastOrder;
  settle(timer, index);
}

/**
 * @param {unknown} callback
 * @param {unknown} delay
 * @param {unknown[]} args
 * @param {"once" | "repeat" | "unawaited"} kind
 */
function add(callback, delay, args, kind) {
  if (typeof callback !== "function") throw new TypeError(`a timer's callback must be a function, and this is ${typeof callback}`);
  const ms = Number(delay) > 0 ? Number(delay) : 0;
  // A stack is costly, so a crowd of timers has only a few.
  const origin = ms > 0 && heap.length < maxOrigins ? new Error() : undefined;
  const interval = kind === "repeat" ? Math.max(ms, 1) : undefined;
  const timer = { id: ++lastID, due: 0, order: 0, index: 0, interval, awaited: kind === "once", callback, args, origin };
  byID.set(timer.id, timer);
  schedule(timer, timer.interval ?? ms, heap.length);
  return timer.id;
}

/** @param {unknown} [id] */
function clearTimeout(id) {
  const timer = byID.get(Number(id));
  if (!timer) return;
  byID.delete(timer.id);
  recent.delete(timer);
  const last = /** @type {Timer} */ (heap.pop());
  if (last !== timer) settle(last, timer.index);
}

// One timer a turn, so that microtasks run between timers.
function fire() {
  const timer = heap[0];
  if (!timer) return;
  if (timer.interval === undefined) {
    clearTimeout(timer.id);
  } else {
    schedule(timer, timer.interval, 0);
  }
  try {
    Reflect.apply(timer.callback, undefined, timer.args);
  } catch (thrown) {
    run.fail(thrown);
  }
}

/**
 * Recorded time stands still while a program computes, and that must not shorten the timers that it sets.
 * @param {number} busy how long it took
 */
function postponeRecent(busy) {
  if (endIsRecent) end += busy;
  endIsRecent = false;
  if (recent.size === 0) return;
  for (const timer of recent) {
    timer.due += busy;
    settle(timer, timer.index);
  }
  recent.clear();
}

/** @returns {number | undefined} when the next timer is to run */
function due() {
  if (end === Infinity) return heap.length > 0 ? heap[0].due : undefined;
  while (heap.length > 0 && !heap[0].awaited) clearTimeout(heap[0].id);
  return heap.length > 0 && heap[0].due <= end ? heap[0].due : undefined;
}

/** @returns {{count: number, origin: Error | undefined} | undefined} the timers that the program would expect to have run, if any */
function drop() {
  end = Infinity;
  if (heap.length === 0) return undefined;
  let count = 0;
  let origin;
  for (let i = 0; i < heap.length; i++) {
    if (!heap[i].awaited) continue;
    count++;
    origin ??= heap[i].origin;
  }
  heap.length = 0;
  byID.clear();
  recent.clear();
  return count > 0 ? { count, origin } : undefined;
}

/** What the event loop needs. */
const forLoop = {
  fire,
  drop,
  postponeRecent,
  due,
  /** @param {number} grace */
  endAfter(grace) {
    end = clock.forTimers() + grace;
    endIsRecent = true;
  },
  origin: () => heap.find((timer) => timer.origin !== undefined)?.origin,
};

/** @type {(callback: unknown, delay?: unknown, ...args: unknown[]) => number} */
const setTimeout = (callback, delay, ...args) => add(callback, delay, args, "once");
/** @type {(callback: unknown, delay?: unknown, ...args: unknown[]) => number} */
const setInterval = (callback, delay, ...args) => add(callback, delay, args, "repeat");
/** @type {(callback: unknown, ...args: unknown[]) => number} */
const setImmediate = (callback, ...args) => add(callback, 0, args, "once");
/** @type {typeof setTimeout} for the runtime's own timers, which only cut other work short */
const setDeadline = (callback, delay, ...args) => add(callback, delay, args, "unawaited");

/** @param {unknown} callback */
function queueMicrotask(callback) {
  if (typeof callback !== "function") throw new TypeError(`queueMicrotask needs a function, and this is ${typeof callback}`);
  void (async () => {
    await undefined;
    try {
      callback();
    } catch (thrown) {
      run.fail(thrown);
    }
  })();
}

const performance = {
  get timeOrigin() {
    return clock.origin();
  },
  /** @returns {number} milliseconds since the program started */
  now: () => clock.elapsed(),
};

module.exports = {
  schedule: forLoop,
  setTimeout,
  setInterval,
  setImmediate,
  setDeadline,
  clearTimeout,
  clearInterval: clearTimeout,
  clearImmediate: clearTimeout,
  queueMicrotask,
  performance,
};
