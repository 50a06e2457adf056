// What a module exports: following re-exports to their variable, and namespace objects.

const { create, defineProperty, keys, preventExtensions } = Object;
const { stringify } = JSON;

/** @typedef {import("./modules.js").Module} Module */
/** @typedef {{module: Module, key: string | null}} Binding a variable of an ES module, an export of another kind, or for null the namespace */

/** @type {Binding} stands for a name that two `export *` give differently */
const ambiguous = create(null);
exports.ambiguous = ambiguous;

/**
 * The language's ResolveExport.
 * @param {Module} module
 * @param {string | null} name
 * @param {Map<Module, Set<string>>} seen
 * @returns {Binding | undefined}
 */
function resolve(module, name, seen = new Map()) {
  if (name === null) return { module, key: null };
  if (module.description?.kind !== "module") {
    return name in namespaceOf(module) || name in Object(module.value().exports) ? { module, key: name } : undefined;
  }
  const names = seen.get(module) ?? new Set();
  if (names.has(name)) return undefined;
  seen.set(module, names.add(name));

  const { description, needs } = module;
  const own = description.exports.find((entry) => entry.name === name);
  if (own) {
    const passed = description.imports.find((entry) => entry.local === own.local);
    return passed ? resolve(needs[passed.request], passed.name, seen) : { module, key: own.local };
  }
  let found;
  for (const star of name === "default" ? [] : description.stars) {
    const next = resolve(needs[star], name, seen);
    if (next && found && (next.module !== found.module || next.key !== found.key)) return ambiguous;
    found ??= next;
  }
  return found;
}
exports.resolve = resolve;

/** @param {Binding | undefined} binding */
function read(binding) {
  if (binding === undefined || binding === ambiguous) return undefined;
  const { module, key } = binding;
  if (key === null) return namespaceOf(module);
  if (module.description?.kind === "module") return module.variable(key);
  return key in namespaceOf(module) ? namespaceOf(module)[key] : module.value().exports[key];
}
exports.read = read;

/**
 * Defines a property that can be read and not assigned.
 * @param {object} target
 * @param {string} name
 * @param {() => unknown} get
 */
function defineBinding(target, name, get) {
  const set = () => {
    throw new TypeError(`cannot assign to the import ${stringify(name)}`);
  };
  defineProperty(target, name, { get, set, enumerable: true });
}
exports.defineBinding = defineBinding;

/** @param {[string, () => unknown][]} readers */
function newNamespace(readers) {
  /** @type {Record<string, unknown>} */
  const namespace = defineProperty(create(null), Symbol.toStringTag, { value: "Module" });
  for (const [name, get] of readers.sort(([a], [b]) => (a < b ? -1 : 1))) defineBinding(namespace, name, get);
  return preventExtensions(namespace);
}

/**
 * The namespace of a CommonJS module, as bundlers make it.
 * @param {any} value its exports
 */
function namespaceFor(value) {
  const names = value === Object(value) ? keys(value).filter((name) => name !== "default") : [];
  /** @type {[string, () => unknown][]} */
  const readers = names.map((name) => [name, () => value[name]]);
  return newNamespace([...readers, ["default", () => (value?.__esModule && "default" in value ? value.default : value)]]);
}

/**
 * @param {Module} module
 * @param {Set<Module>} seen
 * @returns {string[]} every name that it may export, some more than once
 */
function candidates(module, seen) {
  if (seen.has(module)) return [];
  seen.add(module);
  const { description, needs } = module;
  if (description?.kind !== "module") return keys(namespaceOf(module));
  return [...description.exports.map(({ name }) => name), ...description.stars.flatMap((star) => candidates(needs[star], seen))];
}

/**
 * @param {Module} module
 * @returns {Record<string, unknown>}
 */
function namespaceOf(module) {
  if (module.namespace) return module.namespace;
  const kind = module.description?.kind;
  if (kind === "json") return (module.namespace = newNamespace([["default", () => module.value().exports]]));
  if (kind !== "module") return (module.namespace = namespaceFor(module.value().exports));
  /** @type {[string, () => unknown][]} */
  const readers = [];
  for (const name of new Set(candidates(module, new Set()))) {
    const binding = resolve(module, name);
    if (binding !== undefined && binding !== ambiguous) readers.push([name, () => read(binding)]);
  }
  return (module.namespace = newNamespace(readers));
}
exports.namespaceOf = namespaceOf;
