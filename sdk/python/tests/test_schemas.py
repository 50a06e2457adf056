from __future__ import annotations

import enum
import functools
import gc
import inspect
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, NewType, Optional, TypedDict
from uuid import UUID

import pytest

from paddock import Fault, Provider, tool
from paddock._tools import prepare

UserId = NewType("UserId", int)


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@dataclass
class Tree:
    """A node.

    Attributes:
        name: What it is called.
    """

    name: str
    children: list[Tree] = field(default_factory=list)


class Options(TypedDict, total=False):
    since: date


@dataclass
class And:
    of: And | Or | None
    op: Literal["and"]


@dataclass
class Or:
    of: And | Or | None
    op: Literal["or"]


def declared(fn):
    return prepare(fn)[2]


def run(shared, code, *tools):
    return shared.execute(code, providers={"t": tools})


NOON = datetime(2026, 1, 2, 12, tzinfo=timezone.utc)
ID = "12345678-1234-5678-1234-567812345678"


@pytest.mark.parametrize(
    ("hint", "sent", "received", "returned"),
    [
        (float, "2", 2.0, 2),
        (int, "1e21", 10**21, 10**21),
        (float | int, "2", 2, 2),
        (int | float, "2.5", 2.5, 2.5),
        (Optional[Colour], "'red'", Colour.RED, "red"),  # noqa: UP045
        (Colour | None, "null", None, None),
        (Literal[1, True], "true", True, True),
        (bytes, "new Uint8Array([0, 255])", b"\0\xff", "AP8="),
        (datetime, "new Date('2026-01-02T12:00Z')", NOON, "2026-01-02T12:00:00+00:00"),
        (datetime, "'2026-01-02T12:00:00.123456789Z'", NOON.replace(microsecond=123456), "2026-01-02T12:00:00.123456+00:00"),
        (Decimal, "0.1", Decimal("0.1"), "0.1"),
        (UUID, repr(ID), UUID(ID), ID),
        (UserId, "7", 7, 7),
        (set[int], "new Set([1])", {1}, [1]),
        (tuple[int, Colour], "[1, 'blue']", (1, Colour.BLUE), [1, "blue"]),
        (tuple[float, ...], "[1, 2]", (1.0, 2.0), [1, 2]),
        (Sequence[Colour], "['red']", [Colour.RED], ["red"]),
        (dict[int, float], "{1: 2}", {1: 2.0}, {"1": 2}),
        (Mapping[Colour, int], "{red: 1}", {Colour.RED: 1}, {"red": 1}),
        (Options, "{since: '2026-01-02'}", {"since": date(2026, 1, 2)}, {"since": "2026-01-02"}),
        (Tree, "{name: 'a', children: [{name: 'b'}]}", Tree("a", [Tree("b")]), {"name": "a", "children": [{"name": "b", "children": []}]}),
        (And | Or, "{op: 'or', of: null}", Or(None, "or"), {"of": None, "op": "or"}),
    ],
)
def test_values_become_instances_and_come_back(shared, hint, sent, received, returned):
    seen = []

    def take(value):
        seen.append(value)
        return [value]

    take.__annotations__ = {"value": hint, "return": list[hint]}
    result = run(shared, f"t.take({{value: {sent}}})", take)
    assert repr(seen) == repr([received])
    assert result.value == [returned]
    assert not result.logs


def test_a_recursive_union_looks_at_its_tag_first():
    def take(value: And | Or, /): ...

    with pytest.raises(ValueError, match=r"^op: expected one of"):
        prepare(take)[1].arguments({"input": {"of": "no branch takes this", "op": "or"}})


