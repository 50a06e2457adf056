// CryptoKey: a description of a key, and the number by which Go knows it.

const { defineInterface } = require("./interface.js");

const internal = Symbol();

class CryptoKey {
  #id;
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
    const { id, type, extractable, usages, ...algorithm } = description;
    if (algorithm.hash) algorithm.hash = { name: algorithm.hash };
    if (algorithm.publicExponent) {
      const bytes = [];
      for (let rest = algorithm.publicExponent; rest > 0; rest >>>= 8) bytes.unshift(rest & 0xff);
      algorithm.publicExponent = new Uint8Array(bytes);
    }
    this.#id = id;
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
     * @returns {number}
     */
    exports.keyID = (key, what) => {
      if (Object(key) === key && #id in key) return key.#id;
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
  const [first, privateKey] = JSON.parse(descriptions).map((/** @type {unknown} */ description) => new CryptoKey(internal, description));
  return privateKey ? { publicKey: first, privateKey } : first;
};

exports.CryptoKey = CryptoKey;
