// TextEncoderStream and TextDecoderStream.

const { encodeUTF8, viewBytes } = require("./buffer-source.js");
const { TextDecoder } = require("./encoding.js");
const { defineInterface } = require("./interface.js");
const { Transform } = require("./transform-stream.js");

class TextEncoderStream {
  /** The first half of a surrogate pair, if the last chunk ended with one. */
  #held = "";
  /** @type {import("./transform-stream.js").Transform} */
  #inner = new Transform({
    transform: (/** @type {unknown} */ chunk) => {
      const text = `${this.#held}${chunk}`;
      this.#held = (text.charCodeAt(text.length - 1) & 0xfc00) === 0xd800 ? text.slice(-1) : "";
      this.#give(text.slice(0, text.length - this.#held.length));
    },
    flush: () => this.#give(this.#held),
  });

  /** @param {string} text */
  #give(text) {
    if (text !== "") this.#inner.enqueue(encodeUTF8(text));
  }

  get encoding() {
    return "utf-8";
  }

  get readable() {
    return this.#inner.readable;
  }

  get writable() {
    return this.#inner.writable;
  }
}

class TextDecoderStream {
  #decoder;
  /** @type {import("./transform-stream.js").Transform} */
  #inner = new Transform({
    transform: (/** @type {unknown} */ chunk) => {
      const bytes = viewBytes(chunk);
      if (!bytes) throw new TypeError(`A TextDecoderStream takes bytes, such as a Uint8Array, and got a chunk of type ${typeof chunk}`);
      this.#give(this.#decoder.decode(bytes, { stream: true }));
    },
    flush: () => this.#give(this.#decoder.decode()),
  });

  /**
   * @param {string} [label]
   * @param {{fatal?: boolean, ignoreBOM?: boolean}} [options]
   */
  constructor(label = "utf-8", options = undefined) {
    this.#decoder = new TextDecoder(label, options);
  }

  /** @param {string} text */
  #give(text) {
    if (text !== "") this.#inner.enqueue(text);
  }

  get encoding() {
    return this.#decoder.encoding;
  }

  get fatal() {
    return this.#decoder.fatal;
  }

  get ignoreBOM() {
    return this.#decoder.ignoreBOM;
  }

  get readable() {
    return this.#inner.readable;
  }

  get writable() {
    return this.#inner.writable;
  }
}

defineInterface(TextEncoderStream);
defineInterface(TextDecoderStream);

exports.TextEncoderStream = TextEncoderStream;
exports.TextDecoderStream = TextDecoderStream;
