// Values cross as JSON text. JSON.stringify's rules hold, and beyond them
// nothing is lost silently: a value either has a mapping or is an error.
//
// JSON.stringify cannot write a number that a double cannot hold, and JSON.parse
// cannot read one. So such a number travels between here and Go as a string
// that starts with a mark, which is random and which the program never sees.

const { native, uncurry } = require("./host.js");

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

/** @type {string} */
const mark = native("mark");
const maxExact = 2 ** 53;

/**
 * An object that is being written, and the way to it from the root.
 * @typedef {object} Place
 * @property {Place | undefined} parent
 * @property {string} key
 * @property {object} original
 * @property {object} written what stands for the original in the JSON
 */

/** @returns {unknown[]} an array that no setter on Array.prototype can reach */
const bareArray = () => setPrototypeOf([], null);

/**
 * Spells out a path, in Go, one step at a time.
 * @param {"path" | "pointer"} style
 * @param {Place | undefined} place
 * @param {string} key
 * @returns {string}
 */
function spell(style, place, key) {
  let text = "";
  for (; place; key = place.key, place = place.parent) text = native(style, key, isArray(place.written)) + text;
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
  if (isPrototypeOf(prototypes.buffer, value)) return native("base64", new Uint8Array(value));
  if (isView(value)) {
    const name = typedArrayName(value);
    if (name === undefined || name === "Uint8Array" || name === "Uint8ClampedArray") return native("base64", value);
    for (let i = 0, n = typedArrayLength(value); i < n; i++) items[i] = /** @type {any} */ (value)[i];
    return items;
  }
  if (isPrototypeOf(prototypes.regExp, value)) return regExpToString(value);
  if (isPrototypeOf(prototypes.bigint, value)) return mark + bigintValueOf(value);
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
 * Writes a value as JSON text with marked numbers.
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
    throw new TypeError(`${rootName}${spell("path", place, currentKey)} is ${what}, which cannot be sent as JSON; ${hint}`);
  };

  return stringify(root, function (key, value) {
    if (typeof value === "string" || typeof value === "boolean" || value === undefined || value === null) return value;
    if (typeof value === "number") {
      // Without an exponent it would come back as a BigInt.
      const large = (value > maxExact && value < 1e21) || (value < -maxExact && value > -1e21);
      return large ? mark + toExponential(value) : value;
    }
    if (typeof value === "bigint") return mark + value;

    while (place && place.written !== this) place = place.parent;
    currentKey = key;
    if (typeof value === "symbol") refuse("a symbol", "use a string");
    if (typeof value === "function") {
      if (!onFunction) refuse("a function", "call it and use what it returns, or leave it out");
      onFunction(value, place?.original, spell("pointer", place, key));
      return null;
    }
    for (let outer = place; outer; outer = outer.parent) {
      if (outer.original !== value) continue;
      refuse(`a circular reference to ${rootName}${spell("path", outer.parent, outer.key)}`, "leave it out, or use an id in its place");
    }
    const prototype = getPrototypeOf(value);
    const written = prototype === prototypes.object || prototype === null || isArray(value) ? value : convert(value, refuse);
    if (typeof written === "object") place = { parent: place, key, original: value, written };
    return written;
  });
};

/** @type {(key: string, value: unknown) => unknown} */
const unmark = (_key, value) => (typeof value === "string" && startsWith(value, mark) ? BigInt(slice(value, mark.length)) : value);

/**
 * Reads JSON text from Go.
 * @param {string} text
 * @param {boolean} marked whether it holds marked numbers
 * @returns {any}
 */
exports.decode = (text, marked) => (marked ? parse(text, unmark) : parse(text));
