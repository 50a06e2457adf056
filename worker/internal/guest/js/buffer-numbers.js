// Buffer's methods that read and write numbers, such as readUInt32BE.

const { invalidType, outOfBounds, outOfRange, requireInteger } = require("./node-errors.js");

/** Numbers pass through here in big-endian order, which saves a DataView for each call. */
const scratch = new Uint8Array(8);
const view = new DataView(scratch.buffer);

/**
 * @typedef {object} NumberType
 * @property {(width: number) => number | bigint} get
 * @property {(value: any, width: number) => void} set It checks the value's range.
 */

/** @type {(signed: boolean) => NumberType} */
const integer = (signed) => ({
  get(width) {
    let value = signed ? view.getInt8(0) : scratch[0];
    for (let i = 1; i < width; i++) value = value * 256 + scratch[i];
    return value;
  },
  set(given, width) {
    const count = 2 ** (8 * width);
    const min = signed ? -count / 2 : 0;
    let value = +given;
    if (value < min || value > min + count - 1) throw outOfRange("value", `>= ${min} and <= ${min + count - 1}`, value);
    value = Math.trunc(value);
    for (let i = width - 1; i >= 0; i--, value = Math.floor(value / 256)) scratch[i] = value;
  },
});

/** @type {(signed: boolean) => NumberType} */
const bigInteger = (signed) => ({
  get: () => (signed ? view.getBigInt64(0) : view.getBigUint64(0)),
  set(value) {
    const min = signed ? -(2n ** 63n) : 0n;
    if (value < min || value >= min + 2n ** 64n) throw outOfRange("value", signed ? ">= -(2n ** 63n) and < 2n ** 63n" : ">= 0n and < 2n ** 64n", value);
    if (typeof value !== "bigint") throw invalidType("value", "of type bigint", value);
    view.setBigUint64(0, value);
  },
});

/** @type {NumberType} */
const float = {
  get: (width) => (width === 4 ? view.getFloat32(0) : view.getFloat64(0)),
  set: (value, width) => (width === 4 ? view.setFloat32(0, value) : view.setFloat64(0, value)),
};

/**
 * @param {Uint8Array} bytes
 * @param {number} offset
 * @param {number} width
 */
function checkOffset(bytes, offset, width) {
  if (bytes.length < width && Number.isInteger(offset)) throw outOfBounds();
  requireInteger(offset, "offset", 0, bytes.length - width);
}

/** @type {Record<string, Function>} */
const methods = {};

/**
 * @param {string} name
 * @param {NumberType} type
 * @param {number} [fixedWidth] Without it, the methods take a width, and their offset has no default.
 */
function define(name, type, fixedWidth) {
  const defaultOffset = /** @type {number} */ (fixedWidth && 0);
  for (const order of fixedWidth === 1 ? [""] : ["BE", "LE"]) {
    const little = order === "LE";
    const pair = {
      /** @this {Uint8Array} */
      [`read${name}${order}`](offset = defaultOffset, byteLength = undefined) {
        const width = fixedWidth ?? requireInteger(byteLength, "byteLength", 1, 6);
        checkOffset(this, offset, width);
        for (let i = 0; i < width; i++) scratch[little ? width - 1 - i : i] = this[offset + i];
        return type.get(width);
      },
      /** @this {Uint8Array} */
      [`write${name}${order}`](/** @type {unknown} */ value, offset = defaultOffset, byteLength = undefined) {
        const width = fixedWidth ?? requireInteger(byteLength, "byteLength", 1, 6);
        type.set(value, width);
        checkOffset(this, offset, width);
        for (let i = 0; i < width; i++) this[offset + i] = scratch[little ? width - 1 - i : i];
        return offset + width;
      },
    };
    for (const [key, method] of Object.entries(pair)) methods[key] = methods[key.replace("UInt", "Uint")] = method;
  }
}

for (const signed of [false, true]) {
  const name = signed ? "Int" : "UInt";
  define(name, integer(signed));
  for (const width of [1, 2, 4]) define(`${name}${8 * width}`, integer(signed), width);
  define(`Big${name}64`, bigInteger(signed), 8);
}
define("Float", float, 4);
define("Double", float, 8);

exports.numberMethods = methods;
