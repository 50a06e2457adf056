// The crypto global. Keys, and every rule about them, are in package webcrypto.

const { defineInterface, typedArrayName } = require("./interface.js");
const random = require("./random.js");
const { CryptoKey } = require("./crypto-key.js");
const { DOMException } = require("./dom-exception.js");
const { subtle, SubtleCrypto } = require("./subtle-crypto.js");

const integerArray = /^(Big)?(Ui|I)nt\d+(Clamped)?Array$/;

const maxRandomBytes = 65536;

function randomUUID() {
  const bytes = new Uint8Array(16);
  random.fill(bytes);
  bytes[6] = (bytes[6] & 0x0f) | 0x40; // version 4
  bytes[8] = (bytes[8] & 0x3f) | 0x80; // the RFC 9562 variant
  const digits = "0123456789abcdef";
  let id = "";
  for (let i = 0; i < 16; i++) id += (i >= 4 && i <= 10 && i % 2 === 0 ? "-" : "") + digits[bytes[i] >> 4] + digits[bytes[i] & 15];
  return id;
}

class Crypto {
  constructor() {
    throw new TypeError("Illegal constructor; use the global crypto");
  }

  get subtle() {
    return subtle;
  }

  /** @param {any} array */
  getRandomValues(array) {
    if (!ArrayBuffer.isView(array)) throw new TypeError("getRandomValues fills an integer typed array, such as new Uint8Array(16)");
    if (!integerArray.test(typedArrayName(array) ?? "")) {
      throw new DOMException("getRandomValues fills only integer typed arrays, such as a Uint32Array", "TypeMismatchError");
    }
    if (array.byteLength > maxRandomBytes) {
      const message = `${array.byteLength} random bytes is over the limit of ${maxRandomBytes} for one call; fill the array in parts`;
      throw new DOMException(message, "QuotaExceededError");
    }
    random.fill(array);
    return array;
  }

  randomUUID() {
    return randomUUID();
  }
}

defineInterface(Crypto);

exports.Crypto = Crypto;
exports.crypto = Object.create(Crypto.prototype);
exports.SubtleCrypto = SubtleCrypto;
exports.CryptoKey = CryptoKey;
exports.randomUUID = randomUUID;
