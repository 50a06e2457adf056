// The guest's one callback into the child's Go code. Every other module goes through it.
//
// This file and the others of the core (errors, values, calls, providers, run)
// load before the program and capture what they need then. Afterwards they use
// no method, iterator or global that a program could have replaced.

const { Error, TypeError, RangeError, SyntaxError, Uint8Array } = globalThis;
const { apply } = Reflect;
const { bind, call } = Function.prototype;

/**
 * Turns a method into a function that takes its receiver first.
 * @type {(method: Function | undefined) => (receiver: unknown, ...args: unknown[]) => any}
 */
const uncurry = bind.bind(call);
exports.uncurry = uncurry;

const indexOf = uncurry(String.prototype.indexOf);
const slice = uncurry(String.prototype.slice);

/** @type {Record<string, ErrorConstructor | undefined>} */
const builtinErrors = Object.setPrototypeOf({ Error, TypeError, RangeError, SyntaxError }, null);

/**
 * Calls a Go function by name, synchronously. Arguments are strings, numbers,
 * booleans, undefined and typed arrays; so is the result, bytes as a Uint8Array.
 * @type {(name: string, ...args: unknown[]) => any}
 */
exports.native = (...args) => {
  /** @type {unknown} */
  let result;
  try {
    result = apply(go, undefined, args);
  } catch (thrown) {
    if (typeof thrown !== "string") throw thrown;
    const colon = indexOf(thrown, ": ");
    const name = slice(thrown, 0, colon);
    const message = slice(thrown, colon + 2);
    const Builtin = builtinErrors[name];
    throw Builtin ? new Builtin(message) : new (require("./dom-exception.js").DOMException)(message, name);
  }
  // Go returns its own function to say that bytes are waiting. Allocating them
  // here makes a refusal a RangeError rather than a crash.
  if (result !== go) return result;
  const bytes = new Uint8Array(go("bytes"));
  go("bytes", bytes);
  return bytes;
};
