// SubtleCrypto. Each method does its work before it returns its promise, so
// operations run one at a time, on the program's own clock.

const { viewBytes } = require("./buffer-source.js");
const { recordRandom } = require("./calls.js");
const clock = require("./clock.js");
const { normalize, toBytes, toCount } = require("./crypto-algorithm.js");
const { encodedKey, reviveKeys } = require("./crypto-key.js");
const { native } = require("./host.js");
const { defineInterface } = require("./interface.js");

const { Boolean } = globalThis;
const { setPrototypeOf } = Object;
const { apply } = Reflect;

const formats = ["raw", "spki", "pkcs8", "jwk"];
const usages = ["encrypt", "decrypt", "sign", "verify", "deriveKey", "deriveBits", "wrapKey", "unwrapKey"];
const jwkMembers = ["kty", "alg", "use", "key_ops", "ext", "crv", "k", "x", "y", "n", "e", "d", "p", "q", "dp", "dq", "qi"];

/**
 * Joins the lists by index, since spreading would show encoded keys to a replaced iterator.
 * @param {string} method
 * @param {unknown[][]} lists The arguments, and then each normalized algorithm.
 */
function call(method, ...lists) {
  const args = setPrototypeOf([`crypto.${method}`], null);
  for (let i = 0; i < lists.length; i++) {
    for (let j = 0; j < lists[i].length; j++) args[args.length] = lists[i][j];
  }
  try {
    return apply(native, undefined, args);
  } catch (error) {
    // The standard's SyntaxError here is a DOMException, not the language's.
    throw error instanceof SyntaxError ? new (require("./dom-exception.js").DOMException)(error.message, "SyntaxError") : error;
  }
}

/** Go draws these algorithms' randomness itself, as it does for a new key, so a durable run records their results. */
const randomized = ["ECDSA", "RSA-PSS", "RSA-OAEP"];

/**
 * Is call, for a method that signs or encrypts.
 * @param {string} method
 * @param {unknown[]} args
 * @param {unknown[]} algorithm
 * @returns {ArrayBuffer | Promise<ArrayBuffer>}
 */
function produce(method, args, algorithm) {
  const bytes = call(method, args, algorithm);
  if (!clock.isRecorded() || !randomized.includes(`${algorithm[1]}`)) return bytes.buffer;
  return recordRandom(bytes.toBase64(), (text) => /** @type {any} */ (Uint8Array).fromBase64(text).buffer);
}

/**
 * @param {unknown} value
 * @param {string[]} choices
 * @param {string} what
 */
function oneOf(value, choices, what) {
  const text = `${value}`;
  if (!choices.includes(text)) throw new TypeError(`"${text}" is not a ${what}; use one of ${choices.join(", ")}`);
  return text;
}

/** @param {unknown} format */
const toFormat = (format) => oneOf(format, formats, "key format");

/** @param {any} list */
function toUsages(list) {
  if (Object(list) !== list || !list[Symbol.iterator]) throw new TypeError('Key usages must be a list, such as ["sign", "verify"]');
  return Array.from(list, (usage) => oneOf(usage, usages, "key usage")).join(" ");
}

/** @param {unknown} jwk */
function toJWK(jwk) {
  if (Object(jwk) !== jwk || viewBytes(jwk)) throw new TypeError("A JWK must be an object; parse its text with JSON.parse");
  return JSON.stringify(jwk, jwkMembers);
}

class SubtleCrypto {
  constructor() {
    throw new TypeError("Illegal constructor; use crypto.subtle");
  }

  /** @type {(algorithm: unknown, data: unknown) => Promise<ArrayBuffer>} */
  async digest(algorithm, data) {
    return call("digest", [toBytes(data, "The data")], normalize(algorithm, "digest")).buffer;
  }

  /** @type {(algorithm: unknown, key: unknown, data: unknown) => Promise<ArrayBuffer>} */
  async encrypt(algorithm, key, data) {
    return produce("encrypt", [encodedKey(key, "The key"), toBytes(data, "The data")], normalize(algorithm, "encrypt"));
  }

