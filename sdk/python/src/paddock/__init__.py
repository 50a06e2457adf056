"""Run JavaScript that a language model wrote, with Python functions as its tools."""

from ._client import CodeTool, Paddock
from ._errors import Fault, OutcomeUnknown, Paused, ProcessFailed, ToolError
from ._handlers import Call, current_call
from ._options import Durable, Limits
from ._results import Event, Handle, Result, Run, ToolOutcome
from ._sync import SyncCodeTool, SyncPaddock
from ._tools import Provider, tool

__all__ = [
    "Call",
    "CodeTool",
    "Durable",
    "Event",
    "Fault",
    "Handle",
    "Limits",
    "OutcomeUnknown",
    "Paddock",
    "Paused",
    "ProcessFailed",
    "Provider",
    "Result",
    "Run",
    "SyncCodeTool",
    "SyncPaddock",
    "ToolError",
    "ToolOutcome",
    "current_call",
    "tool",
]
