// The module loader. Package source turns a program and its modules into descriptions and factories, and this runs them.

const { ambiguous, defineBinding, namespaceOf, read, resolve } = require("./module-exports.js");

const { inspectPromise } = host;
const { create, defineProperty, keys } = Object;
const { parse, stringify } = JSON;

/**
 * @typedef {object} Description as link.go writes it
 * @property {"program" | "session" | "module" | "common" | "script" | "json"} kind a script is a UMD module that is to define its global
 * @property {string} path
 * @property {string[]} spellings every path that leads to it
 * @property {string} digest tells a session whether it has this very module already
 * @property {{specifier: string, optional: boolean}[]} requests its static imports, in order
 * @property {number[]} stars the requests whose exports it passes on
 * @property {{local: string, request: number, name: string | null, checked: boolean}[]} imports a null name is the namespace
 * @property {{name: string, local: string, assigned: boolean}[]} exports
 *
 * @typedef {(hooks: object, imports: object, require: Function) => any} Factory gives the body, which for JSON is its text
 * @typedef {<T>(action: () => T) => T} Place does something with a place in the caller's text on the stack
 * @typedef {[Description, Factory, Place[]]} Unit has a place for each request, and then for each import
 */

/** @type {Map<string, Module>} by every spelling. A session keeps them from one program to the next. */
const known = new Map();
/** @type {Map<object, Module>} by namespace */
const ofPackages = new Map();
/** The names of the request's modules, for messages. */
let sent = "";

class Module {
  /** @type {Module[]} what each request resolved to */
  needs = [];
  /** @type {Record<string, unknown> | undefined} */
  namespace;
  /** @type {{exports: any} | undefined} for any but an ES module, once it has started */
  common;
  /** @type {Promise<unknown> | undefined} for an ES module, once it has started */
  finished;
  /** @type {(() => void) | undefined} lets the body go on, if it has only declared its variables */
  proceed;
  /** @type {Map<string, () => unknown>} */
  readers = new Map();
  isDone = false;

  /** @param {Unit} [unit] a package has none */
  constructor(unit) {
    this.unit = /** @type {Unit} */ (unit);
    this.description = unit?.[0];
  }

  /** Runs a CommonJS or JSON module, unless it has started. */
  value() {
    if (this.common) return this.common;
    const common = (this.common = { exports: {} });
    try {
      const body = this.body(false);
      const { kind, path } = this.unit[0];
      if (kind === "json") common.exports = parse(body);
      else if (kind === "script") body.call(globalThis);
      else body.call(common.exports, common, common.exports, requireIn(path));
    } catch (thrown) {
      this.common = this.namespace = undefined;
      throw thrown;
    }
    this.isDone = true;
    return common;
  }

  /** @param {string} local an exported variable of an ES module */
  variable(local) {
    // Only in a cycle is one read before its turn, which works for a function.
    if (this.readers.size === 0) this.finished ??= this.body(true)();
    try {
      return this.readers.get(local)?.();
    } catch {
      const { name } = this.unit[0].exports.find((entry) => entry.local === local) ?? {};
      throw new ReferenceError(`Cannot access '${name}' before initialization`);
    }
  }

  /** Runs the body, unless it has started. All that it imports must have had its turn. */
  run() {
    const kind = this.description?.kind;
    if (kind !== "module" && kind !== "program" && kind !== "session") return void this.value();
    this.proceed?.();
    if (this.finished === undefined) this.checkImports();
    return (this.finished ??= this.body(false)());
  }

  checkImports() {
    const [{ imports, requests }, , places] = this.unit;
    const locals = new Set();
    imports.forEach(({ local, request, name, checked }, i) => {
      const refuse = (/** @type {string} */ message) =>
        places[requests.length + i](() => {
          throw new SyntaxError(message);
        });
      if (locals.size === locals.add(local).size) refuse(`${quote(local)} is imported twice`);
      const binding = checked && resolve(this.needs[request], name);
      const from = `module ${quote(requests[request].specifier)}`;
      if (binding === ambiguous) refuse(`${from} has ${quote(name)} from more than one export *; import it from the module that you mean`);
      if (binding === undefined) refuse(`${from} has no export ${quote(name)}; it exports ${list(keys(namespaceOf(this.needs[request]))) || "nothing"}`);
    });
  }

  /** @param {boolean} pause has an ES module wait after it has declared its variables */
  body(pause) {
    const [{ kind, path, imports }, factory] = this.unit;
    const session = require("./session.js");
    const bindings = create(null);
    for (const { local, request, name } of imports) {
      /** @type {ReturnType<typeof resolve>} */
      let binding;
      const get = () => read((binding ??= resolve(this.needs[request], name)));
      if (kind === "session" && !local.startsWith("__paddock_")) session.keepImport(local, get, isAssigned(resolve(this.needs[request], name)));
      else if (!(local in bindings)) defineBinding(bindings, local, get);
    }
    const hooks = {
      session,
      meta: { url: path.includes("://") ? path : `file:///${path}`, main: path === "" },
      /** @param {unknown} specifier */
      async importModule(specifier) {
        const module = find(path, `${specifier}`);
        await load(module);
        return namespaceOf(module);
      },
      /** @param {[string, () => unknown][]} readers */
      declare: (readers) => {
        this.readers = new Map(readers);
        return pause && (hooks.turn = new Promise((proceed) => (this.proceed = () => proceed(undefined))));
      },
      /** @type {Promise<unknown> | undefined} */
      turn: undefined,
    };
    return factory(hooks, bindings, requireIn(path));
  }
}
exports.Module = Module;

