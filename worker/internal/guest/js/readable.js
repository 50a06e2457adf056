// The inside of a ReadableStream: the standard's stream and controller in one object, and its reader.

const { Deferred, Queue, attempt, ignore } = require("./stream-parts.js");

/**
 * @typedef {{start?: () => unknown, pull?: () => unknown, cancel?: (reason: unknown) => unknown}} Source
 * @typedef {{chunk(chunk: any): void, close(): void, error(reason: unknown): void}} ReadRequest
 */

const asItIs = (/** @type {unknown} */ chunk) => chunk;

class Readable {
  /** @type {"readable" | "closed" | "errored"} */
  state = "readable";
  /** @type {unknown} */
  storedError;
  /** Whether it has been read or cancelled. */
  disturbed = false;
  isBytes = false;
  /** @type {Uint8Array | undefined} All that it will give, if that is known, until it is disturbed. */
  whole;
  /** @type {object | undefined} The ReadableStream, once a program has seen it. */
  outer;
  /** @type {(queued: any) => unknown} Makes the chunk that a read gets. */
  handOver = asItIs;
  /** @type {Reader | undefined} */
  reader;
  /** @type {import("./stream-parts.js").Queue<ReadRequest>} */
  requests = new Queue();
  #queue = new Queue();
  /** @type {Source} */
  #source = {};
  #strategy;
  #started = false;
  #closeRequested = false;
  #pulling = false;
  #pullAgain = false;

  /** @param {import("./stream-parts.js").Strategy} [strategy] */
  constructor(strategy = { highWaterMark: 0 }) {
    this.#strategy = strategy;
  }

  /** @param {Source} source */
  start(source) {
    this.#source = source;
    const started = () => {
      this.#started = true;
      this.#pullIfNeeded();
    };
    new Deferred().resolve(source.start?.()).promise.then(started, (reason) => this.error(reason));
    return this;
  }

  /** Whether it takes more chunks. */
  get isOpen() {
    return this.state === "readable" && !this.#closeRequested;
  }

  get desiredSize() {
    if (this.state === "errored") return null;
    return this.state === "closed" ? 0 : this.#strategy.highWaterMark - this.#queue.totalSize;
  }

  get wantsChunk() {
    return this.isOpen && this.#started && (!this.requests.isEmpty || this.#strategy.highWaterMark > this.#queue.totalSize);
  }

