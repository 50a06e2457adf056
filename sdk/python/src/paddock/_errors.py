"""What a request raises, and what a handler may raise."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._results import CallRecord, Log, RunCall


@dataclass(eq=False, repr=False)
class Fault(Exception):
    """A request failed. Read `calls` before running its program again, because nothing is undone."""

    code: str
    message: str
    retryable: bool = False
    name: str | None = None
    stack: str | None = None
    line: int | None = None
    column: int | None = None
    module: str | None = None
    operator: str | None = None
    call: int | None = None
    tool_code: str | None = None
    logs: list[Log] = field(default_factory=list)
    calls: list[CallRecord] = field(default_factory=list)
    waiting: list[RunCall] = field(default_factory=list)
    run_id: str | None = None
    execution_id: str | None = None
    state: str | None = None

    def __post_init__(self) -> None:
        self.args = (self.code, self.message)  # Pickle rebuilds an exception from these.

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.code, self.name, self.message))) + (f" ({self.operator})" if self.operator else "")


class Paused(Fault):
    """A durable run waits for decisions on the calls in `waiting`."""


class ProcessFailed(Fault):
    """The paddock process could not be started, or has ended."""


class ToolError(Exception):
    """Raise it in a handler or a hook to give the program an error with `e.code` and `e.data`."""

    def __init__(self, message: str, *, code: str | None = None, data: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data


class OutcomeUnknown(Exception):
    """Raise it in a handler whose request left and got no answer, so that nobody takes the call for one without effect."""
