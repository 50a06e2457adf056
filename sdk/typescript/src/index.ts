/// <reference lib="esnext.disposable" preserve="true" />
export { Fault, OutcomeUnknown, ToolError } from "./errors.js";
export { Paddock } from "./paddock.js";
export { tool } from "./tools.js";
export type * from "./types.js";
