// Stack traces that show only the program, in the caller's own lines and
// columns, and the report of an error that ends the run.

const { native, uncurry } = require("./host.js");

const { Error, String } = globalThis;
const { defineProperty, getOwnPropertyDescriptor } = Object;
const isPrototypeOf = uncurry(Object.prototype.isPrototypeOf);
const errorToString = uncurry(Error.prototype.toString);
const weakGet = uncurry(WeakMap.prototype.get);
const weakSet = uncurry(WeakMap.prototype.set);

/**
 * @typedef {object} CallSite
 * @property {() => string | undefined} getFileName
 * @property {() => string | null} getFunctionName
 * @property {() => number} getLineNumber
 * @property {() => number} getColumnNumber
 */

/** @type {WeakMap<object, {line: number, column: number, frames: string}>} innermost position in the script */
const traces = new WeakMap();
/** @type {WeakMap<object, string>} the fault that an error becomes if nothing catches it */
const faultCodes = new WeakMap();
/** @type {WeakMap<object, number>} the id of the call that failed with an error */
const failedCalls = new WeakMap();

/**
 * @param {object} error
 * @param {CallSite[]} sites
 */
function formatStack(error, sites) {
  const trace = { line: 0, column: 0, frames: "" };
  for (let i = 0; i < sites.length; i++) {
    const site = sites[i];
    if (site.getFileName() !== "program") continue;
    const line = site.getLineNumber();
    const column = site.getColumnNumber();
    const frame = native("frame", line, column, site.getFunctionName());
    if (frame === "") continue;
    if (trace.line === 0) {
      trace.line = line;
      trace.column = column;
    }
    trace.frames += `\n    ${frame}`;
  }
  weakSet(traces, error, trace);
  try {
    return errorToString(error) + trace.frames;
  } catch {
    return `Error${trace.frames}`;
  }
}

// The runtime's own frames count against the limit before they are filtered out.
/** @type {any} */ (Error).stackTraceLimit = 20;
defineProperty(Error, "prepareStackTrace", { get: () => formatStack, set() {} });

/**
 * Gives an error a property, whatever setters its prototypes have.
 * @param {object} error
 * @param {string} key
 * @param {unknown} value
 * @param {boolean} [enumerable]
 */
exports.setField = (error, key, value, enumerable = false) => {
  const descriptor = { __proto__: null, value, enumerable, writable: true, configurable: true };
  defineProperty(error, key, descriptor);
};

/** @type {(error: object, key: string) => unknown} runs no getter */
exports.ownValue = (error, key) => getOwnPropertyDescriptor(error, key)?.value;

/**
 * Makes an error fail the run with another code than PROGRAM_ERROR, if uncaught.
 * @template {Error} E
 * @param {E} error
 * @param {string} code
 * @returns {E}
 */
exports.withFaultCode = (error, code) => {
  weakSet(faultCodes, error, code);
  return error;
};

/** @type {(error: Error, id: number) => void} */
exports.fromCall = (error, id) => void weakSet(failedCalls, error, id);

/**
 * The id of the call whose failure an error is, or has among its first few causes.
 * @param {any} error
 * @returns {number | undefined}
 */
function failedCall(error) {
  for (let depth = 0; depth < 8 && isPrototypeOf(Error.prototype, error); depth++) {
    const id = weakGet(failedCalls, error);
    if (id !== undefined) return id;
    error = exports.ownValue(error, "cause");
  }
  return undefined;
}

/**
 * Tells the node where an error was made, as the place where the program waits.
 * @param {Error} [error]
 */
exports.reportPosition = (error) => {
  void error?.stack; // V8 formats a stack when it is first read
  const trace = weakGet(traces, error);
  native("position", trace?.line, trace?.column, trace?.frames);
};

/**
 * Fails the run with whatever was thrown. Reading it may run the program's
 * getters, which may throw in turn.
 * @param {any} thrown
 */
exports.report = (thrown) => {
  let origin = thrown;
  let call;
  let name = "";
  let message = "the program threw a value that cannot be shown";
  try {
    if (isPrototypeOf(Error.prototype, thrown)) {
      void thrown.stack; // V8 formats a stack when it is first read
      call = failedCall(thrown);
      name = String(thrown.name);
      const given = thrown.message;
      message = typeof given === "string" ? given : require("./inspect.js").inspect(given);
      // Promise.any makes its error where the program has no frame.
      if (!weakGet(traces, thrown)?.line && thrown.errors?.[0]?.stack) origin = thrown.errors[0];
      message += require("./explain.js").explain(thrown);
    } else {
      message = typeof thrown === "string" ? thrown : require("./inspect.js").inspect(thrown);
    }
  } catch {
    // Keep what was read so far.
  }
  const trace = weakGet(traces, origin);
  native("fail", weakGet(faultCodes, thrown), name, message, trace?.line, trace?.column, trace?.frames, call);
};
