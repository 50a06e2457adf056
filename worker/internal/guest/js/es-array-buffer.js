// Transferring an ArrayBuffer: its bytes are copied, and the engine detaches it.

const { toInteger } = require("./es-operations.js");

const byteLength = /** @type {Function} */ (Object.getOwnPropertyDescriptor(ArrayBuffer.prototype, "byteLength")?.get);

const { detach } = host;

/** @param {ArrayBuffer} buffer */
function isDetached(buffer) {
  // This throws for anything but an ArrayBuffer.
  if (Reflect.apply(byteLength, buffer, []) > 0) return false;
  try {
    new Uint8Array(buffer);
    return false;
  } catch {
    return true;
  }
}

/**
 * @param {ArrayBuffer} buffer
 * @param {unknown} newLength
 */
function transfer(buffer, newLength) {
  const oldLength = Reflect.apply(byteLength, buffer, []);
  const length = newLength === undefined ? oldLength : toInteger(newLength);
  if (isDetached(buffer)) throw new TypeError("Cannot transfer a detached ArrayBuffer");
  const result = new ArrayBuffer(length);
  new Uint8Array(result).set(new Uint8Array(buffer, 0, Math.min(length, oldLength)));
  detach(new Uint8Array(buffer));
  return result;
}

exports.arrayBuffer = {
  /** @this {ArrayBuffer} */
  transfer(/** @type {unknown} */ newLength) {
    return transfer(this, newLength);
  },
  /** @this {ArrayBuffer} */
  transferToFixedLength(/** @type {unknown} */ newLength) {
    return transfer(this, newLength);
  },
};
exports.isDetached = isDetached;
