// What each kind of object consists of, for inspect.js.
//
// Properties are read through their descriptors, so that showing an object runs
// none of its getters. An error's name, message and stack are the exception.

const { typedArrayName } = require("./interface.js");

const { inspectPromise } = host;

const { apply, getOwnPropertyDescriptor, getPrototypeOf, ownKeys } = Reflect;

/**
 * @typedef {import("./inspect.js").ValuePrinter} Printer
 *
 * @typedef {object} Shape
 * @property {string} name What stands for the object beyond the depth limit.
 * @property {string} head What comes before the brackets.
 * @property {string} brackets
 * @property {boolean} bare Whether empty brackets are left out.
 * @property {boolean} isEmpty
 * @property {() => string[]} items The entries that are no properties.
 * @property {(string | symbol)[]} keys The properties to show.
 * @property {Function | undefined} custom The object's own way to be shown.
 *
 * @typedef {Partial<Shape> & {size?: number}} Kind
 */

// A proxy can make a prototype chain endless.
const maxPrototypes = 64;
// Listing an array's other properties lists every index too, so a longer one goes without.
const maxLengthWithProperties = 10_000;
// How far a run of holes is followed.
const maxHoles = 100_000;
const maxBufferBytes = 50;

/** What looking through entries costs, shown or not. It has a cap, so that a huge object still shows its first ones. */
const scanCost = (/** @type {number} */ count) => Math.min(count / 8, 16 * 1024);

const customInspect = Symbol.for("nodejs.util.inspect.custom");

/**
 * Finds a data property, own or inherited.
 * @param {object | null} object
 * @param {PropertyKey} key
 * @returns {any}
 */
function lookUp(object, key) {
  for (let i = 0; object !== null && i < maxPrototypes; i++, object = getPrototypeOf(object)) {
    const descriptor = getOwnPropertyDescriptor(object, key);
    if (descriptor) return descriptor.value;
  }
  return undefined;
}

/** @param {unknown} fn */
function nameOf(fn) {
  const name = typeof fn === "function" ? getOwnPropertyDescriptor(fn, "name")?.value : undefined;
  return typeof name === "string" ? name.slice(0, 256) : "";
}

/**
 * Reads an object through a built-in getter, which throws unless it is truly of that type.
 * @param {object} prototype
 * @param {string} key
 * @param {object} value
 * @returns {any}
 */
const builtin = (prototype, key, value) => apply(/** @type {Function} */ (getOwnPropertyDescriptor(prototype, key)?.get), value, []);

/**
 * @template T
 * @param {Printer} printer
 * @param {Iterable<T>} source
 * @param {number} size
 * @param {(item: T) => string} show
 */
function list(printer, source, size, show) {
  /** @type {string[]} */
  const entries = [];
  for (const item of source) {
    if (!printer.hasRoom(entries)) return [...entries, printer.omitted(size - entries.length)];
    entries.push(show(item));
  }
  return entries;
}

/**
 * @param {Printer} printer
 * @param {object} array
 * @param {number} length
 */
function elements(printer, array, length) {
  /** @type {string[]} */
  const entries = [];
  let index = 0;
  while (index < length && printer.hasRoom(entries)) {
    const start = index;
    while (index < length && index - start < maxHoles && !Object.hasOwn(array, index)) index++;
    const holes = index - start;
    printer.spend(scanCost(holes));
    if (holes === 0) entries.push(printer.property(getOwnPropertyDescriptor(array, index++)));
    else entries.push(printer.clip(`<${holes} empty item${holes === 1 ? "" : "s"}>`));
    if (holes === maxHoles) break;
  }
  return index < length ? [...entries, printer.omitted(length - index)] : entries;
}

/**
 * @param {object} value
 * @param {Printer} printer
 */
function enumerableKeys(value, printer) {
  const keys = ownKeys(value);
  printer.spend(scanCost(keys.length));
  return keys.filter((key) => Object.prototype.propertyIsEnumerable.call(value, key));
}

/**
 * The properties of an array or the like, beside its elements.
 * @param {object} value
 * @param {number} length
 * @param {Printer} printer
 */
function extraKeys(value, length, printer) {
  if (length > maxLengthWithProperties) return [];
  return enumerableKeys(value, printer).filter((key) => typeof key !== "string" || !/^(0|[1-9]\d*)$/.test(key));
}

/**
 * @param {Function} fn
 * @param {string} type The name of its constructor, such as AsyncFunction.
 */
