// Response, as the Fetch standard defines it.

const { Body, cloneBody, extractBody, setContent } = require("./body.js");
const { Headers, cloneHeaders, receivedHeaders } = require("./headers.js");
const { defineInterface } = require("./interface.js");

const bodilessStatuses = [204, 205, 304];
const redirectStatuses = [301, 302, 303, 307, 308];

class Response extends Body {
  #head = { type: "default", url: "", redirected: false, status: 200, statusText: "" };

  /**
   * @param {unknown} [body]
   * @param {any} [init]
   */
  constructor(body = null, init = undefined) {
    super();
    init ??= {};
    if (Object(init) !== init) throw new TypeError("A response's options must be an object, such as {status, headers}");
    const { status = 200, statusText = "" } = init;
    const head = Object.assign(this.#head, { status: Math.trunc(status), statusText: `${statusText}` });
    if (!(head.status >= 200 && head.status <= 599)) throw new RangeError(`A response's status is from 200 to 599, not ${status}`);
    if (/[^\t -~\x80-\xff]/.test(head.statusText)) throw new TypeError("statusText cannot hold a control character or one beyond U+00FF");
    if (body !== null && bodilessStatuses.includes(head.status)) throw new TypeError(`A response with status ${status} cannot have a body; pass null`);
    const headers = new Headers(init.headers);
    setContent(this, headers, body === null ? null : extractBody(body, headers));
  }

  /**
   * @param {unknown} data
   * @param {any} [init]
   */
  static json(data, init = undefined) {
    const text = JSON.stringify(data);
    if (text === undefined) throw new TypeError("Response.json needs a value that JSON can hold");
    const headers = new Headers(init?.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(text, { status: init?.status, statusText: init?.statusText, headers });
  }

  /**
   * @param {unknown} url
   * @param {number} [status]
   */
  static redirect(url, status = 302) {
    const location = new (require("./url.js").URL)(`${url}`).toString();
    if (!redirectStatuses.includes(Number(status))) throw new RangeError(`A redirect's status is one of ${redirectStatuses.join(", ")}, not ${status}`);
    return Response.#make({ status: Number(status) }, receivedHeaders(["location", location]), null);
  }

  static error() {
    return Response.#make({ type: "error", status: 0 }, receivedHeaders([]), null);
  }

  /**
   * @param {object} head The fields that differ from a new response's.
   * @param {unknown} headers
   * @param {import("./body.js").Content} content
   */
  static #make(head, headers, content) {
    const response = new Response();
    Object.assign(response.#head, head);
    setContent(response, headers, content);
    return response;
  }

  get type() {
    return this.#head.type;
  }

  get url() {
    return this.#head.url;
  }

  get redirected() {
    return this.#head.redirected;
  }

  get status() {
    return this.#head.status;
  }

  get ok() {
    return this.#head.status >= 200 && this.#head.status <= 299;
  }

  get statusText() {
    return this.#head.statusText;
  }

  clone() {
    return Response.#make(this.#head, cloneHeaders(this.headers), cloneBody(this));
  }

  static {
    /**
     * Makes the response that fetch gives.
     * @param {{url: string, redirected: boolean, status: number, statusText: string}} head
     * @param {unknown} headers
     * @param {Uint8Array | null} bytes
     */
    exports.receivedResponse = (head, headers, bytes) =>
      Response.#make({ ...head, type: "basic" }, headers, bodilessStatuses.includes(head.status) ? null : bytes);
  }
}

defineInterface(Response);

exports.Response = Response;
exports.redirectStatuses = redirectStatuses;
