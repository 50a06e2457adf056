// ReadableStream, with its reader and controllers. There is no reader that brings its own buffer.

const { defineInterface, toOptions } = require("./interface.js");
const { Readable, readableOfIterable, tee } = require("./readable.js");
const { attempt, ignore, internal, methodOf, requireInternal, toStrategy } = require("./stream-parts.js");
const { pipe } = require("./stream-pipe.js");
const { writableOf } = require("./writable-stream.js");

/**
 * @typedef {import("./readable.js").Readable} Inner
 * @typedef {import("./readable.js").Reader} Reader
 */

/** @type {(value: any) => Inner | undefined} */
let readableOf;

/** @param {Inner} inner */
const toReadableStream = (inner) => (inner.outer ??= new ReadableStream(internal, inner));

/** @type {(stream: Inner, action: string) => void} */
function requireOpen(stream, action) {
  if (!stream.isOpen) throw new TypeError(`Cannot ${action}: the stream is ${stream.state === "errored" ? "errored" : "already closed"}`);
}

class ReadableStreamDefaultController {
  #stream;

  /**
   * @param {symbol} key
   * @param {Inner} stream
   */
  constructor(key, stream) {
    requireInternal(key);
    this.#stream = stream;
  }

  get desiredSize() {
    return this.#stream.desiredSize;
  }

