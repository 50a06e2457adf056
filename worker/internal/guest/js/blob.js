// Blob and File, as the File API defines them.

const { concatBytes, decodeUTF8, encodeUTF8, viewBytes } = require("./buffer-source.js");
const { defineInterface } = require("./interface.js");
const { toReadableStream } = require("./readable-stream.js");
const { readableOfBytes } = require("./readable.js");

/** @param {unknown} type */
function toType(type = "") {
  const text = `${type}`;
  return /[^ -~]/.test(text) ? "" : text.toLowerCase();
}

class Blob {
  /** @type {Uint8Array} Never changed, so blobs and bodies may share it. */
  #bytes;
  #type;

  /**
   * @param {any} [parts] Strings, bytes and blobs.
   * @param {{type?: string, endings?: string} | null} [options]
   */
  constructor(parts = [], options = undefined) {
    if (Object(parts) !== parts || typeof parts[Symbol.iterator] !== "function") {
      throw new TypeError("A Blob is made from a list of parts: new Blob([data])");
    }
    this.#bytes = concatBytes(
      Array.from(parts, (/** @type {any} */ part) => {
        if (Object(part) === part && #bytes in part) return part.#bytes;
        return viewBytes(part) ?? encodeUTF8(options?.endings === "native" ? `${part}`.replace(/\r\n?/g, "\n") : `${part}`);
      }),
    );
    this.#type = toType(options?.type);
  }

  get size() {
    return this.#bytes.length;
  }

  get type() {
    return this.#type;
  }

  /**
   * @param {number} [start]
   * @param {number} [end]
   * @param {string} [type]
   */
  slice(start = undefined, end = undefined, type = undefined) {
    const slice = new Blob([], { type });
    slice.#bytes = this.#bytes.subarray(start, end);
    return slice;
  }

  async text() {
    return decodeUTF8(this.#bytes);
  }

  async bytes() {
    return this.#bytes.slice();
  }

  async arrayBuffer() {
    return this.#bytes.slice().buffer;
  }

  stream() {
    return toReadableStream(readableOfBytes(this.#bytes));
  }

  static {
    /** @param {Blob} blob */
    exports.blobBytes = (blob) => blob.#bytes;
  }
}

class File extends Blob {
  #name;
  #lastModified;

  /**
   * @param {any} parts
   * @param {string} name
   * @param {{type?: string, endings?: string, lastModified?: number} | null} [options]
   */
  constructor(parts, name, options = undefined) {
    if (arguments.length < 2) throw new TypeError("A File needs parts and a name: new File([data], name)");
    super(parts, options);
    this.#name = `${name}`;
    this.#lastModified = Math.trunc(Number(options?.lastModified ?? Date.now())) || 0;
  }

  get name() {
    return this.#name;
  }

  get lastModified() {
    return this.#lastModified;
  }
}

defineInterface(Blob);
defineInterface(File);

exports.Blob = Blob;
exports.File = File;
