// One `paddock serve` process, as a source and a sink of lines.
import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import type { Socket } from "node:net";

const stopMs = 7000; // The process allows itself five seconds.

export interface Command { binary: string; args: string[]; cwd: string; env: NodeJS.ProcessEnv; onStderr: (text: string) => void }
interface Listener {
  line(text: string): void;
  /** Comes once, and no line follows it. `what` completes a sentence that starts with the process's name. */
  end(what: string): void;
}

export class Child {
  /** The bound on a line until the process has named its own. */
  maxLine = 1 << 20;
  /** The last few KiB of standard error. */
  stderr = "";
  alive = true;
  readonly exited: Promise<void>;
  readonly process: ChildProcessWithoutNullStreams;
  #listener?: Listener;
  #parts: Buffer[] = [];
  #length = 0;

  constructor({ binary, args, cwd, env, onStderr }: Command, listener: Listener) {
    this.#listener = listener;
    const child = (this.process = spawn(binary, args, { cwd, env }));
    this.exited = new Promise((resolve) => {
      child.on("error", (error) => {
        this.end(`could not be started (${error.message})`);
        resolve();
      });
      child.on("exit", (status, signal) => {
        this.alive = false;
        const finish = () => {
          clearTimeout(timer);
          this.end(signal ? `was killed by ${signal}` : `exited with status ${status}`);
          resolve();
        };
        // Its last output may still be in the pipes, which a grandchild can hold open for ever.
        const timer = setTimeout(finish, 50);
        child.on("close", finish);
      });
    });
    if (!child.pid) return; // It may have no pipes, and its error follows.
    child.stdin.on("error", () => {}); // The exit that follows says more.
    child.stdout.on("data", (chunk: Buffer) => this.#read(chunk));
    child.stdout.on("end", () => setTimeout(() => this.end("closed its output"), 1000).unref());
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderr = (this.stderr + text).slice(-4096);
      onStderr(text);
    });
    // Only the process's own handle keeps Node alive, so that one call can switch that on and off.
    for (const pipe of child.stdio) (pipe as Socket).unref();
  }

  write(line: string): void {
    if (this.alive && this.process.pid) this.process.stdin.write(line);
  }

  /** Ends the input, at which the process exits. */
  stop(): void {
    if (this.alive && this.process.pid) this.process.stdin.end();
    this.alive = false;
    setTimeout(() => this.end(`did not exit within ${stopMs / 1000} s of the end of its input`), stopMs).unref();
  }

  /** Kills the process if it still runs, and tells the listener why. */
  end(what: string): void {
    const listener = this.#listener;
    this.#listener = undefined;
    this.#parts = [];
    this.alive = false;
    if (this.process.pid) this.process.kill("SIGKILL");
    for (const pipe of this.process.stdio ?? []) pipe?.destroy();
    listener?.end(what);
  }

  /** Searches and copies each byte once, however many chunks its line has. */
  #read(chunk: Buffer): void {
    for (let start = 0; start < chunk.length && this.#listener; ) {
      const newline = chunk.indexOf(10, start);
      const part = chunk.subarray(start, newline < 0 ? undefined : newline);
      this.#parts.push(part);
      this.#length += part.length;
      if (this.#length > this.maxLine) return this.end(`sent a line of more than ${this.maxLine} bytes`);
      if (newline < 0) return;
      const line = (this.#parts.length > 1 ? Buffer.concat(this.#parts) : part).toString();
      this.#parts = [];
      this.#length = 0;
      start = newline + 1;
      this.#listener.line(line);
    }
  }
}
