// TextEncoder and TextDecoder. The host converts UTF-8, and a helper the rest. The state of a stream is kept here.

const { concatBytes, viewBytes } = require("./buffer-source.js");
const { native } = require("./host.js");
const { defineInterface, toOptions, typedArrayName } = require("./interface.js");

const { decodeUTF8, encodeUTF8, size } = host;

/** @param {string} text */
function toUTF8(text) {
  const bytes = new Uint8Array(size(text));
  encodeUTF8(text, bytes);
  return bytes;
}

/**
 * @param {string} encoding
 * @param {Uint8Array} bytes
 * @param {boolean} fatal
 * @returns {string}
 */
function toText(encoding, bytes, fatal) {
  const text = encoding === "utf-8" ? decodeUTF8(bytes) : undefined;
  // Only a helper can tell malformed bytes from a real U+FFFD.
  return text === undefined || (fatal && text.includes("\uFFFD")) ? native("web.decode", encoding, bytes, fatal) : text;
}

/**
 * Counts the bytes of a stream's chunk that can be decoded now.
 * @param {string} encoding
 * @param {Uint8Array} bytes
 * @returns {number}
 */
function wholeCharacters(encoding, bytes) {
  if (encoding !== "utf-8") return native("web.wholeCharacters", encoding, bytes);
  // The start of a character decodes to one U+FFFD however long it is. So does a byte that can start none.
  for (let start = Math.max(bytes.length - 3, 0); start < bytes.length; start++) {
    const lead = bytes[start];
    const length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead >= 0xc2 && lead <= 0xf4 && start + length > bytes.length && decodeUTF8(bytes.subarray(start))?.length === 1) return start;
  }
  return bytes.length;
}

class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  /**
   * @param {string} [input]
   * @returns {Uint8Array<ArrayBuffer>}
   */
  encode(input = "") {
    return toUTF8(`${input}`);
  }

  /**
   * @param {string} source
   * @param {Uint8Array} destination
   */
  encodeInto(source, destination) {
    if (typedArrayName(destination) !== "Uint8Array") throw new TypeError("TextEncoder.encodeInto writes into a Uint8Array");
    // Each code unit takes a byte or more, so the rest cannot fit. One more keeps a surrogate pair whole.
    const bytes = toUTF8(`${source}`.slice(0, destination.length + 1));
    let written = Math.min(bytes.length, destination.length);
    while (written < bytes.length && isContinuation(bytes[written])) written--;
    let read = 0;
    for (let i = 0; i < written; i++) {
      if (!isContinuation(bytes[i])) read += bytes[i] >= 0xf0 ? 2 : 1;
    }
    destination.set(bytes.subarray(0, written));
    return { read, written };
  }
}

const isContinuation = (/** @type {number} */ byte) => (byte & 0xc0) === 0x80;

const noBytes = new Uint8Array(0);

class TextDecoder {
  /** @type {string} */
  #encoding;
  #fatal;
  #ignoreBOM;
  /** The start of a character that the last chunk of a stream cut short. */
  #held = noBytes;
  #atStart = true;

  /**
   * @param {string} [label]
   * @param {{fatal?: boolean, ignoreBOM?: boolean}} [options]
   */
  constructor(label = "utf-8", options = undefined) {
    const { fatal, ignoreBOM } = toOptions(options, "new TextDecoder");
    this.#encoding = label === "utf-8" ? label : native("web.encodingName", `${label}`);
    this.#fatal = Boolean(fatal);
    this.#ignoreBOM = Boolean(ignoreBOM);
  }

  get encoding() {
    return this.#encoding;
  }

  get fatal() {
    return this.#fatal;
  }

  get ignoreBOM() {
    return this.#ignoreBOM;
  }

  /**
   * @param {ArrayBufferLike | ArrayBufferView} [input]
   * @param {{stream?: boolean}} [options]
   * @returns {string}
   */
  decode(input = noBytes, options = undefined) {
    const { stream } = toOptions(options, "TextDecoder.decode");
    const chunk = viewBytes(input);
    if (!chunk) {
      const hint = typeof input === "string" ? "; this is a string already, and Uint8Array.fromBase64 reads base64" : "";
      throw new TypeError(`TextDecoder.decode takes an ArrayBuffer or a view of one, such as a Uint8Array${hint}`);
    }
    const bytes = this.#held.length > 0 ? concatBytes([this.#held, chunk]) : chunk;
    const end = stream ? wholeCharacters(this.#encoding, bytes) : bytes.length;
    const atStart = this.#atStart;
    this.#held = end < bytes.length ? bytes.slice(end) : noBytes;
    this.#atStart = !stream || (atStart && end === 0);

    const text = toText(this.#encoding, end < bytes.length ? bytes.subarray(0, end) : bytes, this.#fatal);
    const dropBOM = atStart && !this.#ignoreBOM && this.#encoding.startsWith("utf-") && text.startsWith("\uFEFF");
    return dropBOM ? text.slice(1) : text;
  }
}

defineInterface(TextEncoder);
defineInterface(TextDecoder);

exports.TextEncoder = TextEncoder;
exports.TextDecoder = TextDecoder;
