// The way to a helper, which does what the runtime needs Go for.
//
// This file and the others of the core (clock, errors, values, job, calls, program, providers,
// random, run, session, loop) capture what they need as they load. Afterwards they use no method,
// iterator or global that a program could have replaced, and read no list past its end.

const { Error, TypeError, RangeError, SyntaxError, Uint8Array } = globalThis;
const { apply } = Reflect;
const { setPrototypeOf } = Object;
const { bind, call } = Function.prototype;
const { ask, releaseHelper } = host;

/**
 * Turns a method into a function that takes its receiver first.
 * @type {(method: Function | undefined) => (receiver: unknown, ...args: unknown[]) => any}
 */
const uncurry = bind.bind(call);
exports.uncurry = uncurry;

/** @returns {any[]} an array that no setter on Array.prototype can reach */
exports.bareArray = () => setPrototypeOf([], null);

/** @param {number} length */
exports.newBytes = (length) => new Uint8Array(length);

/** @type {Record<string, ErrorConstructor | undefined>} */
const builtinErrors = setPrototypeOf({ Error, TypeError, RangeError, SyntaxError }, null);

/**
 * Calls a Go function by name, synchronously. Arguments are strings, numbers,
 * booleans, undefined and typed arrays; so are the results, bytes as a Uint8Array.
 * @param {unknown[]} args the name, and then the arguments
 * @returns {any[]} the results, from index 1
 */
function request(args) {
  const reply = apply(ask, undefined, args);
  if (reply[0] === undefined) return reply;
  const Builtin = builtinErrors[reply[0]];
  throw Builtin ? new Builtin(reply[1]) : new (require("./dom-exception.js").DOMException)(reply[1], reply[0]);
}
exports.request = request;

/** @type {(name: string, ...args: unknown[]) => any} is request for a function with one result */
exports.native = (...args) => request(args)[1];

let lease = 0;

/** Lets the helper serve other jobs. The next request gets one again, which knows nothing of this job. */
exports.release = () => {
  lease++;
  releaseHelper();
};

exports.currentLease = () => lease;
