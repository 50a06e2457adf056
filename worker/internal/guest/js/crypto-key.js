// CryptoKey: a description of a key, and the string in which Go has encoded all of it.
//
// That string holds the key's material. Here and in the modules that pass it on, neither it
// nor anything that holds it may meet a method, iterator or accessor that a program can replace.

const { defineInterface } = require("./interface.js");

const { parse } = JSON;

const internal = Symbol();

class CryptoKey {
  #encoded;
  #type;
  #extractable;
  #usages;
  #algorithm;

  /**
   * @param {symbol} permit
   * @param {any} description As package webcrypto writes it.
   */
  constructor(permit, description) {
    if (permit !== internal) throw new TypeError("Illegal constructor; use crypto.subtle.importKey or generateKey");
    const { encoded, type, extractable, usages, ...algorithm } = description;
    if (algorithm.hash) algorithm.hash = { name: algorithm.hash };
    if (algorithm.publicExponent) {
      const bytes = [];
      for (let rest = algorithm.publicExponent; rest > 0; rest >>>= 8) bytes.unshift(rest & 0xff);
      algorithm.publicExponent = new Uint8Array(bytes);
    }
    this.#encoded = encoded;
    this.#type = type;
    this.#extractable = extractable;
    this.#usages = usages;
    this.#algorithm = algorithm;
  }

  get type() {
    return this.#type;
  }

  get extractable() {
    return this.#extractable;
  }

  get algorithm() {
    return this.#algorithm;
  }

  get usages() {
    return this.#usages;
  }

  static {
    /**
     * @param {any} key
     * @param {string} what How an error names the argument.
     * @returns {string}
     */
    exports.encodedKey = (key, what) => {
      if (Object(key) === key && #encoded in key) return key.#encoded;
      let hint = "make one with crypto.subtle.importKey or generateKey";
      if (key instanceof Promise) hint = "await it first";
      else if (key?.privateKey) hint = "pass the pair's publicKey or privateKey";
      throw new TypeError(`${what} is not a CryptoKey; ${hint}`);
    };
  }
}

defineInterface(CryptoKey);

/**
 * Makes the key, or the pair, that a Go function described.
 * @param {string} descriptions
 */
exports.reviveKeys = (descriptions) => {
  const list = parse(descriptions);
  const first = new CryptoKey(internal, list[0]);
  return list.length === 1 ? first : { publicKey: first, privateKey: new CryptoKey(internal, list[1]) };
};

exports.CryptoKey = CryptoKey;
