// Tool calls and fetches, from when the program makes them until they are answered.

const { bareArray, native, uncurry } = require("./host.js");
const { fromCall, setField, withFaultCode } = require("./errors.js");
const { clip, fail, job, perEntry, postResult } = require("./job.js");
const { decode, encode } = require("./values.js");

const { Error, Promise, RangeError, TypeError } = globalThis;
const { setPrototypeOf } = Object;
const { flush, send, size } = host;
const slice = uncurry(String.prototype.slice);

/**
 * @typedef {object} Call
 * @property {number} id
 * @property {string} provider "fetch" for a fetch
 * @property {string} tool or a fetch's method
 * @property {string | undefined} input or a fetch's URL
 * @property {{body: Uint8Array | undefined, headers: string[]} | undefined} http
 * @property {number} size what it counts against the message bound and the node's credit
 * @property {"held" | "sent" | "aborted"} state
 * @property {(value: any) => void} resolve
 * @property {(reason: unknown) => void} reject
 * @property {Error} error made when the call was, so that its stack points at the call
 */

/** Sending this many at once lets the caller start on a large fan-out while the program is still making it. */
const batch = 32;

/** @type {Record<number, Call | undefined>} every unanswered call, by id */
let open = setPrototypeOf({}, null);
let openCount = 0;
let lastID = 0;
/** Calls are sent in order. Those after this id are held, until the end of the turn or until there is credit. */
let sentUpTo = 0;
let creditUsed = 0;
let made = 0;
/** The id of the last call made before the program last waited. */
let lastAtWake = 0;

exports.anyOpen = () => openCount > 0;
exports.madeSinceWake = () => lastID > lastAtWake;
exports.wake = () => void (lastAtWake = lastID);

/**
 * Forgets the calls of a job that has ended. They never settle.
 * @param {boolean} newProgram
 */
exports.reset = (newProgram) => {
  if (newProgram) lastID = 0;
  open = setPrototypeOf({}, null);
  openCount = creditUsed = made = 0;
  sentUpTo = lastAtWake = lastID;
};

/** @param {Call} call */
function close(call) {
  delete open[call.id];
  openCount--;
  if (call.state !== "held") creditUsed -= call.size;
}

/**
 * Logs a call that is never sent. The node clips its texts.
 * @param {Call} call
 * @param {string} status
 */
const record = (call, status) => send("record", status, call.provider, slice(call.tool, 0, 257), slice(call.input ?? "", 0, 1025));

/** Sends the calls that the credit allows. */
function sendHeld() {
  for (; sentUpTo < lastID; sentUpTo++) {
    const call = open[sentUpTo + 1];
    if (call === undefined) continue;
    if (creditUsed > 0 && creditUsed + call.size > job.credit) return;
    if (call.http) send("fetch", call.id, call.tool, call.input, call.http.body, call.http.headers);
    else send("call", call.id, call.provider, call.tool, call.input);
    call.state = "sent";
    creditUsed += call.size;
    call.input = undefined;
    if (call.http) call.http.body = undefined;
  }
}
exports.sendHeld = sendHeld;

function abandonHeld() {
  for (; sentUpTo < lastID; sentUpTo++) {
    const call = open[sentUpTo + 1];
    if (call === undefined) continue;
    record(call, "not_started");
    close(call);
  }
}
exports.abandonHeld = abandonHeld;

/**
 * Holds a call for sending, or throws its refusal.
 * @param {Call} call
 */
function add(call) {
  if (++made > job.calls) {
    const message = `the program made more than ${job.calls} tool calls and fetches; ask for more in each call`;
    if (job.state !== "failed") {
      // The program may catch this and loop, so the node hears at once, and will stop it.
      fail("CALL_LIMIT", message);
      abandonHeld();
      postResult();
      flush();
    }
    throw new RangeError(message);
  }
  if (call.size > job.message) {
    const what = call.http ? "the request" : `the input of ${call.provider}.${clip(call.tool, 80)}`;
    record(call, "refused");
    throw withFaultCode(new RangeError(native("tooLarge", what, call.size, job.message)), "PAYLOAD_TOO_LARGE");
  }
  call.id = ++lastID;
  open[call.id] = call;
  openCount++;
  if (lastID - sentUpTo === batch) {
    sendHeld();
    flush();
  }
}

