// What the three kinds of stream share.
//
// Each stream has an inner object, on which the Streams standard's algorithms work, and the
// classes that a program sees only check their arguments and pass them on.

const { toOptions } = require("./interface.js");

const ignore = () => {};

/** A promise with its resolvers. */
class Deferred {
  pending = true;
  /** @type {(value: unknown) => void} */
  #resolve = ignore;
  /** @type {(reason: unknown) => void} */
  #reject = ignore;
  /** @type {Promise<any>} */
  promise = new Promise((resolve, reject) => {
    this.#resolve = resolve;
    this.#reject = reject;
  });

  /** @param {unknown} [value] */
  resolve(value) {
    this.pending = false;
    this.#resolve(value);
    return this;
  }

  /** @param {unknown} reason */
  reject(reason) {
    this.pending = false;
    this.#reject(reason);
    return this;
  }

  /**
   * For `closed` and `ready`, which a program need not look at, and which can fail after they have resolved.
   * @param {unknown} reason
   * @returns {Deferred} This one or its successor, rejected and handled.
   */
  failed(reason) {
    const deferred = this.pending ? this : new Deferred();
    deferred.promise.catch(ignore);
    return deferred.reject(reason);
  }
}

/**
 * First in, first out. It is a linked list, because shifting a long array takes time in proportion to its length.
 * @template T
 */
class Queue {
  /** @typedef {{value: any, size: number, next: Link | undefined}} Link */
  /** @type {Link | undefined} */
  #first;
  /** @type {Link | undefined} */
  #last;
  totalSize = 0;

  get isEmpty() {
    return this.#first === undefined;
  }

  /** @param {T} value */
  push(value, size = 0) {
    if (!(size >= 0 && size < Infinity)) throw new RangeError(`A chunk's size must be a finite number, zero or more, not ${size}`);
    const link = { value, size, next: undefined };
    if (this.#last) this.#last.next = link;
    else this.#first = link;
    this.#last = link;
    this.totalSize += size;
  }

  /** @returns {T} */
  peek() {
    return /** @type {Link} */ (this.#first).value;
  }

  /** @returns {T} */
  shift() {
    const { value, size, next } = /** @type {Link} */ (this.#first);
    this.#first = next;
    if (!next) this.#last = undefined;
    // Rounding can take it below zero.
    this.totalSize = Math.max(this.totalSize - size, 0);
    return value;
  }

  /** @param {(value: T) => void} [visit] */
  drain(visit = ignore) {
    while (this.#first) visit(this.shift());
    this.totalSize = 0;
  }
}

/**
 * Reads an optional method of a source, a sink or a transformer.
 * @param {any} owner
 * @param {string} name
 * @returns {((...args: any[]) => any) | undefined}
 */
exports.methodOf = (owner, name) => {
  const method = owner[name];
  if (method === undefined) return undefined;
  if (typeof method !== "function") throw new TypeError(`A stream's ${name} must be a function`);
  return (...args) => Reflect.apply(method, owner, args);
};

/**
 * Calls a method that may be missing, may throw, and may return a promise.
 * @param {Function | undefined} method
 * @param {unknown[]} args
 * @returns {Promise<any>}
 */
exports.attempt = (method, ...args) => {
  try {
    return Promise.resolve(method?.(...args));
  } catch (error) {
    return Promise.reject(error);
  }
};

/** @typedef {{highWaterMark: number, size?: (chunk: any) => number}} Strategy */

/**
 * @param {unknown} given
 * @param {number} defaultMark
 * @returns {Strategy}
 */
exports.toStrategy = (given, defaultMark) => {
  const { highWaterMark = defaultMark, size } = toOptions(given, "A queuing strategy");
  const mark = +highWaterMark;
  if (size !== undefined && typeof size !== "function") throw new TypeError("A queuing strategy's size must be a function");
  if (!(mark >= 0)) throw new RangeError(`highWaterMark must be a number, zero or more, not ${mark}`);
  return { highWaterMark: mark, size: size && ((chunk) => +size(chunk)) };
};

/** Only the runtime has this, so only it can construct a controller, or a stream around an inner one. */
const internal = Symbol();

/** @param {unknown} key */
exports.requireInternal = (key) => {
  if (key !== internal) throw new TypeError("Illegal constructor: a stream gives its controller to start()");
};

exports.Deferred = Deferred;
exports.Queue = Queue;
exports.ignore = ignore;
exports.internal = internal;
