// Tool calls and fetches that wait for their answers.

const { native } = require("./host.js");
const { fromCall, setField, withFaultCode } = require("./errors.js");
const { decode, encode } = require("./values.js");

const { Error, Promise, RangeError, TypeError } = globalThis;
const { setPrototypeOf } = Object;
const { parse, stringify } = JSON;

/**
 * @typedef {object} Pending
 * @property {(value: any) => void} resolve
 * @property {(reason: unknown) => void} reject
 * @property {Error} error made when the call was, so that its stack points at the call
 */

/** @type {Record<number, Pending | undefined>} */
let pending = setPrototypeOf({}, null);

/**
 * Files a call that Go has queued, or throws its refusal.
 * @param {number | string} ticket the call's id, or why it is too large
 * @param {Pending} call
 */
function file(ticket, call) {
  if (typeof ticket === "string") throw withFaultCode(new RangeError(ticket), "PAYLOAD_TOO_LARGE");
  pending[ticket] = call;
  return ticket;
}

/**
 * @param {string} provider
 * @param {string} tool
 * @param {unknown} input
 * @returns {Promise<unknown>}
 */
exports.callTool = (provider, tool, input) => {
  const error = new Error();
  return new Promise((resolve, reject) => {
    file(native("call", provider, tool, encode(input, "input")), { resolve, reject, error });
  });
};

/**
 * Sends one HTTP request, without following redirects.
 * @param {{method: string, url: string, headers: string[]}} head headers alternate names and values
 * @param {Uint8Array} [body]
 * @param {TypeError} [error] what a failure rejects with, once given its message
 * @returns {{response: Promise<{head: {status: number, statusText: string, headers: string[]}, body: Uint8Array}>, abort(): void}}
 */
exports.fetchHop = (head, body, error = new TypeError()) => {
  let id = 0;
  return {
    response: new Promise((resolve, reject) => {
      // A copy without prototypes, so that no inherited toJSON rewrites it.
      const headers = setPrototypeOf([], null);
      for (let i = 0; i < head.headers.length; i++) headers[i] = head.headers[i];
      const text = stringify({ __proto__: null, method: head.method, url: head.url, headers });
      id = file(native("fetch", text, body), { resolve, reject, error });
    }),
    abort() {
      if (pending[id] === undefined) return;
      delete pending[id];
      native("abort", id);
    },
  };
};

/** @param {number} id */
function take(id) {
  const call = pending[id];
  delete pending[id];
  return call;
}

/**
 * Go calls this with a successful answer. Bytes wait in Go until asked for.
 * @param {number} id
 * @param {"json" | "marked" | "bytes" | "response"} form
 * @param {string} text
 */
exports.resolveCall = (id, form, text) => {
  const call = take(id);
  if (!call) return;
  try {
    if (form === "bytes") call.resolve(native("body"));
    else if (form === "response") call.resolve({ __proto__: null, head: parse(text), body: native("body") });
    else call.resolve(decode(text, form === "marked"));
  } catch (error) {
    call.reject(error);
  }
};

/**
 * Go calls this with a failure.
 * @param {number} id
 * @param {boolean} isTool
 * @param {string} message
 * @param {string} code
 * @param {string} data JSON text, or empty
 * @param {boolean} tooLarge
 */
exports.rejectCall = (id, isTool, message, code, data, tooLarge) => {
  const call = take(id);
  if (!call) return;
  const { error } = call;
  fromCall(error, id);
  if (isTool) setField(error, "name", "ToolError");
  setField(error, "message", message);
  if (code !== "") setField(error, "code", code, true);
  try {
    if (data !== "") setField(error, "data", decode(data, true), true);
    call.reject(tooLarge ? withFaultCode(error, "PAYLOAD_TOO_LARGE") : error);
  } catch (unreadable) {
    call.reject(unreadable);
  }
};

/** @returns {Error | undefined} one made by the call that has waited longest */
exports.oldestCall = () => {
  for (const id in pending) return pending[id]?.error;
  return undefined;
};

/** Forgets the calls of a job that has ended. They never settle. */
exports.dropCalls = () => {
  pending = setPrototypeOf({}, null);
};
