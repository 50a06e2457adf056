// The event loop. The host calls turn for ever, and V8 runs the microtasks after each turn.
//
// Everything enters the program in enter, one entry in a turn: its start, an answer, a timer.
// In a durable run, which entry comes next depends on nothing but the answers so far.

const { native, release, uncurry } = require("./host.js");
const calls = require("./calls.js");
const clock = require("./clock.js");
const { makeRepeatable } = require("./durable.js");
const { traceOf, traceOfSites } = require("./errors.js");
const { begin, fail, job, log, postResult } = require("./job.js");
const program = require("./program.js");
const run = require("./run.js");
const { schedule: timers } = require("./timers.js");

const { flush, hasInput, limitMemory, receive, send } = host;
const { ceil, min } = Math;
const mapClear = uncurry(Map.prototype.clear);
const mapForEach = uncurry(Map.prototype.forEach);

/** @type {Map<Promise<unknown>, unknown>} rejected promises without a handler, kept by the host */
const rejections = new Map();
exports.rejections = rejections;

/** @type {"between jobs" | "in a job" | "ending"} */
let phase = "between jobs";
/** The node compares this with what it has sent, to know whether the program really waits. */
let entriesRead = 0;
/** Timers and the node take turns, so that neither starves the other. */
let timerWasLast = false;
/** Whether a durable run's caller has given up the calls that the program left behind. */
let graceIsOver = false;
/** Whether the last wait was for a timer too. */
let awaitsTimer = false;
/** Whether an earlier program of the session has ended with a call or a timer pending. */
let leftWork = false;
const leftWorkHint =
  "; an earlier program ended with calls or timers pending, and their promises never settle, so make new ones, after checking whether those calls took effect";

const timerEntry = ["timer"];
const forever = -1;
/** No wait is longer, whatever its timer says. */
const longestWait = 3600e3;

exports.turn = () => {
  try {
    if (phase === "ending") return finish();
    if (phase === "in a job" && isOver()) return end();
    const entry = phase === "in a job" ? next() : receive(forever);
    if (entry !== undefined) enter(entry);
  } catch (thrown) {
    run.fail(thrown); // the runtime was refused memory, or has been tampered with
  }
};

/** @param {any[]} entry */
function enter(entry) {
  if (entry[0] === "clock") entry = advanceClock(entry);
  const kind = entry[0];
  timerWasLast = entry === timerEntry;
  if (!timerWasLast) entriesRead++;
  const isFirst = kind === "run" && !program.inSession();
  if (isFirst) {
    limitMemory(entry[10]);
    clock.start(entry[16]);
    if (clock.isRecorded()) makeRepeatable(entry[15]);
  }
  if (kind === "run" || kind === "invoke") {
    begin(entry);
    calls.reset(isFirst);
    phase = "in a job";
    entriesRead = 1;
  }
  switch (kind) {
    case "run":
      return run.start(entry[11], entry[12], entry[13], entry[14]);
    case "invoke":
      return run.invoke(entry[10], entry[11], entry[12]);
    case "timer":
      calls.wake();
      return timers.fire();
    case "interrupt":
      return interrupt(traceOf(calls.oldestCall() ?? timers.origin()));
    default:
      return calls.answer(entry);
  }
}

/**
 * @param {any[]} entry a "clock"
 * @returns {any[]} the answer that comes with it
 */
function advanceClock(entry) {
  clock.advance(entry[1], entry[2], entry[3]);
  timers.postponeRecent(entry[2]);
  let answer;
  while (answer === undefined) answer = receive(forever);
  graceIsOver = job.state === "returned" && answer[1] === 0 && !awaitsTimer;
  return answer;
}

function isOver() {
  if (job.state === "failed") return true;
  if (timers.due() !== undefined) return false;
  if (job.state === "running") return !calls.anyOpen();
  return !calls.anyOpen() || (clock.isRecorded() ? graceIsOver : clock.elapsed() > job.graceEnd);
}

/** @returns {any[] | undefined} the next entry, unless the wait for one has ended early */
function next() {
  if (clock.isRecorded()) return nextRecorded();
  // Answers that came together are delivered before anything is sent, so that the calls that they lead to leave together.
  if (hasInput()) return receive(0);
  const due = timers.due();
  const deadline = due ?? (job.state === "running" ? undefined : job.graceEnd);
  const wait = deadline === undefined ? forever : min(deadline - clock.elapsed(), longestWait);
  calls.sendHeld();
  postResult();
  if (deadline === undefined || wait > 0) {
    release();
    send("wait", entriesRead, wait > 0 ? ceil(wait * 1e3) : 0);
    flush();
    return receive(wait);
  }
  flush();
  return (timerWasLast ? receive(0) : undefined) ?? (due === undefined ? undefined : timerEntry);
}

/** @returns {any[] | undefined} a timer that recorded time has reached, or else the next answer */
function nextRecorded() {
  calls.sendHeld();
  postResult();
  const due = timers.due();
  awaitsTimer = due !== undefined;
  const wait = due === undefined ? 0 : min(due - clock.forTimers(), longestWait);
  if (due !== undefined && wait <= 0) return timerEntry;
  if (!hasInput()) {
    release();
    send("wait", entriesRead, ceil(wait * 1e3));
    flush();
  }
  return receive(forever);
}

/** Reports the first rejection that nothing handled. That may run the program's code, so the job ends in the next turn. */
function end() {
  phase = "ending";
  job.number++;
  let reported = false;
  mapForEach(rejections, (/** @type {unknown} */ reason) => {
    if (!reported) run.fail(reason);
    reported = true;
  });
}

function finish() {
  if (job.state === "running") {
    fail("PROGRAM_ERROR", "the program awaits a promise that nothing can settle: no tool call, fetch or timer is pending" + (leftWork ? leftWorkHint : ""));
  }
  const dropped = timers.drop();
  leftWork ||= program.inSession() && (dropped !== undefined || calls.anyOpen());
  if (dropped && job.state === "returned") log("warn", native("droppedTimers", dropped.count, traceOf(dropped.origin)?.frames));
  phase = "between jobs";
  try {
    run.settle();
  } catch (thrown) {
    run.fail(thrown); // the node still waits to hear that the job is done
  }
  release();
  calls.abandonHeld();
  postResult();
  send("done");
  flush();
  calls.reset(false);
  mapClear(rejections);
}

/**
 * Ends the job for its node, which has the fault, and says where the program was.
 * @param {{line: number, column: number, frames: string} | undefined} trace
 */
function interrupt(trace) {
  if (phase === "between jobs") return;
  phase = "ending";
  job.number++;
  job.state = "failed";
  job.sendResult = undefined;
  const at = program.requestAbout(["position", job.faultText, trace?.line, trace?.column, trace?.frames]);
  send("position", at[1], at[2], at[3], at[4]);
  flush();
}

/**
 * The host calls this once it has stopped a running program for its node.
 * @param {unknown[]} sites as traceOfSites takes them
 */
exports.onInterrupted = (sites) => interrupt(traceOfSites(sites));
