// The operator's packages, from the bundle that package packages describes. A file runs when it is first
// required: in the template if a main entry needs it, and otherwise in the child.

const { uncurry } = require("./host.js");

const { Error, Function, Proxy, RegExp, Set, String, Uint8Array } = globalThis;
const { create, defineProperty, getOwnPropertyDescriptor, getOwnPropertyNames, hasOwn, keys, setPrototypeOf } = Object;
const { apply, construct, defineProperty: tryToDefine } = Reflect;
const { parse } = JSON;
const { decodeUTF8 } = host;
const subarray = uncurry(Uint8Array.prototype.subarray);

/**
 * @typedef {object} Package
 * @property {string} name
 * @property {Record<string, number>} entries the number of each subpath's file
 * @property {Record<string, string>} defaults
 * @property {string} [problem] why it cannot be used
 */

/** @typedef {{exports: any, namespace: any}} Found */

/** @type {Record<string, Package | undefined>} */
const packages = create(null);
/** The files stay outside the heap, where no collection visits them. */
let files = new Uint8Array();
/** @type {number[]} */
let offsets = [];
/** @type {Record<number, {exports: any} | undefined>} by file */
const modules = create(null);
/** @type {Record<number, Found | undefined>} by file */
const found = create(null);
/** @type {number[]} the files that are running */
const running = [];
let inTemplate = false;

/** @type {Record<string, any>} The packages' own global object, which no program or provider changes. */
const global = {};
let globalNames = /$^/g;
/** Every other free name is looked up here, and so never reaches a program's variables. A template has none, and can say what is not defined. */
const scope = new Proxy(global, setPrototypeOf({ has: (/** @type {object} */ _, /** @type {string} */ name) => !inTemplate || name in global }, null));

/** @type {(owner: object, key: string, value: unknown) => boolean} */
const hide = (owner, key, value) => tryToDefine(owner, key, { value, writable: true, configurable: true });

function copyGlobals() {
  for (const name of getOwnPropertyNames(globalThis)) {
    if (!hasOwn(global, name)) hide(global, name, /** @type {any} */ (globalThis)[name]);
  }
}

function makeGlobal() {
  copyGlobals();
  for (const name of ["globalThis", "self", "global"]) hide(global, name, global);
  const { queueMicrotask } = global;
  /** @type {(callback: Function, ...args: unknown[]) => void} */
  const nextTick = (callback, ...args) => queueMicrotask(() => callback(...args));
  hide(global, "process", { env: { NODE_ENV: "production" }, browser: true, platform: "browser", version: "", versions: {}, argv: [], nextTick });
  hide(global, "__paddock_inTemplate", () => inTemplate); // for compile.go
  globalNames = new RegExp(`\\b(?:${getOwnPropertyNames(global).join("|")})\\b`, "g");
}

/**
 * The globals that the code mentions become variables, since a look-up in the scope is slow.
 * V8 marks the frames of such a function as an eval's, so they are not taken for the program's.
 * @param {string} name
 * @param {string} code
 * @returns {Function}
 */
function compile(name, code) {
  const mentioned = [...new Set(code.match(globalNames))];
  const body = `with (this) { let {${mentioned}} = this; return (function (exports, require, module) {${code}\n}) }`;
  return apply(new Function(`${body}\n//# sourceURL=${name.replace(/\s/g, "_")}`), scope, []);
}

/**
 * @param {number} number
 * @returns {any} the file's exports
 */
function load(number) {
  const known = modules[number];
  if (known) return known.exports;
  const text = /** @type {string} */ (decodeUTF8(subarray(files, offsets[number], offsets[number + 1])));
  const end = text.indexOf("\n");
  /** @type {{name: string, imports: Record<string, number | string>, problem?: string}} */
  const { name, imports, problem } = parse(text.slice(0, end));
  if (problem) throw new Error(`${name} ${problem}`);
  if (name.endsWith(".json")) return (modules[number] = { exports: parse(text.slice(end + 1)) }).exports;

  const require = (/** @type {string} */ specifier) => {
    const target = hasOwn(imports, specifier) ? imports[specifier] : `requires "${specifier}" by a computed name, which a package cannot do`;
    if (typeof target === "number") return load(target);
    throw defineProperty(new Error(`${name} ${target}`), "code", { value: "MODULE_NOT_FOUND" });
  };
  const module = { exports: /** @type {any} */ ({}), require };
  let finished = false;
  running.push(number);
  modules[number] = module;
  try {
    apply(compile(name, text.slice(end + 1)), module.exports, [module.exports, require, module]);
    finished = true;
  } finally {
    if (!finished) modules[number] = undefined;
    running.pop();
  }
  // In Node, an ES module can import any CommonJS module as a default.
  if (module.exports?.__esModule && !("default" in module.exports)) hide(module.exports, "default", module.exports);
  return module.exports;
}

