// What Request and Response share: headers, and a body that is read once.
//
// A body is bytes until the program asks for its stream, so that most are read without one.

const { concatBytes, decodeUTF8, encodeUTF8, viewBytes } = require("./buffer-source.js");
const { defineInterface, typedArrayName } = require("./interface.js");
const { readableOf, toReadableStream } = require("./readable-stream.js");
const { Readable, readableOfBytes, readableOfIterable, tee } = require("./readable.js");

/**
 * @typedef {import("./readable.js").Readable} Stream
 * @typedef {Uint8Array | Stream | null} Content Bytes are never changed, so clones may share them.
 */

/**
 * @param {Stream} stream
 * @param {any} [signal]
 * @returns {Promise<Uint8Array>}
 */
async function readAll(stream, signal) {
  const reader = stream.lock();
  const cancel = (/** @type {unknown} */ reason) => void stream.cancel(reason).catch(() => {});
  const onAbort = () => cancel(signal.reason);
  signal?.addEventListener("abort", onAbort);
  const chunks = [];
  try {
    for (let next; !(next = await reader.read()).done; ) {
      if (typedArrayName(next.value) !== "Uint8Array") {
        const hint = typeof next.value === "string" ? "; pipe text through a TextEncoderStream first" : "";
        const error = new TypeError(`A body's stream must give Uint8Arrays, and gave a chunk of type ${typeof next.value}${hint}`);
        cancel(error);
        throw error;
      }
      // The source may fill the same buffer again.
      chunks.push(stream.isBytes ? next.value : new Uint8Array(next.value));
    }
  } finally {
    signal?.removeEventListener("abort", onAbort);
  }
  signal?.throwIfAborted();
  return concatBytes(chunks);
}

/**
 * Takes a stream over, and leaves it locked and read.
 * @param {Stream} stream
 */
function takeOver(stream) {
  const reader = stream.lock();
  stream.disturbed = true;
  const proxy = new Readable();
  const pull = async () => {
    const { value, done } = await reader.read();
    if (done) proxy.close();
    else proxy.enqueue(value);
  };
  return proxy.start({ pull, cancel: (/** @type {unknown} */ reason) => reader.cancel(reason) });
}

/**
 * As in Node, a body may be an async iterable of text or bytes.
 * @param {AsyncIterable<unknown>} iterable
 */
async function* bytesOf(iterable) {
  for await (const chunk of iterable) yield typeof chunk === "string" ? encodeUTF8(chunk) : (viewBytes(chunk) ?? chunk);
}

/**
 * Turns what a program gave as a body into a stream, or bytes that nothing else will change.
 * @param {any} init
 * @returns {{bytes: Uint8Array, type?: string} | Stream}
 */
function extract(init) {
  const view = viewBytes(init);
  if (view) return { bytes: view.slice() };
  const stream = readableOf(init);
  if (stream?.disturbed || stream?.reader) throw new TypeError("The body's stream is locked or has already been read; tee() it first");
  if (stream) return stream;
  switch (init[Symbol.toStringTag]) {
    case "Blob":
    case "File":
      return { bytes: require("./blob.js").blobBytes(init), type: init.type };
    case "FormData":
      return require("./form-encoding.js").encodeForm(init);
    case "URLSearchParams":
      return { bytes: encodeUTF8(`${init}`), type: "application/x-www-form-urlencoded;charset=UTF-8" };
  }
  if (init[Symbol.asyncIterator]) return readableOfIterable(bytesOf(init));
  if (init instanceof Promise) throw new TypeError("The body is a promise; await it first");
  const text = `${init}`;
  if (typeof init === "object" && (Array.isArray(init) || /^\[object \w+\]$/.test(text))) {
    throw new TypeError("The body is an object or array, whose contents would be lost; send JSON.stringify(body)");
  }
  return { bytes: encodeUTF8(text), type: "text/plain;charset=UTF-8" };
}

