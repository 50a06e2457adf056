// What an uncaught error's own message leaves out.

const { ownValue } = require("./errors.js");

const maxMembers = 5;
const maxDepth = 3;
const maxFieldLength = 500;
const shownAnyway = { __proto__: null, name: 1, message: 1, stack: 1, cause: 1 };

/**
 * @param {unknown} value
 * @param {number} depth
 * @returns {string}
 */
function summary(value, depth) {
  if (!(value instanceof Error)) return require("./inspect.js").inspect(value);
  return `${value.name}: ${value.message}${depth < maxDepth ? parts(value, depth + 1) : ""}`;
}

/**
 * An aggregate's members, an error's own fields, and its cause, unless its message repeats that.
 * @param {Error} error
 * @param {number} depth
 */
function parts(error, depth) {
  let notes = "";
  const note = (/** @type {string} */ text) => (notes += notes === "" ? text : `; ${text}`);
  const members = error instanceof AggregateError ? error.errors : [];
  for (let i = 0; i < members.length && i < maxMembers; i++) note(summary(members[i], depth));
  if (members.length > maxMembers) note(`and ${members.length - maxMembers} more`);
  // The caller made a ToolError's fields, and knows them.
  let remaining = error.name === "ToolError" ? 0 : maxMembers;
  for (const key in error) {
    const value = key in shownAnyway ? undefined : ownValue(error, key);
    if (value !== undefined && remaining-- > 0) note(`${key}: ${summary(value, depth).slice(0, maxFieldLength)}`);
  }
  const cause = /** @type {any} */ (ownValue(error, "cause"));
  const repeated = cause instanceof Error && cause.message !== "" && !cause.cause && `${error.message}`.includes(cause.message);
  if (cause !== undefined && !repeated) note(`cause: ${summary(cause, depth)}`);
  return notes && ` (${notes})`;
}

/**
 * @param {Error} error
 * @returns {string} What to add to its message.
 */
exports.explain = (error) => parts(error, 1);
