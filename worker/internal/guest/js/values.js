// Values cross as JSON text. JSON.stringify's rules hold, and beyond them
// nothing is lost silently: a value either has a mapping or is an error.
//
// JSON.stringify cannot write a number that a double cannot hold, and JSON.parse
// cannot read one. So they are given such a number as a string that starts
// with a mark, which is random and which the program never sees.

const { bareArray, native, uncurry } = require("./host.js");
const random = require("./random.js");

const { BigInt, TypeError, Uint8Array } = globalThis;
const { parse, stringify } = JSON;
const { getPrototypeOf, keys, setPrototypeOf } = Object;
const { isArray } = Array;
const { isView } = ArrayBuffer;
const { toStringTag } = Symbol;
const getter = (/** @type {object} */ owner, /** @type {PropertyKey} */ key) =>
  uncurry(Object.getOwnPropertyDescriptor(owner, key)?.get);
const typedArrayPrototype = getPrototypeOf(Uint8Array.prototype);
const typedArrayName = getter(typedArrayPrototype, toStringTag);
const typedArrayLength = getter(typedArrayPrototype, "length");
const isPrototypeOf = uncurry(Object.prototype.isPrototypeOf);
const mapForEach = uncurry(Map.prototype.forEach);
const setForEach = uncurry(Set.prototype.forEach);
const toExponential = uncurry(Number.prototype.toExponential);
const bigintValueOf = uncurry(BigInt.prototype.valueOf);
const regExpToString = uncurry(RegExp.prototype.toString);
const startsWith = uncurry(String.prototype.startsWith);
const charCodeAt = uncurry(String.prototype.charCodeAt);
const indexOf = uncurry(String.prototype.indexOf);
const slice = uncurry(String.prototype.slice);

const prototypes = {
  object: Object.prototype,
  map: Map.prototype,
  set: Set.prototype,
  error: Error.prototype,
  buffer: ArrayBuffer.prototype,
  regExp: RegExp.prototype,
  bigint: BigInt.prototype,
  promise: Promise.prototype,
  iterator: getPrototypeOf(getPrototypeOf([][Symbol.iterator]())),
};

const maxExact = 2 ** 53;
const maxExactDigits = `${maxExact}`;

/** It stays empty until it is needed, since a template must not draw it. */
let mark = "";

/** @param {unknown} number */
function marked(number) {
  if (mark === "") {
    const bytes = random.hiddenBytes(16);
    for (let i = 0; i < 16; i++) mark += `${bytes[i]}x`;
  }
  return `${mark}${number}`;
}

/**
 * Turns the marked strings in JSON text into bare numbers.
 * @param {string | undefined} text
 */
function unmarkNumbers(text) {
  if (mark === "" || text === undefined) return text;
  let out = "";
  let copied = 0;
  for (let start; (start = indexOf(text, `"${mark}`, copied)) >= 0; ) {
    const end = indexOf(text, '"', start + 1);
    out += slice(text, copied, start) + slice(text, start + 1 + mark.length, end);
    copied = end + 1;
  }
  return out + slice(text, copied);
}

const quote = 0x22;
const backslash = 0x5c;
const minus = 0x2d;
const isDigit = (/** @type {number} */ code) => code >= 0x30 && code <= 0x39;
/** The others are . e E + and -. */
const continuesNumber = (/** @type {number} */ code) => isDigit(code) || code === 0x2e || (code | 0x20) === 0x65 || code === 0x2b || code === minus;

/**
 * Turns each integer literal beyond 2^53 in JSON text into a marked string.
 * @param {string} text
 */
function markBigIntegers(text) {
  let out = "";
  let copied = 0;
  for (let i = 0; i < text.length; i++) {
    const code = charCodeAt(text, i);
    if (code === quote) {
      for (i++; i < text.length && charCodeAt(text, i) !== quote; i++) if (charCodeAt(text, i) === backslash) i++;
    } else if (code === minus || isDigit(code)) {
      const start = i;
      let integer = true;
      while (i + 1 < text.length && continuesNumber(charCodeAt(text, i + 1))) if (!isDigit(charCodeAt(text, ++i))) integer = false;
      const digits = i + 1 - start - (code === minus ? 1 : 0);
      if (!integer || digits < maxExactDigits.length) continue;
      if (digits === maxExactDigits.length && slice(text, i + 1 - digits, i + 1) <= maxExactDigits) continue;
      out += `${slice(text, copied, start)}"${marked(slice(text, start, i + 1))}"`;
      copied = i + 1;
    }
  }
  return copied === 0 ? undefined : out + slice(text, copied);
}

/**
 * An object that is being written, and the way to it from the root.
 * @typedef {object} Place
 * @property {Place | undefined} parent
 * @property {string} key
 * @property {object} original
 * @property {object} written what stands for the original in the JSON
 */

/** @type {(key: string, isIndex: boolean) => string} as JavaScript would write it */
const pathStep = (key, isIndex) => native("path", key, isIndex);

/** @type {(key: string) => string} as a JSON Pointer has it */
function pointerStep(key) {
  let step = "/";
  for (let i = 0; i < key.length; i++) step += key[i] === "~" ? "~0" : key[i] === "/" ? "~1" : key[i];
  return step;
}

