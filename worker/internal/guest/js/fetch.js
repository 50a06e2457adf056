// fetch. Redirects are followed here, one hop at a time, so that each hop meets
// the caller's transport or the node's policy as a request of its own.

const { readAll, takeBody } = require("./body.js");
const { fetchHop } = require("./calls.js");
const { setField } = require("./errors.js");
const { receivedHeaders } = require("./headers.js");
const program = require("./program.js");
const { Request, optionsOf } = require("./request.js");
const { receivedResponse, redirectStatuses } = require("./response.js");
const { URL } = require("./url.js");

const maxRedirects = 20;
const bodyHeaders = ["content-encoding", "content-language", "content-location", "content-type"];
const credentialHeaders = ["authorization", "cookie", "proxy-authorization"];

/**
 * @typedef {object} Hop
 * @property {string} method
 * @property {string} url
 * @property {any} headers
 * @property {Uint8Array | null} body
 * @property {TypeError} error Made when fetch was called, so that a failure at any hop points at the program's line.
 */

/**
 * @param {Hop} hop
 * @param {string} reason
 */
function failure({ error }, reason) {
  setField(error, "message", `fetch failed: ${reason}`);
  return error;
}

/** @param {string} url */
const withoutFragment = (url) => url.split("#", 1)[0];

/**
 * @param {Hop} hop
 * @param {any} signal
 * @returns {Promise<{head: {status: number, statusText?: string, headers?: string[]}, body?: Uint8Array}>}
 */
function send({ method, url, headers, body, error }, signal) {
  const { response, abort } = fetchHop({ method, url, headers: [...headers].flat() }, body ?? undefined, error);
  if (signal === null) return response;
  return new Promise((resolve, reject) => {
    const onAbort = () => {
      abort();
      reject(signal.reason);
    };
    signal.addEventListener("abort", onAbort);
    response.then(resolve, reject).then(() => signal.removeEventListener("abort", onAbort));
  });
}

/**
 * Turns a hop into the one that its redirect asks for.
 * @param {Hop} hop
 * @param {number} status
 * @param {string} location
 */
function follow(hop, status, location) {
  /** @type {any} */
  let target;
  try {
    // A header has one character for each byte, and servers send UTF-8 here unescaped.
    target = new URL(location.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`), hop.url);
  } catch {
    throw failure(hop, "the server redirected to an invalid URL");
  }
  if (target.protocol !== "http:" && target.protocol !== "https:") {
    throw failure(hop, `the server redirected to a ${target.protocol} URL, and only http: and https: are followed`);
  }
  if (status === 303 ? hop.method !== "GET" && hop.method !== "HEAD" : status <= 302 && hop.method === "POST") {
    hop.method = "GET";
    hop.body = null;
    for (const name of bodyHeaders) hop.headers.delete(name);
  }
  if (target.origin !== /** @type {any} */ (new URL(hop.url)).origin) {
    for (const name of credentialHeaders) hop.headers.delete(name);
  }
  hop.url = withoutFragment(target.href);
}

/** @param {Hop} hop */
function fetchData({ method, url }) {
  const { bytes, type } = require("./data-url.js").readDataURL(url);
  const head = { url, redirected: false, status: 200, statusText: "OK" };
  return receivedResponse(head, receivedHeaders(["content-type", type]), method === "HEAD" ? null : bytes);
}

/**
 * @param {unknown} input
 * @param {unknown} [init]
 */
async function fetch(input, init = undefined) {
  if (program.outbound === "disabled") {
    throw new TypeError("fetch failed: outbound access is disabled for this run; use the tools provided, or have the caller enable outbound access");
  }
  const request = new Request(input, init);
  const { signal, redirect, integrity } = optionsOf(request);
  signal?.throwIfAborted();
  if (integrity !== "") throw new TypeError("The integrity option is not supported; check the body with crypto.subtle.digest");
  const content = takeBody(request);
  /** @type {Hop} */
  const hop = { method: request.method, url: withoutFragment(request.url), headers: request.headers, body: null, error: new TypeError() };
  if (hop.url.startsWith("data:")) return fetchData(hop);
  if (!/^https?:/.test(hop.url)) throw failure(hop, `the URL must start with http://, https:// or data:, not ${hop.url.split(":", 1)[0]}:`);
  // A body travels whole. Only a stream is awaited, so that other fetches leave in the order in which they were made.
  hop.body = content === null || content instanceof Uint8Array ? content : await readAll(content, signal);

  for (let redirects = 0; ; redirects++) {
    const { head, body = new Uint8Array() } = await send(hop, signal);
    signal?.throwIfAborted();
    const { status, statusText = "" } = head;
    const headers = receivedHeaders(head.headers ?? []);
    const redirecting = redirectStatuses.includes(status) && redirect !== "manual";
    if (redirecting && redirect === "error") throw failure(hop, `the server redirected with status ${status}, and redirect is "error"`);
    const location = headers.get("location");
    if (!redirecting || location === null) {
      return receivedResponse({ url: hop.url, redirected: redirects > 0, status, statusText }, headers, hop.method === "HEAD" ? null : body);
    }
    if (redirects === maxRedirects) throw failure(hop, `more than ${maxRedirects} redirects; use redirect: "manual" to see where they lead`);
    follow(hop, status, location);
  }
}

exports.fetch = fetch;