  /** @param {unknown} [chunk] */
  enqueue(chunk = undefined) {
    requireOpen(this.#stream, "enqueue");
    this.#stream.enqueue(chunk);
  }

  close() {
    requireOpen(this.#stream, "close");
    this.#stream.close();
  }

  /** @param {unknown} [reason] */
  error(reason = undefined) {
    this.#stream.error(reason);
  }
}

class ReadableByteStreamController {
  #stream;
  #autoAllocate;
  /** @type {{view: Uint8Array | null} | undefined} */
  #request;

  /**
   * @param {symbol} key
   * @param {Inner} stream
   * @param {number | undefined} autoAllocate
   */
  constructor(key, stream, autoAllocate) {
    requireInternal(key);
    this.#stream = stream;
    this.#autoAllocate = autoAllocate;
  }

  get desiredSize() {
    return this.#stream.desiredSize;
  }

  /** Only a source with an autoAllocateChunkSize gets one, while a read waits. */
  get byobRequest() {
    if (!this.#request && this.#autoAllocate && !this.#stream.requests.isEmpty) {
      const view = new Uint8Array(this.#autoAllocate);
      const request = {
        view,
        respond(/** @type {number} */ written) {
          if (written > view.length) throw new RangeError(`Cannot respond with ${written} bytes: the view has ${view.length}`);
          request.respondWithNewView(view.subarray(0, written));
        },
        respondWithNewView: (/** @type {ArrayBufferView} */ filled) => {
          if (this.#request !== request) throw new TypeError("This request has been answered already");
          if (filled.byteLength > 0 || this.#stream.isOpen) this.enqueue(filled);
        },
      };
      this.#request = request;
    }
    return this.#request ?? null;
  }

  /** @param {ArrayBufferView} chunk The stream takes its buffer over. */
  enqueue(chunk) {
    if (!ArrayBuffer.isView(chunk) || chunk.byteLength === 0) {
      throw new TypeError("A byte stream's chunk must be a view of one byte or more, such as a Uint8Array");
    }
    requireOpen(this.#stream, "enqueue");
    const { buffer, byteOffset, byteLength } = chunk;
    if (this.#request) this.#request.view = null;
    this.#request = undefined;
    this.#stream.enqueue(new Uint8Array(/** @type {ArrayBuffer} */ (buffer).transfer(), byteOffset, byteLength));
  }

  close() {
    requireOpen(this.#stream, "close");
    // A source responds with no bytes after it has closed, so the request must exist by then.
    void this.byobRequest;
    this.#stream.close();
  }

  /** @param {unknown} [reason] */
  error(reason = undefined) {
    this.#stream.error(reason);
  }
}

class ReadableStreamDefaultReader {
  #reader;

  /** @param {ReadableStream} stream */
  constructor(stream) {
    const inner = readableOf(stream);
    if (!inner) throw new TypeError("A reader needs a ReadableStream");
    this.#reader = inner.lock();
  }

  get closed() {
    return this.#reader.closed.promise;
  }

  read() {
    return this.#reader.read();
  }

  /** @param {unknown} [reason] */
  cancel(reason = undefined) {
    return this.#reader.cancel(reason);
  }

  releaseLock() {
    this.#reader.release();
  }
}

class ReadableStreamIterator {
  #reader;
  #preventCancel;
  /** @type {Promise<unknown> | undefined} The last call, which the next one waits for. */
  #ongoing;

  /**
   * @param {Reader} reader
   * @param {boolean} preventCancel
   */
  constructor(reader, preventCancel) {
    this.#reader = reader;
    this.#preventCancel = preventCancel;
  }

  /** @param {() => Promise<unknown>} step */
  #inTurn(step) {
    return (this.#ongoing = this.#ongoing ? this.#ongoing.then(step, step) : step());
  }

  next() {
    const reader = this.#reader;
    /** @type {(resolve: (result: unknown) => void, reject: (reason: unknown) => void) => void} */
    const read = (resolve, reject) => {
      const close = () => {
        reader.release();
        resolve({ value: undefined, done: true });
      };
      const error = (/** @type {unknown} */ reason) => {
        reader.release();
        reject(reason);
      };
      if (reader.stream) reader.stream.read({ chunk: (value) => resolve({ value, done: false }), close, error });
      else close();
    };
    return this.#inTurn(() => new Promise(read));
  }

  /** @param {unknown} value */
  return(value) {
    return this.#inTurn(async () => {
      const cancelled = this.#preventCancel ? undefined : this.#reader.stream?.cancel(value);
      this.#reader.release();
      await cancelled;
      return { value, done: true };
    });
  }
}

/**
 * Checks a pipe's arguments, and starts it.
 * @param {Inner} source
 * @param {unknown} destination
 * @param {unknown} options
 * @param {string} method
 * @returns {Promise<void>}
 */
function startPipe(source, destination, options, method) {
  const sink = writableOf(destination);
  if (!sink) throw new TypeError(`${method} needs a WritableStream; a TransformStream goes to pipeThrough`);
  const { preventAbort, preventCancel, preventClose, signal } = toOptions(options, method);
  if (signal !== undefined && !(signal instanceof require("./abort.js").AbortSignal)) throw new TypeError(`${method}: signal must be an AbortSignal`);
  source.requireUnlocked();
  sink.requireUnlocked();
  return pipe(source, sink, { preventAbort, preventCancel, preventClose, signal });
}

class ReadableStream {
  /** @type {Inner} */
  #inner;

  static {
    readableOf = (value) => (Object(value) === value && #inner in value ? value.#inner : undefined);
  }

  /**
   * @param {any} [source]
   * @param {any} [strategy]
   */
  constructor(source = {}, strategy = undefined) {
    if (source === internal) {
      this.#inner = strategy;
      return;
    }
    if (Object(source) !== source) throw new TypeError("A ReadableStream's source must be an object, such as {start, pull, cancel}");
    const { autoAllocateChunkSize, type } = source;
    const [cancel, pull, start] = ["cancel", "pull", "start"].map((name) => methodOf(source, name));
    const isBytes = type !== undefined;
    if (isBytes && `${type}` !== "bytes") throw new TypeError(`A ReadableStream's type is "bytes" or undefined, not ${type}`);
    const { highWaterMark, size } = toStrategy(strategy, isBytes ? 0 : 1);
    if (isBytes && size) throw new RangeError("A byte stream's strategy cannot have a size function");
    if (isBytes && autoAllocateChunkSize !== undefined && !(autoAllocateChunkSize >= 1)) throw new TypeError("autoAllocateChunkSize must be 1 or more");

    const inner = (this.#inner = new Readable({ highWaterMark, size: isBytes ? (/** @type {Uint8Array} */ chunk) => chunk.length : size }));
    inner.isBytes = isBytes;
    inner.outer = this;
    const controller = isBytes ? new ReadableByteStreamController(internal, inner, autoAllocateChunkSize) : new ReadableStreamDefaultController(internal, inner);
    inner.start({ start: () => start?.(controller), pull: () => pull?.(controller), cancel });
  }

  /** @param {unknown} iterable */
  static from(iterable) {
    return toReadableStream(readableOfIterable(iterable));
  }

  get locked() {
    return this.#inner.reader !== undefined;
  }

  /** @param {unknown} [reason] */
  cancel(reason = undefined) {
    return attempt(() => {
      this.#inner.requireUnlocked();
      return this.#inner.cancel(reason);
    });
  }

  /** @param {{mode?: string}} [options] */
  getReader(options = undefined) {
    const { mode } = toOptions(options, "getReader");
    if (mode === undefined) return new ReadableStreamDefaultReader(this);
    const problem = `${mode}` === "byob" ? "BYOB readers are not supported" : `A reader's mode cannot be ${mode}`;
    throw new TypeError(`${problem}; call getReader() with no mode, and read() with no buffer`);
  }

  /**
   * @param {any} pair
   * @param {unknown} [options]
   */
  pipeThrough(pair, options = undefined) {
    const readable = pair?.readable;
    if (!readableOf(readable)) throw new TypeError("pipeThrough needs {readable, writable}, such as a TransformStream; a WritableStream goes to pipeTo");
    startPipe(this.#inner, pair.writable, options, "pipeThrough").catch(ignore);
    return readable;
  }

  /**
   * @param {unknown} destination
   * @param {unknown} [options]
   */
  pipeTo(destination, options = undefined) {
    return attempt(() => startPipe(this.#inner, destination, options, "pipeTo"));
  }

  tee() {
    return tee(this.#inner).map(toReadableStream);
  }

  /** @param {{preventCancel?: boolean}} [options] */
  values(options = undefined) {
    const { preventCancel } = toOptions(options, "values");
    return new ReadableStreamIterator(this.#inner.lock(), Boolean(preventCancel));
  }
}

Object.defineProperty(ReadableStream.prototype, Symbol.asyncIterator, { value: ReadableStream.prototype.values, writable: true, configurable: true });
Object.setPrototypeOf(ReadableStreamIterator.prototype, Object.getPrototypeOf(Object.getPrototypeOf(async function* () {}).prototype));
Object.defineProperty(ReadableStreamIterator.prototype, Symbol.toStringTag, { value: "ReadableStream AsyncIterator", configurable: true });

defineInterface(ReadableStream);
defineInterface(ReadableStreamDefaultReader);
defineInterface(ReadableStreamDefaultController);
defineInterface(ReadableByteStreamController);

exports.ReadableStream = ReadableStream;
exports.ReadableStreamDefaultReader = ReadableStreamDefaultReader;
exports.ReadableStreamDefaultController = ReadableStreamDefaultController;
exports.ReadableByteStreamController = ReadableByteStreamController;
exports.readableOf = readableOf;
exports.toReadableStream = toReadableStream;
