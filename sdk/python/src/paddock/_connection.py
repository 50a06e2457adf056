"""JSON-RPC with one `paddock serve`, from its start to its end. docs/serve.md has the protocol."""

import asyncio
import contextlib
import contextvars
import inspect
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ._errors import Fault, ProcessFailed
from ._handlers import Handlers, Job, explain, failure
from ._json import decode, encode
from ._options import Launch
from ._pipe import Pipe
from ._results import CallRecord, Event, Result, ToolOutcome, load, load_fault

T = TypeVar("T")
PROTOCOL = 1
GRACE = 5.0  # Seconds that the process gets to answer a cancelled request.
START_TIMEOUT = 120.0  # MCP servers get a minute to start.
_INSTALL = "Install it with `go install ./cmd/paddock` in a clone of Paddock."
_HEAD = re.compile(r'\{"jsonrpc":"2\.0","id":(\d+),"(method|result|error)"')


def process_failed(message: str) -> ProcessFailed:
    return ProcessFailed("PROCESS_FAILED", message)


@dataclass
class _Request:
    handlers: Handlers | None
    context: contextvars.Context = field(default_factory=contextvars.copy_context)
    # Events and then the end, which is a Fault or a message with a result.
    inbox: asyncio.Queue[Event | Fault | dict[str, Any]] = field(default_factory=asyncio.Queue)
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    end: Fault | dict[str, Any] | None = None
    # The calls that were served here, for when paddock's own call log does not arrive.
    calls: dict[int, CallRecord] = field(default_factory=dict)


