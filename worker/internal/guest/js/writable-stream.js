// WritableStream, with its writer and controller.

const { defineInterface } = require("./interface.js");
const { attempt, internal, methodOf, requireInternal, toStrategy } = require("./stream-parts.js");
const { Writable } = require("./writable.js");

/** @typedef {import("./writable.js").Writable} Inner */

/** @type {(value: any) => Inner | undefined} */
let writableOf;

class WritableStreamDefaultController {
  #stream;

  /**
   * @param {symbol} key
   * @param {Inner} stream
   */
  constructor(key, stream) {
    requireInternal(key);
    this.#stream = stream;
  }

  get signal() {
    return this.#stream.aborter.signal;
  }

  /** @param {unknown} [reason] */
  error(reason = undefined) {
    this.#stream.error(reason);
  }
}

class WritableStreamDefaultWriter {
  #writer;

  /** @param {WritableStream} stream */
  constructor(stream) {
    const inner = writableOf(stream);
    if (!inner) throw new TypeError("A writer needs a WritableStream");
    this.#writer = inner.lock();
  }

  get closed() {
    return this.#writer.closed.promise;
  }

  get ready() {
    return this.#writer.ready.promise;
  }

  get desiredSize() {
    return this.#writer.stream.desiredSize;
  }

  /** @param {unknown} [chunk] */
  write(chunk = undefined) {
    return attempt(() => this.#writer.stream.write(chunk));
  }

  close() {
    return attempt(() => this.#writer.stream.close());
  }

  /** @param {unknown} [reason] */
  abort(reason = undefined) {
    return attempt(() => this.#writer.stream.abort(reason));
  }

  releaseLock() {
    this.#writer.release();
  }
}

class WritableStream {
  /** @type {Inner} */
  #inner;

  static {
    writableOf = (value) => (Object(value) === value && #inner in value ? value.#inner : undefined);
  }

  /**
   * @param {any} [sink]
   * @param {any} [strategy]
   */
  constructor(sink = {}, strategy = undefined) {
    if (sink === internal) {
      this.#inner = strategy;
      return;
    }
    if (Object(sink) !== sink) throw new TypeError("A WritableStream's sink must be an object, such as {write, close, abort}");
    const [abort, close, start, write] = ["abort", "close", "start", "write"].map((name) => methodOf(sink, name));
    if (sink.type !== undefined) throw new RangeError("A WritableStream has no type");
    this.#inner = new Writable(toStrategy(strategy, 1));
    const controller = new WritableStreamDefaultController(internal, this.#inner);
    this.#inner.start({ start: () => start?.(controller), write: (chunk) => write?.(chunk, controller), close, abort });
  }

  get locked() {
    return this.#inner.writer !== undefined;
  }

  #unlocked() {
    this.#inner.requireUnlocked();
    return this.#inner;
  }

  /** @param {unknown} [reason] */
  abort(reason = undefined) {
    return attempt(() => this.#unlocked().abort(reason));
  }

  close() {
    return attempt(() => this.#unlocked().close());
  }

  getWriter() {
    return new WritableStreamDefaultWriter(this);
  }
}

defineInterface(WritableStream);
defineInterface(WritableStreamDefaultWriter);
defineInterface(WritableStreamDefaultController);

exports.WritableStream = WritableStream;
exports.WritableStreamDefaultWriter = WritableStreamDefaultWriter;
exports.WritableStreamDefaultController = WritableStreamDefaultController;
exports.writableOf = writableOf;
exports.toWritableStream = (/** @type {Inner} */ inner) => new WritableStream(internal, inner);
