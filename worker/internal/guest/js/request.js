// Request, as the Fetch standard defines it. Options that only a browser acts on are kept and ignored.

const { Body, cloneBody, extractBody, hasBody, setContent, takeBody } = require("./body.js");
const { Headers, cloneHeaders, token } = require("./headers.js");
const { defineInterface } = require("./interface.js");
const { URL } = require("./url.js");

const defaults = {
  cache: "default",
  credentials: "same-origin",
  integrity: "",
  keepalive: false,
  mode: "cors",
  redirect: "follow",
  referrer: "about:client",
  referrerPolicy: "",
};

/** @param {unknown} input */
function toURL(input) {
  const text = `${input}`;
  /** @type {any} */
  let url;
  try {
    url = new URL(text);
  } catch {
    const shown = text.replace(/\/\/[^/]*@/, "//").slice(0, 200);
    throw new TypeError(`Invalid URL ${JSON.stringify(shown)}; a request needs an absolute one, such as https://example.com/path`);
  }
  if (url.username || url.password) throw new TypeError("A request's URL cannot hold credentials; send an Authorization header instead");
  return url.href;
}

/** @param {unknown} input */
function toMethod(input) {
  const method = `${input}`;
  if (!token.test(method) || /^(CONNECT|TRACE|TRACK)$/i.test(method)) {
    throw new TypeError(`${JSON.stringify(method)} is not a method that fetch can send`);
  }
  // The standard leaves "patch" in lower case, which servers refuse.
  return /^(DELETE|GET|HEAD|OPTIONS|PATCH|POST|PUT)$/i.test(method) ? method.toUpperCase() : method;
}

class Request extends Body {
  /** @type {string} */
  #url;
  /** @type {string} */
  #method;
  /** @type {Record<string, any>} */
  #options;
  /** @type {any} Null until one is given or asked for. */
  #signal;

  /**
   * @param {any} input A URL or another Request.
   * @param {any} [init]
   */
  constructor(input, init = undefined) {
    super();
    init ??= {};
    if (Object(init) !== init) throw new TypeError("A request's options must be an object, such as {method, headers, body}");
    /** @type {Request | undefined} */
    const source = input instanceof Request ? input : undefined;
    this.#url = source ? source.#url : toURL(input);
    this.#method = init.method === undefined ? (source ? source.#method : "GET") : toMethod(init.method);

    this.#options = { ...(source ? source.#options : defaults) };
    for (const name of Object.keys(defaults)) {
      if (init[name] !== undefined) this.#options[name] = name === "keepalive" ? Boolean(init[name]) : `${init[name]}`;
    }
    if (!["follow", "manual", "error"].includes(this.#options.redirect)) {
      throw new TypeError('redirect must be "follow", "manual" or "error"');
    }

    this.#signal = init.signal === undefined && source ? source.#signal : (init.signal ?? null);
    if (this.#signal !== null && !(this.#signal instanceof require("./abort.js").AbortSignal)) {
      throw new TypeError("signal must be an AbortSignal, such as controller.signal or AbortSignal.timeout(ms)");
    }

    const headers = new Headers(init.headers === undefined ? source?.headers : init.headers);
    if ((this.#method === "GET" || this.#method === "HEAD") && (init.body != null || (source && hasBody(source)))) {
      throw new TypeError(`A ${this.#method} request cannot have a body; set method: "POST", or put the data in the URL`);
    }
    setContent(this, headers, init.body != null ? extractBody(init.body, headers) : source ? takeBody(source) : null);
  }

  get url() {
    return this.#url;
  }

  get method() {
    return this.#method;
  }

  get duplex() {
    return "half";
  }

  get signal() {
    return (this.#signal ??= new (require("./abort.js").AbortController)().signal);
  }

  clone() {
    const clone = new Request(this.#url, { ...this.#options, method: this.#method, signal: this.#signal });
    setContent(clone, cloneHeaders(this.headers), cloneBody(this));
    return clone;
  }

  static {
    for (const name of Object.keys(defaults)) {
      Object.defineProperty(this.prototype, name, {
        /** @this {Request} */
        get() {
          return this.#options[name];
        },
        configurable: true,
      });
    }

    /**
     * Returns the options that fetch acts on. The signal is null if there is none.
     * @param {Request} request
     */
    exports.optionsOf = (request) => ({ signal: request.#signal, redirect: request.#options.redirect, integrity: request.#options.integrity });
  }
}

defineInterface(Request);

exports.Request = Request;
