// The request's program: having a helper prepare it, and giving it to a later helper that has to map its positions.

const { currentLease, native, release, request } = require("./host.js");
const { fail } = require("./job.js");

const { compile, expectHelper } = host;
const { isArray } = Array;

/** @type {Uint8Array | undefined} the program as the node encoded it */
let encoded;
/** What a helper needs in order to prepare it again. */
let refusals = "";
let knownInLease = -1;

exports.outbound = "disabled";

/**
 * @param {Uint8Array} bytes
 * @param {string | undefined} refused a script that V8 has refused already
 * @param {unknown} refusal
 */
function prepareWithV8(bytes, refused, refusal) {
  let entry;
  let reply = request(["prepare", bytes, true]);
  while (reply[1] === "compile") {
    entry = reply[2] === refused ? refusal : compile(reply[2]);
    reply = request(isArray(entry) ? [entry[0].name, entry[0].message, entry[1], entry[2]] : [""]);
  }
  return { reply, entry };
}

/**
 * @param {Uint8Array} bytes
 * @returns {{entry: (link?: Function) => Promise<unknown>, retain: boolean, providers: string[]} | undefined} undefined if the job has failed
 */
exports.load = (bytes) => {
  expectHelper(); // the node sends one with every program
  let reply = request(["prepare", bytes, false]);
  let entry = reply[1] === undefined ? undefined : compile(reply[1]);
  if (typeof entry !== "function") ({ reply, entry } = prepareWithV8(bytes, reply[1], entry));
  if (reply[1] === undefined) return void fail("PROGRAM_ERROR", reply[3], reply[2], reply[4], reply[5], reply[6]);
  release();
  encoded = bytes;
  refusals = reply[2];
  exports.outbound = reply[4];
  return { entry, retain: reply[3], providers: reply.slice(5) };
};

/**
 * Is request, for a function that needs the program.
 * @param {unknown[]} args
 */
exports.requestAbout = (args) => {
  if (encoded !== undefined && knownInLease !== currentLease()) {
    native("recall", encoded, refusals);
    knownInLease = currentLease();
  }
  return request(args);
};
