// The operator's packages.

/** @type {(specifier: string) => {exports: any, namespace: Record<string, unknown>} | undefined} */
exports.find = () => undefined;
/** @type {() => string[]} */
exports.names = () => [];
exports.abandon = () => {};
