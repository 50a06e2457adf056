"""What paddock sends back, under Python's names. Unknown fields are ignored, since a later paddock may add some."""

import base64
import functools
import re
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from ._errors import Fault, Paused

T = TypeVar("T")


@dataclass
class Log:
    level: str
    text: str


@dataclass
class CallRecord:
    """An entry of the call log. Its `input` is JSON text, cut to 1 KiB."""

    provider: str
    tool: str
    number: int = 0
    input: str | None = None
    status: str | None = None
    ms: float = 0
    http_status: int | None = None
    error: str | None = None
    error_code: str | None = None


@dataclass
class Event:
    """Has one of `log`, `call_started` and `call_ended`."""

    run_id: str | None = None
    log: Log | None = None
    call_started: CallRecord | None = None
    call_ended: CallRecord | None = None


@dataclass(frozen=True)
class Handle:
    """A function that a retained execution holds. Whoever has it can invoke it."""

    execution_id: str
    id: int


@dataclass
class Result:
    value: Any = None
    logs: list[Log] = field(default_factory=list)
    calls: list[CallRecord] = field(default_factory=list)
    run_id: str | None = None
    execution_id: str | None = None
    handles: dict[str, Handle] = field(default_factory=dict)
    state: str | None = None


@dataclass
class Decision:
    verdict: str
    by: str
    time: str
    reason: str | None = None
    value: Any = None


@dataclass
class RunCall:
    """A call of a durable run, with its whole input. One that waits has the `reason` "approval" or "unknown"."""

    call: int
    provider: str
    tool: str
    input: Any = None
    reason: str | None = None
    status: str | None = None
    value: Any = None
    error: str | None = None
    error_code: str | None = None
    decisions: list[Decision] = field(default_factory=list)


@dataclass
class Run:
    """A durable run. Only `runs.show` fills in the fields from `code` on."""

    id: str
    state: str
    run_id: str | None = None
    created: str | None = None
    updated: str | None = None
    call_count: int = 0
    waiting_count: int = 0
    journal_bytes: int = 0
    error: Fault | None = None
    code: str | None = None
    modules: dict[str, str] = field(default_factory=dict)
    ask: list[str] = field(default_factory=list)
    logs: list[Log] = field(default_factory=list)
    calls: list[RunCall] = field(default_factory=list)
    waiting: list[RunCall] = field(default_factory=list)
    value: Any = None


@dataclass
class Attachment:
    mime_type: str | None = None
    data: bytes | None = None
    uri: str | None = None
    name: str | None = None


@dataclass
class ToolOutcome:
    """Give the model `text`, `is_error` and `attachments`. If a program ran, it left a `result`, and a `fault` if it failed or paused."""

    text: str = ""
    is_error: bool = False
    attachments: list[Attachment] = field(default_factory=list)
    durable_id: str | None = None
    unfinished: bool = False
    result: Result | None = None
    fault: Fault | None = None


@functools.cache
def _fields(cls: Any) -> list[tuple[str, str, Any]]:
    """Gives each field's name here, its name in the protocol, and the class of the records that it holds, if any."""
    nested = {"logs": Log, "log": Log, "call_started": CallRecord, "call_ended": CallRecord, "waiting": RunCall, "decisions": Decision}
    nested |= {"calls": RunCall, "error": Fault} if cls is Run else {"calls": CallRecord, "attachments": Attachment}
    return [(f.name, re.sub("_(.)", lambda m: m[1].upper(), f.name), nested.get(f.name)) for f in fields(cls)]


def load(cls: type[T], data: dict[str, Any]) -> T:
    values = {}
    for name, key, inner in _fields(cls):  # type: ignore[arg-type]
        if (value := data.get(key)) is not None:
            values[name] = value if not inner else [load(inner, v) for v in value] if isinstance(value, list) else load(inner, value)
    return cls(**values)


def load_result(outcome: dict[str, Any]) -> Result:
    result = load(Result, outcome)
    result.handles = {pointer: Handle(outcome["executionId"], id) for pointer, id in (outcome.get("handles") or {}).items()}
    return result


def load_fault(outcome: dict[str, Any]) -> Fault:
    return load(Paused if outcome["error"]["code"] == "PAUSED" else Fault, outcome | outcome["error"])


def load_tool_outcome(data: dict[str, Any]) -> ToolOutcome:
    outcome = load(ToolOutcome, data)
    for attachment in outcome.attachments:
        attachment.data = None if attachment.data is None else base64.b64decode(attachment.data)
    if result := data.get("result"):
        outcome.result = load_result(result)
        outcome.fault = load_fault(result) if result.get("error") else None
    return outcome
