"""The asynchronous API."""

from __future__ import annotations

import asyncio
import builtins
import contextlib
import os
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from ._connection import Connection, process_failed
from ._errors import Fault
from ._handlers import Handlers
from ._json import decode
from ._options import Common, Durable, Hook, Launch, Outbound, Settings, common, given
from ._results import Handle, Result, Run, RunCall, ToolOutcome, load, load_result, load_tool_outcome

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

T = TypeVar("T")
CLOSED = "This Paddock has been closed."
FORKED = "A Paddock cannot be used after a fork. Make another in this process."
MAX_UNFINISHED = 1024
_UNSET: Any = object()  # None is a value: JSON's null.


class Paddock(Settings):
    """Runs programs through one paddock process, which the first call starts. It belongs to that call's event loop."""

    def __post_init__(self) -> None:
        self.runs = Runs(self)
        self._launch = Launch(self)
        self._connection: Connection | None = None
        self._owner: tuple[int, asyncio.AbstractEventLoop] | None = None
        self._closing: asyncio.Task[None] | None = None

    @property
    def pid(self) -> int | None:
        """The id of the paddock process, while there is one."""
        return self._connection.pipe.child.pid if self._connection and self._connection.pipe.alive else None

    async def __aenter__(self) -> Self:
        try:
            await self._connect()
        except (Fault, asyncio.CancelledError):
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Cancels what is running, and waits for the process to exit. It may be called again."""
        if (self._owner and self._owner[0] != os.getpid()) or (self._closing and self._closing.done()):
            return  # After a fork, the process is the parent's to close.
        self._check_owner()
        self._closing = self._closing or asyncio.create_task(self._connection.close() if self._connection else asyncio.sleep(0))
        await asyncio.shield(self._closing)

    async def execute(
        self,
        code: str,
        *,
        input: Any = _UNSET,
        session: str | None = None,
        retain_handles: bool = False,
        modules: Mapping[str, str] | None = None,
        outbound: Outbound | None = None,
        durable: Durable | None = None,
        **options: Unpack[Common],
    ) -> Result:
        """Runs a program, and raises a Fault if it fails. `session` is "new", or an earlier result's `execution_id`."""
        params, handlers = common(options, durable)
        params |= given(code=code, session=session, retainHandles=retain_handles, modules=modules, outbound=outbound)
        return await self._request("execute", params if input is _UNSET else params | {"input": input}, load_result, handlers)

    async def invoke(self, handle: Handle, /, *args: Any, **options: Unpack[Common]) -> Result:
        """Calls a function that a retained execution holds."""
        params, handlers = common(options)
        params |= {"executionId": handle.execution_id, "handle": handle.id, "args": args}
        return await self._request("invoke", params, load_result, handlers)

    async def release(self, execution_id: str) -> None:
        """Ends a retained execution or a session."""
        await self._request("release", {"executionId": execution_id}, lambda _: None)

    async def code_tool(
        self,
        *,
        stateful: bool = False,
        durable: Durable | None = None,
        max_output: int | None = None,
        max_declarations: int | None = None,
        modules: Mapping[str, str] | None = None,
        outbound: Outbound | None = None,
        **options: Unpack[Common],
    ) -> CodeTool:
        """Makes the tools with which a model runs programs, for one conversation."""
        params, handlers = common(options, durable)
        params |= given(conversation=uuid.uuid4().hex, stateful=stateful, modules=modules, outbound=outbound)
        params |= given(maxOutput=max_output, maxDeclarations=max_declarations)
        return CodeTool(self, params, handlers, await self._request("codeTool.list", params, list))

    def _check_owner(self) -> None:
        here = os.getpid(), asyncio.get_running_loop()
        self._owner = self._owner or here
        if self._owner[0] != here[0]:
            raise RuntimeError(FORKED)
        if self._owner[1] is not here[1]:
            raise RuntimeError("This Paddock belongs to another event loop. Make one for each loop, or use SyncPaddock.")

    async def _connect(self) -> Connection:
        self._check_owner()
        # Nothing is awaited between this test and the start, so calls that race start one process.
        if not self._closing and not self.pid:
            self._connection = Connection(self._launch)
        connection = self._connection
        if connection and not connection.ready and not self._closing:
            await asyncio.shield(connection.started)
        if self._closing or not connection:
            raise process_failed(CLOSED)
        return connection

    async def _request(self, method: str, params: dict[str, Any], read: Callable[[Any], T], handlers: Handlers | None = None) -> T:
        return await (await self._connect()).request(method, params, read, handlers)


