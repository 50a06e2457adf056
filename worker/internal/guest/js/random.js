// The one source of randomness. V8's own generator is seeded in the template, so all its children would repeat it.

const { Int32Array, Uint8Array } = globalThis;
const { imul } = Math;
const { random } = host;

/** @type {(bytes: ArrayBufferView) => void} */
exports.fill = random;

/** @param {number} length */
exports.bytes = (length) => {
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
      random(state);
      seeded = true;
    }
    return ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
  },
};
