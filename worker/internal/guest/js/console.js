// The console.

// Once a job's budget is spent, nothing more is formatted.
const { consoleIsSpent: isSpent, log } = require("./job.js");

/** @typedef {"log" | "info" | "warn" | "error" | "debug"} Level */

// Deeper groups indent no further, so that a line's size does not grow with their number.
const maxGroupIndent = 32;

let groupDepth = 0;
/** @type {Map<string, number>} */
const counts = new Map();
/** @type {Map<string, number>} */
const startTimes = new Map();

/**
 * @param {Level} level
 * @param {unknown[]} args
 */
function write(level, args) {
  if (isSpent()) return;
  let text = format(args);
  if (groupDepth > 0) {
    const indent = "  ".repeat(Math.min(groupDepth, maxGroupIndent));
    text = indent + text.replaceAll("\n", "\n" + indent);
  }
  log(level, text);
}

/** @param {unknown[]} args */
function format(args) {
  const first = args[0];
  let text = "";
  let used = 0;
  if (args.length > 1 && typeof first === "string" && first.includes("%")) {
    ({ text, used } = require("./console-format.js").substitute(first, args));
  }
  for (let i = used; i < args.length; i++) text += (i > 0 ? " " : "") + show(args[i]);
  return text;
}

/** @param {unknown} value */
function show(value) {
  switch (typeof value) {
    case "string":
      return value;
    case "number":
      return value === 0 && 1 / value < 0 ? "-0" : `${value}`;
    case "bigint":
      return `${value}n`;
    case "boolean":
    case "undefined":
      return `${value}`;
    default:
      return value === null ? "null" : require("./inspect.js").inspect(value);
  }
}

/** @returns {number} */
function now() {
  return require("./timers.js").performance.now();
}

/**
 * @param {string} method
 * @param {string} label
 * @param {unknown[]} rest
 */
function writeElapsed(method, label, rest) {
  const start = startTimes.get(label);
  if (start === undefined) return write("warn", [`No such label '${label}' for console.${method}()`]);
  const ms = now() - start;
  write("log", ["%s: %s", label, ms < 1000 ? `${Number(ms.toFixed(3))}ms` : `${(ms / 1000).toFixed(3)}s`, ...rest]);
}

/** @param {unknown[]} label */
function startGroup(label) {
  if (label.length > 0) write("log", label);
  groupDepth++;
}

/** @type {Record<string, (...args: any[]) => void>} */
const console = {
  log: (...args) => write("log", args),
  info: (...args) => write("info", args),
  warn: (...args) => write("warn", args),
  error: (...args) => write("error", args),
  debug: (...args) => write("debug", args),
  dirxml: (...args) => write("log", args),
  dir(value, options) {
    if (!isSpent()) write("log", [require("./inspect.js").inspect(value, { depth: options?.depth })]);
  },
  table(data, columns) {
    if (isSpent()) return;
    write("log", [typeof data === "object" && data !== null ? require("./console-table.js").table(data, columns) : data]);
  },
  trace(...args) {
    if (isSpent()) return;
    const trace = { name: "Trace", message: format(args), stack: "" };
    Error.captureStackTrace(trace);
    write("error", [trace.stack]);
  },
  assert(condition, ...args) {
    if (!condition && !isSpent()) write("error", [args.length > 0 ? `Assertion failed: ${format(args)}` : "Assertion failed"]);
  },
  group: (...label) => startGroup(label),
  groupCollapsed: (...label) => startGroup(label),
  groupEnd() {
    if (groupDepth > 0) groupDepth--;
  },
  count(label = "default") {
    const count = (counts.get(`${label}`) ?? 0) + 1;
    counts.set(`${label}`, count);
    write("log", [`${label}: ${count}`]);
  },
  countReset(label = "default") {
    if (!counts.delete(`${label}`)) write("warn", [`Count for '${label}' does not exist`]);
  },
  time(label = "default") {
    if (startTimes.has(`${label}`)) write("warn", [`Label '${label}' already exists for console.time()`]);
    else startTimes.set(`${label}`, now());
  },
  timeLog: (label = "default", ...rest) => writeElapsed("timeLog", `${label}`, rest),
  timeEnd(label = "default") {
    writeElapsed("timeEnd", `${label}`, []);
    startTimes.delete(`${label}`);
  },
  // These act on a terminal or a profiler, and the guest has neither.
  clear() {},
  profile() {},
  profileEnd() {},
  timeStamp() {},
};
Object.defineProperty(console, Symbol.toStringTag, { value: "console", configurable: true });

exports.console = console;
/** A group ends with the program that opened it. */
exports.endGroups = () => void (groupDepth = 0);
