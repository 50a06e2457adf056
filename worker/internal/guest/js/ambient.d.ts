// What the guest's modules can see beyond the language's own library.

/** All that a child has beneath its JavaScript. engine/host.cc defines it, and package pipe describes the records. */
interface Host {
  /** Queues a record for the node. A last value that is an array is spread. */
  send(...values: unknown[]): void;
  flush(): void;
  /** Whether a record from the node has been read from the socket and not received. */
  hasInput(): boolean;
  /** The node's next record, or undefined if none comes within the time. A negative time is for ever. */
  receive(milliseconds: number): any[] | undefined;

  /** Sends a record to the child's helper, and returns its reply. It asks the node for one if need be. */
  ask(...values: unknown[]): any[];
  /** Notes that the node has provided a helper unasked. */
  expectHelper(): void;
  releaseHelper(): void;

  /** The bytes of all the strings, as UTF-8, and of all the typed arrays. */
  size(...values: unknown[]): number;
  encodeUTF8(text: string, into: Uint8Array): void;
  /** Malformed bytes become U+FFFD. It gives undefined for more than a string can hold. */
  decodeUTF8(bytes: Uint8Array): string | undefined;

  /** Milliseconds since 1970, or else on a clock that never goes back. Only clock.js uses it. */
  now(sinceEpoch: boolean): number;
  /** Only random.js uses it. */
  random(into: ArrayBufferView): void;

  limitMemory(bytes: number): void;
  /** What a script with no name evaluates to, or else its syntax error, with the line and the column. */
  compile(script: string): any;
  /** Detaches the buffer under a typed array. */
  detach(view: Uint8Array): void;
  /** A promise's state, from 0 for pending to 2 for rejected, and its result, without handling it. */
  inspectPromise(value: unknown): [number, unknown] | undefined;
}

declare const host: Host;

/** Returns another of the runtime's modules. */
declare function require(file: string): any;

// V8's stack trace API.
interface ErrorConstructor {
  captureStackTrace(target: object, above?: Function): void;
  prepareStackTrace?: (error: Error, frames: any[]) => unknown;
  stackTraceLimit: number;
}
