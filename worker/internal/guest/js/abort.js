// AbortController and AbortSignal.

const { EventTarget, fire } = require("./events.js");
const { defineInterface } = require("./interface.js");

// Only this module holds the key, so only it constructs signals.
const key = Symbol();

/**
 * @param {string} message
 * @param {string} name
 */
const exception = (message, name) => new (require("./dom-exception.js").DOMException)(message, name);

/** @type {(signal: AbortSignal, reason: unknown) => void} */
let abort;

/**
 * Runs a step when the signal aborts, ahead of its listeners, which cannot stop it.
 * @type {(signal: AbortSignal, step: () => void) => void}
 */
let whenAborted;

class AbortSignal extends EventTarget {
  /** @type {unknown} Undefined until the signal aborts. */
  #reason;
  /** @type {(() => void)[]} */
  #steps = [];
  /** @type {Set<AbortSignal> | undefined} Of a signal made by `any`: those it follows, none of them made by `any`. */
  #sources;
  /** @type {Set<AbortSignal>} */
  #followers = new Set();
  /** @type {((event: unknown) => unknown) | null} */
  #onabort = null;
  #callOnabort = (/** @type {unknown} */ event) => this.#onabort?.call(this, event);

  static {
    whenAborted = (signal, step) => void signal.#steps.push(step);
    abort = (signal, reason = exception("This operation was aborted", "AbortError")) => {
      if (signal.#reason !== undefined) return;
      // All are aborted before any listener runs.
      const aborted = [signal, ...signal.#followers];
      for (const each of aborted) {
        each.#reason = reason;
        for (const source of each.#sources ?? []) source.#followers.delete(each);
      }
      for (const each of aborted) {
        for (const step of each.#steps.splice(0)) step();
        fire(each, "abort");
      }
    };
  }

  /** @param {symbol} [given] */
  constructor(given = undefined) {
    if (given !== key) throw new TypeError("Illegal constructor: use new AbortController().signal");
    super();
  }

  /** @param {unknown} [reason] */
  static abort(reason = undefined) {
    const signal = new AbortSignal(key);
    abort(signal, reason);
    return signal;
  }

  /** @param {number} milliseconds */
  static timeout(milliseconds) {
    const delay = Math.trunc(+milliseconds);
    if (!(delay >= 0 && delay <= Number.MAX_SAFE_INTEGER)) {
      throw new TypeError(`AbortSignal.timeout takes a number of milliseconds, zero or more, not ${milliseconds}`);
    }
    const signal = new AbortSignal(key);
    // Made now, so that its stack points at this call.
    const reason = exception("The operation was aborted due to timeout", "TimeoutError");
    require("./timers.js").setDeadline(abort, delay, signal, reason);
    return signal;
  }

  /** @param {Iterable<AbortSignal>} signals */
  static any(signals) {
    const given = typeof signals?.[Symbol.iterator] === "function" ? [...signals] : undefined;
    if (!given?.every((each) => #reason in Object(each))) throw new TypeError("AbortSignal.any takes an array of AbortSignals");
    const signal = new AbortSignal(key);
    signal.#reason = given.find((each) => each.#reason !== undefined)?.reason;
    if (signal.#reason === undefined) {
      signal.#sources = new Set(given.flatMap((each) => [...(each.#sources ?? [each])]));
      for (const source of signal.#sources) source.#followers.add(signal);
    }
    return signal;
  }

  get aborted() {
    return this.#reason !== undefined;
  }

  get reason() {
    return this.#reason;
  }

  get onabort() {
    return this.#onabort;
  }

  set onabort(handler) {
    this.#onabort = typeof handler === "function" ? handler : null;
    if (this.#onabort) super.addEventListener("abort", this.#callOnabort);
    else super.removeEventListener("abort", this.#callOnabort);
  }

  throwIfAborted() {
    if (this.#reason !== undefined) throw this.#reason;
  }
}

class AbortController {
  #signal = new AbortSignal(key);

  get signal() {
    return this.#signal;
  }

  /** @param {unknown} [reason] */
  abort(reason = undefined) {
    abort(this.#signal, reason);
  }
}

defineInterface(AbortSignal);
defineInterface(AbortController);

exports.AbortSignal = AbortSignal;
exports.AbortController = AbortController;
exports.whenAborted = whenAborted;
