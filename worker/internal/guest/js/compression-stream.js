// CompressionStream and DecompressionStream.
//
// A helper does the work, and remembers nothing: each request carries the state that the last
// one returned. So output depends on the input alone, and not on when the program waits.

const { viewBytes } = require("./buffer-source.js");
const { setField } = require("./errors.js");
const { request } = require("./host.js");
const { defineInterface } = require("./interface.js");
const { chunkSize } = require("./readable.js");
const { Transform } = require("./transform-stream.js");

const formats = ["gzip", "deflate", "deflate-raw"];

/** How much input goes to a helper at a time. */
const batch = 256 << 10;
/** A block of compressed data that is longer than this is tried again only when it has doubled. */
const longBlock = 1 << 20;

/**
 * Frees a buffer now. V8 lets 64 MiB of long-lived ones gather before it collects them, which a job may not have.
 * @type {(view: Uint8Array) => void}
 */
const free = host.detach;

/**
 * Copies a chunk out of a helper's reply as it is read, and frees the reply after its last one.
 * @param {Uint8Array} view
 */
function handOver(view) {
  const chunk = view.slice();
  if (view.byteOffset + view.length === view.buffer.byteLength) free(view);
  return chunk;
}

/** The standard holds no output, and so a program that awaits its writes before it reads would hang. Node allows that. */
const outputStrategy = { highWaterMark: 1 << 20, size: (/** @type {Uint8Array} */ chunk) => chunk.length };

/** A subclass's output() is a generator, so that it runs no further ahead than the reader. */
class Codec {
  /** @type {Uint8Array | undefined} */
  state;
  /** The input that a helper still needs. There may be room after it in its buffer. */
  held = new Uint8Array(0);

  /** @param {unknown} format */
  constructor(format) {
    this.format = `${format}`;
    if (!formats.includes(this.format)) throw new TypeError(`The compression format must be one of ${formats.join(", ")}, not ${this.format}`);
  }

  /** @param {Uint8Array} bytes They are copied, since the program may change them. */
  hold(bytes) {
    const { buffer, byteOffset, length } = this.held;
    const total = length + bytes.length;
    if (byteOffset + total <= buffer.byteLength) {
      this.held = new Uint8Array(buffer, byteOffset, total);
    } else {
      const larger = new Uint8Array(new ArrayBuffer(total + length), 0, total);
      larger.set(this.held);
      free(this.held);
      this.held = larger;
    }
    this.held.set(bytes, length);
  }

  /**
   * @param {Uint8Array} state
   * @param {number} used How much of the input is done with.
   */
  advance(state, used) {
    if (this.state) free(this.state);
    this.state = state;
    this.held = this.held.subarray(used);
  }
}

class Compressor extends Codec {
  /** @param {boolean} last */
  *output(last) {
    while (this.held.length > batch) yield this.#deflate(false);
    if (last) yield this.#deflate(true);
  }

  /** @param {boolean} last */
  #deflate(last) {
    const [, bytes, state] = request(["web.deflate", this.format, this.state, this.held.subarray(0, batch), last]);
    this.advance(state, batch);
    return bytes;
  }
}

class Decompressor extends Codec {
  /** How much of the held input has given all that it can. It is the start of a block, which is decoded again each time. */
  #tried = 0;
  #ended = false;
  /** Made with the stream, so that a failure points at the program's line. */
  #error = new TypeError();

  /** @param {boolean} last */
  *output(last) {
    // Decoding a long block again for every few bytes of it would take quadratic time.
    const worthTrying = last ? 1 : this.#tried > longBlock ? this.#tried : Math.max(this.#tried >> 8, 1);
    for (let more = this.held.length - this.#tried >= worthTrying; more && !this.#ended; ) {
      const input = this.held.subarray(0, Math.max(batch, 2 * this.#tried));
      const [, bytes, state, used, status, problem] = request(["web.inflate", this.format, this.state, input]);
      this.advance(state, used);
      this.#tried = Math.max((status === "hungry" ? input.length : this.#tried) - used, 0);
      this.#ended = status === "ended";
      yield bytes;
      if (status === "corrupt") throw this.#invalid(problem);
      more = status === "full" || this.held.length > this.#tried;
    }
    if (this.#ended && this.held.length > 0) throw this.#invalid("there are more bytes after its end");
    if (last && !this.#ended) throw this.#invalid("it is cut short");
  }

  /** @param {string} problem */
  #invalid(problem) {
    setField(this.#error, "message", `DecompressionStream: the ${this.format} data is not valid: ${problem}`);
    return this.#error;
  }
}

/**
 * @param {Compressor | Decompressor} codec
 * @returns {import("./transform-stream.js").Transform}
 */
function toTransform(codec) {
  /** @param {boolean} last */
  async function give(last) {
    for (const bytes of codec.output(last)) {
      for (let start = 0; start < bytes.length; start += chunkSize) {
        await transform.wanted();
        // A cancelled reader wants no more, and has no use for an error.
        if (!transform.output.isOpen) return;
        transform.enqueue(bytes.subarray(start, start + chunkSize));
      }
    }
  }
  /** @param {unknown} chunk */
  function take(chunk) {
    const bytes = viewBytes(chunk);
    const hint = typeof chunk === "string" ? "; pipe text through a TextEncoderStream first" : "";
    if (!bytes) throw new TypeError(`A compression stream takes bytes, such as a Uint8Array, and got a chunk of type ${typeof chunk}${hint}`);
    codec.hold(bytes);
    return give(false);
  }
  const transform = new Transform({ transform: take, flush: () => give(true) }, outputStrategy);
  transform.output.handOver = handOver;
  return transform;
}

class CompressionStream {
  #inner;

  /** @param {string} format */
  constructor(format) {
    this.#inner = toTransform(new Compressor(format));
  }

  get readable() {
    return this.#inner.readable;
  }

  get writable() {
    return this.#inner.writable;
  }
}

class DecompressionStream {
  #inner;

  /** @param {string} format */
  constructor(format) {
    this.#inner = toTransform(new Decompressor(format));
  }

  get readable() {
    return this.#inner.readable;
  }

  get writable() {
    return this.#inner.writable;
  }
}

defineInterface(CompressionStream);
defineInterface(DecompressionStream);

exports.CompressionStream = CompressionStream;
exports.DecompressionStream = DecompressionStream;
