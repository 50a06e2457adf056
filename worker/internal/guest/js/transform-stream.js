// TransformStream and its controller.

const { defineInterface } = require("./interface.js");
const { toReadableStream } = require("./readable-stream.js");
const { Readable } = require("./readable.js");
const { Deferred, attempt, internal, methodOf, requireInternal, toStrategy } = require("./stream-parts.js");
const { toWritableStream } = require("./writable-stream.js");
const { Writable } = require("./writable.js");

/**
 * @typedef {{transform: (chunk: any) => unknown, flush?: () => unknown, cancel?: (reason: unknown) => unknown}} Transformer
 * @typedef {import("./stream-parts.js").Strategy} Strategy
 */

/** The inside of a TransformStream, and of the streams that encode and compress. */
class Transform {
  /** @type {import("./readable.js").Readable} */
  output;
  /** @type {import("./writable.js").Writable} */
  #input;
  #transformer;
  /** It is pending while the readable side has enough. */
  #demand = new Deferred();
  /** @type {Promise<void> | undefined} Whichever of flushing and cancelling came first. */
  #ending;

  /**
   * @param {Transformer} transformer
   * @param {Strategy} [readableStrategy]
   * @param {Strategy} [writableStrategy]
   * @param {Promise<unknown>} [started]
   */
  constructor(transformer, readableStrategy = { highWaterMark: 0 }, writableStrategy = { highWaterMark: 1 }, started = undefined) {
    this.#transformer = transformer;
    this.#input = new Writable(writableStrategy).start({
      start: () => started,
      write: (/** @type {unknown} */ chunk) => (this.#demand.pending ? this.wanted().then(() => this.#transform(chunk)) : this.#transform(chunk)),
      close: () => this.#end(transformer.flush, [], this.output, () => this.output.close(), (reason) => this.output.error(reason)),
      abort: (/** @type {unknown} */ reason) => this.#cancel(reason, this.output, (cause) => this.output.error(cause)),
    });
    this.output = new Readable(readableStrategy).start({
      start: () => started,
      pull: () => void this.#demand.resolve(),
      cancel: (/** @type {unknown} */ reason) => {
        // A flush that waits for the reader would otherwise never end.
        if (this.#ending) this.#demand.resolve();
        return this.#cancel(reason, this.#input, (cause) => this.#failInput(cause));
      },
    });
    this.readable = toReadableStream(this.output);
    this.writable = toWritableStream(this.#input);
  }

  /** Resolves when the readable side wants a chunk, and rejects if the stream has failed meanwhile. */
  async wanted() {
    await this.#demand.promise;
    if (this.#input.state === "erroring") throw this.#input.storedError;
  }

  /** @param {unknown} chunk */
  #transform(chunk) {
    // The readable side has been cancelled, and the writable side is about to hear.
    if (this.#ending) return this.#ending.then(() => this.wanted());
    return attempt(this.#transformer.transform, chunk).catch((/** @type {unknown} */ reason) => {
      this.error(reason);
      throw reason;
    });
  }

  /**
   * Runs the transformer's last method, and passes the outcome to the other side.
   * @param {Function | undefined} method
   * @param {unknown[]} args
   * @param {{state: string, storedError: unknown}} other
   * @param {() => void} pass
   * @param {(reason: unknown) => void} fail
   */
  #end(method, args, other, pass, fail) {
    if (this.#ending) return this.#ending;
    const ending = new Deferred();
    this.#ending = ending.promise;
    attempt(method, ...args).then(
      () => {
        if (other.state === "errored") return ending.reject(other.storedError);
        pass();
        return ending.resolve();
      },
      (/** @type {unknown} */ reason) => {
        fail(reason);
        ending.reject(reason);
      },
    );
    return ending.promise;
  }

  /**
   * @param {unknown} reason
   * @param {{state: string, storedError: unknown}} other
   * @param {(reason: unknown) => void} fail
   */
  #cancel(reason, other, fail) {
    return this.#end(this.#transformer.cancel, [reason], other, () => fail(reason), fail);
  }

  /** @param {unknown} reason */
  #failInput(reason) {
    this.#input.error(reason);
    this.#demand.resolve();
  }

  /** @param {unknown} chunk */
  enqueue(chunk) {
    if (!this.output.isOpen) throw new TypeError("Cannot enqueue: the readable side is closed or errored");
    try {
      this.output.enqueue(chunk);
    } catch (reason) {
      this.#failInput(reason);
      throw this.output.storedError;
    }
    if (!this.output.wantsChunk && !this.#demand.pending) this.#demand = new Deferred();
  }

  /** @param {unknown} reason */
  error(reason) {
    this.output.error(reason);
    this.#failInput(reason);
  }

  terminate() {
    this.output.close();
    this.#failInput(new TypeError("The TransformStream has been terminated"));
  }
}

class TransformStreamDefaultController {
  #stream;

  /**
   * @param {symbol} key
   * @param {Transform} stream
   */
  constructor(key, stream) {
    requireInternal(key);
    this.#stream = stream;
  }

  get desiredSize() {
    return this.#stream.output.desiredSize;
  }

  /** @param {unknown} [chunk] */
  enqueue(chunk = undefined) {
    this.#stream.enqueue(chunk);
  }

  /** @param {unknown} [reason] */
  error(reason = undefined) {
    this.#stream.error(reason);
  }

  terminate() {
    this.#stream.terminate();
  }
}

class TransformStream {
  /** @type {Transform} */
  #inner;

  /**
   * @param {any} [transformer]
   * @param {unknown} [writableStrategy]
   * @param {unknown} [readableStrategy]
   */
  constructor(transformer = {}, writableStrategy = undefined, readableStrategy = undefined) {
    if (Object(transformer) !== transformer) throw new TypeError("A TransformStream's transformer must be an object, such as {transform, flush}");
    const [cancel, flush, start, transform] = ["cancel", "flush", "start", "transform"].map((name) => methodOf(transformer, name));
    if (transformer.readableType !== undefined || transformer.writableType !== undefined) throw new RangeError("A TransformStream has no types");
    const started = new Deferred();
    /** @type {Transformer} */
    const steps = { transform: (chunk) => (transform ? transform(chunk, controller) : this.#inner.enqueue(chunk)), flush: () => flush?.(controller), cancel };
    this.#inner = new Transform(steps, toStrategy(readableStrategy, 0), toStrategy(writableStrategy, 1), started.promise);
    const controller = new TransformStreamDefaultController(internal, this.#inner);
    started.resolve(start?.(controller));
  }

  get readable() {
    return this.#inner.readable;
  }

  get writable() {
    return this.#inner.writable;
  }
}

defineInterface(TransformStream);
defineInterface(TransformStreamDefaultController);

exports.Transform = Transform;
exports.TransformStream = TransformStream;
exports.TransformStreamDefaultController = TransformStreamDefaultController;
