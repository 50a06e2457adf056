// CountQueuingStrategy and ByteLengthQueuingStrategy.

const { defineInterface } = require("./interface.js");

/** @param {any} init */
function toMark(init) {
  const mark = init?.highWaterMark;
  if (mark === undefined) throw new TypeError("A queuing strategy needs its mark: {highWaterMark: 16}");
  return +mark;
}

const count = { size: () => 1 };
const byteLength = { size: (/** @type {ArrayBufferView} */ chunk) => chunk.byteLength };

class CountQueuingStrategy {
  #mark;

  /** @param {{highWaterMark: number}} init */
  constructor(init) {
    this.#mark = toMark(init);
  }

  get highWaterMark() {
    return this.#mark;
  }

  get size() {
    return count.size;
  }
}

class ByteLengthQueuingStrategy {
  #mark;

  /** @param {{highWaterMark: number}} init */
  constructor(init) {
    this.#mark = toMark(init);
  }

  get highWaterMark() {
    return this.#mark;
  }

  get size() {
    return byteLength.size;
  }
}

defineInterface(CountQueuingStrategy);
defineInterface(ByteLengthQueuingStrategy);

exports.CountQueuingStrategy = CountQueuingStrategy;
exports.ByteLengthQueuingStrategy = ByteLengthQueuingStrategy;
