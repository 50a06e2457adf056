// FormData to and from a body: multipart/form-data (RFC 7578) and URL encoding.

const { File, blobBytes } = require("./blob.js");
const { concatBytes, decodeUTF8, encodeUTF8, toByteString } = require("./buffer-source.js");
const { FormData } = require("./form-data.js");
const { randomUUID } = require("./crypto.js");

const keepBOM = { ignoreBOM: true };

/** @param {string} text */
const withCRLF = (text) => text.replace(/\r\n?|\n/g, "\r\n");

/** @param {string} name */
const escapeName = (name) => name.replace(/["\r\n]/g, encodeURIComponent);

/** @param {string} name */
const unescapeName = (name) => name.replace(/%(22|0D|0A)/gi, (escape) => decodeURIComponent(escape));

/**
 * @param {Iterable<[string, any]>} form
 * @returns {{bytes: Uint8Array, type: string}}
 */
exports.encodeForm = (form) => {
  // Random, so that no field's content can forge a part.
  const boundary = `paddock-${randomUUID()}`;
  const parts = [];
  for (const [name, value] of form) {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name="${escapeName(withCRLF(name))}"`;
    if (typeof value === "string") {
      parts.push(encodeUTF8(`${head}\r\n\r\n${withCRLF(value)}\r\n`));
    } else {
      const type = value.type || "application/octet-stream";
      parts.push(encodeUTF8(`${head}; filename="${escapeName(value.name)}"\r\nContent-Type: ${type}\r\n\r\n`), blobBytes(value), encodeUTF8("\r\n"));
    }
  }
  parts.push(encodeUTF8(`--${boundary}--\r\n`));
  return { bytes: concatBytes(parts), type: `multipart/form-data; boundary=${boundary}` };
};

/**
 * Splits a header such as `form-data; name="a"`.
 * @param {string} header
 */
function parseHeader(header) {
  /** @type {Map<string, string>} */
  const parameters = new Map();
  for (const [, name, quoted, bare] of header.matchAll(/;\s*([^\s;=]+)=(?:"((?:\\"(?!\s*(?:;|$))|[^"])*)"|([^;]*))/g)) {
    parameters.set(name.toLowerCase(), quoted?.replaceAll('\\"', '"') ?? bare.trim());
  }
  return { value: header.split(";", 1)[0].trim().toLowerCase(), parameters };
}

/** @param {string} reason */
const malformed = (reason) => new TypeError(`The body is not valid multipart/form-data: ${reason}`);

/**
 * @param {any} form
 * @param {string} head
 * @param {Uint8Array} content
 */
function appendPart(form, head, content) {
  const { parameters } = parseHeader(/^content-disposition:(.*)$/im.exec(head)?.[1] ?? "");
  const name = parameters.get("name");
  if (name === undefined) throw malformed("a part has no name");
  const extended = /^utf-8'[^']*'(.*)$/i.exec(parameters.get("filename*") ?? "")?.[1];
  const filename = extended === undefined ? parameters.get("filename") : decodeUTF8(require("./data-url.js").percentDecode(extended));
  if (filename === undefined) {
    form.append(unescapeName(name), decodeUTF8(content, keepBOM));
  } else {
    const type = /^content-type:(.*)$/im.exec(head)?.[1].trim() ?? "text/plain";
    form.append(unescapeName(name), new File([content], unescapeName(filename), { type }));
  }
}

/**
 * @param {Uint8Array} bytes
 * @param {string | undefined} boundary
 */
function decodeMultipart(bytes, boundary) {
  if (!boundary) throw malformed("its Content-Type has no boundary");
  const form = new FormData();
  const text = toByteString(bytes);
  const delimiter = `\r\n--${boundary}`;
  // The first delimiter needs no line break before it.
  let at = text.startsWith(delimiter.slice(2)) ? -2 : text.indexOf(delimiter);
  if (at === -1) throw malformed("its boundary never appears");
  while (!text.startsWith("--", at + delimiter.length)) {
    const start = at + delimiter.length;
    const headEnd = text.indexOf("\r\n\r\n", start);
    at = text.indexOf(delimiter, start);
    if (headEnd === -1 || at < headEnd + 2) throw malformed("a part is cut short");
    appendPart(form, decodeUTF8(bytes.subarray(start, headEnd)), bytes.subarray(headEnd + 4, at));
  }
  return form;
}

/**
 * @param {Uint8Array} bytes
 * @param {string} contentType
 */
exports.decodeForm = (bytes, contentType) => {
  const { value: type, parameters } = parseHeader(contentType);
  if (type === "multipart/form-data") return decodeMultipart(bytes, parameters.get("boundary"));
  if (type !== "application/x-www-form-urlencoded") {
    throw new TypeError(`formData() reads multipart/form-data or application/x-www-form-urlencoded, not "${type}"; use text() or json()`);
  }
  const { URLSearchParams } = require("./url-search-params.js");
  const form = new FormData();
  // The "&" keeps a leading "?" from being dropped.
  for (const [name, value] of new URLSearchParams(`&${decodeUTF8(bytes, keepBOM)}`)) form.append(name, value);
  return form;
};