/** @type {(text: string | null) => string} */
const quote = (text) => stringify(text?.slice(0, 200));

/** @param {string[]} names */
function list(names) {
  const shown = 20;
  return names.slice(0, shown).map(quote).join(", ") + (names.length > shown ? ` and ${names.length - shown} more` : "");
}

/** @type {(binding: ReturnType<typeof resolve>) => boolean} */
const isAssigned = (binding) => binding?.module?.description?.exports.some(({ local, assigned }) => assigned && local === binding.key) ?? false;

/**
 * The twin of join in resolve.go.
 * @param {string} importer
 * @param {string} specifier
 */
function join(importer, specifier) {
  const parts = (specifier.startsWith("/") ? specifier.slice(1) : specifier).split("/");
  const segments = parts[0] === "." || parts[0] === ".." ? importer.split("/").slice(0, -1) : [];
  for (const part of parts) {
    if (part === ".." && segments.length > 0 && segments.at(-1) !== "..") segments.pop();
    else if (part !== ".") segments.push(part);
  }
  return segments.join("/");
}

/**
 * @param {string} importer
 * @param {string} specifier
 * @returns {Module}
 */
function find(importer, specifier) {
  const packages = require("./packages.js");
  const own = known.size > 0 && known.get(join(importer, specifier));
  if (own) return own;
  const found = packages.find(specifier);
  if (!found) {
    const installed = list(packages.names());
    const has = `${sent ? `the request's modules are ${sent}` : "the request has no modules"}, and ${installed ? `the packages are ${installed}` : "no packages are installed"}`;
    throw new Error(`cannot find module ${quote(specifier)}: ${has}`);
  }
  let module = ofPackages.get(found.namespace);
  if (!module) {
    ofPackages.set(found.namespace, (module = new Module()));
    module.common = found;
    module.namespace = found.namespace;
  }
  return module;
}

/**
 * Lists a module after all that it imports. It throws for a missing module or export, before any of them runs.
 * @param {Module} root
 */
function orderOf(root) {
  /** @type {Module[]} */
  const order = [];
  const seen = new Set();
  /** @param {Module} module */
  function visit(module) {
    if (seen.has(module) || !module.description) return;
    seen.add(module);
    const [{ path, requests }, , places] = module.unit;
    for (let i = module.needs.length; i < requests.length; i++) {
      try {
        module.needs[i] = find(path, requests[i].specifier);
      } catch (missing) {
        // A place is costly to compile, so it is used only now.
        if (!requests[i].optional) throw places[i](() => new Error(/** @type {Error} */ (missing).message));
        module.needs[i] = Object.assign(new Module(), { common: { exports: {} } });
      }
    }
    module.needs.forEach(visit);
    order.push(module);
  }
  visit(root);
  // What CommonJS exports is known only once it has run.
  if (order.length > 1 && order.every(({ unit: [{ kind }] }) => kind !== "common" && kind !== "script")) {
    for (const module of order) module.checkImports();
  }
  return order;
}

/**
 * Runs a module after those that it imports, and gives its value.
 * @param {Module} root
 */
async function load(root) {
  let value;
  for (const module of orderOf(root)) value = await module.run();
  return value;
}

/** @type {(importer: string) => (specifier: unknown) => unknown} */
const requireIn = (importer) => (specifier) => {
  const root = find(importer, `${specifier}`);
  if (root.description?.kind !== "module") return root.value().exports;
  for (const module of orderOf(root)) {
    const finished = module.run();
    const [state, reason] = inspectPromise(finished) ?? [];
    if (state === 0) throw new Error(`cannot require(${quote(`${specifier}`)}): ${quote(module.unit[0].path)} awaits at its top level; use import`);
    if (state === 2) {
      finished?.catch(() => {}); // it is thrown from here instead
      throw reason;
    }
  }
  return namespaceOf(root);
};

/**
 * Runs a program that imports, or belongs to a session.
 * @param {string} names those of the request's modules
 * @param {Unit[]} units the program first
 */
exports.link = (names, [program, ...units]) => {
  sent = names;
  if (program[0].kind === "session" && !("require" in globalThis)) defineProperty(globalThis, "require", { value: requireIn(""), writable: true, configurable: true });
  // A module that has changed may have changed any other.
  if (units.some(([{ path, digest }]) => (known.get(path)?.description?.digest ?? digest) !== digest)) known.clear();
  for (const module of new Set(known.values())) {
    if (!module.isDone && inspectPromise(module.finished)?.[0] !== 1) Object.assign(module, new Module(module.unit));
  }
  for (const unit of units) {
    const module = known.get(unit[0].path) ?? new Module(unit);
    for (const spelling of unit[0].spellings) known.set(spelling, module);
  }
  return load(new Module(program));
};