class Runs:
    """The durable runs of the store. Deciding a call runs nothing, so resume the run afterwards."""

    def __init__(self, paddock: Paddock) -> None:
        self._paddock = paddock

    async def list(self) -> builtins.list[Run]:
        return await self._paddock._request("runs.list", {}, lambda runs: [load(Run, run) for run in runs])

    async def show(self, id: str) -> Run:
        return await self._paddock._request("runs.show", {"id": id}, lambda run: load(Run, run))

    async def delete(self, id: str) -> None:
        await self._paddock._request("runs.delete", {"id": id}, lambda _: None)

    async def resume(
        self, id: str, *, ask: str | Iterable[str] | None = None, needs_approval: Hook | None = None, **options: Unpack[Common]
    ) -> Result:
        """Continues a run with the program from its journal, or gives its stored outcome."""
        params, handlers = common(options, Durable(id, ask=ask, needs_approval=needs_approval))
        return await self._paddock._request("runs.resume", params, load_result, handlers)

    async def approve(self, id: str, *, by: str, calls: Iterable[int] | None = None) -> builtins.list[RunCall]:
        """Approves these calls, or all that wait for approval."""
        return await self._decide(id, "approve", by, calls)

    async def deny(self, id: str, *, by: str, reason: str | None = None, calls: Iterable[int] | None = None) -> builtins.list[RunCall]:
        """Denies these calls, or all that wait for approval."""
        return await self._decide(id, "deny", by, calls, **given(reason=reason))

    async def resolve(
        self, id: str, call: int, *, by: str, value: Any = _UNSET, error: str | None = None, again: bool = False
    ) -> builtins.list[RunCall]:
        """Settles a call whose outcome is unknown: gives it a value, fails it, or has it made again."""
        if (value is not _UNSET) + (error is not None) + bool(again) != 1:
            raise TypeError("resolve() takes exactly one of value, error and again")
        if value is not _UNSET:
            return await self._decide(id, "value", by, [call], value=value)
        return await self._decide(id, "again" if again else "error", by, [call], **given(reason=error))

    async def _decide(self, id: str, verdict: str, by: str, calls: Iterable[int] | None, **details: Any) -> builtins.list[RunCall]:
        params = given(id=id, verdict=verdict, by=by, calls=None if calls is None else list(calls)) | details
        return await self._paddock._request("runs.decide", params, lambda decided: [load(RunCall, call) for call in decided])


class CodeTool:
    """Give `definitions` to a model, and pass each of its tool calls to `call`."""

    def __init__(self, paddock: Paddock, params: dict[str, Any], handlers: Handlers, tools: list[dict[str, Any]]) -> None:
        self.definitions = [{"name": t["name"], "description": t["description"], "input_schema": t["inputSchema"]} for t in tools]
        self._paddock, self._params, self._handlers = paddock, params, handlers
        # The key and, once it is known, the id of each program's unfinished run. A new process would start that program afresh.
        self._unfinished: dict[str, tuple[str | None, str | None]] = {}

    async def call(self, name: str, arguments: Mapping[str, Any] | str, *, key: str | None = None) -> ToolOutcome:
        """Performs a model's tool call, whose id is `key`. A program that fails raises nothing, since the model has to read why."""
        if isinstance(arguments, str):
            with contextlib.suppress(ValueError, RecursionError):  # paddock tells the model what is wrong with any other text.
                arguments = decode(arguments)
        connection = await self._paddock._connect()
        code = arguments.get("code") if name == "execute" and "durable" in self._params and isinstance(arguments, Mapping) else None
        id = None
        if isinstance(code, str):
            key, id = self._unfinished.get(code, (key or uuid.uuid4().hex, None))
        params = self._params | given(name=name, arguments=arguments, key=key)
        try:
            outcome = await connection.request("codeTool.call", params, self._read, self._handlers)
        except BaseException:
            self._remember(code, key, id)
            raise
        if outcome.unfinished:
            self._remember(code, key, outcome.durable_id)
        elif outcome.durable_id:
            self._unfinished = {c: (k, i) for c, (k, i) in self._unfinished.items() if i != outcome.durable_id and (c, k) != (code, key)}
        return outcome

    def _remember(self, code: object, key: str | None, id: str | None) -> None:
        if isinstance(code, str):
            self._unfinished[code] = key, id
            if len(self._unfinished) > MAX_UNFINISHED:
                del self._unfinished[next(iter(self._unfinished))]

    def _read(self, data: dict[str, Any]) -> ToolOutcome:
        outcome = load_tool_outcome(data)
        if outcome.result and outcome.result.execution_id:
            self._params["session"] = outcome.result.execution_id
        return outcome

    async def close(self) -> None:
        """Releases the conversation's session, if it has one."""
        try:
            if session := self._params.pop("session", None):
                await self._paddock.release(session)
        except Fault as fault:
            if fault.code != "EXECUTION_NOT_FOUND":
                raise
