import { inspect } from "node:util";
import type { CallRecord, ErrorInfo, Log, Outcome, RunState, WaitingCall } from "./types.js";

/** A failed request. `logs` and `calls` say what its run had done by then, none of which is undone. */
export class Fault extends Error {
  override name = "Fault";
  declare readonly code: string;
  declare readonly retryable: boolean;
  /** Where in the program, or in which of its modules, the error arose. */
  declare readonly line?: number;
  declare readonly column?: number;
  declare readonly module?: string;
  /** The `name` and the `stack` of the error that the program threw. */
  declare readonly errorName?: string;
  declare readonly errorStack?: string;
  /** The number of the call whose error the program did not catch, and that error's code. */
  declare readonly call?: number;
  declare readonly toolCode?: string;
  /** What only an operator can do about it. */
  declare readonly operator?: string;
  declare readonly logs: Log[];
  declare readonly calls: CallRecord[];
  declare readonly waiting: WaitingCall[];
  declare readonly runId?: string;
  declare readonly executionId?: string;
  declare readonly state?: RunState;

  constructor({ message, name: errorName, stack: errorStack, ...error }: ErrorInfo, outcome: Partial<Outcome> = {}) {
    super(message);
    const { logs = [], calls = [], waiting = [], runId, executionId, state } = outcome;
    const fields = Object.entries({ ...error, errorName, errorStack, logs, calls, waiting, runId, executionId, state });
    Object.assign(this, Object.fromEntries(fields.filter(([, value]) => value !== undefined)));
  }
}

/** A handler throws this to give the program's error a `code` and `data`. */
export class ToolError extends Error {
  override name = "ToolError";
  readonly code?: string;
  readonly data?: unknown;

  constructor(message: string, options: ErrorOptions & { code?: string; data?: unknown } = {}) {
    super(message, options);
    this.code = options.code;
    this.data = options.data;
  }
}

/** A handler throws this when its request left and no answer came, so that the call may have taken effect. */
export class OutcomeUnknown extends Error {
  override name = "OutcomeUnknown";
}

/** A fault that arises in this process. */
export const fault = (code: string, message: string, outcome?: Partial<Outcome>) => new Fault({ code, message, retryable: false }, outcome);

export const invalid = (message: string) => fault("INVALID_REQUEST", message);

/** Describes anything that can be thrown. */
export function messageOf(thrown: unknown): string {
  const message = typeof thrown === "string" ? thrown : (thrown as Partial<Error> | undefined)?.message;
  return typeof message === "string" ? message || String(thrown) : inspect(thrown);
}
