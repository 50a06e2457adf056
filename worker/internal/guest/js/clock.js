// The one source of time. Date, Intl, performance and the timers all read it.

const { now } = host;
const { floor } = Math;

let started = 0;
let origin = 0;

/** Starts the clock for a program. */
exports.start = () => {
  started = now(false);
  origin = now(true);
};

/** @returns {number} milliseconds since the program started, which never go back */
exports.elapsed = () => now(false) - started;
/** @returns {number} whole milliseconds since 1970 */
exports.date = () => floor(now(true));
/** @returns {number} when the program started */
exports.origin = () => origin;