def test_the_schema_of_a_function():
    def plant(tree: Tree, anything, count: Annotated[int, "How many."] = 1, colour: Colour = Colour.RED) -> bytes: ...

    assert declared(plant) == {
        "name": "plant",
        "description": None,
        "inputSchema": {
            "type": "object",
            "properties": {
                "tree": {"$ref": "#/$defs/Tree"},
                "anything": {},
                "count": {"type": "integer", "description": "How many.", "default": 1},
                "colour": {"enum": ["red", "blue"], "default": "red"},
            },
            "required": ["tree", "anything"],
            "additionalProperties": False,
            "$defs": {
                "Tree": {
                    "type": "object",
                    "description": "A node.",
                    "properties": {
                        "name": {"type": "string", "description": "What it is called."},
                        "children": {"type": "array", "items": {"$ref": "#/$defs/Tree"}},
                    },
                    "required": ["name"],
                    "additionalProperties": False,
                }
            },
        },
        "outputSchema": {"x-paddock-bytes": True},
    }


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    city (str): Its name,\n        in English.\n\n    limit: At most: this many.\n\nReturns:\n    city: Not a parameter.",
        ":param str city: Its name,\n    in English.\n:type city: str\n:param limit: At most: this many.\n:returns: Rows.",
        "Parameters\n----------\ncity : str\n    Its name,\n    in English.\nlimit\n    At most: this many.\n\n"
        "Returns\n-------\ncity\n    Not a parameter.",
    ],
    ids=["Google", "Sphinx", "NumPy"],
)
def test_docstrings(section):
    def find(city, limit): ...

    find.__doc__ = "Finds customers.\n\nIt is slow.\n\n" + section
    assert declared(find)["description"] == "Finds customers.\n\nIt is slow."
    assert declared(find)["inputSchema"]["properties"] == {
        "city": {"description": "Its name, in English."},
        "limit": {"description": "At most: this many."},
    }


def test_how_parameters_take_the_input(shared):
    def nothing():
        return 0

    def optional(n: int = 1):
        return n

    def whole(tree: Tree, /):
        return tree.name

    def named(tree: Tree):
        return tree.name

    def rest(**colours: Colour):
        return colours["self"].name

    code = "[t.nothing(), t.nothing({}), t.optional(), t.whole({name: 'a'}), t.named({tree: {name: 'b'}}), t.rest({self: 'red'})]"
    assert run(shared, f"Promise.all({code})", nothing, optional, whole, named, rest).value == [0, 0, 1, "a", "b", "RED"]


def test_every_kind_of_callable(shared):
    class Counter:
        step = 1

        def plain(self, n: int):
            return n + self.step

        @tool(name="marked", read_only=True)
        async def decorated(self, n: int):
            return n + self.step

        async def __call__(self, n: int):
            return n + self.step

    def add(step, n: int):
        return n + step

    @functools.wraps(Counter().decorated)
    def wrapper(**kwargs):
        return Counter().decorated(**kwargs)

    counter = Counter()
    tools = [counter.plain, counter.decorated, counter, functools.partial(add, 1), tool(wrapper, name="wrapped")]
    tools += [tool(lambda n: n + 1, name="anonymous"), tool(functools.cache(counter.plain), name="cached")]
    code = "Promise.all(['plain', 'marked', 'Counter', 'add', 'wrapped', 'anonymous', 'cached'].map(name => t[name]({n: 1})))"
    assert run(shared, code, *tools).value == [2] * 7
    assert tool(add, name="other")(1, 2) == 3
    assert declared(add)["name"] == "add"
    assert declared(tool(functools.partial(counter.decorated), name="outer")).items() >= {("name", "outer"), ("readOnly", True)}


def test_a_program_cannot_choose_what_a_partial_has_bound(shared):
    def orders(user: Callable, **filters):
        return user

    bound = functools.partial(orders, user="ada")
    code = "[await t.orders({}), await t.orders({user: 'eve'}).catch(e => e.code)]"
    assert run(shared, code, bound).value == ["ada", "INVALID_INPUT"]


def test_input_that_cannot_be_converted_is_refused(shared):
    def book(day: date): ...

    with pytest.raises(Fault, match="day: ") as caught:
        run(shared, "t.book({day: 'soon'})", book)
    assert [(call.status, call.error_code) for call in caught.value.calls] == [("refused", "INVALID_INPUT")]


