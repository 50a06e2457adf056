from datetime import datetime, timezone
from typing import Annotated

import pytest

from paddock import Fault

pydantic = pytest.importorskip("pydantic")


class Line(pydantic.BaseModel):
    quantity: int = pydantic.Field(gt=0)


class Order(pydantic.BaseModel, strict=True):
    customer_id: int = pydantic.Field(alias="customerId")
    placed: datetime
    lines: list[Line] = pydantic.Field(default_factory=list)
    receipt: pydantic.Base64Bytes | None = None

    @pydantic.field_validator("customer_id")
    @classmethod
    def known(cls, value):
        if value == 13:
            raise ValueError("no such customer")
        return value


def test_models_cross_both_ways(shared):
    seen = []

    def place(order: Order, /) -> list[Order]:
        seen.append(order)
        return [order]

    code = "t.place({customerId: 1, placed: new Date(0), lines: [{quantity: 2}], receipt: new Uint8Array([0, 255])})"
    result = shared.execute(code, providers={"t": [place]})
    assert (seen[0].placed, seen[0].lines, seen[0].receipt) == (datetime.fromtimestamp(0, timezone.utc), [Line(quantity=2)], b"\0\xff")
    assert result.value == [{"customerId": 1, "placed": "1970-01-01T00:00:00Z", "lines": [{"quantity": 2}], "receipt": "AP8="}]
    assert not result.logs


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("order: {customerId: 13, placed: new Date()}", "no such customer"),
        ("order: {customerId: 1, placed: new Date(), lines: [{quantity: 0}]}", r"input\.order\.lines\[0\]\.quantity"),
        ("order: {customerId: 1, placed: new Date()}, copies: 9", r"input\.copies"),
    ],
)
def test_constraints_and_validators_refuse(shared, fields, message):
    def place(order: Order, copies: Annotated[int, pydantic.Field(le=3)] = 1): ...

    with pytest.raises(Fault, match=message) as caught:
        shared.execute(f"t.place({{{fields}}})", providers={"t": [place]})
    assert caught.value.calls[0].status == "refused"


def test_models_of_one_name_stay_apart(shared):
    other = pydantic.create_model("Order", lines=(list[pydantic.create_model("Line", text=(str, ...))], ...))

    def both(a: Order, b: other, url: pydantic.HttpUrl):
        return [a.lines[0].quantity, b.lines[0].text, url]

    code = "t.both({a: {customerId: 1, placed: new Date(), lines: [{quantity: 2}]}, b: {lines: [{text: 'x'}]}, url: 'http://127.0.0.1'})"
    assert shared.execute(code, providers={"t": [both]}).value == [2, "x", "http://127.0.0.1/"]


def test_what_would_go_wrong_silently_is_an_error(shared):
    def upload(file: pydantic.create_model("File", data=(bytes, ...))): ...
    def page(size: int = pydantic.Field(10)): ...

    for fn, message in [(upload, "parameter file: .*Base64Bytes"), (page, "parameter size: write Annotated")]:
        with pytest.raises(TypeError, match=message):
            shared.execute("1", providers={"t": [fn]})
