// A session's variables. Package source takes the top-level declarations out of each program and
// leaves their assignments, which then reach variables of the global scope that this file declares.
//
// They are lexical, so they hide a global without replacing it. None can ever be removed, so each is declared
// only when it is first assigned. Until then a property of the global object stands in for it.

const { compile } = host;
const { create } = Object;
const { defineProperty, deleteProperty } = Reflect;
const global = /** @type {any} */ (globalThis);

/** @type {Record<string, ((...value: unknown[]) => unknown) | undefined>} each reads its variable, or with an argument assigns it */
const variables = create(null);
/** @type {Record<string, "declared" | "imported" | undefined>} */
const standIns = create(null);
/** @type {Record<string, () => unknown>} functions that the running program declares in blocks, which stay its own until it ends */
let inBlocks = create(null);

/** @param {string} name */
function variable(name) {
  const declared = variables[name];
  if (declared) return declared;
  const hidden = standIns[name] === "declared" ? undefined : global[name];
  if (standIns[name]) deleteProperty(global, name);
  delete standIns[name];
  const access = compile(`let ${name}; (...__paddock) => __paddock.length > 0 ? ${name} = __paddock[0] : ${name}`);
  if (typeof access !== "function") throw new SyntaxError(`'${name}' cannot be a variable of this session; use another name`);
  (variables[name] = access)(hidden);
  return access;
}

/**
 * @param {string} name
 * @param {"declared" | "imported"} kind
 * @param {() => unknown} get
 * @returns {boolean} false if the name has to be a variable from now on
 */
function standIn(name, kind, get) {
  if (variables[name] || (name in global && !standIns[name])) return false;
  // Code that V8 has compiled may still use these once the variable exists.
  const descriptor = { __proto__: null, configurable: true, get: () => (variables[name] ?? get)(), set: (/** @type {unknown} */ value) => void variable(name)(value) };
  if (!defineProperty(global, name, descriptor)) return false;
  standIns[name] = kind;
  return true;
}

/**
 * Declares a program's names. One that the session has already keeps its value until it is assigned.
 * @param {string[]} lexical cannot be read before they are assigned
 * @param {string[]} hoisted
 * @param {Record<string, () => unknown>} functions those in blocks
 */
exports.declare = (lexical, hoisted, functions) => {
  for (let i = 0; i < lexical.length; i++) {
    const name = lexical[i];
    const early = () => {
      throw new ReferenceError(`Cannot access '${name}' before initialization`);
    };
    if (standIns[name] !== "imported" && !standIn(name, "declared", early)) variable(name);
  }
  for (let i = 0; i < hoisted.length; i++) variable(hoisted[i]);
  inBlocks = functions;
};

/**
 * @param {string} name
 * @param {() => unknown} get
 * @param {boolean} changes says that its module assigns it
 */
exports.keepImport = (name, get, changes) => {
  if (!changes || !standIn(name, "imported", get)) variable(name)(get());
};

/**
 * Gives a scope in which constants refuse assignment, for the rare program that may try.
 * @param {string[]} declared each may be assigned once, by its declaration
 * @param {string[]} imported
 */
exports.constants = (declared, imported) => {
  const scope = create(null);
  for (let i = 0; i < declared.length + imported.length; i++) {
    let isSet = i >= declared.length;
    const name = isSet ? imported[i - declared.length] : declared[i];
    const set = (/** @type {unknown} */ value) => {
      if (isSet) throw new TypeError("Assignment to constant variable.");
      isSet = true;
      variable(name)(value);
    };
    const descriptor = { __proto__: null, get: () => (variables[name] ? variables[name]() : global[name]), set };
    defineProperty(scope, name, descriptor);
  }
  return scope;
};

/**
 * Gives a program its input, even where an earlier one has a variable of that name.
 * @param {unknown} value
 */
exports.setInput = (value) => {
  const descriptor = { __proto__: null, value, writable: true, configurable: true };
  if (variables.input || standIns.input) variable("input")(value);
  else defineProperty(global, "input", descriptor);
};

/** Ends a program. What it did not get to initialise was never declared. */
exports.settle = () => {
  for (const name in standIns) {
    if (standIns[name] !== "declared") continue;
    deleteProperty(global, name);
    delete standIns[name];
  }
  const functions = inBlocks;
  inBlocks = create(null);
  for (const name in functions) {
    const value = functions[name]();
    if (typeof value === "function") variable(name)(value);
  }
};