/**
 * @param {string} provider
 * @param {string} tool
 * @param {unknown} value
 * @returns {Promise<unknown>}
 */
exports.callTool = (provider, tool, value) => {
  const error = new Error();
  return new Promise((resolve, reject) => {
    const input = encode(value, "input");
    add({ id: 0, provider, tool, input, http: undefined, size: size(provider, tool, input), state: "held", resolve, reject, error });
  });
};

/**
 * Has a durable run's caller record a random value, by a call that names no provider.
 * @template T
 * @param {string} text
 * @param {(recorded: string) => T} revive is given the text of the first attempt, which no promise ever holds
 * @returns {Promise<T>}
 */
exports.recordRandom = (text, revive) =>
  new Promise((resolve, reject) => {
    const input = encode(text, "input");
    const settle = (/** @type {string} */ recorded) => resolve(revive(recorded));
    add({ id: 0, provider: "", tool: "", input, http: undefined, size: size(input), state: "held", resolve: settle, reject, error: new Error() });
  });

/**
 * Sends one HTTP request, without following redirects.
 * @param {{method: string, url: string, headers: string[]}} head headers alternate names and values
 * @param {Uint8Array} [body]
 * @param {TypeError} [error] what a failure rejects with, once given its message
 * @returns {{response: Promise<{head: {status: number, statusText: string, headers: string[]}, body: Uint8Array}>, abort(): void}}
 */
exports.fetchHop = (head, body, error = new TypeError()) => {
  /** @type {Call | undefined} */
  let call;
  return {
    response: new Promise((resolve, reject) => {
      const tool = `${head.method}`;
      const input = `${head.url}`;
      const headers = bareArray();
      let bytes = size(tool, input, body);
      for (let i = 0; i < head.headers.length; i++) {
        headers[i] = `${head.headers[i]}`;
        bytes += size(headers[i]) + perEntry;
      }
      call = { id: 0, provider: "fetch", tool, input, http: { body, headers }, size: bytes, state: "held", resolve, reject, error };
      add(call);
    }),
    abort() {
      if (call === undefined || open[call.id] !== call) return;
      if (call.state === "held") {
        record(call, "not_started");
        close(call);
      } else if (call.state === "sent") {
        call.state = "aborted";
        send("abort", call.id);
      }
    },
  };
};

/**
 * @param {Call} call
 * @param {any[]} entry an "error": the message, the code, the data as JSON, and whether the answer was too large
 */
function errorOf({ id, error, http }, entry) {
  fromCall(error, id);
  if (!http) setField(error, "name", "ToolError");
  setField(error, "message", entry[2]);
  if (entry[3] !== "") setField(error, "code", entry[3], true);
  if (entry[4] !== "") setField(error, "data", decode(entry[4], true), true);
  return entry[5] ? withFaultCode(error, "PAYLOAD_TOO_LARGE") : error;
}

/** @param {any[]} entry a "response": the body, the status, its text, and the headers */
function responseOf(entry) {
  const headers = bareArray();
  for (let i = 5; i < entry.length; i++) headers[i - 5] = entry[i];
  setPrototypeOf(headers, arrayPrototype);
  return { __proto__: null, head: { status: entry[3], statusText: entry[4], headers }, body: entry[2] };
}
const arrayPrototype = Array.prototype;

/**
 * Settles a call. An answer to one of an earlier job is ignored.
 * @param {any[]} entry its kind, the call's id, and the answer
 */
exports.answer = (entry) => {
  const call = open[entry[1]];
  if (call === undefined) return;
  close(call);
  lastAtWake = lastID;
  if (call.state === "aborted") return;
  try {
    if (entry[0] === "json") call.resolve(decode(entry[2] || "null", entry[3]));
    else if (entry[0] === "bytes") call.resolve(entry[2]);
    else if (entry[0] === "response") call.resolve(responseOf(entry));
    else call.reject(errorOf(call, entry));
  } catch (unreadable) {
    call.reject(unreadable);
  }
};

/** @returns {Error | undefined} one made by the call that has waited longest */
exports.oldestCall = () => {
  for (const id in open) return open[id]?.error;
  return undefined;
};
