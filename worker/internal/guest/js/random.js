// The one source of randomness. V8's own generator is seeded in the template, so all its children would repeat it.
//
// A durable run draws from its seed. Journals replay against these rules, so they cannot change.

const { native } = require("./host.js");

const { Int32Array, Uint8Array } = globalThis;
const { imul } = Math;
const { random } = host;

/** @type {Uint8Array | undefined} */
let seed;
let draws = 0;

/** @param {Uint8Array} secret */
exports.useSeed = (secret) => void (seed = secret);

/** @param {ArrayBufferView} view */
function fill(view) {
  if (seed === undefined) return random(view);
  const bytes = native("crypto.expandSeed", seed, draws++, view.byteLength);
  const into = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  for (let i = 0; i < bytes.length; i++) into[i] = bytes[i];
}
exports.fill = fill;

/**
 * Bytes that the program never sees, and that need not be the same on replay.
 * @param {number} length
 */
exports.hiddenBytes = (length) => {
  const bytes = new Uint8Array(length);
  random(bytes);
  return bytes;
};

const state = new Int32Array(4);
let seeded = false;

// xoshiro128**, by Blackman and Vigna.
function next() {
  const scaled = imul(state[1], 5);
  const shifted = state[1] << 9;
  state[2] ^= state[0];
  state[3] ^= state[1];
  state[1] ^= state[2];
  state[0] ^= state[3];
  state[2] ^= shifted;
  state[3] = (state[3] << 11) | (state[3] >>> 21);
  return imul((scaled << 7) | (scaled >>> 25), 9);
}

exports.math = {
  random() {
    if (!seeded) {
      fill(state);
      seeded = true;
    }
    return ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
  },
};
