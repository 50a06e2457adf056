// Shows a value as text, in the manner of Node's util.inspect.
//
// It never throws, and its work is bounded whatever the value: every entry
// spends from one budget. inspect-shape.js says what an object consists of.

const { shapeOf } = require("./inspect-shape.js");

const maxDepth = 32;
const maxEntries = 1000;
const maxStringLength = 10_000;
const maxOutput = 128 * 1024;

const lineWidth = 80;
// An object with more levels inside it than this is never put on one line.
const maxLevelsOnOneLine = 3;
// A longer list of short items fills its lines, instead of taking one for each.
const maxItemsUnfilled = 6;
const maxShortItem = 24;

/** @type {Record<string, string | undefined>} */
const escapes = { "\b": "\\b", "\t": "\\t", "\n": "\\n", "\f": "\\f", "\r": "\\r", "\\": "\\\\" };

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
function quote(text) {
  const shown = text.slice(0, maxStringLength);
  const mark = ["'", '"', "`"].find((candidate) => !shown.includes(candidate)) ?? "'";
  const escaped = shown.replace(/[\p{Control}\p{Surrogate}\\']/gu, (character) => {
    if (character === "'") return mark === "'" ? "\\'" : "'";
    const hex = character.charCodeAt(0).toString(16).toUpperCase();
    return escapes[character] ?? (hex.length > 2 ? `\\u${hex}` : `\\x${hex.padStart(2, "0")}`);
  });
  const rest = text.length - shown.length;
  return mark + escaped + mark + (rest > 0 ? `... ${counted(rest, "more character")}` : "");
}

/** @param {unknown} value Anything but an object. */
function primitive(value) {
  if (typeof value === "string") return quote(value);
  if (typeof value === "bigint") return `${value}n`;
  return Object.is(value, -0) ? "-0" : String(value);
}

/** The state of one call of inspect. */
class Printer {
  #budget = maxOutput;
  #depthLimit;
  /** @type {object[]} The objects being shown, outermost first. */
  #path = [];
  /** @type {Map<object, number>} */
  #circular = new Map();
  /** The depth of the object that was last opened. */
  #lastDepth = 0;

  /** @param {number} depthLimit */
  constructor(depthLimit) {
    this.#depthLimit = depthLimit;
  }

  get isNested() {
    return this.#path.length > 0;
  }

  /**
   * Says whether a list may have another entry.
   * @param {string[]} entries
   */
  hasRoom(entries) {
    return entries.length < maxEntries && this.#budget > 0;
  }

  /** @param {number} cost In characters, or their worth in time. */
  spend(cost) {
    this.#budget -= cost;
  }

  /**
   * Spends for a text that is not a primitive's, and cuts it to a string's length.
   * @param {string} text
   */
  clip(text) {
    this.spend(Math.min(text.length, maxStringLength));
    if (text.length <= maxStringLength) return text;
    return `${text.slice(0, maxStringLength)}... ${counted(text.length - maxStringLength, "more character")}`;
  }

