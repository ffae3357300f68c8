"""The two comparisons that the other tests rest on find what they are there to find."""

from typing import Annotated, Literal

import msgspec
import pytest

from tests.released.comparing import losses
from tests.released.schemas import Schema, refusals


def schema(*fields, **options):
    document = msgspec.json.schema(list[msgspec.defstruct("Part", fields, **options)] | None)
    return Schema(document, document)


@pytest.mark.parametrize(
    ("sent", "taken", "refusal"),
    [
        (Literal["a", "b"], Literal["a"], "may be 'b'"),
        (str, Literal["a"], "may be 'any value'"),
        (dict[Literal["a", "b"], int], dict[Literal["a"], int], "key may be 'b'"),
        (dict[str, float], dict[str, int], ".* may be number"),
        (float | None, float, "may be null"),
        (tuple[int, int, int], tuple[int, int], "maxItems of 2"),
        (int, Annotated[int, msgspec.Meta(ge=0)], "minimum of 0"),
    ],
)
def test_a_wider_value_is_refused_and_a_narrower_one_is_not(sent, taken, refusal):
    wide, narrow = schema(("field", sent)), schema(("field", taken))
    assert any(refusal in found for found in refusals(writer=wide, reader=narrow))
    if not refusal.startswith("maxItems"):
        assert refusals(writer=narrow, reader=wide) == []


def test_a_new_field_is_refused_only_by_a_strict_reader_or_one_that_needs_it():
    old, new = [("a", int)], [("a", int), ("b", int)]
    assert refusals(writer=schema(*new), reader=schema(*old)) == []
    assert refusals(writer=schema(*old), reader=schema(*new)) == ["$[].b may be missing"]
    [found] = refusals(writer=schema(*new), reader=schema(*old, forbid_unknown_fields=True))
    assert found.startswith("$[].b is unknown")


def test_a_value_that_is_gone_or_changed_is_a_loss_and_a_new_one_is_not():
    released = {"a": 1, "b": [0.5], "c": [1], "d": True, "run": "x", "warnings": ["w", "v"]}
    today = {"b": [0.6], "c": [1, 2], "d": 1, "run": "y", "warnings": ["u", "v"], "new": 1}
    assert list(losses(released, today, {"run"})) == [
        "$.a is gone",
        "$.b[0] was 0.5, and is 0.6",
        "$.c had 1 items, and has 2",
        "$.d was True, and is 1",
        "$.warnings lost w",
    ]
