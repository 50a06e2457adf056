"""The options of a process and of a request, and their forms in the protocol."""

import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypedDict

from ._handlers import Call, Handlers
from ._results import Event
from ._tools import Provider, prepare

Path = str | os.PathLike[str]
Hook = Callable[[Call], object]
Outbound = Literal["disabled", "native"]


def _listed(value: Any) -> tuple[Any, ...]:
    """Takes a lone string or path for a list of one."""
    return () if value is None else (value,) if isinstance(value, str | os.PathLike) else tuple(value)


def _milliseconds(seconds: float | None) -> int | None:
    if seconds is not None and not math.isfinite(seconds):
        raise ValueError(f"a time must be a finite number of seconds, not {seconds}; leave it out for the default")
    return None if seconds is None else math.ceil(round(seconds * 1000, 6))  # Rounding down could give zero, which means the default.


@dataclass(kw_only=True, eq=False, repr=False)
class Settings:
    binary: Path | None = None
    server: str | None = None
    credential: str | None = None
    mcp: Path | Iterable[Path] | None = None
    openapi: Mapping[str, Path | Mapping[str, Any]] | None = None
    store: Path | None = None
    packages: Path | None = None
    args: Path | Iterable[Path] | None = None
    env: Mapping[str, str] | None = None
    on_stderr: Callable[[str], object] | None = None

    def __post_init__(self) -> None:
        """Paddock and SyncPaddock share this constructor, and each goes on from here."""


class Launch:
    """How to start the process, each time that it is needed."""

    def __init__(self, s: Settings) -> None:
        self.cwd = os.getcwd()  # After a chdir, a relative store would be another, which knows of no earlier effect.
        # Secrets go as variables, because other users of the machine can see flags.
        secrets = {"PADDOCK_SERVER": s.server, "PADDOCK_CREDENTIAL": s.credential}
        self.env = {**os.environ, **(s.env or {})} | {name: value for name, value in secrets.items() if value is not None}
        sources = [(s.binary, "the binary option"), (self.env.get("PADDOCK_BINARY"), "PADDOCK_BINARY"), ("paddock", "the PATH")]
        binary, source = next((os.path.expanduser(name), source) for name, source in sources if name)
        self.name = f"{binary} (from {source})"
        flags = [("mcp", path) for path in _listed(s.mcp)] + [("store", s.store), ("packages", s.packages)]
        self.command = [binary, "serve", *(f"--{flag}={os.path.expanduser(value)}" for flag, value in flags if value), *_listed(s.args)]
        apis = {name: api if isinstance(api, Mapping) else {"document": api} for name, api in (s.openapi or {}).items()}
        self.openapi = {name: {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in api.items()} for name, api in apis.items()}
        self.on_stderr = s.on_stderr or (lambda line: print(line, file=sys.stderr))


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The clocks are in seconds, and memory is in bytes. One that is left out takes the node's default."""

    timeout: float | None = None
    wall_timeout: float | None = None
    memory: int | None = None


@dataclass(frozen=True)
class Durable:
    """Makes runs durable. `execute` needs the run's `id`, and a code tool takes a `scope` instead. `max_wait` is in seconds."""

    id: str | None = None
    _: KW_ONLY
    scope: str | None = None
    ask: str | Iterable[str] | None = None
    max_wait: float | None = None
    needs_approval: Hook | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "ask", _listed(self.ask))  # A generator would ask about nothing the second time.


class Common(TypedDict, total=False):
    """The options of everything that runs a program."""

    providers: Mapping[str, Iterable[Any] | Provider] | None  # mypy takes a list of unlike functions for no list of callables.
    limits: Limits | None
    headers: Mapping[str, Mapping[str, str]] | None
    traceparent: str | None
    before_call: Hook | None
    on_event: Callable[[Event], object] | None


def given(**params: Any) -> dict[str, Any]:
    return {key: value for key, value in params.items() if value is not None}


def common(options: Common, durable: Durable | None = None) -> tuple[dict[str, Any], Handlers]:
    """Splits the options into what paddock is told, and what stays here to serve it."""
    if unknown := options.keys() - Common.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    for value, kind, example in (
        (options.get("providers"), Mapping, 'providers={"name": [function, ...]}'),
        (options.get("limits"), Limits, "limits=Limits(timeout=...)"),
        (durable, Durable, "durable=Durable(...)"),
    ):
        if value is not None and not isinstance(value, kind):
            raise TypeError(f"expected {example}, not a {type(value).__name__}")
    handlers = Handlers(hooks={"beforeCall": options.get("before_call")}, on_event=options.get("on_event"))
    params = given(headers=options.get("headers"), traceparent=options.get("traceparent"), providers=[])
    params |= {"events": handlers.on_event is not None, "beforeCall": handlers.hooks["beforeCall"] is not None}
    for name, tools in (options.get("providers") or {}).items():
        provider = tools if isinstance(tools, Provider) else Provider(tools)
        prepared = [prepare(fn) for fn in provider.tools]
        handlers.tools |= {(name, declared["name"]): (fn, signature) for fn, signature, declared in prepared}
        params["providers"].append(given(name=name, description=provider.description, tools=[declared for _, _, declared in prepared]))
    if limits := options.get("limits"):
        clocks = given(timeoutMs=_milliseconds(limits.timeout), wallTimeoutMs=_milliseconds(limits.wall_timeout))
        params["limits"] = given(**clocks, memoryBytes=limits.memory)
    if durable:
        handlers.hooks["needsApproval"] = durable.needs_approval
        params["durable"] = given(id=durable.id, scope=durable.scope, ask=durable.ask, maxWaitMs=_milliseconds(durable.max_wait))
        params["durable"]["needsApproval"] = durable.needs_approval is not None
    return params, handlers