  /**
   * @param {any} value
   * @returns {string}
   */
  show(value) {
    // The comma and the indentation count too.
    this.spend(2 + 2 * this.#path.length);
    if (Object(value) !== value) {
      const text = primitive(value);
      this.spend(text.length);
      return text;
    }
    if (this.#path.includes(value)) {
      if (!this.#circular.has(value)) this.#circular.set(value, this.#circular.size + 1);
      return this.clip(`[Circular *${this.#circular.get(value)}]`);
    }
    const depth = this.#path.length;
    try {
      return this.#object(value, depth);
    } catch {
      // A proxy's trap or a custom inspector threw, or the stack is full. Exceptions are slow.
      this.spend(100);
      return "[object that cannot be shown]";
    } finally {
      this.#path.length = depth;
    }
  }

  /**
   * @param {any} value
   * @param {number} depth
   */
  #object(value, depth) {
    const shape = shapeOf(value, this);
    this.spend(shape.head.length + 4);
    if (depth > this.#depthLimit && !shape.isEmpty) return `[${shape.name}]`;
    this.#path.push(value);
    if (shape.custom) {
      const levelsLeft = this.#depthLimit - depth;
      const options = { depth: levelsLeft, stylize: (/** @type {string} */ text) => text };
      const replacement = Reflect.apply(shape.custom, value, [levelsLeft, options, (/** @type {unknown} */ inner) => this.show(inner)]);
      if (typeof replacement === "string") return this.clip(replacement);
      if (replacement !== value) return depth > this.#depthLimit ? `[${shape.name}]` : this.show(replacement);
    }
    if (shape.isEmpty && shape.bare) return shape.head;
    if (!shape.isEmpty) this.#lastDepth = depth;

    const items = shape.items();
    const entries = [...items, ...this.#properties(value, shape.keys)];
    const reference = this.#circular.get(value);
    const open = (reference ? `<ref *${reference}> ` : "") + (shape.head && `${shape.head} `) + shape.brackets[0];
    const close = shape.brackets[1];
    if (entries.length === 0) return open + close;

    const width = entries.reduce((sum, entry) => sum + entry.length + 2, open.length + 2 * depth + 10);
    if (width <= lineWidth && this.#lastDepth - depth < maxLevelsOnOneLine && !entries.some(isMultiline) && !isMultiline(open)) {
      return `${open} ${entries.join(", ")} ${close}`;
    }
    const fills = close === "]" && items.length > maxItemsUnfilled && items.every((item) => item.length <= maxShortItem && !isMultiline(item));
    const lines = fills ? fill(entries, lineWidth - 2 * depth - 3) : entries;
    return `${open}\n  ${lines.join(",\n").replaceAll("\n", "\n  ")}\n${close}`;
  }

  /**
   * @param {object} object
   * @param {(string | symbol)[]} keys
   */
  #properties(object, keys) {
    /** @type {string[]} */
    const entries = [];
    // A module's exports are getters only so that they stay live.
    const isModule = Reflect.getOwnPropertyDescriptor(object, Symbol.toStringTag)?.value === "Module";
    for (const key of keys) {
      if (!this.hasRoom(entries)) return [...entries, this.omitted(keys.length - entries.length)];
      const descriptor = Reflect.getOwnPropertyDescriptor(object, key);
      let label;
      if (typeof key === "symbol" || descriptor?.enumerable === false) label = `[${String(key)}]`;
      else label = /^[a-zA-Z_]\w*$/.test(key) ? key : quote(key);
      entries.push(`${this.clip(label)}: ${isModule ? this.show(Reflect.get(object, key)) : this.property(descriptor)}`);
    }
    return entries;
  }

  /**
   * Shows a property's value, without running its getter.
   * @param {PropertyDescriptor | undefined} descriptor
   */
  property(descriptor) {
    if (descriptor?.get) return this.clip(descriptor.set ? "[Getter/Setter]" : "[Getter]");
    return descriptor?.set ? this.clip("[Setter]") : this.show(descriptor?.value);
  }

  /** @param {number} count */
  omitted(count) {
    return `... ${counted(count, "more item")}`;
  }
}

const isMultiline = (/** @type {string} */ text) => text.includes("\n");

/**
 * @param {string[]} entries
 * @param {number} width
 */
function fill(entries, width) {
  const lines = [entries[0]];
  for (const entry of entries.slice(1)) {
    if (lines[lines.length - 1].length + entry.length + 2 <= width) lines[lines.length - 1] += `, ${entry}`;
    else lines.push(entry);
  }
  return lines;
}

/**
 * @param {unknown} value
 * @param {{depth?: number | null}} [options] How many levels to open below the first.
 * @returns {string}
 */
exports.inspect = (value, options) => {
  try {
    const depth = options?.depth;
    return new Printer(typeof depth === "number" && depth < maxDepth ? depth : maxDepth).show(value);
  } catch {
    return "[value that cannot be shown]";
  }
};

/** @typedef {Printer} ValuePrinter */
