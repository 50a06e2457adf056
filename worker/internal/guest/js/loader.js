// CommonJS in miniature. Every module is loaded in the template, before any program.

/** @typedef {(module: {exports: object}, exports: object, require: (path: string) => any, host: Host) => void} Definition */

/**
 * @param {Record<string, Definition>} modules has no prototype
 * @param {Host} host
 * @returns {unknown[]} what host.cc keeps
 */
module.exports = (modules, host) => {
  /** @type {Record<string, {exports: object} | undefined>} */
  const loaded = Object.create(null);

  /**
   * @param {string} path
   * @returns {any}
   */
  function require(path) {
    let module = loaded[path];
    if (!module) {
      module = loaded[path] = { exports: {} };
      modules[path](module, module.exports, require, host);
    }
    return module.exports;
  }

  // These capture the language's built-ins before globals.js wraps some.
  const { turn, onInterrupted, rejections } = require("./loop.js");
  require("./globals.js");
  for (const path in modules) require(path);
  const prepare = (/** @type {any[]} */ record) => require("./packages.js").prepare(record, rejections);
  return [turn, onInterrupted, require("./host.js").newBytes, rejections, prepare];
};
