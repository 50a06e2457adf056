// What makes a durable run repeat itself, beyond its clock and its event loop.

const random = require("./random.js");

const { construct } = Reflect;

let repeatable = false;

// A WeakRef would show when garbage is collected, so it holds its target. FinalizationRegistry never calls back.
// It is wrapped for every run, since packages take hold of it in the template.
/** @type {WeakMap<object, unknown>} */
const targets = new WeakMap();
const keep = targets.set.bind(targets);
/** @type {ProxyHandler<WeakRefConstructor> & {__proto__: null}} */
const strongly = {
  __proto__: null,
  construct(target, args, newTarget) {
    const ref = construct(target, args, newTarget);
    if (repeatable) keep(ref, args[0]);
    return ref;
  },
};
globalThis.WeakRef = WeakRef.prototype.constructor = new Proxy(WeakRef, strongly);

/** @param {Uint8Array} seed */
exports.makeRepeatable = (seed) => {
  random.useSeed(seed);
  repeatable = true;
};