  /** @type {(algorithm: unknown, key: unknown, data: unknown) => Promise<ArrayBuffer>} */
  async decrypt(algorithm, key, data) {
    return call("decrypt", [encodedKey(key, "The key"), toBytes(data, "The data")], normalize(algorithm, "encrypt")).buffer;
  }

  /** @type {(algorithm: unknown, key: unknown, data: unknown) => Promise<ArrayBuffer>} */
  async sign(algorithm, key, data) {
    return produce("sign", [encodedKey(key, "The key"), toBytes(data, "The data")], normalize(algorithm, "sign"));
  }

  /** @type {(algorithm: unknown, key: unknown, signature: unknown, data: unknown) => Promise<boolean>} */
  async verify(algorithm, key, signature, data) {
    return call("verify", [encodedKey(key, "The key"), toBytes(signature, "The signature"), toBytes(data, "The data")], normalize(algorithm, "sign"));
  }

  /** @type {(algorithm: unknown, extractable: unknown, keyUsages: unknown) => Promise<unknown>} */
  async generateKey(algorithm, extractable, keyUsages) {
    const keys = call("generateKey", [Boolean(extractable), toUsages(keyUsages)], normalize(algorithm, "generate"));
    return clock.isRecorded() ? recordRandom(keys, reviveKeys) : reviveKeys(keys);
  }

  /** @type {(format: unknown, keyData: unknown, algorithm: unknown, extractable: unknown, keyUsages: unknown) => Promise<unknown>} */
  async importKey(format, keyData, algorithm, extractable, keyUsages) {
    const data = toFormat(format) === "jwk" ? toJWK(keyData) : toBytes(keyData, "The key data");
    return reviveKeys(call("importKey", [toFormat(format), data, Boolean(extractable), toUsages(keyUsages)], normalize(algorithm, "import")));
  }

  /** @type {(format: unknown, key: unknown) => Promise<unknown>} */
  async exportKey(format, key) {
    const data = call("exportKey", [toFormat(format), encodedKey(key, "The key")]);
    return typeof data === "string" ? JSON.parse(data) : data.buffer;
  }

  /** @type {(algorithm: unknown, baseKey: unknown, length?: unknown) => Promise<ArrayBuffer>} */
  async deriveBits(algorithm, baseKey, length = null) {
    const bits = length === null ? undefined : toCount(length, "The length");
    return call("deriveBits", [encodedKey(baseKey, "The base key"), bits], normalize(algorithm, "derive")).buffer;
  }

  /** @type {(algorithm: unknown, baseKey: unknown, keyAlgorithm: unknown, extractable: unknown, keyUsages: unknown) => Promise<unknown>} */
  async deriveKey(algorithm, baseKey, keyAlgorithm, extractable, keyUsages) {
    const derivation = normalize(algorithm, "derive");
    const target = normalize(keyAlgorithm, "derived");
    return reviveKeys(call("deriveKey", [encodedKey(baseKey, "The base key"), Boolean(extractable), toUsages(keyUsages)], derivation, target));
  }

  /** @type {(format: unknown, key: unknown, wrappingKey: unknown, algorithm: unknown) => Promise<ArrayBuffer>} */
  async wrapKey(format, key, wrappingKey, algorithm) {
    return produce("wrapKey", [toFormat(format), encodedKey(key, "The key"), encodedKey(wrappingKey, "The wrapping key")], normalize(algorithm, "encrypt"));
  }

  /**
   * @type {(format: unknown, wrappedKey: unknown, unwrappingKey: unknown, algorithm: unknown,
   *   keyAlgorithm: unknown, extractable: unknown, keyUsages: unknown) => Promise<unknown>}
   */
  async unwrapKey(format, wrappedKey, unwrappingKey, algorithm, keyAlgorithm, extractable, keyUsages) {
    const data = toBytes(wrappedKey, "The wrapped key");
    const key = encodedKey(unwrappingKey, "The unwrapping key");
    const cipher = normalize(algorithm, "encrypt");
    const target = normalize(keyAlgorithm, "import");
    return reviveKeys(call("unwrapKey", [toFormat(format), data, Boolean(extractable), toUsages(keyUsages), key], cipher, target));
  }
}

defineInterface(SubtleCrypto);

exports.SubtleCrypto = SubtleCrypto;
exports.subtle = Object.create(SubtleCrypto.prototype);
