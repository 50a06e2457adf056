// The errors that Node's APIs throw for bad arguments. Programs tell them apart by their code.

const { setField } = require("./errors.js");
const { inspect } = require("./inspect.js");

/**
 * @param {ErrorConstructor} Type
 * @param {string} code
 * @param {string} message
 */
function coded(Type, code, message) {
  const error = new Type(message);
  setField(error, "code", code, true);
  return error;
}

/** @param {any} value */
function described(value) {
  if (value === undefined || value === null) return `${value}`;
  if (typeof value === "function") return `function ${value.name}`;
  if (typeof value === "object") return `an instance of ${value.constructor?.name ?? "Object"}`;
  return `type ${typeof value} (${inspect(typeof value === "string" && value.length > 28 ? `${value.slice(0, 25)}...` : value)})`;
}

/** @type {(name: string, expected: string, value: unknown) => Error} */
const invalidType = (name, expected, value) =>
  coded(TypeError, "ERR_INVALID_ARG_TYPE", `The ${name === "first" ? name : `"${name}"`} argument must be ${expected}. Received ${described(value)}`);

/** @type {(name: string, range: string, value: unknown) => Error} */
const outOfRange = (name, range, value) =>
  coded(RangeError, "ERR_OUT_OF_RANGE", `The value of "${name}" is out of range. It must be ${range}. Received ${inspect(value)}`);

/**
 * @param {any} value
 * @param {string} name
 * @param {number} min
 * @param {number} max
 * @returns {number}
 */
exports.requireInteger = (value, name, min, max) => {
  if (typeof value !== "number") throw invalidType(name, "of type number", value);
  if (Math.floor(value) !== value) throw outOfRange(name, "an integer", value);
  if (value < min || value > max) throw outOfRange(name, `>= ${min} and <= ${max}`, value);
  return value;
};

/** @param {string} [name] The argument that is to blame. */
exports.outOfBounds = (name) =>
  coded(RangeError, "ERR_BUFFER_OUT_OF_BOUNDS", name ? `"${name}" is outside of buffer bounds` : "Attempt to access memory outside buffer bounds");

exports.coded = coded;
exports.invalidType = invalidType;
exports.outOfRange = outOfRange;
