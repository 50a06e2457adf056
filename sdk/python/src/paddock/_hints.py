"""Turns a type hint into a JSON Schema, and into a function that makes an instance from JSON.

paddock checks input against the schema. The functions check it again only because that is how a union finds its branch.
"""

import base64
import contextlib
import dataclasses
import enum
import importlib
import inspect
import re
import types
import typing
from collections import abc
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple
from uuid import UUID

from ._docstrings import parse_docstring
from ._json import decode, encode

Schema = dict[str, Any]
Convert = abc.Callable[[Any], Any]
Shape = tuple[Schema, Convert]
EMPTY: Any = inspect.Parameter.empty


class Field(NamedTuple):
    name: str
    shape: Shape
    required: bool
    default: Any = EMPTY


def _expect(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise ValueError(f"expected {kinds[0].__name__}, got {type(value).__name__}")
    return value


def _datetime(value: Any) -> datetime:
    # Python 3.10 takes no Z, and only three or six decimals.
    text = re.sub(r"\.(\d+)", lambda m: "." + m[1][:6].ljust(6, "0"), _expect(value, str))
    return datetime.fromisoformat(re.sub("[Zz]$", "+00:00", text))


def _decimal(value: Any) -> Decimal:
    with contextlib.suppress(ArithmeticError):
        if (number := Decimal(str(value) if type(value) is float else _expect(value, str, int))).is_finite():
            return number
    raise ValueError("expected a decimal number such as 12.5")


_SCALARS: dict[Any, Shape] = {
    type(None): ({"type": "null"}, lambda v: _expect(v, type(None))),
    bool: ({"type": "boolean"}, lambda v: _expect(v, bool)),
    int: ({"type": "integer"}, lambda v: int(v) if type(v) is float and v.is_integer() else _expect(v, int)),
    float: ({"type": "number"}, lambda v: float(_expect(v, float, int))),
    str: ({"type": "string"}, lambda v: _expect(v, str)),
    bytes: ({"type": "string", "contentEncoding": "base64"}, lambda v: base64.b64decode(_expect(v, str), validate=True)),
    datetime: ({"type": "string", "format": "date-time"}, _datetime),
    date: ({"type": "string", "format": "date"}, lambda v: date.fromisoformat(_expect(v, str))),
    UUID: ({"type": "string", "format": "uuid"}, lambda v: UUID(_expect(v, str))),
    Decimal: ({"type": ["string", "number"]}, _decimal),
}
_ARRAYS = {list: list, tuple: tuple, set: set, frozenset: frozenset, abc.Set: set}
_ARRAYS |= dict.fromkeys((abc.Sequence, abc.Collection, abc.Iterable), list)


def _choice(members: abc.Iterable[Any]) -> Shape:
    choices = [(decode(encode(member).decode()), member) for member in members]

    def convert(value: Any) -> Any:
        for plain, member in choices:
            if plain == value and isinstance(plain, bool) == isinstance(value, bool):
                return member
        raise ValueError("expected one of the listed values")

    return {"enum": [plain for plain, _ in choices]}, convert


def _union(shapes: list[Shape], keep_int: bool) -> Shape:
    def convert(value: Any) -> Any:
        if keep_int and type(value) is int:
            return value
        errors = []
        for _, branch in shapes:
            try:
                return branch(value)
            except (ValueError, TypeError, ArithmeticError) as error:
                errors.append(str(error))
        raise ValueError("; or ".join(errors))

    return {"anyOf": [schema for schema, _ in shapes]}, convert


def record(fields: list[Field], docs: dict[str, str], make: abc.Callable[..., Any] = dict, rest: Shape | None = None) -> Shape:
    """Gives the shape of an object with these fields. `rest` is the shape of any others."""
    properties = {f.name: ({"description": docs[f.name]} if f.name in docs else {}) | f.shape[0] for f in fields}
    for f in fields:
        if f.default is not EMPTY:
            with contextlib.suppress(TypeError, ValueError):  # A default need not have a JSON form.
                properties[f.name]["default"] = decode(encode(f.default).decode())
    required = [f.name for f in fields if f.required]
    # Tags go first. Otherwise a recursive union would convert a whole subtree for each wrong branch, in exponential time.
    converters = {f.name: f.shape[1] for f in sorted(fields, key=lambda f: "enum" not in f.shape[0])}

    def convert(value: Any) -> Any:
        others = [name for name in _expect(value, dict) if name not in converters]
        if wrong := [name for name in required if name not in value] or (not rest and others):
            raise ValueError(f"the field {wrong[0]} is {'unknown' if wrong is others else 'missing'}")
        values = {}
        try:
            for name, converter in converters.items():
                if name in value:
                    values[name] = converter(value[name])
        except (ValueError, ArithmeticError) as error:
            raise ValueError(f"{name}: {error}") from error
        return make(**values, **{name: rest[1](value[name]) for name in others if rest})

    return {"type": "object", "properties": properties, "required": required, "additionalProperties": rest[0] if rest else False}, convert


class Shapes:
    """Derives the parts of one schema, and collects the definitions that they refer to."""

    def __init__(self, *, output: bool, lenient: bool = False) -> None:
        self._output, self._lenient = output, lenient
        self._definitions: dict[str, Schema] = {}
        self._classes: dict[type, Shape] = {}

    def finish(self, schema: Schema) -> Schema:
        return schema | {"$defs": self._definitions} if self._definitions else schema

    def of(self, hint: Any) -> Shape:
        origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
        if hint in (Any, object, EMPTY) or isinstance(hint, typing.TypeVar):
            return {}, lambda v: v
        if origin is Annotated:
            checked = any(type(note).__module__.startswith(("pydantic", "annotated_types")) for note in args[1:])
            schema, convert = self._pydantic(hint) if checked else self.of(args[0])
            text = " ".join(note for note in args[1:] if isinstance(note, str))
            return schema | {"description": text} if text else schema, convert
        if origin is Literal:
            return _choice(args)
        if origin in (typing.Union, types.UnionType):
            return _union([self.of(arg) for arg in args], keep_int=int in args)
        if hasattr(origin, "__pydantic_validator__") or hasattr(origin, "__get_pydantic_core_schema__"):
            return self._pydantic(hint)
        if hint is Decimal and self._output:
            return _SCALARS[str]
        if scalar := _SCALARS.get(type(None) if hint is None else origin):
            return scalar
        if origin is tuple and args and args[-1] is not ...:
            items = [self.of(arg) for arg in args]
            schema = {"type": "array", "prefixItems": [s for s, _ in items], "minItems": len(items), "maxItems": len(items)}
            return schema, lambda v: tuple(c(item) for (_, c), item in zip(items, _expect(v, list), strict=True))
        if make := _ARRAYS.get(origin):
            schema, convert = self.of(args[0] if args else Any)
            return {"type": "array", "items": schema}, lambda v: make(map(convert, _expect(v, list)))
        if origin in (dict, abc.Mapping, abc.MutableMapping):
            (keys, key), (schema, convert) = map(self.of, args or (Any, Any))
            key = int if keys.get("type") == "integer" else key  # In JSON, every key is a string.
            return {"type": "object", "additionalProperties": schema}, lambda v: {key(k): convert(x) for k, x in _expect(v, dict).items()}
        if hint is origin and isinstance(hint, enum.EnumMeta):
            return _choice(hint)
        if hint is origin and isinstance(hint, type) and (dataclasses.is_dataclass(hint) or hasattr(hint, "__required_keys__")):
            return self._classes.get(hint) or self._class(hint)
        if inner := getattr(hint, "__supertype__", None) or (not args and getattr(hint, "__value__", None)):  # A NewType or an alias.
            return self.of(inner)
        if self._lenient:
            return self.of(Any)
        option = "output_schema" if self._output else "input_schema"
        raise TypeError(f"the type {hint!r} is not supported; with tool(fn, {option}=...), the value passes as plain JSON")

    def _class(self, cls: Any) -> Shape:
        name = cls.__name__
        while name in self._definitions:
            name += "_"
        # The reference comes first, because the class's fields may need it.
        self._definitions[name] = {}
        self._classes[cls] = {"$ref": f"#/$defs/{name}"}, lambda v: convert(v)
        hints = typing.get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
        if not dataclasses.is_dataclass(cls):
            fields = [self._key(key, hint, key in cls.__required_keys__) for key, hint in hints.items()]
        elif self._output:
            fields = [Field(f.name, self.of(hints[f.name]), True) for f in dataclasses.fields(cls)]
        else:
            parameters = inspect.signature(cls).parameters.values()  # type: ignore[arg-type]
            fields = [Field(p.name, self.of(hints[p.name]), p.default is EMPTY, p.default) for p in parameters]
        # A dataclass without a docstring is given its signature as one.
        summary, docs = parse_docstring(None if (cls.__doc__ or "").startswith(cls.__name__ + "(") else cls.__doc__)
        schema, convert = record(fields, docs, cls)
        self._definitions[name] = schema | {"description": summary} if summary else schema
        return self._classes[cls]

    def _key(self, name: str, hint: Any, required: bool) -> Field:
        """Reads a key of a TypedDict, whose own list of required keys is wrong where annotations are postponed."""
        while (mark := getattr(typing.get_origin(hint), "_name", None)) in ("Required", "NotRequired", "ReadOnly"):
            hint, required = typing.get_args(hint)[0], required if mark == "ReadOnly" else mark == "Required"
        return Field(name, self.of(hint), required)

    def _pydantic(self, hint: Any) -> Shape:
        adapter = importlib.import_module("pydantic").TypeAdapter(hint)
        mode, suffix = "serialization" if self._output else "validation", ""
        while True:  # Two models may have one name.
            schema = adapter.json_schema(mode=mode, ref_template="#/$defs/{model}" + suffix)
            if b'"format":"binary"' in encode(schema):
                raise TypeError("pydantic takes bytes for UTF-8 text, where a program has base64; use pydantic.Base64Bytes")
            definitions = {name + suffix: definition for name, definition in schema.pop("$defs", {}).items()}
            if all(self._definitions.get(name, definition) == definition for name, definition in definitions.items()):
                self._definitions |= definitions
                return schema, lambda v: adapter.validate_json(encode(v))
            suffix += "_"
