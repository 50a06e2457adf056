// JSON as a program has it: "Values" in docs/runtime.md. Node 20's own can neither write nor read a big integer,
// and lossless-json, which can, takes seconds and a gigabyte for a line of 40 MB.
import { randomUUID } from "node:crypto";
import { types } from "node:util";
import type { Value } from "./types.js";

/** Gives the base64 of a value that is bytes. */
export function base64(value: unknown): string | undefined {
  if (types.isAnyArrayBuffer(value)) return Buffer.from(value).toString("base64");
  if (!types.isUint8Array(value) && !types.isUint8ClampedArray(value) && !types.isDataView(value)) return undefined;
  return Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("base64");
}

/** Throws on what JSON.stringify would silently lose, such as a function or a promise. */
export function encode(value: Value, key = "value", ancestors = new Set<object>()): string {
  if (typeof value === "bigint") return String(value);
  // Without an exponent, such a Number would be read as a BigInt.
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) return value.toExponential();
  if (typeof value === "function" || typeof value === "symbol") throw unsendable(key, `a ${typeof value}`);
  if (typeof value !== "object" || value === null) return JSON.stringify(value ?? null);
  if (ancestors.has(value)) throw unsendable(key, "a circular reference");

  ancestors.add(value);
  const plain = simplify(value, key);
  let text: string;
  if (typeof plain !== "object" || plain === null) {
    text = encode(plain, key);
  } else if (Array.isArray(plain)) {
    text = `[${Array.from(plain, (item) => encode(item, key, ancestors)).join()}]`;
  } else {
    const fields = Object.entries(plain).filter(([, item]) => item !== undefined);
    text = `{${fields.map(([name, item]) => `${JSON.stringify(name)}:${encode(item, name, ancestors)}`).join()}}`;
  }
  ancestors.delete(value);
  return text;
}

function simplify(value: Value, key: string): unknown {
  if (value.constructor !== Object && !Array.isArray(value)) {
    const bytes = base64(value); // before toJSON, with which a Buffer makes an array
    if (bytes !== undefined) return bytes;
    if (types.isSet(value) || types.isTypedArray(value)) return [...value];
    if (types.isMap(value)) return [...value.keys()].every((name) => typeof name === "string") ? Object.fromEntries(value) : [...value];
    if (types.isRegExp(value)) return String(value);
    if (types.isNativeError(value) && !("toJSON" in value)) return { ...value, name: value.name, message: value.message };
  }
  if (typeof value.toJSON === "function") return value.toJSON(key);
  if (value[Symbol.toStringTag] && Object.keys(value).length === 0) throw unsendable(key, `of the type ${value[Symbol.toStringTag]}`);
  return value;
}

const unsendable = (key: string, what: string) => new TypeError(`"${key}" is ${what}, which cannot be sent as JSON`);

// Big integers pass through JSON.parse as strings with this prefix, which never leaves the process.
const mark = randomUUID();

export function decode(text: string): Value {
  if (!/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text);
  let quoted = false;
  let marked = "";
  let copied = 0;
  // The pattern never backtracks, which on a long run of digits would exhaust the stack.
  for (const { 0: token, index } of text.matchAll(/\\["\\]|"|[-\d][-+.\deE]{15}[-+.\deE]*/g)) {
    if (token === '"') quoted = !quoted;
    if (quoted || token.length < 16 || /[.eE]/.test(token) || Number.isSafeInteger(Number(token))) continue;
    marked += `${text.slice(copied, index)}"${mark}${token}"`;
    copied = index + token.length;
  }
  // A reviver would run out of stack on a deep value.
  const root = JSON.parse(marked + text.slice(copied));
  const nodes = [root];
  for (const node of nodes) {
    for (const key of Array.isArray(node) ? node.keys() : Object.keys(node)) {
      const item = node[key];
      if (typeof item === "string" && item.startsWith(mark)) node[key] = BigInt(item.slice(mark.length));
      else if (typeof item === "object" && item !== null) nodes.push(item);
    }
  }
  return root;
}
