// Values cross as JSON text. JSON.stringify's rules hold, and beyond them
// nothing is lost silently: a value either has a mapping or is an error.
// The exception is an Error's fields, which must not keep a failure from being reported.
//
// JSON.stringify cannot write a number that a double cannot hold, and JSON.parse
// cannot read one. So they are given such a number as a string that starts
// with a mark, which is random and which the program never sees.

const { bareArray, native, uncurry } = require("./host.js");
const { job } = require("./job.js");
const random = require("./random.js");

const { size } = host;
const { BigInt, TypeError, Uint8Array } = globalThis;
const { parse, stringify } = JSON;
const { getPrototypeOf, hasOwn, keys, setPrototypeOf } = Object;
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
const weakGet = uncurry(WeakMap.prototype.get);
const weakSet = uncurry(WeakMap.prototype.set);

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
 * @property {number} depth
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
  if (isPrototypeOf(prototypes.error, value)) return { __proto__: null, name: value.name, message: value.message };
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
  if (tag === "ReadableStream") refuse("a ReadableStream", "read it first: await new Response(stream).text(), or await Array.fromAsync(stream)");
  if (typeof tag === "string" && keys(value).length === 0) {
    // It would be written as {}: a WeakMap, a Response, a CryptoKey.
    refuse(`an object of type ${tag}`, "read what you need from it, such as Object.fromEntries(it) or await it.text()");
  }
  return value;
}

/** @type {WeakMap<object, Uint8Array>} what a Buffer's toJSON gave, and the Buffer */
const standIns = new WeakMap();
let encodings = 0;

exports.isEncoding = () => encodings > 0;

/**
 * Has an object cross as these bytes. JSON.stringify calls toJSON first, and shows its replacer only the result.
 * @template {object} T
 * @param {T} object
 * @param {Uint8Array} bytes
 */
exports.standIn = (object, bytes) => {
  weakSet(standIns, object, bytes);
  return object;
};

/** @param {unknown} value a primitive other than a symbol */
function fromPrimitive(value) {
  if (typeof value === "bigint") return marked(value);
  // Without an exponent it would come back as a BigInt.
  const large = typeof value === "number" && ((value > maxExact && value < 1e21) || (value < -maxExact && value > -1e21));
  return large ? marked(toExponential(value)) : value;
}

/** @param {unknown} value */
const isPrimitive = (value) => value === null || (typeof value !== "object" && typeof value !== "function" && typeof value !== "symbol");

/** @type {(value: object, refuse: (what: string, hint: string) => never) => any} */
function fromObject(value, refuse) {
  const prototype = getPrototypeOf(value);
  return prototype === prototypes.object || prototype === null || isArray(value) ? value : convert(value, refuse);
}

/** @type {(value: unknown, place: Place | undefined) => Place | undefined} where the value is being written already */
function placeOf(value, place) {
  while (place && place.original !== value) place = place.parent;
  return place;
}

/**
 * Visits an error's own fields, but not its name, its message or its stack.
 * @param {any} error
 * @param {(key: string, value: unknown) => void} visit
 */
function forEachField(error, visit) {
  const names = setPrototypeOf(keys(error), null);
  const fields = setPrototypeOf({}, null);
  for (let i = 0; i < names.length; i++) fields[names[i]] = true;
  // The language makes these two non-enumerable.
  fields.cause = hasOwn(error, "cause");
  fields.errors = hasOwn(error, "errors");
  for (const key in fields) {
    if (!fields[key] || key === "name" || key === "message" || key === "stack") continue;
    try {
      const value = error[key];
      if (typeof value !== "function") visit(key, value);
    } catch {
      // A getter or a toJSON threw, or the field is too large.
    }
  }
}

// An error may hold a client or a request, and through it much of the heap. These bound the work of following it.
const maxFieldDepth = 64;
const maxFieldsCost = 16 << 20;
const costOfValue = 16;
/** A field that costs no more than this is written however much the others have cost. */
const smallField = 1024;

/** @returns {never} */
function leaveOut() {
  throw undefined;
}

/**
 * Writes one field of an error, leaving out whatever in it cannot cross. It throws if the field is too large.
 * @param {string} name
 * @param {unknown} field
 * @param {Place} owner the error's
 * @param {{cost: number}} spent by the errors of one value
 * @returns {string} "name":value, or nothing
 */
