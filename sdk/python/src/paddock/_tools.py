"""Turns functions into tools."""

from __future__ import annotations

import functools
import inspect
import types
import typing
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, overload

from ._docstrings import parse_docstring
from ._hints import EMPTY, Field, Schema, Shape, Shapes, record

if TYPE_CHECKING:
    from typing_extensions import Unpack

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)


class Provider:
    """Stands in for a plain list of tools, where the provider needs a description."""

    def __init__(self, tools: Iterable[Function] | Mapping[str, Function], description: str | None = None) -> None:
        if isinstance(tools, Mapping):
            tools = [_Marked(fn, {"name": name}) for name, fn in tools.items()]
        self.tools: tuple[Function, ...] = (tools,) if callable(tools) else tuple(tools)  # A generator would be empty the second time.
        self.description = description


class ToolOptions(TypedDict, total=False):
    name: str
    description: str
    read_only: bool
    destructive: bool
    idempotent: bool
    open_world: bool
    input_schema: Schema
    output_schema: Schema


class _Marked:
    """A function with options. It is a wrapper, so that one function can be several tools."""

    def __init__(self, fn: Function, declared: dict[str, Any]) -> None:
        functools.update_wrapper(self, fn, updated=())
        self.fn = fn
        self.declared = declared

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.fn(*args, **kwargs)

    def __get__(self, instance: Any, owner: Any = None) -> _Marked:
        return _Marked(self.fn.__get__(instance, owner), self.declared) if hasattr(self.fn, "__get__") else self


@overload
def tool(fn: F, /, **options: Unpack[ToolOptions]) -> F: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[F], F]: ...
def tool(fn: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Gives a function options as a tool, and leaves it callable. It also works as a decorator."""
    if unknown := options.keys() - ToolOptions.__optional_keys__:
        raise TypeError(f"tool() got an unexpected keyword argument {min(unknown)!r}")
    if isinstance(fn, str):
        raise TypeError(f"tool() takes a function first; to name one, write tool(name={fn!r})")
    if fn is None:
        return functools.partial(tool, **options)
    return _Marked(fn, {key[0] + key.title().replace("_", "")[1:]: value for key, value in options.items() if value is not None})


def _layers(fn: Any) -> list[Any]:
    """Lists a callable and all that it wraps, down to what has the name and the annotations."""
    inner = fn.func if isinstance(fn, functools.partial) else getattr(fn, "__wrapped__", None)
    return [fn, *_layers(inner)] if inner else [fn]


class Signature:
    """What a function's hints and docstring say. It must not refer to the function, which is its key in a weak cache."""

    def __init__(self, fn: Any, *, has_input_schema: bool, has_output_schema: bool) -> None:
        *outer, inner = _layers(fn)
        name = getattr(fn, "__name__", None) or getattr(inner, "__name__", type(inner).__name__)
        code = inner if inspect.isroutine(inner) else inner.__init__ if inspect.isclass(inner) else inner.__call__
        summary, docs = parse_docstring(inspect.getdoc(inner) if code is inner else code.__doc__ or inner.__doc__)
        # What a partial has bound, such as a user's id, is not the program's to choose.
        self._bound = {key for layer in outer if isinstance(layer, functools.partial) for key in layer.keywords}
        shapes, place = Shapes(output=False, lenient=has_input_schema), "its signature"

        def shape(shapes: Shapes, annotation: Any) -> Shape:
            holder = types.SimpleNamespace(__annotations__={"hint": annotation})
            return shapes.of(typing.get_type_hints(holder, getattr(code, "__globals__", {}), include_extras=True)["hint"])

        try:
            if inspect.isgeneratorfunction(fn) or inspect.isasyncgenfunction(fn):
                raise TypeError("a generator cannot be a tool")
            signature = inspect.signature(fn)
            parameters = [p for p in signature.parameters.values() if p.name not in self._bound]
            if any(p.kind is p.VAR_KEYWORD for p in parameters):  # A wrapper's (*args, **kwargs) gets everything as keywords.
                parameters = [p for p in parameters if p.kind is not p.VAR_POSITIONAL]
            self._whole = any(p.kind is p.POSITIONAL_ONLY for p in parameters)
            fields, rest = [], None
            for p in parameters:
                place = f"parameter {p.name}"
                if p.kind is p.VAR_POSITIONAL:
                    raise TypeError("a program passes one object, so *args would stay empty; take a list instead")
                if p.kind is p.POSITIONAL_ONLY and len(parameters) > 1:
                    raise TypeError("a positional-only parameter takes the whole input, so it must be the only one")
                if type(p.default).__module__ == "pydantic.fields":
                    raise TypeError("write Annotated[type, Field(...)], and give the default after it")
                if p.kind is p.VAR_KEYWORD:
                    rest = shape(shapes, p.annotation)
                else:
                    fields.append(Field(p.name, shape(shapes, p.annotation), p.default is EMPTY, p.default))
            self._optional = not any(f.required for f in fields)
            schema, self._convert = fields[0].shape if self._whole else record(fields, docs, rest=rest)
            self.declared = {"name": name, "description": summary or None, "inputSchema": shapes.finish(schema) or None}
            if not has_output_schema:
                shapes, place = Shapes(output=True), "its return type"
                schema = shape(shapes, inner if inspect.isclass(inner) else signature.return_annotation)[0]
                self.declared["outputSchema"] = shapes.finish(_as_result(schema)) or None
        except Exception as error:
            raise TypeError(f"{name} cannot be a tool: {place}: {error}") from error

    def arguments(self, params: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        if "input" not in params and self._optional:
            return (), {}
        value = self._convert(params.get("input"))
        if self._whole:
            return (value,), {}
        if bound := self._bound.intersection(value):
            raise ValueError(f"the field {min(bound)} is unknown")
        return (), value


def _as_result(schema: Schema) -> Schema:
    """Marks bytes that are a whole result, which a program gets as a Uint8Array."""
    if "anyOf" in schema:
        return schema | {"anyOf": [_as_result(branch) for branch in schema["anyOf"]]}
    return {"x-paddock-bytes": True} if schema.get("contentEncoding") == "base64" else schema


_signatures: weakref.WeakKeyDictionary[Any, dict[tuple[bool, bool, bool], Signature]] = weakref.WeakKeyDictionary()


def prepare(fn: Function) -> tuple[Function, Signature, dict[str, Any]]:
    """Gives the function to call, its signature, and its declaration for the protocol."""
    declared = {key: value for layer in _layers(fn)[::-1] if isinstance(layer, _Marked) for key, value in layer.declared.items()}
    while isinstance(fn, _Marked):
        fn = fn.fn
    if not callable(fn):
        raise TypeError(f"a tool must be a function, not {type(fn).__name__}")
    # Bound methods and callable objects come and go, so they are known by what they share, unless they describe themselves.
    own = isinstance(fn, functools.partial) or any(hasattr(fn, name) for name in ("__name__", "__signature__", "__wrapped__"))
    key = fn.__func__ if inspect.ismethod(fn) else fn if own else type(fn)
    try:
        known = _signatures.setdefault(key, {})
    except TypeError:  # Some callables cannot be weak keys.
        known = {}
    variant = (key is fn, "inputSchema" in declared, "outputSchema" in declared)
    if variant not in known:
        known[variant] = Signature(fn, has_input_schema=variant[1], has_output_schema=variant[2])
    declared = known[variant].declared | declared
    if declared["name"] == "<lambda>":
        raise TypeError("a lambda needs a name to be a tool: use tool(fn, name=...)")
    return fn, known[variant], declared
