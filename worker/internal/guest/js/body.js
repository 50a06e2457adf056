// What Request and Response share: headers, and a whole body that is read once.

const { decodeUTF8, encodeUTF8, viewBytes } = require("./buffer-source.js");
const { defineInterface } = require("./interface.js");

const noStreams = "Streams are not supported; read the whole body with text(), json(), bytes() or arrayBuffer()";

/** Stands where the web has a ReadableStream. It can be cancelled, or given as another body. */
class WholeBody {
  #take;

  /** @param {() => Uint8Array} take */
  constructor(take) {
    this.#take = take;
  }

  async cancel() {
    this.#take();
  }

  static {
    for (const method of ["getReader", "pipeThrough", "pipeTo", "tee", "values", Symbol.asyncIterator]) {
      const value = () => {
        throw new TypeError(noStreams);
      };
      Object.defineProperty(this.prototype, method, { value, writable: true, configurable: true });
    }
  }

  /** @param {WholeBody} body */
  static take(body) {
    return body.#take();
  }
}

/**
 * Turns what a program gave as a body into bytes that nothing else will change.
 * @param {any} init
 * @returns {{bytes: Uint8Array, type?: string}}
 */
function extract(init) {
  const view = viewBytes(init);
  if (view) return { bytes: view.slice() };
  if (init instanceof WholeBody) return { bytes: WholeBody.take(init) };
  switch (init[Symbol.toStringTag]) {
    case "Blob":
    case "File":
      return { bytes: require("./blob.js").blobBytes(init), type: init.type };
    case "FormData":
      return require("./form-encoding.js").encodeForm(init);
    case "URLSearchParams":
      return { bytes: encodeUTF8(`${init}`), type: "application/x-www-form-urlencoded;charset=UTF-8" };
  }
  if (init[Symbol.asyncIterator]) throw new TypeError("Streams are not supported; give the whole body as a string, bytes or a Blob");
  if (init instanceof Promise) throw new TypeError("The body is a promise; await it first");
  const text = `${init}`;
  if (typeof init === "object" && (Array.isArray(init) || /^\[object \w+\]$/.test(text))) {
    throw new TypeError("The body is an object or array, whose contents would be lost; send JSON.stringify(body)");
  }
  return { bytes: encodeUTF8(text), type: "text/plain;charset=UTF-8" };
}

class Body {
  /** @type {any} */
  #headers;
  /** @type {Uint8Array | null} Never changed, so clones may share it. */
  #bytes = null;
  #used = false;
  /** @type {WholeBody | undefined} */
  #standIn;

  #peek() {
    if (this.#used) throw new TypeError("The body has already been read; keep what the first read gave, or clone() before it");
    return this.#bytes;
  }

  #take() {
    const bytes = this.#peek();
    if (bytes === null) return new Uint8Array();
    this.#used = true;
    // A program may keep thousands of responses that it has read.
    this.#bytes = null;
    return bytes;
  }

  get headers() {
    return this.#headers;
  }

  get body() {
    if (this.#bytes === null && !this.#used) return null;
    return (this.#standIn ??= new WholeBody(() => this.#take()));
  }

  get bodyUsed() {
    return this.#used;
  }

  async text() {
    return decodeUTF8(this.#take());
  }

  async json() {
    const text = decodeUTF8(this.#take());
    if (text === "") throw new SyntaxError("Unexpected end of JSON input: the body is empty");
    return JSON.parse(text);
  }

  async bytes() {
    return this.#take().slice();
  }

  async arrayBuffer() {
    return this.#take().slice().buffer;
  }

  async blob() {
    const type = this.#headers.get("content-type") ?? "";
    return new (require("./blob.js").Blob)([this.#take()], { type: type.replace(/;\s+/g, ";") });
  }

  async formData() {
    return require("./form-encoding.js").decodeForm(this.#take(), this.#headers.get("content-type") ?? "");
  }

  static {
    /**
     * @param {Body} target
     * @param {unknown} headers
     * @param {Uint8Array | null} bytes
     */
    exports.setContent = (target, headers, bytes) => {
      target.#headers = headers;
      target.#bytes = bytes;
    };

    /**
     * Returns an unread body's bytes, or null if there is no body.
     * @param {Body} source
     */
    exports.peekBody = (source) => source.#peek();

    /**
     * Like peekBody, but counts as reading.
     * @param {Body} source
     */
    exports.takeBody = (source) => source.#peek() && source.#take();
  }
}

/**
 * Returns the bytes of a body that a program gave, and labels them unless the headers already do.
 * @param {unknown} init
 * @param {any} headers
 */
exports.extractBody = (init, headers) => {
  const { bytes, type } = extract(init);
  if (type && !headers.has("content-type")) headers.set("content-type", type);
  return bytes;
};

defineInterface(Body);

exports.Body = Body;