/**
 * Spells out the way from the root.
 * @param {(key: string, isIndex: boolean) => string} step
 * @param {Place | undefined} place
 * @param {string} key
 * @returns {string}
 */
function spell(step, place, key) {
  let text = "";
  for (; place; key = place.key, place = place.parent) text = step(key, isArray(place.written)) + text;
  return text;
}

/** @param {Map<unknown, unknown>} map */
function fromMap(map) {
  /** @type {Record<string, unknown>} */
  const object = setPrototypeOf({}, null);
  const pairs = bareArray();
  let allStrings = true;
  mapForEach(map, (/** @type {unknown} */ value, /** @type {unknown} */ key) => {
    if (typeof key === "string") object[key] = value;
    else allStrings = false;
    pairs[pairs.length] = setPrototypeOf([key, value], null);
  });
  return allStrings ? object : pairs;
}

/**
 * Maps an object that is neither plain nor an array.
 * @param {any} value
 * @param {(what: string, hint: string) => never} refuse
 * @returns {unknown}
 */
function convert(value, refuse) {
  if (isPrototypeOf(prototypes.map, value)) return fromMap(value);
  const items = bareArray();
  if (isPrototypeOf(prototypes.set, value)) {
    setForEach(value, (/** @type {unknown} */ item) => (items[items.length] = item));
    return items;
  }
  if (isPrototypeOf(prototypes.error, value)) return { name: value.name, message: value.message };
  if (isPrototypeOf(prototypes.buffer, value)) return native("web.toBase64", new Uint8Array(value));
  if (isView(value)) {
    const name = typedArrayName(value);
    if (name === undefined || name === "Uint8Array" || name === "Uint8ClampedArray") return native("web.toBase64", value);
    for (let i = 0, n = typedArrayLength(value); i < n; i++) items[i] = /** @type {any} */ (value)[i];
    return items;
  }
  if (isPrototypeOf(prototypes.regExp, value)) return regExpToString(value);
  if (isPrototypeOf(prototypes.bigint, value)) return marked(bigintValueOf(value));
  if (isPrototypeOf(prototypes.promise, value)) refuse("a promise", "await it first, or use await Promise.all(...) for an array of them");
  if (isPrototypeOf(prototypes.iterator, value)) refuse("an iterator", "spread it into an array: [...iterator]");
  const tag = value[toStringTag];
  if (tag === "AsyncGenerator") refuse("an async iterator", "collect it into an array: await Array.fromAsync(iterator)");
  if (typeof tag === "string" && keys(value).length === 0) {
    // It would be written as {}: a WeakMap, a Response, a CryptoKey.
    refuse(`an object of type ${tag}`, "read what you need from it, such as Object.fromEntries(it) or await it.text()");
  }
  return value;
}

/**
 * Writes a value as JSON text.
 * @param {unknown} root
 * @param {string} rootName starts the path in an error
 * @param {(fn: Function, holder: unknown, pointer: string) => void} [onFunction] takes functions, which are then null
 * @returns {string | undefined} undefined for undefined
 */
exports.encode = (root, rootName, onFunction) => {
  if (typeof root === "string" || (typeof root === "number" && root <= maxExact && root >= -maxExact)) return stringify(root);
  /** @type {Place | undefined} */
  let place;
  let currentKey = "";

  /** @type {(what: string, hint: string) => never} */
  const refuse = (what, hint) => {
    throw new TypeError(`${rootName}${spell(pathStep, place, currentKey)} is ${what}, which cannot be sent as JSON; ${hint}`);
  };

  const text = stringify(root, function (key, value) {
    if (typeof value === "string" || typeof value === "boolean" || value === undefined || value === null) return value;
    if (typeof value === "number") {
      // Without an exponent it would come back as a BigInt.
      const large = (value > maxExact && value < 1e21) || (value < -maxExact && value > -1e21);
      return large ? marked(toExponential(value)) : value;
    }
    if (typeof value === "bigint") return marked(value);

    while (place && place.written !== this) place = place.parent;
    currentKey = key;
    if (typeof value === "symbol") refuse("a symbol", "use a string");
    if (typeof value === "function") {
      if (!onFunction) refuse("a function", "call it and use what it returns, or leave it out");
      onFunction(value, place?.original, spell(pointerStep, place, key));
      return null;
    }
    for (let outer = place; outer; outer = outer.parent) {
      if (outer.original !== value) continue;
      refuse(`a circular reference to ${rootName}${spell(pathStep, outer.parent, outer.key)}`, "leave it out, or use an id in its place");
    }
    const prototype = getPrototypeOf(value);
    const written = prototype === prototypes.object || prototype === null || isArray(value) ? value : convert(value, refuse);
    if (typeof written === "object") place = { parent: place, key, original: value, written };
    return written;
  });
  return unmarkNumbers(text);
};

/** @type {(key: string, value: unknown) => unknown} */
const unmark = (_key, value) => (typeof value === "string" && startsWith(value, mark) ? BigInt(slice(value, mark.length)) : value);

/**
 * @param {string} text JSON
 * @param {boolean} longDigits whether it may hold an integer beyond 2^53
 * @returns {any}
 */
exports.decode = (text, longDigits) => {
  const withMarks = longDigits ? markBigIntegers(text) : undefined;
  return withMarks === undefined ? parse(text) : parse(withMarks, unmark);
};