def test_what_cannot_be_a_tool_is_named(shared):
    def odd(n: int, callback: Callable): ...
    def undefined(row: Missing): ...  # noqa: F821
    def result() -> complex: ...
    def two(a, b, /): ...
    def generator():
        yield

    for fn, message in [
        (odd, "odd cannot be a tool: parameter callback: the type .*Callable.* is not supported"),
        (undefined, "undefined cannot be a tool: parameter row: name 'Missing' is not defined"),
        (result, "result cannot be a tool: its return type: .*complex"),
        (two, "two cannot be a tool: parameter a: .* must be the only one"),
        (generator, "a generator cannot be a tool"),
        (lambda: 1, "a lambda needs a name"),
        ("double", "must be a function, not str"),
    ]:
        with pytest.raises(TypeError, match=message):
            run(shared, "1", fn)
    assert declared(tool(result, output_schema={"type": "string"}))["outputSchema"] == {"type": "string"}
    with pytest.raises(TypeError, match="readonly"):
        tool(odd, readonly=True)


def test_a_schema_is_derived_once_and_keeps_nothing_alive():
    class Service:
        def method(self, n: int): ...

    def function(n: int): ...

    service = Service()
    assert prepare(function)[1] is prepare(tool(function, name="other"))[1]
    assert prepare(service.method)[1] is prepare(Service().method)[1]
    references = [weakref.ref(function), weakref.ref(service), weakref.ref(Service)]
    del function, service, Service
    gc.collect()
    assert [reference() for reference in references] == [None] * 3


def test_a_model_reads_the_declarations(shared):
    @tool(description="Grows one.", read_only=True, destructive=False, idempotent=True, open_world=False)
    def grow(tree: Tree, size: Annotated[float, "In metres."] = 1) -> bytes: ...

    text = shared.code_tool(providers={"garden": Provider([grow], "All that grows.")}).definitions[0]["description"]
    for expected in ("All that grows.", "Grows one.", "In metres.", "What it is called.", "size?: number", "Promise<Uint8Array>"):
        assert expected in text


@pytest.mark.parametrize("attribute", ["__signature__", "__wrapped__"])
def test_objects_of_one_class_may_have_their_own_signatures(attribute):
    class Remote:
        def __init__(self, fn):
            setattr(self, attribute, fn if attribute == "__wrapped__" else inspect.signature(fn))

        def __call__(self, **fields): ...

    def first(a): ...
    def second(b): ...

    assert [declared(Remote(fn))["inputSchema"]["required"] for fn in (first, second)] == [["a"], ["b"]]


@pytest.mark.parametrize("amount", ["NaN", "-Infinity", "12,5"])
def test_a_decimal_is_a_finite_number(shared, amount):
    def pay(amount: Decimal): ...

    with pytest.raises(Fault, match=r"amount: expected a decimal number such as 12\.5"):
        run(shared, f"t.pay({{amount: '{amount}'}})", pay)


def test_star_args_are_refused_unless_keywords_can_be_passed():
    def total(*numbers: int): ...
    def wrapper(*args, **kwargs): ...

    with pytest.raises(TypeError, match=r"parameter numbers: .*take a list"):
        declared(total)
    assert declared(wrapper)["inputSchema"]["additionalProperties"] == {}


def test_an_input_schema_gets_round_an_unsupported_hint(shared):
    def read(path: Path, day: date):
        return [path, day.year]

    assert run(shared, "t.read({path: 'a', day: '2026-01-02'})", tool(read, input_schema={"type": "object"})).value == ["a", 2026]
    with pytest.raises(TypeError, match=r"parameter path: .*input_schema="):
        declared(read)


def test_a_name_is_no_function():
    with pytest.raises(TypeError, match=r"tool\(name='pay'\)"):
        tool("pay")