/**
 * Gives every form of import a meaning, even a call of a namespace.
 * @param {any} exports
 * @param {string | undefined} defaultName
 * @returns {Found}
 */
function describe(exports, defaultName) {
  if (exports === null || (typeof exports !== "object" && typeof exports !== "function")) {
    return { exports, namespace: { __proto__: null, default: exports } };
  }
  const names = keys(exports);
  const main = (defaultName && exports[defaultName]) || (exports.__esModule ? exports.default : exports);
  if (exports.__esModule && `${names}` === "default" && typeof main === "function") {
    hide(main, "default", main);
    return describe(main, undefined);
  }
  /** @this {unknown} @param {unknown[]} args */
  function callable(...args) {
    return new.target ? construct(main, args) : apply(main, this, args);
  }
  const namespace = typeof main === "function" ? defineProperty(callable, "prototype", { value: main.prototype }) : {};
  // What a plugin adds later is inherited.
  setPrototypeOf(namespace, exports);
  for (const name of names) {
    const { get, value } = /** @type {PropertyDescriptor} */ (getOwnPropertyDescriptor(exports, name));
    tryToDefine(namespace, name, { enumerable: true, configurable: true, ...(get ? { get: () => exports[name] } : { value }) });
  }
  return { exports, namespace: defineProperty(namespace, "default", { value: main, enumerable: true }) };
}

/**
 * @param {Package} from
 * @param {string} subpath
 * @returns {string} its key among the entries
 */
function locate({ name, entries }, subpath) {
  if (hasOwn(entries, subpath)) return subpath;
  const stem = subpath.replace(/(\/index)?(\.[cm]?js)?\/?$/, "");
  for (const base of [subpath, stem, `${stem}/index`]) {
    for (const extension of ["", ".js", ".cjs", ".mjs", ".json"]) {
      if (hasOwn(entries, base + extension)) return base + extension;
    }
  }
  const all = keys(entries).filter((key) => key !== "./package.json");
  const word = stem.slice(stem.lastIndexOf("/") + 1).slice(0, 4).toLowerCase();
  const similar = all.filter((key) => key.toLowerCase().includes(word));
  const shown = (similar.length > 0 ? similar : all).sort((a, b) => a.length - b.length).slice(0, 8);
  const lacking = subpath === "." ? "main entry" : `subpath "${subpath.slice(2, 200)}"`;
  throw new Error(`the package "${name}" has no ${lacking}; it has ${shown.map((key) => name + key.slice(1)).join(", ")}${all.length > shown.length ? " and more" : ""}`);
}

/**
 * @param {Package} from
 * @param {string} key
 */
function open({ entries, defaults }, key) {
  return (found[entries[key]] ??= describe(load(entries[key]), hasOwn(defaults, key) ? defaults[key] : undefined));
}

/** @type {(thrown: any) => string} */
const causeOf = (thrown) => (thrown?.name === "Error" ? String(thrown.message) : String(thrown));

/**
 * @param {string} specifier
 * @returns {Found | undefined} undefined if no package has that name
 */
exports.find = (specifier) => {
  const from = packages[specifier] ?? packages[specifier.split("/", specifier[0] === "@" ? 2 : 1).join("/")];
  if (!from) return undefined;
  if (from.problem) throw new Error(`the package "${from.name}" cannot be used here, so do without it: ${from.problem}`);
  const key = locate(from, `.${specifier.slice(from.name.length)}`);
  try {
    return open(from, key);
  } catch (thrown) {
    throw new Error(`"${specifier}" failed to load, so do without it: ${causeOf(thrown)}`);
  }
};

/** @returns {string[]} the packages that can be used */
exports.names = () => keys(packages).filter((name) => !packages[name]?.problem);

/** Forgets the files that an interruption left half loaded. */
exports.abandon = () => {
  for (; running.length > 0; running.length--) modules[running[running.length - 1]] = undefined;
};

let failure = "";

/**
 * Takes a template's record about packages: see guest/packages.go. V8 runs the microtasks after each.
 * @param {any[]} record
 * @param {Map<unknown, unknown>} rejections
 * @returns {string | undefined}
 */
exports.prepare = ([kind, ...values], rejections) => {
  const from = /** @type {Package} */ (packages[values[0]]);
  inTemplate = kind === "load";
  switch (kind) {
    case "bundle": {
      const index = parse(values[0]);
      for (const each of index.packages) packages[each.name] = each;
      offsets = index.offsets;
      files = values[1];
      return void makeGlobal();
    }
    case "refuse":
      return void (from.problem = values[1]);
    case "load":
      failure = "";
      try {
        open(from, ".");
      } catch (thrown) {
        failure = causeOf(thrown) || "it threw as it loaded";
      }
      return undefined;
    default:
      // Sloppy code can still make a real global, and may expect to find it later.
      copyGlobals();
      for (const reason of rejections.values()) failure ||= `nothing handled a rejection: ${causeOf(reason)}`;
      rejections.clear();
      return failure;
  }
};
