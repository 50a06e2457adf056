// Set's methods of composition. The other operand is anything with size, has and keys.

const { direct, isObject, requireFunction } = require("./es-operations.js");

const { apply } = Reflect;
const { has, values } = Set.prototype;
const size = /** @type {Function} */ (Object.getOwnPropertyDescriptor(Set.prototype, "size")?.get);

/**
 * @typedef {{size: number, has(item: unknown): boolean, keys(): Iterable<unknown>}} Operand
 * @typedef {(own: Operand, other: Operand) => unknown} Operation
 */

/**
 * Reads the receiver's own data, past any method that a subclass overrides.
 * @param {unknown} set
 * @returns {Operand}
 */
function receiver(set) {
  apply(size, set, []);
  return {
    get size() {
      return apply(size, set, []);
    },
    has: (item) => apply(has, set, [item]),
    keys: () => apply(values, set, []),
  };
}

/**
 * GetSetRecord.
 * @param {unknown} other
 * @param {string} method
 * @returns {Operand}
 */
function operand(other, method) {
  const count = isObject(other) ? Math.trunc(+other.size) : NaN;
  if (!isObject(other) || Number.isNaN(count)) throw new TypeError(`Set.prototype.${method} takes a Set or a Map; wrap an array in new Set(...)`);
  if (count < 0) throw new RangeError(`Set.prototype.${method}: the argument's size is negative`);
  const otherHas = other.has;
  requireFunction(otherHas, `Set.prototype.${method}: the argument's has`);
  const otherKeys = other.keys;
  requireFunction(otherKeys, `Set.prototype.${method}: the argument's keys`);
  return {
    size: count,
    has: (item) => Boolean(apply(otherHas, other, [item])),
    keys: () => direct(apply(otherKeys, other, [])),
  };
}

/**
 * @param {Operand} set
 * @param {(item: unknown) => boolean} test
 */
function every(set, test) {
  for (const item of set.keys()) if (!test(item)) return false;
  return true;
}

/** @type {Record<string, Operation>} */
const operations = {
  union(own, other) {
    const keys = other.keys();
    const result = new Set(own.keys());
    for (const item of keys) result.add(item);
    return result;
  },

  intersection(own, other) {
    const [walked, probed] = own.size <= other.size ? [own, other] : [other, own];
    const result = new Set();
    for (const item of walked.keys()) if (probed.has(item)) result.add(item);
    return result;
  },

  difference(own, other) {
    const result = new Set(own.keys());
    if (own.size > other.size) for (const item of other.keys()) result.delete(item);
    else for (const item of result) if (other.has(item)) result.delete(item);
    return result;
  },

  symmetricDifference(own, other) {
    const keys = other.keys();
    const result = new Set(own.keys());
    for (const item of keys) {
      if (own.has(item)) result.delete(item);
      else result.add(item);
    }
    return result;
  },

  isSubsetOf: (own, other) => own.size <= other.size && every(own, other.has),

  isSupersetOf: (own, other) => own.size >= other.size && every(other, own.has),

  isDisjointFrom(own, other) {
    const [walked, probed] = own.size <= other.size ? [own, other] : [other, own];
    return every(walked, (item) => !probed.has(item));
  },
};

/** @type {Record<string, (this: unknown, other: unknown) => unknown>} */
const set = {};
for (const [method, operation] of Object.entries(operations)) {
  // A method, unlike a function, is no constructor.
  set[method] = {
    /** @param {unknown} other */
    compose(other) {
      return operation(receiver(this), operand(other, method));
    },
  }.compose;
}

exports.set = set;
