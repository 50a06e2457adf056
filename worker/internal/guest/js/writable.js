// The inside of a WritableStream: the standard's stream and controller in one object, and its writer.

const { AbortController } = require("./abort.js");
const { Deferred, Queue, attempt } = require("./stream-parts.js");

/**
 * @typedef {{start?: () => unknown, write?: (chunk: any) => unknown, close?: () => unknown, abort?: (reason: unknown) => unknown}} Sink
 * @typedef {import("./stream-parts.js").Deferred} Outcome
 */

class Writable {
  /** @type {"writable" | "erroring" | "errored" | "closed"} It is erroring until the sink has finished what it was doing. */
  state = "writable";
  /** @type {unknown} */
  storedError;
  /** @type {Writer | undefined} */
  writer;
  backpressure;
  aborter = new AbortController();
  /** @type {Sink} */
  #sink = {};
  #strategy;
  /** @type {import("./stream-parts.js").Queue<{chunk: unknown, outcome: Outcome}>} A write stays here while the sink has it. */
  #writes = new Queue();
  /** @type {Outcome | undefined} */
  #closeRequest;
  /** @type {{outcome: Outcome, reason: unknown, wasErroring: boolean} | undefined} */
  #abortRequest;
  /** Whether the sink is starting, writing or closing. */
  #busy = true;

  /** @param {import("./stream-parts.js").Strategy} strategy */
  constructor(strategy) {
    this.#strategy = strategy;
    this.backpressure = strategy.highWaterMark <= 0;
  }

  /** @param {Sink} sink */
  start(sink) {
    this.#sink = sink;
    const started = () => {
      this.#busy = false;
      this.#advance();
    };
    new Deferred().resolve(sink.start?.()).promise.then(started, (reason) => this.#sinkFailed(reason));
    return this;
  }

  get isClosing() {
    return this.#closeRequest !== undefined;
  }

  get hasEnded() {
    return this.state === "closed" || this.state === "errored";
  }

  get desiredSize() {
    if (this.state === "closed") return 0;
    return this.state === "writable" ? this.#strategy.highWaterMark - this.#writes.totalSize : null;
  }

  #updateBackpressure() {
    if (this.isClosing || this.state !== "writable") return;
    const backpressure = this.#strategy.highWaterMark <= this.#writes.totalSize;
    if (this.writer && backpressure !== this.backpressure) {
      if (backpressure) this.writer.ready = new Deferred();
      else this.writer.ready.resolve();
    }
    this.backpressure = backpressure;
  }

  /**
   * @param {unknown} chunk
   * @returns {Promise<void>}
   */
  write(chunk) {
    let size = 1;
    try {
      if (!this.hasEnded) size = this.#strategy.size?.(chunk) ?? 1;
    } catch (reason) {
      this.error(reason);
    }
    if (this.state !== "errored" && (this.isClosing || this.state === "closed")) return Promise.reject(new TypeError("Cannot write: the stream is closed"));
    if (this.state !== "writable") return Promise.reject(this.storedError);
    const outcome = new Deferred();
    try {
      this.#writes.push({ chunk, outcome }, size);
    } catch (reason) {
      this.error(reason);
      return Promise.reject(reason);
    }
    this.#updateBackpressure();
    this.#advance();
    return outcome.promise;
  }