  #pullIfNeeded() {
    if (!this.wantsChunk) return;
    this.#pullAgain = this.#pulling;
    if (this.#pulling) return;
    this.#pulling = true;
    const pulled = () => {
      this.#pulling = false;
      if (this.#pullAgain) this.#pullIfNeeded();
    };
    attempt(this.#source.pull).then(pulled, (reason) => this.error(reason));
  }

  /** @param {unknown} chunk */
  enqueue(chunk) {
    if (!this.isOpen) return;
    if (!this.requests.isEmpty) {
      this.requests.shift().chunk(this.handOver(chunk));
    } else {
      try {
        this.#queue.push(chunk, this.#strategy.size?.(chunk) ?? 1);
      } catch (reason) {
        this.error(reason);
        throw reason;
      }
    }
    this.#pullIfNeeded();
  }

  /** Closes it once its queue has been read. */
  close() {
    if (!this.isOpen) return;
    this.#closeRequested = true;
    if (this.#queue.isEmpty) this.#finish();
  }

  #finish() {
    this.state = "closed";
    this.#source = {};
    this.reader?.closed.resolve();
    this.requests.drain((request) => request.close());
  }

  /** @param {unknown} reason */
  error(reason) {
    if (this.state !== "readable") return;
    this.state = "errored";
    this.storedError = reason;
    this.#source = {};
    this.#queue.drain();
    this.reader?.closed.failed(reason);
    this.requests.drain((request) => request.error(reason));
  }

  /**
   * @param {unknown} reason
   * @returns {Promise<void>}
   */
  cancel(reason) {
    this.disturbed = true;
    this.whole = undefined;
    if (this.state === "closed") return Promise.resolve();
    if (this.state === "errored") return Promise.reject(this.storedError);
    const { cancel } = this.#source;
    this.#queue.drain();
    this.#finish();
    return attempt(cancel, reason).then(ignore);
  }

  /** @param {ReadRequest} request */
  read(request) {
    this.disturbed = true;
    this.whole = undefined;
    if (this.state === "closed") return request.close();
    if (this.state === "errored") return request.error(this.storedError);
    if (this.#queue.isEmpty) {
      this.requests.push(request);
      return this.#pullIfNeeded();
    }
    const chunk = this.handOver(this.#queue.shift());
    if (this.#closeRequested && this.#queue.isEmpty) this.#finish();
    else this.#pullIfNeeded();
    request.chunk(chunk);
  }

  requireUnlocked() {
    if (this.reader) throw new TypeError("The ReadableStream is locked: a reader, a loop or a pipe has it; call releaseLock(), or tee() it first");
  }

  lock() {
    this.requireUnlocked();
    return (this.reader = new Reader(this));
  }
}

const released = () => new TypeError("The reader has been released; get another with getReader()");

class Reader {
  /** @type {Readable | undefined} Undefined once released. */
  stream;
  closed = new Deferred();

  /** @param {Readable} stream */
  constructor(stream) {
    this.stream = stream;
    if (stream.state === "closed") this.closed.resolve();
    if (stream.state === "errored") this.closed.failed(stream.storedError);
  }

  /** @returns {Promise<{value: any, done: boolean}>} */
  read() {
    return new Promise((resolve, error) => {
      if (!this.stream) throw released();
      this.stream.read({ chunk: (value) => resolve({ value, done: false }), close: () => resolve({ value: undefined, done: true }), error });
    });
  }

  /** @param {unknown} reason */
  cancel(reason) {
    return this.stream ? this.stream.cancel(reason) : Promise.reject(released());
  }

  release() {
    const { stream } = this;
    if (!stream) return;
    const reason = released();
    this.closed = this.closed.failed(reason);
    this.stream = stream.reader = undefined;
    stream.requests.drain((request) => request.error(reason));
  }
}

/** Bytes are given in chunks of this size, so that a program's copies of them stay small. */
const chunkSize = 64 << 10;

/** @param {Uint8Array} bytes They are copied as they are read, so they must not change. */
exports.readableOfBytes = (bytes) => {
  const stream = new Readable();
  stream.isBytes = true;
  stream.whole = bytes;
  let offset = 0;
  const pull = () => {
    if (offset < bytes.length) stream.enqueue(bytes.slice(offset, (offset += chunkSize)));
    if (offset >= bytes.length) stream.close();
  };
  return stream.start({ pull });
};

/** @param {any} iterable */
exports.readableOfIterable = (iterable) => {
  const openAsync = iterable?.[Symbol.asyncIterator];
  const open = openAsync ?? iterable?.[Symbol.iterator];
  if (typeof open !== "function") throw new TypeError("ReadableStream.from takes an iterable or an async iterable, such as an array or a generator");
  /** @param {any} value */
  const object = (value) => {
    if (Object(value) !== value) throw new TypeError("An iterator and its results must be objects");
    return value;
  };
  const iterator = object(open.call(iterable));
  const { next } = iterator;
  const stream = new Readable();
  return stream.start({
    async pull() {
      const result = object(await next.call(iterator));
      if (result.done) stream.close();
      else stream.enqueue(openAsync ? result.value : await result.value);
    },
    async cancel(reason) {
      if (iterator.return != null) object(await iterator.return(reason));
    },
  });
};

/**
 * @param {Readable} stream
 * @returns {Readable[]} Two branches. Those of a byte stream have a copy each of every chunk.
 */
exports.tee = (stream) => {
  const reader = stream.lock();
  const cancelled = new Deferred();
  /** @type {unknown[]} */
  const reasons = [undefined, undefined];
  let uncancelled = 2;
  let reading = false;
  let readAgain = false;

  /** @type {ReadRequest} */
  const request = {
    // It waits a microtask, so that an error, which takes one to be noticed, is not overtaken.
    chunk: (chunk) =>
      void Promise.resolve().then(() => {
        readAgain = false;
        const copy = stream.isBytes && uncancelled === 2 ? chunk.slice() : chunk;
        branches[0].enqueue(chunk);
        branches[1].enqueue(copy);
        reading = false;
        if (readAgain) pull();
      }),
    close() {
      for (const branch of branches) branch.close();
      if (uncancelled > 0) cancelled.resolve();
    },
    error: ignore,
  };

  function pull() {
    readAgain = reading;
    if (reading) return;
    reading = true;
    stream.read(request);
  }

  const branches = [0, 1].map((i) => {
    const branch = new Readable({ highWaterMark: stream.isBytes ? 0 : 1 });
    branch.isBytes = stream.isBytes;
    /** @param {unknown} reason */
    const cancel = (reason) => {
      reasons[i] = reason;
      if (--uncancelled === 0) cancelled.resolve(stream.cancel(reasons));
      return cancelled.promise;
    };
    return branch.start({ pull, cancel });
  });
  reader.closed.promise.catch((reason) => {
    for (const branch of branches) branch.error(reason);
    if (uncancelled > 0) cancelled.resolve();
  });
  return branches;
};

exports.Readable = Readable;
exports.Reader = Reader;
exports.chunkSize = chunkSize;
