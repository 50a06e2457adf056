// TextEncoder and TextDecoder. Go converts; the state of a stream is kept here.

const { concatBytes, viewBytes } = require("./buffer-source.js");
const { native } = require("./host.js");
const { defineInterface, toOptions, typedArrayName } = require("./interface.js");

class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  /**
   * @param {string} [input]
   * @returns {Uint8Array<ArrayBuffer>}
   */
  encode(input = "") {
    return native("web.encode", `${input}`);
  }

  /**
   * @param {string} source
   * @param {Uint8Array} destination
   */
  encodeInto(source, destination) {
    if (typedArrayName(destination) !== "Uint8Array") throw new TypeError("TextEncoder.encodeInto writes into a Uint8Array");
    // Each code unit takes a byte or more, so the rest cannot fit. One more keeps a surrogate pair whole.
    const bytes = native("web.encode", `${source}`.slice(0, destination.length + 1));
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
    const end = stream ? native("web.wholeCharacters", this.#encoding, bytes) : bytes.length;
    const atStart = this.#atStart;
    this.#held = end < bytes.length ? bytes.slice(end) : noBytes;
    this.#atStart = !stream || (atStart && end === 0);

    const text = native("web.decode", this.#encoding, bytes.subarray(0, end), this.#fatal);
    const dropBOM = atStart && !this.#ignoreBOM && this.#encoding.startsWith("utf-") && text.startsWith("\uFEFF");
    return dropBOM ? text.slice(1) : text;
  }
}

defineInterface(TextEncoder);
defineInterface(TextDecoder);

exports.TextEncoder = TextEncoder;
exports.TextDecoder = TextDecoder;
