"""The synchronous API: the asynchronous one, on an event loop in a thread of its own."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import os
import queue
import threading
import weakref
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from ._client import CLOSED, FORKED, CodeTool, Paddock, Runs
from ._connection import GRACE, process_failed
from ._errors import ProcessFailed
from ._options import Settings

if TYPE_CHECKING:
    from typing_extensions import Self

P = ParamSpec("P")
T = TypeVar("T")


class _Loop:
    """Whatever can make a request holds this, and the thread does not. So the process is closed when this is dropped."""

    def __init__(self, inner: Paddock) -> None:
        self._inner = inner
        self.pid = os.getpid()
        self.closed = False
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def run(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if self.pid != os.getpid():
            raise RuntimeError(FORKED)
        if threading.current_thread() is self._thread:
            raise RuntimeError("An async handler or on_event cannot call its own SyncPaddock, which would wait for it.")
        tasks: list[asyncio.Task[T]] = []
        done: queue.SimpleQueue[asyncio.Task[T]] = queue.SimpleQueue()

        def start() -> None:
            tasks.append(asyncio.create_task(work()))
            tasks[0].add_done_callback(done.put)

        with self._lock:
            if self.closed:
                raise process_failed(CLOSED)
            if not self._thread:
                self._loop = asyncio.new_event_loop()
                self._thread = threading.Thread(target=_serve, args=(self._loop,), name="paddock loop", daemon=True)
                self._thread.start()
                weakref.finalize(self, _abandon, self._loop, self._inner).atexit = False  # type: ignore[misc]
            self._loop.call_soon_threadsafe(start)  # This carries the caller's context variables.
        try:
            task = done.get()
        except BaseException:  # KeyboardInterrupt, or whatever else a signal handler raised.
            with contextlib.suppress(RuntimeError, queue.Empty):
                self._loop.call_soon_threadsafe(lambda: tasks[0].cancel())
                done.get(timeout=GRACE)
            raise
        if task.cancelled():
            raise process_failed(CLOSED)
        return task.result()

    def stop(self) -> None:
        with self._lock:
            if self._thread and not self.closed:
                self._loop.call_soon_threadsafe(self._loop.stop)
            self.closed = True
        if self._thread:
            self._thread.join(GRACE)


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        with contextlib.suppress(KeyboardInterrupt, SystemExit):  # A hook that raises one must not stop the other runs.
            loop.run_forever()
            break
    if tasks := asyncio.all_tasks(loop):
        for task in tasks:
            task.cancel()
        loop.run_until_complete(asyncio.wait(tasks, timeout=GRACE))
    loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()


def _abandon(loop: asyncio.AbstractEventLoop, inner: Paddock) -> None:
    # It must not wait, because the collector may call it on the loop's own thread.
    with contextlib.suppress(RuntimeError):  # The loop may have closed.
        loop.call_soon_threadsafe(lambda: loop.create_task(inner.close()).add_done_callback(lambda _: loop.stop()))


def _blocking(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def wrapper(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        async def work() -> T:
            return await method(self._inner, *args, **kwargs)

        loop: _Loop = self._loop
        return loop.run(work)

    return wrapper


def _with_sync_tool(method: Callable[Concatenate[Any, P], CodeTool]) -> Callable[Concatenate[Any, P], SyncCodeTool]:
    @functools.wraps(method)
    def wrapper(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> SyncCodeTool:
        return SyncCodeTool(method(self, *args, **kwargs), self._loop)

    return wrapper


class SyncCodeTool:
    """A CodeTool whose methods block."""

    def __init__(self, inner: CodeTool, loop: _Loop) -> None:
        self._inner, self._loop = inner, loop
        self.definitions = inner.definitions

    call = _blocking(CodeTool.call)
    close = _blocking(CodeTool.close)


class SyncRuns:
    def __init__(self, inner: Runs, loop: _Loop) -> None:
        self._inner, self._loop = inner, loop

    list = _blocking(Runs.list)
    show = _blocking(Runs.show)
    delete = _blocking(Runs.delete)
    resume = _blocking(Runs.resume)
    approve = _blocking(Runs.approve)
    deny = _blocking(Runs.deny)
    resolve = _blocking(Runs.resolve)


class SyncPaddock(Settings):
    """A Paddock whose methods block. Any thread may call them, and KeyboardInterrupt cancels the run."""

    def __post_init__(self) -> None:
        self._inner = Paddock(**vars(self))
        self._loop = _Loop(self._inner)
        self.runs = SyncRuns(self._inner.runs, self._loop)

    execute = _blocking(Paddock.execute)
    invoke = _blocking(Paddock.invoke)
    release = _blocking(Paddock.release)
    code_tool = _with_sync_tool(_blocking(Paddock.code_tool))

    @property
    def pid(self) -> int | None:
        """The id of the paddock process, while there is one."""
        return self._inner.pid

    def __enter__(self) -> Self:
        try:
            self._loop.run(self._inner._connect)
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancels what is running, and waits for the process to exit. It may be called again."""
        if self._loop.pid == os.getpid():  # After a fork, the process is the parent's to close.
            with contextlib.suppress(ProcessFailed):  # It has been closed already.
                self._loop.run(self._inner.close)
            self._loop.stop()