function functionHead(fn, type) {
  const name = nameOf(fn);
  if (!/^class\b(?!\s*\()/.test(Function.prototype.toString.call(fn))) return `[${type || "Function"}${name ? `: ${name}` : " (anonymous)"}]`;
  const parent = nameOf(getPrototypeOf(fn));
  return `[class ${name || "(anonymous)"}${parent && ` extends ${parent}`}]`;
}

/**
 * Drops a stack's heading, whose message may quote the frames of another error.
 * @param {string} stack
 * @param {string} message
 */
function framesOf(stack, message) {
  const messageStart = stack.indexOf(message);
  const start = stack.indexOf("\n    at ", messageStart < 0 ? 0 : messageStart + message.length);
  return start < 0 ? "" : stack.slice(start);
}

/**
 * @param {Error} error
 * @param {string} type
 * @param {Printer} printer
 * @returns {Kind}
 */
function errorKind(error, type, printer) {
  const { name, message, stack } = error;
  const label = name === "Error" && type.endsWith("Error") ? type : String(name);
  const text = printer.clip(message === "" ? label : `${label}: ${String(message)}`);
  // The stack's own first line is stale if the name or the message changed later.
  const frames = typeof stack === "string" ? printer.clip(framesOf(stack, String(message))) : "";
  const keys = enumerableKeys(error, printer).filter((key) => key !== "name" && key !== "message" && key !== "stack");
  for (const key of ["cause", "errors"]) {
    if (Object.hasOwn(error, key) && !keys.includes(key)) keys.push(key);
  }
  return { head: printer.isNested && !frames ? `[${text}]` : text + frames, bare: true, keys };
}

/** @type {Record<string, string[] | undefined>} What the web platform's objects keep in getters, by their string tag. */
const attributes = Object.setPrototypeOf(
  {
    URL: ["href", "origin", "protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "searchParams", "hash"],
    TextEncoder: ["encoding"],
    TextDecoder: ["encoding", "fatal", "ignoreBOM"],
    Event: ["type", "defaultPrevented", "cancelable"],
    CustomEvent: ["type", "defaultPrevented", "cancelable", "detail"],
    AbortController: ["signal"],
    AbortSignal: ["aborted"],
    Request: ["method", "url", "headers", "redirect", "bodyUsed"],
    Response: ["status", "statusText", "ok", "url", "redirected", "headers", "bodyUsed"],
    ReadableStream: ["locked"],
    WritableStream: ["locked"],
    TransformStream: ["readable", "writable"],
    TextEncoderStream: ["encoding", "readable", "writable"],
    TextDecoderStream: ["encoding", "fatal", "ignoreBOM", "readable", "writable"],
    CompressionStream: ["readable", "writable"],
    DecompressionStream: ["readable", "writable"],
    CountQueuingStrategy: ["highWaterMark"],
    ByteLengthQueuingStrategy: ["highWaterMark"],
    Blob: ["size", "type"],
    File: ["name", "size", "type", "lastModified"],
    CryptoKey: ["type", "extractable", "algorithm", "usages"],
    DataView: ["byteLength", "byteOffset", "buffer"],
  },
  null,
);

/**
 * Tells an object's kind by its string tag. This throws for an object that only claims the tag.
 * @param {any} value
 * @param {unknown} tag
 * @param {string} type
 * @param {Printer} printer
 * @returns {Kind | undefined}
 */
function taggedKind(value, tag, type, printer) {
  const show = (/** @type {unknown} */ item) => printer.show(item);
  const showPair = (/** @type {unknown[]} */ [key, item]) => `${show(key)} => ${show(item)}`;
  switch (tag) {
    case "Map": {
      const size = builtin(Map.prototype, "size", value);
      return { head: `${type}(${size})`, size, items: () => list(printer, Map.prototype.entries.call(value), size, showPair) };
    }
    case "Set": {
      const size = builtin(Set.prototype, "size", value);
      return { head: `${type}(${size})`, size, items: () => list(printer, Set.prototype.values.call(value), size, show) };
    }
    case "Headers":
    case "FormData":
    case "URLSearchParams": {
      const pairs = [...value];
      printer.spend(scanCost(pairs.length));
      return { size: pairs.length, items: () => list(printer, pairs, pairs.length, showPair) };
    }
    case "ArrayBuffer": {
      const length = builtin(ArrayBuffer.prototype, "byteLength", value);
      const bytes = length === 0 ? [] : [...new Uint8Array(value, 0, Math.min(length, maxBufferBytes))];
      const hex = bytes.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");
      const rest = length > bytes.length ? ` ... ${length - bytes.length} more bytes` : "";
      return { size: 1, items: () => [printer.clip(`[Uint8Contents]: <${hex}${rest}>`), `byteLength: ${length}`] };
    }
    case "WeakMap":
    case "WeakSet":
      return { size: 1, items: () => [printer.clip("<items unknown>")] };
    case "WeakRef": {
      const target = WeakRef.prototype.deref.call(value);
      return { size: 1, items: () => [show(target)] };
    }
    case "Promise": {
      const promise = inspectPromise(value);
      if (promise === undefined) return undefined;
      const state = ["pending", "fulfilled", "rejected"][promise[0]];
      if (state === "pending") return { size: 1, items: () => [printer.clip("<pending>")] };
      return { size: 1, items: () => [(state === "rejected" ? "<rejected> " : "") + show(promise[1])] };
    }
  }
  if (typeof tag !== "string") return undefined;
  // Reading an iterator would use it up, and empty braces would say that it holds nothing.
  if (/ Iterator$|^Iterator Helper$|^Generator$/.test(tag)) return { size: 1, items: () => [printer.clip("<spread it for its items>")] };
  const names = attributes[tag];
  if (!names) return undefined;
  const values = names.map((name) => value[name]);
  return { size: 1, items: () => names.map((name, i) => `${printer.clip(name)}: ${show(values[i])}`) };
}

/**
 * @param {any} value
 * @param {string} type The name of its constructor.
 * @param {unknown} tag
 * @param {Printer} printer
 * @returns {Kind | undefined} Undefined for an ordinary object.
 */
function kindOf(value, type, tag, printer) {
  if (typeof value === "function") return { head: functionHead(value, type), bare: true };
  if (Array.isArray(value) || typedArrayName(value)) {
    const size = Array.isArray(value) ? lookUp(value, "length") : builtin(Object.getPrototypeOf(Uint8Array.prototype), "length", value);
    const head = type === "Array" ? "" : `${type || "Array"}(${size})`;
    return { head, brackets: "[]", size, keys: extraKeys(value, size, printer), items: () => elements(printer, value, size) };
  }
  if (getPrototypeOf(value) === Object.prototype) return undefined;
  try {
    if (value instanceof Error) return errorKind(value, type, printer);
    if (value instanceof RegExp) {
      builtin(RegExp.prototype, "source", value);
      return { head: printer.clip(RegExp.prototype.toString.call(value)), bare: true };
    }
    if (value instanceof Date) {
      const valid = !Number.isNaN(Date.prototype.getTime.call(value));
      return { head: valid ? Date.prototype.toISOString.call(value) : "Invalid Date", bare: true };
    }
    const box = [Boolean, Number, String, BigInt, Symbol].find((candidate) => value instanceof candidate);
    if (!box) return taggedKind(value, tag, type, printer);
    const inner = apply(box.prototype.valueOf, value, []);
    return { head: `[${box.name}: ${printer.show(inner)}]`, bare: true, keys: extraKeys(value, inner.length ?? 0, printer) };
  } catch {
    // It has a built-in's prototype and not its insides: a proxy, say. Exceptions are slow.
    printer.spend(100);
    return undefined;
  }
}

/**
 * @param {object} value
 * @param {Printer} printer
 * @returns {Shape}
 */
exports.shapeOf = (value, printer) => {
  const prototype = getPrototypeOf(value);
  const type = prototype === null ? "" : nameOf(lookUp(prototype, "constructor"));
  const tag = lookUp(value, Symbol.toStringTag);
  const custom = lookUp(value, customInspect);
  const kind = kindOf(value, type, tag, printer);
  const keys = kind?.keys ?? enumerableKeys(value, printer);

  let head = prototype === null ? "[Object: null prototype]" : type || "Object";
  if (typeof tag === "string" && tag !== "" && !head.includes(tag)) head += ` [${printer.clip(tag)}]`;
  return {
    name: type || "Object",
    head: kind?.head ?? (head === "Object" ? "" : head),
    brackets: kind?.brackets ?? "{}",
    bare: kind?.bare ?? false,
    isEmpty: keys.length === 0 && !kind?.size,
    items: kind?.items ?? (() => []),
    keys,
    custom: typeof custom === "function" ? custom : undefined,
  };
};
