"""Daemon threads for blocking handlers, as many as are needed. An executor has few, and the interpreter waits for those at its exit."""

import asyncio
import contextlib
import contextvars
import os
import queue
import threading
from collections.abc import Callable
from typing import Any

Outcome = tuple[Any, BaseException | None]
Inbox = queue.SimpleQueue[tuple[contextvars.Context, Callable[[], Any], asyncio.Future[Outcome]]]

# Starting a thread costs about as much as a whole call, so one that has finished waits a second for more work.
_idle: list[Inbox] = []
os.register_at_fork(after_in_child=_idle.clear)


def in_thread(fn: Callable[[], Any]) -> asyncio.Future[Outcome]:
    """Gives what `fn` returns or raises as a pair, because a future cannot hold every exception."""
    done: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="paddock handler", daemon=True).start()
    inbox.put((contextvars.copy_context(), fn, done))
    return done


def _serve(inbox: Inbox) -> None:
    while True:
        try:
            _perform(inbox, *inbox.get(timeout=1))
        except queue.Empty:
            with contextlib.suppress(ValueError):  # Someone has just taken this thread.
                _idle.remove(inbox)
                return


def _perform(inbox: Inbox, context: contextvars.Context, fn: Callable[[], Any], done: asyncio.Future[Outcome]) -> None:
    outcome: Outcome
    try:
        outcome = context.run(fn), None
    except BaseException as error:
        outcome = None, error
    _idle.append(inbox)
    with contextlib.suppress(RuntimeError):  # The loop may have closed.
        done.get_loop().call_soon_threadsafe(lambda: None if done.done() else done.set_result(outcome))
