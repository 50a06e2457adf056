// Piping a readable stream into a writable one.

const { whenAborted } = require("./abort.js");
const { Deferred, ignore } = require("./stream-parts.js");

/**
 * @param {import("./readable.js").Readable} source
 * @param {import("./writable.js").Writable} sink
 * @param {{preventAbort?: unknown, preventCancel?: unknown, preventClose?: unknown, signal?: any}} options
 * @returns {Promise<void>}
 */
exports.pipe = (source, sink, { preventAbort, preventCancel, preventClose, signal }) => {
  const reader = source.lock();
  const writer = sink.lock();
  const outcome = new Deferred();
  source.disturbed = true;
  let stopping = false;
  /** @type {Promise<void> | undefined} It never rejects. */
  let lastWrite;

  /**
   * Ends the pipe, once what has been read is written.
   * @param {(() => Promise<unknown> | undefined) | undefined} action What to do to the other end.
   * @param {{reason: unknown}} [failure]
   */
  async function stop(action, failure) {
    if (stopping) return;
    stopping = true;
    if (sink.state === "writable" && !sink.isClosing) {
      for (let awaited; awaited !== lastWrite; ) await (awaited = lastWrite);
    }
    try {
      await action?.();
    } catch (reason) {
      failure = { reason };
    }
    writer.release();
    reader.release();
    if (failure) outcome.reject(failure.reason);
    else outcome.resolve();
  }

  /** @param {unknown} reason */
  const sourceFailed = (reason) => stop(preventAbort ? undefined : () => sink.abort(reason), { reason });
  /** @param {unknown} reason */
  const sinkFailed = (reason) => stop(preventCancel ? undefined : () => source.cancel(reason), { reason });
  const sourceClosed = () => stop(preventClose ? undefined : closeSink);

  function closeSink() {
    if (sink.state === "errored") throw sink.storedError;
    return sink.isClosing ? undefined : sink.close();
  }

  function aborted() {
    const { reason } = signal;
    const abortSink = () => !preventAbort && sink.state === "writable" && sink.abort(reason);
    const cancelSource = () => !preventCancel && source.state === "readable" && source.cancel(reason);
    stop(() => Promise.all([abortSink(), cancelSource()]), { reason });
  }

  /** @type {import("./readable.js").ReadRequest} */
  const request = {
    // It waits a microtask, so that a source's enqueue() never runs the sink.
    chunk(chunk) {
      lastWrite = Promise.resolve().then(() => {
        if (!outcome.pending) return undefined;
        const written = sink.write(chunk).catch(ignore);
        readWhenReady();
        return written;
      });
    },
    close: ignore,
    error: ignore,
  };

  function readWhenReady() {
    writer.ready.promise.then(() => stopping || source.read(request), ignore);
  }

  // The standard gives the order in which these win.
  if (signal?.aborted) aborted();
  else if (source.state === "errored") sourceFailed(source.storedError);
  else if (sink.state === "errored") sinkFailed(sink.storedError);
  else if (source.state === "closed") sourceClosed();
  else if (sink.isClosing) sinkFailed(new TypeError("Cannot pipe: the destination is closed"));
  else {
    if (signal) whenAborted(signal, aborted);
    reader.closed.promise.then(sourceClosed, sourceFailed);
    writer.closed.promise.catch(sinkFailed);
    readWhenReady();
  }
  return outcome.promise;
};
