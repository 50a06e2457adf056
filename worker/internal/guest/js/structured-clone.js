// structuredClone: HTML's structured serialisation and deserialisation, in one pass.

const { requireArguments, toOptions, typedArrayName } = require("./interface.js");

const errorTypes = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const boxTypes = [Boolean, Number, String, BigInt];

// The string tags of objects whose state is out of a clone's reach.
const opaqueTags = new RegExp(
  "^(Promise|Weak(Map|Set|Ref)|FinalizationRegistry|Symbol|(Async)?Generator|.* Iterator|Iterator Helper|Intl\\..*|" +
    "URL|URLSearchParams|Text(En|De)coder|(Custom)?Event|EventTarget|Abort(Controller|Signal)|" +
    "Headers|Request|Response|FormData|(Subtle)?Crypto|" +
    "(Readable|Writable|Transform)(Byte)?Stream.*|(Text(En|De)coder|(C|Dec)ompression)Stream|(Count|ByteLength)QueuingStrategy)$",
);

/** @param {string} message */
const dataCloneError = (message) => new (require("./dom-exception.js").DOMException)(message, "DataCloneError");

/**
 * Copies an object that holds no other, if this is one.
 * @param {any} value
 * @returns {object | undefined}
 */
function copyLeaf(value) {
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof ArrayBuffer) {
    if (value.detached) throw dataCloneError("A detached ArrayBuffer could not be cloned");
    return new Uint8Array(value).slice().buffer;
  }
  const box = boxTypes.find((type) => value instanceof type);
  if (box) return Object(Reflect.apply(box.prototype.valueOf, value, []));

  const tag = value[Symbol.toStringTag];
  if (typeof tag !== "string") return undefined;
  if (opaqueTags.test(tag)) throw dataCloneError(`#<${tag}> could not be cloned`);
  switch (tag) {
    case "DOMException":
      return withStack(new (require("./dom-exception.js").DOMException)(value.message, value.name), value);
    case "Blob":
      return new (require("./blob.js").Blob)([value], { type: value.type });
    case "File":
      return new (require("./blob.js").File)([value], value.name, { type: value.type, lastModified: value.lastModified });
    case "CryptoKey":
      // A key cannot change, and a copy would count against the cap on keys.
      return value;
  }
  return undefined;
}

/**
 * @param {Error} copy
 * @param {Error} original
 */
function withStack(copy, original) {
  return Object.defineProperty(copy, "stack", { value: original.stack, writable: true, configurable: true });
}

/**
 * Makes the copy of an object, without what it holds.
 * @param {any} value
 * @param {(value: unknown) => any} copyOf
 * @returns {{copy: any, fill?: () => void}}
 */
function begin(value, copyOf) {
  if (Array.isArray(value)) return withProperties(new Array(value.length), value, copyOf);
  if (Object.getPrototypeOf(value) === Object.prototype) return withProperties({}, value, copyOf);
  if (ArrayBuffer.isView(value)) {
    const name = typedArrayName(value);
    const View = name ? Reflect.get(globalThis, name) : DataView;
    return { copy: new View(copyOf(value.buffer), value.byteOffset, value.byteLength / (View.BYTES_PER_ELEMENT ?? 1)) };
  }
  if (value instanceof Map) {
    const copy = new Map();
    return { copy, fill: () => Map.prototype.forEach.call(value, (item, key) => copy.set(copyOf(key), copyOf(item))) };
  }
  if (value instanceof Set) {
    const copy = new Set();
    return { copy, fill: () => Set.prototype.forEach.call(value, (item) => copy.add(copyOf(item))) };
  }
  const leaf = copyLeaf(value);
  if (leaf) return { copy: leaf };
  if (!(value instanceof Error)) return withProperties({}, value, copyOf);

  const type = errorTypes.find(({ name }) => name === value.name) ?? Error;
  const message = Object.hasOwn(value, "message") ? value.message : undefined;
  const hasCause = Object.hasOwn(value, "cause");
  const copy = withStack(new type(message, hasCause ? { cause: undefined } : undefined), value);
  return { copy, fill: hasCause ? () => (copy.cause = copyOf(value.cause)) : undefined };
}

/**
 * @param {any} copy
 * @param {any} value
 * @param {(value: unknown) => any} copyOf
 */
function withProperties(copy, value, copyOf) {
  const fill = () => {
    for (const key of Object.keys(value)) {
      const item = copyOf(value[key]);
      // Assigning to an inherited name, such as __proto__, could run a setter.
      if (key in copy) Object.defineProperty(copy, key, { value: item, writable: true, enumerable: true, configurable: true });
      else copy[key] = item;
    }
  };
  return { copy, fill };
}

/**
 * @template T
 * @param {T} value
 * @param {{transfer?: Iterable<ArrayBuffer>}} [options]
 * @returns {T}
 */
exports.structuredClone = function structuredClone(value, options = undefined) {
  requireArguments("structuredClone", arguments.length, "value");
  const transfer = [...(toOptions(options, "structuredClone").transfer ?? [])];
  if (!transfer.every((buffer) => buffer instanceof ArrayBuffer && !buffer.detached) || new Set(transfer).size < transfer.length) {
    throw dataCloneError("Only ArrayBuffers can be transferred, each of them once");
  }

  const copies = new Map();
  // A list of work instead of recursion, so that a long chain cannot overflow the stack.
  /** @type {(() => void)[]} */
  const unfilled = [];
  /** @param {unknown} item */
  function copyOf(item) {
    if (typeof item === "function") throw dataCloneError(`The function ${item.name || "(anonymous)"} could not be cloned`);
    if (typeof item === "symbol") throw dataCloneError(`${String(item)} could not be cloned`);
    if (typeof item !== "object" || item === null) return item;
    if (copies.has(item)) return copies.get(item);
    const { copy, fill } = begin(item, copyOf);
    copies.set(item, copy);
    if (fill) unfilled.push(fill);
    return copy;
  }

  const clone = copyOf(value);
  for (let fill; (fill = unfilled.pop()); ) fill();
  for (const buffer of transfer) buffer.transfer(0);
  return clone;
};