function encodeField(name, field, owner, spent) {
  // One field gets half of what is left, so that it cannot crowd out the rest.
  const ceiling = spent.cost + smallField + (spent.cost < maxFieldsCost ? (maxFieldsCost - spent.cost) / 2 : 0);
  let place = owner;
  const text = stringify({ __proto__: null, [name]: field }, function (key, given) {
    spent.cost += costOfValue + key.length + (typeof given === "string" ? given.length : 0);
    if (spent.cost > ceiling) leaveOut();
    if (isPrimitive(given)) return fromPrimitive(given);
    while (place !== owner && place.written !== this) place = /** @type {Place} */ (place.parent);
    if (typeof given !== "object" || place.depth - owner.depth > maxFieldDepth || placeOf(given, place)) return undefined;
    const value = weakGet(standIns, given) ?? given;
    if (isView(value) || isPrototypeOf(prototypes.buffer, value)) {
      if (spent.cost + value.byteLength > ceiling) leaveOut();
      spent.cost += value.byteLength;
    }
    let written;
    try {
      written = fromObject(value, leaveOut);
    } catch {
      return undefined;
    }
    if (isPrototypeOf(prototypes.error, value)) forEachField(value, (inner, item) => (written[inner] = item));
    if (typeof written === "object") place = { parent: place, key, original: value, written, depth: place.depth + 1 };
    return written;
  });
  return /** @type {string} */ (unmarkNumbers(slice(text, 1, -1)));
}

/** The key that keeps the place of an error's fields until the size of the rest is known. */
const fieldsKey = () => `@${marked("")}`;

/**
 * Puts in those of the errors' fields that fit.
 * @param {string} text
 * @param {string[][]} errors the fields of each, by the number in its place
 * @param {number} limit in bytes
 */
function withFields(text, errors, limit) {
  const gap = `"${fieldsKey()}":`;
  let room = limit - size(text) + errors.length * (gap.length + 2);
  let out = "";
  let copied = 0;
  for (let i = 0; i < errors.length; i++) {
    const start = indexOf(text, gap, copied);
    let comma = text[start - 1] === "," ? "," : "";
    out += slice(text, copied, start - comma.length);
    copied = indexOf(text, "}", start);
    const fields = errors[+slice(text, start + gap.length, copied)];
    for (let j = 0; j < fields.length; j++) {
      const bytes = size(fields[j]) + 1;
      if (bytes > room) continue;
      room -= bytes;
      out += comma + fields[j];
      comma = ",";
    }
  }
  return out + slice(text, copied);
}

/** What a provider's and a tool's names can add to an input. */
const maxNames = 512;

/**
 * Writes a value as JSON text.
 * @param {unknown} root
 * @param {"input" | "result"} rootName starts the path in an error
 * @param {(fn: Function, holder: unknown, pointer: string) => void} [onFunction] takes functions, which are then null
 * @returns {string | undefined} undefined for undefined
 */
exports.encode = (root, rootName, onFunction) => {
  if (typeof root === "string" || (typeof root === "number" && root <= maxExact && root >= -maxExact)) return stringify(root);
  /** @type {Place | undefined} */
  let place;
  let currentKey = "";
  /** @type {string[][] | undefined} the fields of each error that has any */
  let errors;
  const spent = { cost: 0 };

  /** @type {(what: string, hint: string) => never} */
  const refuse = (what, hint) => {
    throw new TypeError(`${rootName}${spell(pathStep, place, currentKey)} is ${what}, which cannot be sent as JSON; ${hint}`);
  };

  /** @param {Place} error */
  function noteFields(error) {
    const fields = bareArray();
    forEachField(error.original, (key, value) => {
      const field = encodeField(key, value, error, spent);
      if (field !== "") fields[fields.length] = field;
    });
    if (fields.length === 0) return;
    errors ??= bareArray();
    errors[errors.length] = fields;
    /** @type {any} */ (error.written)[fieldsKey()] = errors.length - 1;
  }

  /** @type {(this: unknown, key: string, given: any) => unknown} */
  function replace(key, given) {
    if (isPrimitive(given)) return fromPrimitive(given);
    while (place && place.written !== this) place = place.parent;
    currentKey = key;
    if (typeof given === "symbol") refuse("a symbol", "use a string");
    if (typeof given === "function") {
      if (!onFunction) refuse("a function", "call it and use what it returns, or leave it out");
      onFunction(given, place?.original, spell(pointerStep, place, key));
      return null;
    }
    const value = weakGet(standIns, given) ?? given;
    const outer = placeOf(value, place);
    if (outer) refuse(`a circular reference to ${rootName}${spell(pathStep, outer.parent, outer.key)}`, "leave it out, or use an id in its place");
    const written = fromObject(value, refuse);
    if (typeof written !== "object") return written;
    place = { parent: place, key, original: value, written, depth: place ? place.depth + 1 : 0 };
    if (written !== value && isPrototypeOf(prototypes.error, value)) noteFields(place);
    return written;
  }

  encodings++;
  try {
    const text = unmarkNumbers(stringify(root, replace));
    if (!errors) return text;
    return withFields(/** @type {string} */ (text), errors, rootName === "input" ? job.message - maxNames : job.response < job.message ? job.response : job.message);
  } finally {
    encodings--;
  }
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
