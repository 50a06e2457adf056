// Shapes the global object. The names that the first release had are reserved in protocol/names.go.
// A later one is not, since a provider may have that name already. The provider then replaces it.

const clock = require("./clock.js");

const global = /** @type {any} */ (globalThis);
const { apply, construct, defineProperty } = Reflect;

/**
 * Defines a property the way the language defines its built-ins: replaceable and not enumerable.
 * @param {object} owner
 * @param {string} name
 * @param {unknown} value
 */
const define = (owner, name, value) => defineProperty(owner, name, { value, writable: true, configurable: true });

delete global.WebAssembly;
delete global.SharedArrayBuffer;
delete global.Atomics;

// An engine with resizable buffers has no flag against them. Only the constructor's
// second argument makes one, so nothing may reach the constructor but this proxy.
const bufferPrototype = /** @type {any} */ (ArrayBuffer.prototype);
if ("resize" in bufferPrototype) {
  /** @type {ProxyHandler<ArrayBufferConstructor> & {__proto__: null}} */
  const lengthOnly = { __proto__: null, construct: (target, args, newTarget) => construct(target, [args[0]], newTarget) };
  global.ArrayBuffer = bufferPrototype.constructor = new Proxy(ArrayBuffer, lengthOnly);
  delete bufferPrototype.resize;
  delete bufferPrototype.resizable;
  delete bufferPrototype.maxByteLength;
}

/**
 * Installs the methods that the engine lacks.
 * @param {object} owner
 * @param {Record<string, Function>} methods
 * @param {Record<string, number>} lengths Each method's name, and its `length`.
 */
function polyfill(owner, methods, lengths) {
  for (const name in lengths) {
    if (name in owner) continue;
    defineProperty(methods[name], "length", { value: lengths[name] });
    defineProperty(methods[name], "name", { value: name });
    define(owner, name, methods[name]);
  }
}

const arrays = require("./es-array.js");
const { bytes } = require("./base64.js");
const buffers = require("./es-array-buffer.js");
const float16 = require("./es-float16.js");
const { set } = require("./es-set.js");
const strings = require("./es-string.js");
polyfill(Uint8Array, bytes, { fromBase64: 1, fromHex: 1 });
polyfill(Uint8Array.prototype, bytes, { toBase64: 0, toHex: 0, setFromBase64: 1, setFromHex: 1 });
polyfill(Array, arrays.array, { fromAsync: 1 });
polyfill(Array.prototype, arrays.array, { toReversed: 0, toSorted: 1, toSpliced: 2, with: 2 });
polyfill(Object.getPrototypeOf(Uint8Array.prototype), arrays.typedArray, { toReversed: 0, toSorted: 1, with: 2 });
polyfill(Object, arrays.object, { groupBy: 2 });
polyfill(Map, arrays.map, { groupBy: 2 });
polyfill(Promise, require("./es-promise.js").promise, { withResolvers: 0, try: 1 });
polyfill(Set.prototype, set, { union: 1, intersection: 1, difference: 1, symmetricDifference: 1 });
polyfill(Set.prototype, set, { isSubsetOf: 1, isSupersetOf: 1, isDisjointFrom: 1 });
polyfill(String.prototype, strings.string, { isWellFormed: 0, toWellFormed: 0 });
polyfill(RegExp, strings.regExp, { escape: 1 });
polyfill(Math, float16.math, { f16round: 1 });
polyfill(DataView.prototype, float16.dataView, { getFloat16: 1, setFloat16: 2 });
polyfill(bufferPrototype, buffers.arrayBuffer, { transfer: 0, transferToFixedLength: 0 });

define(Math, "random", require("./random.js").math.random);

// Whatever would read the system's clock reads ours.
const RealDate = Date;
const dateToString = Date.prototype.toString;
/** @type {ProxyHandler<DateConstructor> & {__proto__: null}} */
const onOurClock = {
  __proto__: null,
  apply: () => apply(dateToString, new RealDate(clock.date()), []),
  construct: (target, args, newTarget) => construct(target, args.length > 0 ? args : [clock.date()], newTarget === OurDate ? target : newTarget),
};
const OurDate = new Proxy(RealDate, onOurClock);
global.Date = RealDate.prototype.constructor = OurDate;
Object.assign(RealDate, { now: () => clock.date() });

