// One run or invocation: its budgets, its console output, and its result.

const { native, request, uncurry } = require("./host.js");
const { elapsed, isRecorded } = require("./clock.js");

const { flush, send, size } = host;
const { min } = Math;
const slice = uncurry(String.prototype.slice);

/** The job that is running, or else the last one. */
const job = {
  /** Counts jobs, so that one that has ended cannot finish a later one. */
  number: 0,
  /** Its bounds, as in package pipe. */
  message: 0,
  response: 0,
  console: 0,
  calls: 0,
  handles: 0,
  faultText: 0,
  credit: 0,
  grace: 0,
  /** When its wall clock runs out, on the program's clock. */
  wallEnd: 0,

  logged: 0,
  /** @type {"running" | "returned" | "failed"} */
  state: "running",
  /** When the calls that a program left behind are given up. */
  graceEnd: 0,
  /** @type {(() => void) | undefined} sends the result, which follows the calls of its turn */
  sendResult: undefined,
};
exports.job = job;

/** @param {any[]} entry a "run" or an "invoke" */
exports.begin = (entry) => {
  job.number++;
  job.message = entry[1];
  job.response = entry[2];
  job.console = entry[3];
  job.calls = entry[4];
  job.handles = entry[5];
  job.faultText = entry[6];
  job.credit = entry[7];
  job.grace = entry[8];
  job.wallEnd = entry[9] + (isRecorded() ? Infinity : elapsed());
  job.logged = 0;
  job.state = "running";
  job.sendResult = undefined;
};

exports.postResult = () => {
  job.sendResult?.();
  job.sendResult = undefined;
};

/**
 * Records the job's first fault, which overrides a result.
 * @param {string} code
 * @param {any[]} parts from index 1: the name, message, module, line, column and stack, within their bounds
 * @param {number} [call] the id of the call whose error this is
 */
function failWith(code, parts, call) {
  if (job.state === "failed") return;
  job.state = "failed";
  job.sendResult = () => send("fault", call, code, parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]);
}
exports.failWith = failWith;

/**
 * Fails the job with a fault that has no stack.
 * @param {string} code
 * @param {string} message
 */
function fail(code, message, name = "", module = "", line = 0, column = 0) {
  const texts = request(["faultTexts", job.faultText, name, message, module]);
  failWith(code, [undefined, texts[1], texts[2], texts[3], line, column, ""]);
}
exports.fail = fail;

/** What an entry of a list counts against the message bound, beyond its text. */
const perEntry = 16;
exports.perEntry = perEntry;

/** No timer is waited for this close to the end of the wall clock, in milliseconds. */
const wrapUp = 100;

/**
 * @param {string} json
 * @param {any[]} handles each one's pointer and id
 */
exports.succeed = (json, handles) => {
  if (job.state !== "running") return;
  let bytes = size(json);
  for (let i = 0; i < handles.length; i += 2) bytes += size(handles[i]) + perEntry;
  if (bytes > job.response && job.response < job.message) {
    const sizes = `${native("size", bytes)}, over the response limit of ${native("size", job.response)}`;
    fail("PAYLOAD_TOO_LARGE", `the result is ${sizes}; return less`);
  } else if (bytes > job.message) {
    fail("PAYLOAD_TOO_LARGE", native("tooLarge", "the result", bytes, job.message));
  } else {
    job.state = "returned";
    job.graceEnd = elapsed() + job.grace;
    require("./timers.js").schedule.endAfter(min(job.grace, job.wallEnd - wrapUp - elapsed()));
    job.sendResult = () => send("result", json, handles);
  }
};

/** @type {(text: string, bytes: number) => string} */
const clip = (text, bytes) => native("clip", slice(text, 0, bytes + 1), bytes);
exports.clip = clip;

/** @type {(bytes: number) => number} as in package pipe */
const logCost = (bytes) => (bytes < 16 ? 16 : bytes);

exports.consoleIsSpent = () => job.logged > job.console;

/**
 * Sends a console line at once, so that a run that is killed keeps it.
 * @param {string} level
 * @param {string} text
 */
exports.log = (level, text) => {
  const remaining = job.console - job.logged;
  if (remaining < 0) return;
  const note = " (truncated)";
  let bytes = size(text);
  if (bytes > job.message - level.length) {
    text = clip(text, job.message - level.length - note.length) + note;
    bytes = size(text);
  }
  if (logCost(bytes) <= remaining) {
    job.logged += logCost(bytes);
    send("log", level, text);
  } else {
    const cut = clip(text, remaining);
    const warning = `[console output truncated at ${native("size", job.console)}; log less]`;
    job.logged = Infinity;
    if (cut !== "" && logCost(size(cut)) <= remaining) send("log", level, cut);
    send("log", "warn", warning);
  }
  flush();
};
