// Each provider is a global object whose methods call tools.
//
// Any name can be called, declared or not: the caller decides, and can say what
// was probably meant. But what the language or a library merely looks up on an
// object must never become a call.

const { uncurry } = require("./host.js");
const { callTool } = require("./calls.js");

const { Proxy, TypeError } = globalThis;
const { defineProperty, setPrototypeOf } = Object;
const { parse } = JSON;
const { isArray } = Array;
const { toPrimitive } = Symbol;
const indexOf = uncurry(Array.prototype.indexOf);

const probes = { __proto__: null, then: 1, catch: 1, finally: 1, toJSON: 1, inspect: 1, length: 1, __esModule: 1 };

/**
 * @param {string} provider
 * @param {string} tool
 * @returns {(...args: any[]) => unknown}
 */
const caller = (provider, tool) => (...args) => {
  // ids.map(crm.get) passes the index and the array too.
  const asCallback = args.length === 3 && typeof args[1] === "number" && isArray(args[2]);
  for (let i = 1; i < args.length && !asCallback; i++) {
    if (args[i] === undefined) continue;
    throw new TypeError(`${provider}.${tool} takes one argument and got ${args.length}; pass one object with named fields`);
  }
  return callTool(provider, tool, args.length > 0 ? args[0] : undefined);
};

/**
 * Every tool has a method `raw`, which asks the caller for its whole result.
 * @param {string} provider
 * @param {string} tool
 */
const toolFunction = (provider, tool) =>
  defineProperty(caller(provider, tool), "raw", setPrototypeOf({ value: caller(provider, `${tool}.raw`), writable: true, configurable: true }, null));

/**
 * Defines a provider's global. It runs before the program does.
 * @param {string} name
 * @param {string} declared a JSON array that alternates each tool's name and its alias
 */
exports.defineProvider = (name, declared) => {
  /** @type {string[] | undefined} a program pays only for the providers that it uses */
  let parsed;
  const declaredTools = () => /** @type {string[]} */ (parsed ??= parse(declared));
  /** @type {Record<string | symbol, any>} empty until the program does more than read a tool */
  const methods = {};
  /** @type {Record<string, Function | undefined>} the declared tools that have been read, by name and by alias */
  const made = setPrototypeOf({}, null);
  let listed = false;
  let awaiting = false;

  const make = (/** @type {string} */ tool) => (made[tool] ??= toolFunction(name, tool));

  /** @type {(target: object, key: string | symbol) => unknown} */
  function get(_target, key) {
    if (key === toPrimitive) return () => `[provider ${name}]`;
    if (awaiting) return undefined;
    if (typeof key === "symbol") return methods[key];
    if (key in methods || key in probes) return list()[key];
    if (listed) return toolFunction(name, key);
    const known = made[key];
    if (known) return known;
    const tools = declaredTools();
    const at = indexOf(tools, key);
    return at < 0 ? toolFunction(name, key) : (made[key] = make(tools[at - (at % 2)]));
  }

  function list() {
    if (listed) return methods;
    const tools = declaredTools();
    /** @type {PropertyDescriptor} */
    const descriptor = setPrototypeOf({ value: undefined, writable: true, configurable: true, enumerable: false }, null);
    for (let i = 0; i < tools.length; i++) {
      // Each name is followed by its alias, which is not listed.
      const isAlias = i % 2 === 1;
      if (isAlias && tools[i] === tools[i - 1]) continue;
      descriptor.value = make(tools[isAlias ? i - 1 : i]);
      descriptor.enumerable = !isAlias;
      defineProperty(methods, tools[i], descriptor);
    }
    listed = true;

    // A tool may really be named like a probe. The language gives itself away by its arguments.
    const { then, toJSON } = made;
    if (then) {
      methods.then = (/** @type {unknown} */ input) => {
        if (typeof input !== "function") return then(input);
        awaiting = true;
        try {
          return input(provider);
        } finally {
          awaiting = false;
        }
      };
    }
    if (toJSON) methods.toJSON = (/** @type {unknown} */ input) => (typeof input === "string" ? {} : toJSON(input));
    return methods;
  }

  // The handler is itself a proxy, so that every other operation first lists the tools and then has its default effect.
  const handler = new Proxy({}, {
    // @ts-expect-error -- it must not inherit traps from Object.prototype
    __proto__: null,
    get: (_target, trap) => (trap === "get" ? get : void list()),
  });
  const provider = new Proxy(methods, handler);
  defineProperty(globalThis, name, { value: provider, writable: true, configurable: true, enumerable: true });
};
