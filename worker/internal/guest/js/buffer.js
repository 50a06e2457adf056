// Node's Buffer. There is no pool: each one that is made has an ArrayBuffer of its own, filled with zeros.

const { findEncoding, hexPairs, utf8, utf16le } = require("./buffer-encodings.js");
const { numberMethods } = require("./buffer-numbers.js");
const { typedArrayName } = require("./interface.js");
const { coded, invalidType, outOfBounds, outOfRange, requireInteger } = require("./node-errors.js");
const { inspect } = require("./inspect.js");
const { isEncoding, standIn } = require("./values.js");

const maxLength = 2 ** 32;
const maxBytesShown = 50;
const { fill, indexOf, lastIndexOf, set } = Uint8Array.prototype;

/**
 * @param {unknown} value
 * @returns {value is Uint8Array}
 */
const isBytes = (value) => typedArrayName(value) === "Uint8Array";

/** @type {(value: unknown, name: string) => void} */
function requireBytes(value, name) {
  if (!isBytes(value)) throw invalidType(name, "an instance of Buffer or Uint8Array", value);
}

/**
 * @param {unknown} name
 * @returns {import("./buffer-encodings.js").Encoding}
 */
function encodingOf(name) {
  const found = name === undefined ? utf8 : findEncoding(name);
  if (!found) throw coded(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${name}`);
  return found;
}

/** @type {(value: any, max: number) => number} */
const clamp = (value, max) => Math.min(Math.max(Math.trunc(value) || 0, 0), max);

/** @type {(bytes: Uint8Array, start: number, end: number) => Uint8Array} A plain view, which is empty if the range is. */
const range = (bytes, start, end) => (start < end ? new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start) : new Uint8Array(0));

/** @type {(a: Uint8Array, b: Uint8Array) => number} */
function compare(a, b) {
  for (let i = 0; i < a.length && i < b.length; i++) if (a[i] !== b[i]) return a[i] < b[i] ? -1 : 1;
  return Math.sign(a.length - b.length);
}

/**
 * @param {Uint8Array} bytes
 * @param {unknown} value
 * @param {any} offset
 * @param {unknown} encodingName
 * @param {1 | -1} step
 */
function search(bytes, value, offset, encodingName, step) {
  if (typeof offset === "string") [offset, encodingName] = [undefined, offset];
  let at = Math.trunc(offset);
  if (Number.isNaN(at)) at = step > 0 ? 0 : bytes.length;
  if (at < 0) at += bytes.length;

  let needle = value;
  if (typeof value === "number") needle = Uint8Array.of(value);
  else if (typeof value === "string") needle = encodingOf(encodingName).toBytes(value);
  if (!isBytes(needle)) throw invalidType("value", "one of type number or string or an instance of Buffer or Uint8Array", value);
  if (needle.length === 0) return clamp(at, bytes.length);

  const unit = typeof value !== "number" && findEncoding(encodingName) === utf16le ? 2 : 1;
  const last = bytes.length - needle.length;
  at = step > 0 ? Math.max(at, 0) : Math.min(at, last);
  for (at -= at % unit; at >= 0 && at <= last; at += step) {
    at = (step > 0 ? indexOf : lastIndexOf).call(bytes, needle[0], at);
    if (at < 0) break;
    let matched = 1;
    while (matched < needle.length && bytes[at + matched] === needle[matched]) matched++;
    if (matched === needle.length && at % unit === 0) return at;
  }
  return -1;
}

/**
 * @template {Uint8Array} T
 * @param {T} bytes
 * @param {number} width
 */
function swap(bytes, width) {
  if (bytes.length % width !== 0) throw coded(RangeError, "ERR_INVALID_BUFFER_SIZE", `Buffer size must be a multiple of ${8 * width}-bits`);
  for (let start = 0; start < bytes.length; start += width) {
    for (let i = start, j = start + width - 1; i < j; i++, j--) {
      const byte = bytes[i];
      bytes[i] = bytes[j];
      bytes[j] = byte;
    }
  }
  return bytes;
}

/** The class behind Buffer, whose own constructor takes other arguments than a typed array's. */
class Bytes extends Uint8Array {
  /**
   * @param {unknown} [encoding]
   * @param {number} [start]
   * @param {number} [end]
   */
  toString(encoding = undefined, start = 0, end = this.length) {
    const bytes = range(this, clamp(start, this.length), clamp(end, this.length));
    return bytes.length === 0 ? "" : encodingOf(encoding).toText(bytes);
  }

  /** @param {unknown} [key] JSON.stringify gives one. */
  toJSON(key = undefined) {
    const list = () => Array.from(range(this, 0, this.length));
    if (typeof key !== "string" || !isEncoding()) return { type: "Buffer", data: list() };
    // It is about to cross as bytes, so the list is made only if a program's own toJSON or getter wants it.
    return standIn({ type: "Buffer", get data() { return list(); } }, this);
  }

  [Symbol.for("nodejs.util.inspect.custom")]() {
    const shown = Array.from(range(this, 0, Math.min(this.length, maxBytesShown)), (byte) => hexPairs[byte]);
    const rest = this.length - shown.length;
    return `<Buffer ${shown.join(" ")}${rest > 0 ? ` ... ${rest} more byte${rest === 1 ? "" : "s"}` : ""}>`;
  }

  /**
   * Unlike a typed array's, it shares the bytes.
   * @param {number} [start]
   * @param {number} [end]
   */
  slice(start, end) {
    return this.subarray(start, end);
  }

  /**
   * @param {unknown} text
   * @param {any} [offset]
   * @param {any} [length]
   * @param {unknown} [encodingName] It may come in place of either number.
   */
  write(text, offset, length, encodingName) {
    if (typeof offset === "string" && length === undefined) [offset, encodingName] = [0, offset];
    else if (typeof length === "string") [length, encodingName] = [undefined, length];
    const start = offset === undefined ? 0 : requireInteger(offset, "offset", 0, this.length);
    const room = Math.min(this.length - start, length === undefined ? Infinity : requireInteger(length, "length", 0, this.length));
    const { toBytes, cut } = encodingOf(encodingName || undefined);
    if (typeof text !== "string") throw invalidType("string", "of type string", text);
    const bytes = toBytes(text);
    const written = bytes.length <= room ? bytes.length : (cut?.(bytes, room) ?? room);
    set.call(this, range(bytes, 0, written), start);
    return written;
  }

  /**
   * @param {any} value
   * @param {any} [offset]
   * @param {any} [end]
   * @param {unknown} [encodingName] It may come in place of either number.
   */
  fill(value, offset, end, encodingName) {
    let pattern = ArrayBuffer.isView(value) ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength) : undefined;
    if (typeof value === "string") {
      if (typeof offset === "string") [offset, encodingName] = [undefined, offset];
      else if (typeof end === "string") [end, encodingName] = [undefined, end];
      const { toBytes } = encodingOf(encodingName || undefined);
      if (value !== "") pattern = toBytes(value);
    }
    const start = offset === undefined ? 0 : requireInteger(offset, "offset", 0, maxLength);
    const target = range(this, start, offset === undefined || end === undefined ? this.length : requireInteger(end, "end", 0, this.length));
    if (target.length === 0) return this;
    if (pattern?.length === 0) throw coded(TypeError, "ERR_INVALID_ARG_VALUE", `The argument 'value' is invalid. Received ${inspect(value)}`);
    if (!pattern) {
      fill.call(target, value);
      return this;
    }
    target.set(pattern.subarray(0, target.length));
    for (let filled = pattern.length; filled < target.length; filled *= 2) target.copyWithin(filled, 0, filled);
    return this;
  }

  /** @param {Uint8Array} target */
  copy(target, targetStart = 0, sourceStart = 0, sourceEnd = this.length) {
    requireBytes(target, "target");
    const [to, start, end] = [targetStart, sourceStart, sourceEnd].map((index) => (Number.isFinite(+index) ? Math.floor(index) : 0));
    if (to < 0) throw outOfRange("targetStart", ">= 0", to);
    if (start < 0 || start > this.length) throw outOfRange("sourceStart", `>= 0 and <= ${this.length}`, start);
    if (end < 0) throw outOfRange("sourceEnd", ">= 0", end);
    const bytes = range(this, start, Math.min(end, this.length, start + target.length - to));
    if (bytes.length > 0) set.call(target, bytes, to);
    return bytes.length;
  }

  /** @param {Uint8Array} other */
  equals(other) {
    requireBytes(other, "otherBuffer");
    return this.length === other.length && compare(this, other) === 0;
  }

  /** @param {Uint8Array} target */
  compare(target, targetStart = 0, targetEnd = target?.length, sourceStart = 0, sourceEnd = this.length) {
    requireBytes(target, "target");
    const theirs = range(target, requireInteger(targetStart, "targetStart", 0, maxLength), requireInteger(targetEnd, "targetEnd", 0, target.length));
    return compare(range(this, requireInteger(sourceStart, "sourceStart", 0, maxLength), requireInteger(sourceEnd, "sourceEnd", 0, this.length)), theirs);
  }

  /** @type {(value: unknown, offset?: unknown, encoding?: unknown) => number} */
  indexOf(value, offset, encoding) {
    return search(this, value, offset, encoding, 1);
  }

  /** @type {(value: unknown, offset?: unknown, encoding?: unknown) => number} */
  lastIndexOf(value, offset, encoding) {
    return search(this, value, offset, encoding, -1);
  }

  /** @type {(value: unknown, offset?: unknown, encoding?: unknown) => boolean} */
  includes(value, offset, encoding) {
    return search(this, value, offset, encoding, 1) >= 0;
  }

  swap16() {
    return swap(this, 2);
  }

  swap32() {
    return swap(this, 4);
  }

  swap64() {
    return swap(this, 8);
  }
}

/** @param {unknown} size */
function allocate(size) {
  if (typeof size !== "number") throw invalidType("size", "of type number", size);
  if (!(size >= 0 && size <= maxLength)) throw outOfRange("size", `>= 0 and <= ${maxLength}`, size);
  return new Bytes(size);
}

/** @param {ArrayLike<number>} list */
function fromList(list) {
  const bytes = new Bytes(typeof list.length === "number" && list.length > 0 ? list.length : 0);
  if (bytes.length > 0) set.call(bytes, list);
  return bytes;
}

/**
 * @param {any} value
 * @param {any} [encodingOrOffset]
 * @param {any} [length]
 * @returns {Bytes}
 */
function from(value, encodingOrOffset, length) {
  if (typeof value === "string") {
    return new Bytes(encodingOf((typeof encodingOrOffset === "string" && encodingOrOffset) || undefined).toBytes(value).buffer);
  }
  if (value instanceof ArrayBuffer) {
    const offset = +encodingOrOffset || 0;
    if (offset > value.byteLength) throw outOfBounds("offset");
    if (length > value.byteLength - offset) throw outOfBounds("length");
    return new Bytes(value, offset, length === undefined ? undefined : clamp(length, maxLength));
  }
  if (typeof value === "object" && value !== null) {
    const inner = value.valueOf?.();
    if (inner && inner !== value && (typeof inner === "string" || typeof inner === "object")) return from(inner, encodingOrOffset, length);
    if (value.length !== undefined || value.buffer instanceof ArrayBuffer) return fromList(value);
    if (value.type === "Buffer" && Array.isArray(value.data)) return fromList(value.data);
    const text = value[Symbol.toPrimitive]?.("string");
    if (typeof text === "string") return from(text, encodingOrOffset);
  }
  throw invalidType("first", "of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object", value);
}

/**
 * Node's old constructor, which also works without new.
 * @param {unknown} value
 * @param {unknown} [encodingOrOffset]
 * @param {unknown} [length]
 */
function Buffer(value, encodingOrOffset, length) {
  if (typeof value !== "number") return from(value, encodingOrOffset, length);
  if (typeof encodingOrOffset === "string") throw invalidType("string", "of type string", value);
  return allocate(value);
}

const statics = {
  poolSize: 8192,
  from,
  of: (/** @type {number[]} */ ...bytes) => fromList(bytes),
  allocUnsafe: allocate,
  allocUnsafeSlow: allocate,
  isBuffer: (/** @type {unknown} */ value) => value instanceof Bytes,
  isEncoding: (/** @type {unknown} */ name) => typeof name === "string" && findEncoding(name) !== undefined,

  /** @type {(size: unknown, value?: unknown, encoding?: unknown) => Bytes} */
  alloc(size, value, encoding) {
    const bytes = allocate(size);
    return value === undefined || bytes.length === 0 ? bytes : bytes.fill(value, 0, bytes.length, encoding);
  },

  /** @type {(value: unknown, encoding?: unknown) => number} */
  byteLength(value, encoding) {
    if (typeof value === "string") return (findEncoding(encoding) ?? utf8).byteLength(value);
    if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return value.byteLength;
    throw invalidType("string", "of type string or an instance of Buffer or ArrayBuffer", value);
  },

  /** @type {(a: Uint8Array, b: Uint8Array) => number} */
  compare(a, b) {
    requireBytes(a, "buf1");
    requireBytes(b, "buf2");
    return compare(a, b);
  },

  /** @type {(list: Uint8Array[], length?: number) => Bytes} */
  concat(list, length) {
    if (!Array.isArray(list)) throw invalidType("list", "an instance of Array", list);
    if (list.length === 0) return new Bytes(0);
    let total = 0;
    for (let i = 0; i < list.length; i++) {
      if (!isBytes(list[i])) requireBytes(list[i], `list[${i}]`);
      total += list[i].length;
    }
    const whole = new Bytes(length === undefined ? total : requireInteger(length, "length", 0, maxLength));
    for (let i = 0, at = 0; i < list.length && at < whole.length; at += list[i++].length) {
      set.call(whole, at + list[i].length > whole.length ? range(list[i], 0, whole.length - at) : list[i], at);
    }
    return whole;
  },

  /** @type {(view: Uint8Array, offset?: number, length?: number) => Bytes} */
  copyBytesFrom(view, offset = 0, length = maxLength) {
    if (!typedArrayName(view)) throw invalidType("view", "an instance of TypedArray", view);
    const part = view.subarray(requireInteger(offset, "offset", 0, maxLength), offset + requireInteger(length, "length", 0, maxLength));
    return fromList(new Uint8Array(part.buffer, part.byteOffset, part.byteLength));
  },
};

Object.setPrototypeOf(Object.assign(Buffer, statics), Uint8Array);
Object.defineProperties(Buffer, { prototype: { value: Bytes.prototype }, [Symbol.species]: { value: Bytes, configurable: true } });
for (const [name, value] of Object.entries({ ...numberMethods, constructor: Buffer, toLocaleString: Bytes.prototype.toString })) {
  Object.defineProperty(Bytes.prototype, name, { value, writable: true, configurable: true });
}

exports.Buffer = Buffer;