class Connection:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._ids = itertools.count(1)
        self._requests: dict[int, _Request] = {}
        self._jobs: dict[int, Job] = {}
        self._exited = asyncio.Event()
        self._failure: str | None = None
        self.ready = False
        try:
            self.pipe = Pipe(launch, self._receive, self._end)
        except OSError as error:
            raise process_failed(f"Cannot start {launch.name}: {error}. {_INSTALL}") from error
        self.started = asyncio.create_task(self._initialize())
        self.started.add_done_callback(lambda task: task.cancelled() or task.exception())  # Every caller may have given up.

    async def _initialize(self) -> None:
        timer = asyncio.get_running_loop().call_later(START_TIMEOUT, self.pipe.kill, f"did not answer within {START_TIMEOUT:g} s")
        try:
            params = {"protocol": PROTOCOL, "openapi": self._launch.openapi or None}
            self.pipe.max_line = await self.request("initialize", params, lambda result: int(result["maxLine"]))
            self.ready = True
        except Fault:
            await self.close()
            raise
        except (KeyError, TypeError, ValueError):
            self.pipe.kill("gave no maxLine")
            raise process_failed(f"{self._launch.name} does not answer as paddock does. {_INSTALL}") from None
        finally:
            timer.cancel()

    async def request(self, method: str, params: dict[str, Any], read: Callable[[Any], T], handlers: Handlers | None = None) -> T:
        if self._failure:
            raise process_failed(self._failure)
        id = next(self._ids)
        self._send({"id": id, "method": method, "params": params}, "the request")
        request = self._requests[id] = _Request(handlers)
        try:
            while isinstance(item := await request.inbox.get(), Event):
                if handlers and handlers.on_event and inspect.isawaitable(pending := handlers.on_event(item)):
                    await pending
        except (Exception, asyncio.CancelledError, KeyboardInterrupt, SystemExit) as error:
            await self._cancel([id])
            # The answer has the logs and calls so far, and may name a session that the code tool must release.
            cause = _as_fault(read(request.end["result"])) if isinstance(request.end, dict) else request.end
            if cause and not error.__cause__:
                raise error from cause
            raise
        finally:
            self._settle(id, None)
        if isinstance(item, Fault):
            raise item
        return read(item["result"])

    async def _cancel(self, ids: list[int]) -> None:
        requests = {id: self._requests[id] for id in ids if id in self._requests}
        for id in requests:
            self._send({"method": "cancel", "params": {"id": id}}, "the cancellation")
        await _wait([request.ended for request in requests.values()], GRACE)

    async def close(self) -> None:
        if not self.ready:
            self.pipe.child.terminate()  # It may be waiting for MCP servers, and has nothing to finish.
        await self._cancel(list(self._requests))
        self.pipe.close_input()
        await _wait([self._exited], GRACE * 1.5)  # It may take five seconds over its own shutdown.
        self.pipe.kill("did not exit when its input closed")
        await _wait([self._exited], GRACE)

    def _send(self, message: dict[str, Any], what: str) -> None:
        try:
            line = encode({"jsonrpc": "2.0", **message})
        except Exception as error:
            raise Fault("INVALID_REQUEST", f"{what} cannot be sent as JSON: {explain(error)}") from error
        if len(line) >= self.pipe.max_line:
            raise Fault("PAYLOAD_TOO_LARGE", f"{what} takes {len(line)} bytes, and the bound is {self.pipe.max_line}")
        self.pipe.write(line)

    def _answer(self, id: int, answer: dict[str, Any]) -> None:
        self._jobs.pop(id, None)
        try:
            self._send({"id": id, **answer}, "its result" if "result" in answer else "its details")
        except Fault as fault:
            if error := answer.get("error"):
                code = error["data"]["code"]
                answer = failure(error["data"]["status"], f"{error['message'][:4096]} ({fault.message})", code and str(code)[:256])
            else:
                answer = failure("ok", fault.message[:4096])
            self._send({"id": id, **answer}, "the failure")

    def _settle(self, id: int, end: Fault | dict[str, Any] | None) -> None:
        if request := self._requests.pop(id, None):
            request.end = end
            request.ended.set()
            if end is not None:
                request.inbox.put_nowait(end)

    def _lose(self, id: int, fault: Fault) -> None:
        """Ends a request whose answer is lost."""
        if request := self._requests.get(id):
            fault.calls = [call for _, call in sorted(request.calls.items())]
            self._settle(id, fault)

    def _receive(self, line: str) -> None:
        try:
            self._dispatch(decode(line))
        except Exception as error:
            if not (isinstance(error, RecursionError) and (head := _HEAD.match(line))):
                self.pipe.kill(f"sent a line that breaks the protocol: {line[:300]!r}")
            elif head[2] == "method":
                self._answer(int(head[1]), failure("refused", "the input is nested too deeply for Python", "INVALID_INPUT"))
            else:
                message = "the answer is nested too deeply for Python; calls that were made are not undone"
                self._lose(int(head[1]), Fault("PAYLOAD_TOO_LARGE", message))

    def _dispatch(self, message: dict[str, Any]) -> None:
        id, method, params = message.get("id"), message.get("method"), message.get("params", {})
        if message["jsonrpc"] != "2.0" or (id is None and method is None):
            raise ValueError("no request can be matched to this line")
        if not self.ready and message.get("error", {}).get("code") == -32600:
            too_old = f"{self._launch.name} is too old for this SDK: {message['error']['message']}. {_INSTALL}"
            self._settle(message["id"], process_failed(too_old))
        elif method is None:
            self._settle(message["id"], load_fault(message["error"]["data"]) if "error" in message else {"result": message["result"]})
        elif id is None:
            if method == "cancel" and (job := self._jobs.get(params["id"])):
                job.cancel()
            elif method == "event" and (request := self._requests.get(params["request"])):
                request.inbox.put_nowait(load(Event, params))
        elif method not in ("call", "beforeCall", "needsApproval"):
            self._answer(id, {"error": {"code": -32601, "message": "unknown method", "data": {"status": "refused", "code": None}}})
        elif (request := self._requests.get(params["request"])) and request.handlers:

            def note(status: str) -> None:
                if method == "call":
                    request.calls[params["number"]] = CallRecord(params["provider"], params["tool"], params["number"], status=status)

            def answer(reply: dict[str, Any]) -> None:
                note(reply["error"]["data"]["status"] if "error" in reply else "ok")
                self._answer(id, reply)

            note("unknown")
            job = request.context.run(Job, request.handlers, method, params, answer)
            if not job.task.done():  # An eager task may have answered already.
                self._jobs[id] = job
        else:
            self._answer(id, failure("refused", "the run has ended"))

    def _end(self, reason: str, stderr: str) -> None:
        if self.ready:
            message = f"The paddock process {reason}."
        elif re.search(r'unexpected argument "?serve\b', stderr):
            message = f"{self._launch.name} is too old: it has no `serve` command. {_INSTALL}"
        else:
            message = f"{self._launch.name} {reason} before it was ready."
        tail = f" Its standard error ended with:\n{stderr}" if stderr else ""
        self._failure = message + tail
        for id, request in list(self._requests.items()):
            self._lose(id, process_failed(message + (" Calls already made are not undone." if request.handlers else "") + tail))
        for job in self._jobs.values():
            job.call.cancelled.set()
            job.task.cancel()
        self._exited.set()


def _as_fault(end: object) -> Fault | None:
    """Gives the fault of a request that was cancelled. A run that ended first has none, but its calls matter as much."""
    if isinstance(end, ToolOutcome):
        return end.fault or _as_fault(end.result)
    if isinstance(end, Result):
        message = "the run had already succeeded"
        return Fault("CANCELLED", message, logs=end.logs, calls=end.calls, run_id=end.run_id, execution_id=end.execution_id)
    return None


async def _wait(events: list[asyncio.Event], seconds: float) -> None:
    """Waits for all the events, or until the time is up."""

    async def every() -> None:
        for event in events:
            await event.wait()

    if not all(event.is_set() for event in events):
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(every(), seconds)
