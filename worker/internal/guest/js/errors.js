// Stack traces that show only the program, in the caller's own lines and
// columns, and the description of an error that ends the run.

const { bareArray, uncurry } = require("./host.js");
const program = require("./program.js");

const { Error, String } = globalThis;
const { defineProperty, getOwnPropertyDescriptor, setPrototypeOf } = Object;
const isPrototypeOf = uncurry(Object.prototype.isPrototypeOf);
const errorToString = uncurry(Error.prototype.toString);
const weakGet = uncurry(WeakMap.prototype.get);
const weakSet = uncurry(WeakMap.prototype.set);

/**
 * @typedef {object} CallSite
 * @property {() => string | null | undefined} getFileName
 * @property {() => string | null | undefined} getScriptNameOrSourceURL
 * @property {() => boolean} isEval
 * @property {() => string | null} getFunctionName
 * @property {() => number | null} getLineNumber
 * @property {() => number} getColumnNumber
 */

/** @typedef {{program: number, line: number, column: number, frames: string}} Trace the innermost position in a program's script, and the lines of the stack */

/** @type {WeakMap<object, Trace>} */
const traces = new WeakMap();
/** @type {WeakMap<object, string>} the fault that an error becomes if nothing catches it */
const faultCodes = new WeakMap();
/** @type {WeakMap<object, number>} the id of the call that failed with an error */
const failedCalls = new WeakMap();

/** @type {Record<string, string | undefined>} each call site's line of a stack, so that a helper is asked once */
let knownFrames = setPrototypeOf({}, null);
let framesKnownIn = 0;

/**
 * @param {any[]} sites the line, the column, the function's name and the script's URL of each
 * @returns {Trace}
 */
function traceOfSites(sites) {
  const current = program.current();
  if (framesKnownIn !== current) knownFrames = setPrototypeOf({}, null);
  framesKnownIn = current;
  const trace = { program: current, line: 0, column: 0, frames: "" };
  for (let i = 0; i < sites.length; i += 4) {
    const number = current > 0 ? +sites[i + 3] || 0 : 0;
    const key = `${number}:${sites[i]}:${sites[i + 1]}:${sites[i + 2]}`;
    const frame = (knownFrames[key] ??= program.requestAbout(["frame", sites[i], sites[i + 1], sites[i + 2], number < current ? number : 0], number)[1]);
    if (frame === "") continue;
    if (trace.line === 0 && number === current) {
      trace.line = sites[i];
      trace.column = sites[i + 1];
    }
    trace.frames += `\n    ${frame}`;
  }
  return trace;
}
exports.traceOfSites = traceOfSites;

/**
 * @param {object} error
 * @param {CallSite[]} callSites
 */
function formatStack(error, callSites) {
  const sites = bareArray();
  for (let i = 0; i < callSites.length; i++) {
    const site = callSites[i];
    // Only the program's script has lines and no name.
    if (site.getFileName() || site.isEval() || !site.getLineNumber()) continue;
    sites[sites.length] = site.getLineNumber();
    sites[sites.length] = site.getColumnNumber();
    sites[sites.length] = site.getFunctionName() ?? "";
    sites[sites.length] = site.getScriptNameOrSourceURL();
  }
  const trace = traceOfSites(sites);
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
 * @param {Error | undefined} error
 * @returns {Trace | undefined} where it was made
 */
exports.traceOf = (error) => {
  void error?.stack; // V8 formats a stack when it is first read
  return weakGet(traces, error);
};

/**
 * Describes whatever was thrown. Reading it may run the program's getters, which may throw in turn.
 * @param {any} thrown
 */
exports.describe = (thrown) => {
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
  const code = weakGet(faultCodes, thrown) ?? "PROGRAM_ERROR";
  // An error that an earlier program of the session made has no place in this one.
  const line = trace?.program === program.current() ? trace.line : 0;
  return { code, call, name, message, line, column: trace?.column, frames: trace?.frames };
};
