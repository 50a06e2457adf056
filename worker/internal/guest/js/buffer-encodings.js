// The encodings of Node's Buffer. None refuses any text: each skips, or stops at, what it cannot read.

const { nibble, sextet } = require("./base64.js");
const { fromByteString, toByteString } = require("./buffer-source.js");
const { native } = require("./host.js");

const { decodeUTF8, encodeUTF8, size } = host;

/**
 * @typedef {object} Encoding
 * @property {(text: string) => Uint8Array<ArrayBuffer>} toBytes
 * @property {(bytes: Uint8Array) => string} toText
 * @property {(text: string) => number} byteLength For hex and base64, this assumes that the text is well formed.
 * @property {(bytes: Uint8Array, room: number) => number} [cut] Where to cut, so that no character is split.
 */

/** @type {Encoding} */
const utf8 = {
  toBytes(text) {
    const bytes = new Uint8Array(size(text));
    encodeUTF8(text, bytes);
    return bytes;
  },
  // For more than a string can hold, the helper has the error.
  toText: (bytes) => decodeUTF8(bytes) ?? native("web.decode", "utf-8", bytes),
  byteLength: (text) => size(text),
  cut(bytes, room) {
    while ((bytes[room] & 0xc0) === 0x80) room--;
    return room;
  },
};

/** @type {Encoding} */
const utf16le = {
  toBytes(text) {
    const units = new Uint16Array(text.length);
    for (let i = 0; i < text.length; i++) units[i] = text.charCodeAt(i);
    return new Uint8Array(units.buffer);
  },
  // Unlike TextDecoder, this keeps lone surrogates. The copy aligns the bytes.
  toText: (bytes) => toByteString(new Uint16Array(new Uint8Array(bytes).buffer, 0, bytes.length >>> 1)),
  byteLength: (text) => 2 * text.length,
  cut: (_bytes, room) => room - (room % 2),
};

/** @type {Encoding} */
const latin1 = { toBytes: fromByteString, toText: toByteString, byteLength: (text) => text.length };

/** @type {Encoding} */
const ascii = { ...latin1, toText: (bytes) => utf8.toText(bytes.map((byte) => byte & 0x7f)) };

const hexPairs = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));
/** Up to this many bytes, asking a helper takes longer than the work. */
const shortHex = 256;

/** @type {Encoding} */
const hex = {
  toBytes(text) {
    const bytes = new Uint8Array(text.length >>> 1);
    for (let i = 0; i < bytes.length; i++) {
      const byte = (nibble(text.charCodeAt(2 * i) & 0xff) << 4) | nibble(text.charCodeAt(2 * i + 1) & 0xff);
      if (byte < 0) return bytes.slice(0, i);
      bytes[i] = byte;
    }
    return bytes;
  },
  toText: (bytes) => (bytes.length > shortHex ? native("web.toHex", bytes) : bytes.reduce((text, byte) => text + hexPairs[byte], "")),
  byteLength: (text) => text.length >>> 1,
};

/** Both alphabets are read, whichever was asked for. */
const sextets = Int8Array.from({ length: 256 }, (_, code) => Math.max(sextet(code, false), sextet(code, true)));
const padding = 0x3d;

/** @type {Encoding} */
const base64 = {
  toBytes(text) {
    const bytes = new Uint8Array(base64.byteLength(text));
    let written = 0;
    for (let i = 0, bits = 0, count = 0; i < text.length; i++) {
      const code = text.charCodeAt(i) & 0xff;
      if (code === padding) break;
      if (sextets[code] < 0) continue;
      bits = (bits << 6) | sextets[code];
      count += 6;
      if (count >= 8) bytes[written++] = bits >> (count -= 8);
    }
    return written < bytes.length ? bytes.slice(0, written) : bytes;
  },
  toText: (bytes) => native("web.toBase64", bytes),
  byteLength: (text) => Math.floor(((text.length - (text.endsWith("==") ? 2 : text.endsWith("=") ? 1 : 0)) * 3) / 4),
};

/** @type {Encoding} */
const base64url = { ...base64, toText: (bytes) => native("web.toBase64", bytes, true, true) };

const byName = new Map(
  Object.entries({
    utf8, "utf-8": utf8, utf16le, "utf-16le": utf16le, ucs2: utf16le, "ucs-2": utf16le,
    latin1, binary: latin1, ascii, hex, base64, base64url,
  }),
);

/** @type {(name: unknown) => Encoding | undefined} */
exports.findEncoding = (name) => byName.get(`${name}`.toLowerCase());
exports.hexPairs = hexPairs;
exports.utf8 = utf8;
exports.utf16le = utf16le;