  /** @returns {Promise<void>} */
  close() {
    if (this.hasEnded || this.isClosing) {
      const errored = this.state === "errored";
      return Promise.reject(new TypeError(`Cannot close: the stream is ${errored ? "errored" : "already closed"}`, errored ? { cause: this.storedError } : {}));
    }
    const { promise } = (this.#closeRequest = new Deferred());
    if (this.state === "writable") this.writer?.ready.resolve();
    this.#advance();
    return promise;
  }

  /**
   * @param {unknown} reason
   * @returns {Promise<void>}
   */
  abort(reason) {
    if (!this.hasEnded) this.aborter.abort(reason);
    // The signal's listeners may have ended it.
    if (this.hasEnded) return Promise.resolve();
    const { outcome } = (this.#abortRequest ??= { outcome: new Deferred(), reason, wasErroring: this.state === "erroring" });
    this.error(reason);
    return outcome.promise;
  }

  /** @param {unknown} reason */
  error(reason) {
    if (this.state !== "writable") return;
    this.state = "erroring";
    this.storedError = reason;
    if (this.writer) this.writer.ready = this.writer.ready.failed(reason);
    this.#advance();
  }

  /** Gives the sink its next task, if it is free. */
  #advance() {
    if (this.#busy || this.hasEnded) return;
    if (this.state === "erroring") this.#finishErroring();
    else if (!this.#writes.isEmpty) this.#writeNext();
    else if (this.#closeRequest) this.#closeSink(this.#closeRequest);
  }

  #writeNext() {
    this.#busy = true;
    attempt(this.#sink.write, this.#writes.peek().chunk).then(
      () => {
        this.#busy = false;
        this.#writes.shift().outcome.resolve();
        this.#updateBackpressure();
        this.#advance();
      },
      (reason) => {
        this.#writes.shift().outcome.reject(reason);
        this.#sinkFailed(reason);
      },
    );
  }

  /** @param {Outcome} outcome */
  #closeSink(outcome) {
    this.#busy = true;
    attempt(this.#sink.close).then(
      () => {
        // An abort or an error that came meanwhile is too late.
        this.state = "closed";
        this.#sink = {};
        outcome.resolve();
        this.#abortRequest?.outcome.resolve();
        this.writer?.closed.resolve();
      },
      (reason) => {
        outcome.reject(reason);
        this.#abortRequest?.outcome.reject(reason);
        this.#closeRequest = this.#abortRequest = undefined;
        this.#sinkFailed(reason);
      },
    );
  }

  /** @param {unknown} reason */
  #sinkFailed(reason) {
    this.#busy = false;
    this.error(reason);
    this.#advance();
  }

  #finishErroring() {
    const { abort } = this.#sink;
    const request = this.#abortRequest;
    this.state = "errored";
    this.#sink = {};
    this.#writes.drain(({ outcome }) => outcome.reject(this.storedError));
    const rejectTheRest = () => {
      this.#closeRequest?.reject(this.storedError);
      this.#closeRequest = undefined;
      if (this.writer) this.writer.closed = this.writer.closed.failed(this.storedError);
    };
    if (!request || request.wasErroring) {
      request?.outcome.reject(this.storedError);
      return rejectTheRest();
    }
    attempt(abort, request.reason).then(
      () => {
        request.outcome.resolve();
        rejectTheRest();
      },
      (reason) => {
        request.outcome.reject(reason);
        rejectTheRest();
      },
    );
  }

  requireUnlocked() {
    if (this.writer) throw new TypeError("The WritableStream is locked: a writer or a pipe has it; use that writer, or call its releaseLock()");
  }

  lock() {
    this.requireUnlocked();
    return (this.writer = new Writer(this));
  }
}

const released = () => new TypeError("The writer has been released; get another with getWriter()");

class Writer {
  /** @type {Writable | undefined} */
  #stream;
  ready = new Deferred();
  closed = new Deferred();

  /** @param {Writable} stream */
  constructor(stream) {
    this.#stream = stream;
    const { state, storedError } = stream;
    if (state === "erroring" || state === "errored") this.ready.failed(storedError);
    else if (!stream.backpressure || stream.isClosing) this.ready.resolve();
    if (state === "errored") this.closed.failed(storedError);
    if (state === "closed") this.closed.resolve();
  }

  /** It throws once the writer has been released. */
  get stream() {
    if (!this.#stream) throw released();
    return this.#stream;
  }

  release() {
    if (!this.#stream) return;
    const reason = released();
    this.ready = this.ready.failed(reason);
    this.closed = this.closed.failed(reason);
    this.#stream = this.#stream.writer = undefined;
  }
}

exports.Writable = Writable;
