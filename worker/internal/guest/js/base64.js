// atob and btoa, and Uint8Array's base64 and hex methods.

const { native } = require("./host.js");
const { requireArguments, typedArrayName } = require("./interface.js");

/**
 * @param {string} data
 * @returns {string}
 */
exports.atob = function atob(data) {
  requireArguments("atob", arguments.length, "data");
  return native("web.atob", `${data}`);
};

/**
 * @param {string} data
 * @returns {string}
 */
exports.btoa = function btoa(data) {
  requireArguments("btoa", arguments.length, "data");
  return native("web.btoa", `${data}`);
};

/**
 * @param {unknown} value
 * @param {string} method
 */
function requireBytes(value, method) {
  if (typedArrayName(value) !== "Uint8Array") throw new TypeError(`${method} is a method of Uint8Array`);
}

/**
 * @param {unknown} value
 * @param {string} method
 */
function requireString(value, method) {
  if (typeof value !== "string") throw new TypeError(`${method} takes a string`);
}

/**
 * Reads an option whose default is the first of its choices.
 * @param {any} options
 * @param {string} name
 * @param {string[]} choices
 * @returns {string}
 */
function choice(options, name, ...choices) {
  if (options !== undefined && Object(options) !== options) throw new TypeError("The options must be an object");
  const value = options?.[name];
  if (value === undefined) return choices[0];
  if (!choices.includes(value)) throw new TypeError(`The ${name} option must be one of ${choices.join(", ")}`);
  return value;
}

const isSpace = (/** @type {number} */ code) => code === 32 || code === 9 || code === 10 || code === 12 || code === 13;

/**
 * @param {number} code
 * @param {boolean} url
 * @returns {number} The six bits that a character stands for, or -1.
 */
function sextet(code, url) {
  if (code >= 65 && code <= 90) return code - 65;
  if (code >= 97 && code <= 122) return code - 71;
  if (code >= 48 && code <= 57) return code + 4;
  if (code === (url ? 45 : 43)) return 62;
  return code === (url ? 95 : 47) ? 63 : -1;
}

/**
 * Decodes whole chunks of four characters while they fit. Those before an error stay written.
 * @param {string} text
 * @param {unknown} options
 * @param {Uint8Array} out
 */
function decodeBase64(text, options, out) {
  const url = choice(options, "alphabet", "base64", "base64url") === "base64url";
  const lastChunk = choice(options, "lastChunkHandling", "loose", "strict", "stop-before-partial");
  let read = 0;
  let written = 0;
  let bits = 0;
  let count = 0;
  let at = 0;
  for (; at < text.length; at++) {
    const room = out.length - written;
    if (room === 0) return { read, written };
    const code = text.charCodeAt(at);
    if (isSpace(code)) continue;
    if (text[at] === "=") break;
    const value = sextet(code, url);
    if (value < 0) {
      const hint = sextet(code, !url) < 0 ? "" : `; pass {alphabet: "${url ? "base64" : "base64url"}"}`;
      throw new SyntaxError(`Invalid base64: ${JSON.stringify(text[at])} at index ${at}${hint}`);
    }
    if (count > room) return { read, written };
    bits = (bits << 6) | value;
    if (++count === 4) {
      out[written++] = bits >> 16;
      out[written++] = bits >> 8;
      out[written++] = bits;
      bits = count = 0;
      read = at + 1;
    }
  }

  const padding = text.slice(at).replace(/[\t\n\f\r ]/g, "");
  if (count === 0 && padding === "") return { read: text.length, written };
  if (lastChunk === "stop-before-partial" && (padding === "" || (count === 2 && padding === "="))) return { read, written };
  if (count < 2) throw new SyntaxError("Invalid base64: its last chunk is cut short");
  if (padding !== "=".repeat(4 - count) && (padding !== "" || lastChunk === "strict")) {
    throw new SyntaxError(`Invalid base64: it must end with "${"=".repeat(4 - count)}" at index ${at}`);
  }
  const spare = count === 2 ? 4 : 2;
  if (lastChunk === "strict" && bits % (1 << spare) !== 0) throw new SyntaxError("Invalid base64: its last character has bits left over");
  if (count === 3) out[written++] = bits >> 10;
  out[written++] = bits >> spare;
  return { read: text.length, written };
}

/** @param {number} code */
function nibble(code) {
  if (code >= 48 && code <= 57) return code - 48;
  const lower = code | 32;
  return lower >= 97 && lower <= 102 ? lower - 87 : -1;
}

/**
 * @param {string} text
 * @param {Uint8Array} out
 */
function decodeHex(text, out) {
  if (text.length % 2 !== 0) throw new SyntaxError("Invalid hex: its length is odd");
  const written = Math.min(text.length / 2, out.length);
  for (let i = 0; i < written; i++) {
    const byte = (nibble(text.charCodeAt(2 * i)) << 4) | nibble(text.charCodeAt(2 * i + 1));
    if (byte < 0) throw new SyntaxError(`Invalid hex: ${JSON.stringify(text.slice(2 * i, 2 * i + 2))} at index ${2 * i}`);
    out[i] = byte;
  }
  return { read: 2 * written, written };
}

/** @satisfies {Record<string, Function> & ThisType<Uint8Array>} */
const bytes = {
  /**
   * @param {string} text
   * @param {unknown} options
   */
  fromBase64(text, options) {
    requireString(text, "Uint8Array.fromBase64");
    // There is room to spare, so that decoding reads to the end.
    const out = new Uint8Array(Math.ceil(text.length / 4) * 3 + 3);
    return out.slice(0, decodeBase64(text, options, out).written);
  },

  /** @param {string} text */
  fromHex(text) {
    requireString(text, "Uint8Array.fromHex");
    const out = new Uint8Array(text.length >> 1);
    decodeHex(text, out);
    return out;
  },

  /**
   * @param {string} text
   * @param {unknown} options
   */
  setFromBase64(text, options) {
    requireBytes(this, "setFromBase64");
    requireString(text, "setFromBase64");
    return decodeBase64(text, options, this);
  },

  /** @param {string} text */
  setFromHex(text) {
    requireBytes(this, "setFromHex");
    requireString(text, "setFromHex");
    return decodeHex(text, this);
  },

  /** @param {{omitPadding?: boolean}} [options] */
  toBase64(options) {
    requireBytes(this, "toBase64");
    const url = choice(options, "alphabet", "base64", "base64url") === "base64url";
    return native("web.toBase64", this, url, Boolean(options?.omitPadding));
  },

  toHex() {
    requireBytes(this, "toHex");
    return native("web.toHex", this);
  },
};

exports.bytes = bytes;
exports.nibble = nibble;
exports.sextet = sextet;
