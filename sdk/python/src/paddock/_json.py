"""JSON as a program has it. The standard library does the usual case, and slower code does what it refuses."""

import base64
import dataclasses
import datetime
import decimal
import enum
import json
import math
import sys
import uuid
from collections.abc import Mapping, Sequence, Set, ValuesView
from typing import Any


def _plain(value: Any) -> Any:
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, decimal.Decimal | uuid.UUID):
        return str(value)
    if hasattr(type(value), "__pydantic_serializer__"):
        return value.__pydantic_serializer__.to_python(value, mode="json", by_alias=True)
    if dataclasses.is_dataclass(type(value)):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set | Sequence | ValuesView):
        return list(value)
    if hasattr(type(value), "__get_pydantic_core_schema__"):
        return sys.modules["pydantic"].TypeAdapter(type(value)).dump_python(value, mode="json")
    raise TypeError(f"a value of type {type(value).__name__} has no JSON form")


_dumps = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain).encode
_EXACT = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX)


# Python refuses to convert long integers, because that takes quadratic time. These two work by halves, which does not.
def _to_decimal(n: int) -> decimal.Decimal:
    if (half := n.bit_length() // 2) < 1000:
        return decimal.Decimal(n)
    return _EXACT.fma(_to_decimal(n >> half), _EXACT.power(2, half), _to_decimal(n & ((1 << half) - 1)))


def _parse_int(text: str) -> int:
    if (half := len(text) // 2) < 300:
        return int(text)
    if text[0] == "-":
        return -_parse_int(text[1:])
    return int(_parse_int(text[:-half]) * 10**half + _parse_int(text[-half:]))


def _dumps_slowly(value: Any, parents: tuple[int, ...] = ()) -> str:
    """Also takes integers of any length, NaN and the infinities, and keys such as dates."""
    if isinstance(value, float) and not math.isfinite(value):
        return "null"
    if isinstance(value, str | bool | float | None):
        return _dumps(value)
    if isinstance(value, int):
        return str(_to_decimal(value))
    if id(value) in parents:
        raise ValueError("the value holds itself")
    parents += (id(value),)
    if isinstance(value, dict):
        pairs = [(_dumps_slowly(k), _dumps_slowly(v, parents)) for k, v in value.items()]
        return "{" + ",".join((k if k[0] == '"' else _dumps(k)) + ":" + v for k, v in pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join([_dumps_slowly(v, parents) for v in value]) + "]"
    return _dumps_slowly(_plain(value), parents)


def encode(value: Any) -> bytes:
    try:
        text = _dumps(value)
    except (TypeError, ValueError):
        text = _dumps_slowly(value)
    return text.encode(errors="backslashreplace")  # This gives half of a surrogate pair the escape that JSON has for it.


def decode(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(text, parse_int=_parse_int)
