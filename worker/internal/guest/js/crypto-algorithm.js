// Web Crypto's "normalize an algorithm": which operations each algorithm has, and their members.

const { viewBytes } = require("./buffer-source.js");
const { encodedKey } = require("./crypto-key.js");

const { setPrototypeOf } = Object;

/**
 * @param {unknown} value
 * @param {string} what How an error names the value.
 * @returns {Uint8Array}
 */
function toBytes(value, what) {
  const bytes = viewBytes(value);
  if (bytes) return bytes;
  const hint = typeof value === "string" ? "; encode text with new TextEncoder().encode(text)" : "";
  throw new TypeError(`${what} must be an ArrayBuffer, a typed array or a DataView${hint}`);
}

/**
 * @param {any} value
 * @param {string} what
 */
function toCount(value, what) {
  const count = Math.trunc(value);
  if (!(count >= 0 && count < 2 ** 32)) throw new TypeError(`${what} must be a whole number from 0 to 2^32 - 1`);
  return count;
}

/** @type {Record<string, (value: any, what: string) => unknown>} */
const converters = {
  additionalData: toBytes,
  counter: toBytes,
  hash: (value) => normalize(value, "digest")[1],
  info: toBytes,
  iterations: toCount,
  iv: toBytes,
  label: toBytes,
  length: toCount,
  modulusLength: toCount,
  namedCurve: (value) => `${value}`,
  public: encodedKey,
  publicExponent: toBytes,
  salt: toBytes,
  saltLength: toCount,
  tagLength: toCount,
};
// An inherited method would be called on the table, and could take encodedKey from it.
setPrototypeOf(converters, null);

// The operations are digest, generate, import, encrypt (and decrypt), sign (and verify),
// derive, and derived, for the key that deriveKey makes. A "?" marks an optional member.
const aes = { generate: ["length"], import: [], derived: ["length"] };
const hmac = ["hash", "length?"];
const ec = { generate: ["namedCurve"], import: ["namedCurve"] };
const rsa = { generate: ["hash", "modulusLength", "publicExponent"], import: ["hash"] };

/** @type {Record<string, Record<string, string[]>>} */
const algorithms = {
  "SHA-1": { digest: [] },
  "SHA-256": { digest: [] },
  "SHA-384": { digest: [] },
  "SHA-512": { digest: [] },
  "AES-CBC": { ...aes, encrypt: ["iv"] },
  "AES-CTR": { ...aes, encrypt: ["counter", "length"] },
  "AES-GCM": { ...aes, encrypt: ["iv", "additionalData?", "tagLength?"] },
  HMAC: { generate: hmac, import: hmac, derived: hmac, sign: [] },
  HKDF: { import: [], derived: [], derive: ["hash", "info", "salt"] },
  PBKDF2: { import: [], derived: [], derive: ["hash", "iterations", "salt"] },
  ECDH: { ...ec, derive: ["public"] },
  ECDSA: { ...ec, sign: ["hash"] },
  Ed25519: { generate: [], import: [], sign: [] },
  "RSA-OAEP": { ...rsa, encrypt: ["label?"] },
  "RSA-PSS": { ...rsa, sign: ["saltLength"] },
  "RSASSA-PKCS1-v1_5": { ...rsa, sign: [] },
};

const names = new Map(Object.keys(algorithms).map((name) => [name.toLowerCase(), name]));

/**
 * @param {any} algorithm A name, or an object with a name and members.
 * @param {string} operation
 * @returns {unknown[]} Alternating member names and values, "name" first, as Go takes them.
 *   The array has no prototype, since it may hold an encoded key.
 */
function normalize(algorithm, operation) {
  const given = Object(algorithm) === algorithm ? algorithm : { name: algorithm };
  if (given.name === undefined) throw new TypeError('An algorithm is a name, or an object with one, such as {name: "SHA-256"}');
  const name = names.get(`${given.name}`.toLowerCase());
  const members = name && algorithms[name][operation];
  if (!members) {
    const choices = [...names.values()].filter((choice) => algorithms[choice][operation]);
    const { DOMException } = require("./dom-exception.js");
    throw new DOMException(`The algorithm "${given.name}" is not supported here; use one of ${choices.join(", ")}`, "NotSupportedError");
  }
  /** @type {unknown[]} */
  const normalized = setPrototypeOf(["name", name], null);
  for (const entry of members) {
    // An object from a tampered replace could pick one member's converter and pass for another.
    const member = `${entry.replace("?", "")}`;
    const value = given[member];
    if (value !== undefined) {
      normalized[normalized.length] = member;
      normalized[normalized.length] = converters[member](value, `${name}'s ${member}`);
    } else if (member === entry) {
      throw new TypeError(`${name} needs "${member}" here: {name: "${name}", ${members.join(", ")}}`);
    }
  }
  return normalized;
}

exports.normalize = normalize;
exports.toBytes = toBytes;
exports.toCount = toCount;
