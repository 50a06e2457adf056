// The request's program: having a helper prepare it, and giving it to a later helper that has to map its positions.

const { currentLease, native, release, request } = require("./host.js");
const { fail } = require("./job.js");

const { compile, expectHelper } = host;
const { isArray } = Array;
const { create } = Object;

/** A session's earlier programs are kept up to this many bytes, for the positions of their functions. */
const maxEarlier = 2 << 20;

/** @type {Record<number, {encoded: Uint8Array, size: number, refusals: string} | undefined>} what a helper needs in order to prepare each again */
const programs = create(null);
/** A session's programs count from 1, and each script has its number for a URL. Any other program is 0. */
let current = 0;
let oldest = 1;
let keptSize = 0;
let recalled = -1;
let recalledInLease = -1;

exports.outbound = "disabled";
exports.inSession = () => current > 0;
exports.current = () => current;

/**
 * @param {Uint8Array} bytes
 * @param {string | undefined} refused a script that V8 has refused already
 * @param {unknown} refusal
 */
function prepareWithV8(bytes, refused, refusal) {
  const url = current > 0 ? `\n//# sourceURL=${current}` : "";
  let entry;
  let reply = request(["prepare", bytes, true]);
  while (reply[1] === "compile") {
    entry = reply[2] === refused ? refusal : compile(reply[2] + url);
    reply = request(isArray(entry) ? [entry[0].name, entry[0].message, entry[1], entry[2]] : [""]);
  }
  return { reply, entry };
}

/**
 * @param {Uint8Array} bytes the program as the node encoded it
 * @param {boolean} inSession
 * @returns {{entry: (link?: Function) => Promise<unknown>, retain: boolean, providers: string[]} | undefined} undefined if the job has failed
 */
exports.load = (bytes, inSession) => {
  expectHelper(); // the node sends one with every program
  if (inSession) current++;
  // A session's script lacks the declarations, so V8 has to judge more than the last.
  let reply = inSession ? undefined : request(["prepare", bytes, false]);
  let entry = reply?.[1] === undefined ? undefined : compile(reply[1]);
  if (reply === undefined || typeof entry !== "function") ({ reply, entry } = prepareWithV8(bytes, reply?.[1], entry));
  if (reply[1] === undefined) return void fail("PROGRAM_ERROR", reply[3], reply[2], reply[4], reply[5], reply[6]);
  release();
  for (; keptSize > maxEarlier; oldest++) {
    keptSize -= programs[oldest]?.size ?? 0;
    delete programs[oldest];
  }
  const size = inSession ? host.size(bytes) : 0;
  programs[current] = { encoded: bytes, size, refusals: reply[2] };
  keptSize += size;
  exports.outbound = reply[4];
  return { entry, retain: reply[3], providers: reply.slice(5) };
};

/**
 * Is request, for a function that needs a program.
 * @param {unknown[]} args
 * @param {number} number
 */
exports.requestAbout = (args, number = current) => {
  const program = programs[number];
  if (program === undefined ? current > 0 : recalled !== number || recalledInLease !== currentLease()) {
    native("recall", program?.encoded, program?.refusals);
    recalled = number;
    recalledInLease = currentLease();
  }
  return request(args);
};
