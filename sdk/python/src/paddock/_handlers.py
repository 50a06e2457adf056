"""Runs handlers and hooks. Whatever one does, its call gets an answer that tells the truth about its effects."""

import asyncio
import contextlib
import contextvars
import functools
import inspect
import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ._errors import OutcomeUnknown, ToolError
from ._results import load
from ._threads import in_thread
from ._tools import Function, Signature


@dataclass(frozen=True)
class Call:
    """A tool call. `key` is its idempotency key, and `cancelled` is set once its answer is no longer wanted."""

    key: str
    run_id: str
    number: int
    provider: str
    tool: str
    input: Any = None
    read_only: bool = False
    cancelled: threading.Event = field(default_factory=threading.Event, repr=False, compare=False)


_current: contextvars.ContextVar[Call] = contextvars.ContextVar("paddock.call")


def current_call() -> Call:
    """Gives the call that this handler or hook is serving."""
    if call := _current.get(None):
        return call
    raise RuntimeError("current_call() works only in a handler or a hook")


@dataclass
class Handlers:
    """What serves the calls and events of one request."""

    tools: dict[tuple[str, str], tuple[Function, Signature]] = field(default_factory=dict)
    hooks: dict[str, Function | None] = field(default_factory=dict)
    on_event: Function | None = None


def failure(status: str, message: str, code: str | None = None, data: Any = None) -> dict[str, Any]:
    return {"error": {"code": -32000, "message": message, "data": {"status": status, "code": code, "data": data}}}


def explain(error: BaseException) -> str:
    with contextlib.suppress(Exception):  # Even an exception's __str__ may fail.
        if text := str(error):
            return text if isinstance(error, ToolError | OutcomeUnknown) else f"{type(error).__name__}: {text}"
    return type(error).__name__


class Job:
    """Serves one request from paddock, in a task of its own."""

    def __init__(self, handlers: Handlers, method: str, params: dict[str, Any], answer: Callable[[dict[str, Any]], None]) -> None:
        self.call = load(Call, params)
        self._awaiting = False
        self.task = asyncio.create_task(self._serve(handlers, method, params, answer))

    def cancel(self) -> None:
        # A thread cannot be stopped, so a call that waits for one is answered only when it returns.
        self.call.cancelled.set()
        if self._awaiting:
            self.task.cancel()

    async def _serve(self, handlers: Handlers, method: str, params: dict[str, Any], answer: Callable[[dict[str, Any]], None]) -> None:
        _current.set(self.call)
        try:
            answer(await self._perform(handlers, method, params))
        except ToolError as error:
            answer(failure("error", explain(error), error.code, error.data))
        except Exception as error:
            logging.getLogger("paddock").debug("%s.%s failed", self.call.provider, self.call.tool, exc_info=True)
            answer(failure("unknown" if isinstance(error, OutcomeUnknown) else "error", explain(error)))
        except BaseException as error:
            answer(failure("unknown", f"the handler was interrupted by {explain(error)}"))
            if isinstance(error, KeyboardInterrupt):  # Ctrl-C lands in whatever code is running, and is meant for the whole program.
                self.task.add_done_callback(asyncio.Task.exception)  # The loop raises it, so it needs no log entry as well.
                raise

    async def _perform(self, handlers: Handlers, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if self.call.cancelled.is_set():
            return failure("refused", "the call was cancelled before it started")
        if (hook := handlers.hooks.get(method)) is not None:
            verdict = await self._run(hook, (self.call,), {})
            # None is a yes from both: a check that did not raise has passed, and a policy that forgot to answer must ask.
            yes = verdict is None or bool(verdict)
            if method == "beforeCall" and not yes:
                raise ToolError("the call was denied", code="DENIED")
            return {"result": yes if method == "needsApproval" else None}
        fn, signature = handlers.tools[self.call.provider, self.call.tool]
        try:
            args, kwargs = signature.arguments(params)
        except Exception as error:
            return failure("refused", f"input: {error}", "INVALID_INPUT")
        value = await self._run(fn, args, kwargs)
        return {"result": {"bytes" if isinstance(value, bytes | bytearray | memoryview) else "value": value}}

    async def _run(self, fn: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if inspect.iscoroutinefunction(fn) or inspect.iscoroutinefunction(type(fn).__call__):
            value = fn(*args, **kwargs)
        else:
            value, error = await in_thread(functools.partial(fn, *args, **kwargs))
            if error is not None:
                raise error if isinstance(error, Exception) else OutcomeUnknown(explain(error))
        if not inspect.isawaitable(value):
            return value
        self._awaiting = True
        if self.call.cancelled.is_set():  # A plain function has returned an awaitable, and was cancelled on the way.
            self.task.cancel()
        return await value
