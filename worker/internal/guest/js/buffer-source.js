// Web IDL's BufferSource: an ArrayBuffer, a typed array or a DataView.

/**
 * Views a BufferSource's bytes without copying them.
 * @param {unknown} value
 * @returns {Uint8Array<ArrayBuffer> | undefined} Undefined for any other value.
 */
exports.viewBytes = (value) => {
  if (ArrayBuffer.isView(value)) {
    return new Uint8Array(/** @type {ArrayBuffer} */ (value.buffer), value.byteOffset, value.byteLength);
  }
  return value instanceof ArrayBuffer ? new Uint8Array(value) : undefined;
};

/**
 * @param {Uint8Array[]} parts
 * @returns {Uint8Array}
 */
exports.concatBytes = (parts) => {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
};

/**
 * @param {string} text
 * @returns {Uint8Array}
 */
exports.encodeUTF8 = (text) => new (require("./encoding.js").TextEncoder)().encode(text);

/**
 * @param {Uint8Array} bytes
 * @param {{ignoreBOM?: boolean}} [options]
 * @returns {string}
 */
exports.decodeUTF8 = (bytes, options) => new (require("./encoding.js").TextDecoder)("utf-8", options).decode(bytes);

/**
 * Gives one character for each byte or code unit, so that bytes can be searched as a string.
 * @param {Uint8Array | Uint16Array} bytes
 */
exports.toByteString = (bytes) => {
  const chunk = 8192;
  let text = "";
  for (let start = 0; start < bytes.length; start += chunk) {
    text += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(start, start + chunk));
  }
  return text;
};

/** @param {string} text Characters up to U+00FF. */
exports.fromByteString = (text) => {
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
};
