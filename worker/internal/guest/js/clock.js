// The one source of time. Date, Intl, performance and the timers all read it.
//
// In a durable run it shows recorded time, which moves only with an answer or when it is read.
// Journals replay against these rules, so they cannot change.

const { now } = host;
const { floor, max } = Math;

/** What each reading adds to recorded time, so that a busy wait ends. More would cut short a loop that checks a deadline. */
const creep = 0.001;

let started = 0;
let origin = 0;
let recorded = false;
/** Recorded time since the origin. Timers have their own, which leaves out pauses. */
let shown = 0;
let timerTime = 0;

/**
 * Starts the clock for a program.
 * @param {number | undefined} recordedOrigin
 */
exports.start = (recordedOrigin) => {
  recorded = recordedOrigin !== undefined;
  started = now(false);
  origin = recordedOrigin ?? now(true);
};

/** @type {(time: number, busy: number, waited: number) => void} as in protocol.Clock */
exports.advance = (time, busy, waited) => {
  shown = max(shown + waited, time - origin);
  timerTime += busy + waited;
};

/** @returns {number} milliseconds since the program started, which never go back */
const elapsed = () => (recorded ? (shown += creep) : now(false) - started);
exports.elapsed = elapsed;
/** @returns {number} whole milliseconds since 1970 */
exports.date = () => floor(recorded ? origin + elapsed() : now(true));
/** @returns {number} when the program started */
exports.origin = () => {
  now(false); // so that a template notices a package that asks
  return origin;
};
exports.forTimers = () => (recorded ? timerTime : elapsed());
exports.isRecorded = () => recorded;