const formatPrototype = Intl.DateTimeFormat.prototype;
const { formatToParts } = formatPrototype;
const getFormat = /** @type {Function} */ (Object.getOwnPropertyDescriptor(formatPrototype, "format")?.get);
const orNow = (/** @type {unknown} */ date) => (date === undefined ? clock.date() : date);
/** @type {WeakMap<Function, Function>} */
const formats = new WeakMap();
defineProperty(formatPrototype, "format", {
  get() {
    const format = apply(getFormat, this, []);
    if (!formats.has(format)) formats.set(format, (/** @type {unknown} */ date) => format(orNow(date)));
    return formats.get(format);
  },
});
Object.assign(formatPrototype, {
  formatToParts(/** @type {unknown} */ date) { return apply(formatToParts, this, [orNow(date)]); },
});

// These leave a large ICU object behind at each call. The collection that the engine then asks for
// starts only when a JavaScript function is entered, which a plain loop might not do for long.
const { toLocaleString, toLocaleDateString, toLocaleTimeString } = Date.prototype;
Object.assign(Date.prototype, {
  toLocaleString() { return apply(toLocaleString, this, arguments); },
  toLocaleDateString() { return apply(toLocaleDateString, this, arguments); },
  toLocaleTimeString() { return apply(toLocaleTimeString, this, arguments); },
});
/** @type {ProxyHandler<any> & {__proto__: null}} */
const throughJavaScript = { __proto__: null, apply: (f, self, args) => apply(f, self, args), construct: (f, args, newTarget) => construct(f, args, newTarget) };
global.Intl.DateTimeFormat = Intl.DateTimeFormat.prototype.constructor = new Proxy(Intl.DateTimeFormat, throughJavaScript);

// A `with` statement must not see these, lest they hide a variable.
const unscopables = Array.prototype[Symbol.unscopables];
unscopables.toReversed = unscopables.toSorted = unscopables.toSpliced = true;

if (!("detached" in bufferPrototype)) {
  defineProperty(bufferPrototype, "detached", {
    configurable: true,
    get() {
      return buffers.isDetached(/** @type {ArrayBuffer} */ (this));
    },
  });
}

if (!("Iterator" in global)) {
  const prototype = Object.getPrototypeOf(Object.getPrototypeOf([].values()));
  const { Iterator, iterator } = require("./es-iterator.js");
  define(global, "Iterator", Iterator);
  polyfill(prototype, iterator, { map: 1, filter: 1, take: 1, drop: 1, flatMap: 1, reduce: 1 });
  polyfill(prototype, iterator, { toArray: 0, forEach: 1, some: 1, every: 1, find: 1 });

  // The language makes these two accessors, whose setters write to the receiver.
  /** @type {(key: PropertyKey, get: () => unknown) => void} */
  const inherited = (key, get) =>
    defineProperty(prototype, key, {
      configurable: true,
      get,
      set(value) {
        if (this === prototype) throw new TypeError(`Iterator.prototype's ${String(key)} cannot be assigned`);
        Object.defineProperty(this, key, { value, writable: true, enumerable: true, configurable: true });
      },
    });
  inherited("constructor", () => Iterator);
  inherited(Symbol.toStringTag, () => "Iterator");
}

/** The web's globals and Node's Buffer, by the module that exports them. */
const webGlobals = {
  "./console.js": "console",
  "./timers.js": "setTimeout clearTimeout setInterval clearInterval setImmediate clearImmediate queueMicrotask performance",
  "./structured-clone.js": "structuredClone",
  "./base64.js": "atob btoa",
  "./encoding.js": "TextEncoder TextDecoder",
  "./url.js": "URL",
  "./url-search-params.js": "URLSearchParams",
  "./dom-exception.js": "DOMException",
  "./events.js": "Event CustomEvent EventTarget",
  "./abort.js": "AbortController AbortSignal",
  "./fetch.js": "fetch",
  "./headers.js": "Headers",
  "./request.js": "Request",
  "./response.js": "Response",
  "./blob.js": "Blob File",
  "./form-data.js": "FormData",
  "./crypto.js": "crypto Crypto SubtleCrypto CryptoKey",
  "./buffer.js": "Buffer",
  "./readable-stream.js": "ReadableStream ReadableStreamDefaultReader ReadableStreamDefaultController ReadableByteStreamController",
  "./writable-stream.js": "WritableStream WritableStreamDefaultWriter WritableStreamDefaultController",
  "./transform-stream.js": "TransformStream TransformStreamDefaultController",
  "./queuing-strategy.js": "CountQueuingStrategy ByteLengthQueuingStrategy",
  "./encoding-stream.js": "TextEncoderStream TextDecoderStream",
  "./compression-stream.js": "CompressionStream DecompressionStream",
};
for (const [file, names] of Object.entries(webGlobals)) {
  for (const name of names.split(" ")) define(global, name, require(file)[name]);
}
define(global, "self", global);

// The first use of Intl in a process takes many times as long as a run, so the template pays for it.
new Intl.DateTimeFormat().format(0);
(1).toLocaleString();
"a".localeCompare("b");