class Body {
  /** @type {any} */
  #headers;
  /** @type {Content} */
  #content = null;
  /** Whether the bytes were read with no stream. */
  #used = false;

  /** @returns {Stream | undefined} */
  get #stream() {
    return this.#content instanceof Readable ? this.#content : undefined;
  }

  #peek() {
    if (this.#used || this.#stream?.disturbed) throw new TypeError("The body has already been read; keep what the first read gave, or clone() before it");
    this.#stream?.requireUnlocked();
    return this.#content;
  }

  #take() {
    const content = this.#peek();
    if (content instanceof Uint8Array) {
      this.#used = true;
      // A program may keep thousands of responses that it has read.
      this.#content = null;
    }
    // A stream of bytes that are all here need not be read piece by piece.
    const whole = this.#stream?.whole;
    if (whole) this.#stream?.lock().cancel(undefined);
    return whole ?? content;
  }

  /**
   * @template T
   * @param {(bytes: Uint8Array, shared: boolean) => T} convert
   */
  #read(convert) {
    const content = this.#take() ?? new Uint8Array();
    return content instanceof Uint8Array ? convert(content, true) : readAll(content).then((bytes) => convert(bytes, false));
  }

  get headers() {
    return this.#headers;
  }

  get body() {
    if (this.#content instanceof Uint8Array) this.#content = readableOfBytes(this.#content);
    if (this.#used && this.#content === null) {
      this.#content = readableOfBytes(new Uint8Array());
      this.#stream?.lock().cancel(undefined);
    }
    return this.#stream ? toReadableStream(this.#stream) : null;
  }

  get bodyUsed() {
    return this.#used || (this.#stream?.disturbed ?? false);
  }

  async text() {
    return this.#read((bytes) => decodeUTF8(bytes));
  }

  async json() {
    return this.#read((bytes) => {
      const text = decodeUTF8(bytes);
      if (text === "") throw new SyntaxError("Unexpected end of JSON input: the body is empty");
      return JSON.parse(text);
    });
  }

  async bytes() {
    return this.#read((bytes, shared) => (shared ? bytes.slice() : bytes));
  }

  async arrayBuffer() {
    return this.#read((bytes, shared) => (shared ? bytes.slice() : bytes).buffer);
  }

  async blob() {
    const type = this.#headers.get("content-type") ?? "";
    return this.#read((bytes) => new (require("./blob.js").Blob)([bytes], { type: type.replace(/;\s+/g, ";") }));
  }

  async formData() {
    return this.#read((bytes) => require("./form-encoding.js").decodeForm(bytes, this.#headers.get("content-type") ?? ""));
  }

  static {
    /**
     * @param {Body} target
     * @param {unknown} headers
     * @param {Content} content
     */
    exports.setContent = (target, headers, content) => {
      target.#headers = headers;
      target.#content = content;
    };

    /** @param {Body} source */
    exports.hasBody = (source) => source.#used || source.#content !== null;

    /**
     * Returns an unread body's content for a clone.
     * @param {Body} source
     */
    exports.cloneBody = (source) => {
      const content = source.#peek();
      if (!source.#stream) return content;
      // Without a tee, cancelling one of the two does not wait for the other.
      if (source.#stream.whole) return source.#stream.whole;
      const [kept, given] = tee(source.#stream);
      source.#content = kept;
      return given;
    };

    /**
     * Returns an unread body's content, which counts as reading it.
     * @param {Body} source
     */
    exports.takeBody = (source) => {
      const content = source.#take();
      return content instanceof Readable ? takeOver(content) : content;
    };
  }
}

/**
 * Returns the content of a body that a program gave, and labels it unless the headers already do.
 * @param {unknown} init
 * @param {any} headers
 */
exports.extractBody = (init, headers) => {
  const extracted = extract(init);
  if (extracted instanceof Readable) return extracted;
  const { bytes, type } = extracted;
  if (type && !headers.has("content-type")) headers.set("content-type", type);
  return bytes;
};

defineInterface(Body);

exports.Body = Body;
exports.readAll = readAll;
