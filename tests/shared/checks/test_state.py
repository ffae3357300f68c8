import msgspec
import pytest

from calibrant.shared.checks import AnyCheck, parse_check
from calibrant.shared.files.coercion import fit
from calibrant.shared.rows import Answer
from tests.support.checks import grade, problems

ORDER = {"status": "open", "items": [1, 2], "paid": True, "refund": None, "code": "7"}
WORLD = {"orders": {"A1": ORDER}, "users": {"ana@shop.example": 3}}


def state(expected=None, got=WORLD, **options):
    return grade({"kind": "state", **options}, Answer(output="Done.", state=got), expected)


@pytest.mark.parametrize(
    ("expected", "options", "outcome"),
    [
        (WORLD, {}, "pass"),
        (msgspec.json.encode(WORLD).decode(), {}, "pass"),
        ({"orders": {"A1": ORDER}}, {}, "fail"),
        ({"orders": {"A1": {"paid": True}}}, {"subset": True}, "pass"),
        ({"orders": {"A1": {"paid": 1}}}, {"subset": True}, "fail"),
        ({"orders": {"A1": {"items": [1]}}}, {"subset": True}, "fail"),
        ({"orders": {"A1": {"code": 7}}}, {"subset": True}, "fail"),
        ({"orders": {"A1": {"note": None}}}, {"subset": True}, "fail"),
        (ORDER, {"path": "orders.A1"}, "pass"),
        (WORLD | {"users": {}}, {"path": "orders"}, "pass"),
        (WORLD | {"users": {}}, {"path": "users"}, "fail"),
        ("open", {"path": "$.orders.A1.status"}, "pass"),
        ('"open"', {"path": "orders.A1.status"}, "pass"),
        ("open", {"path": "orders.B2.status"}, "fail"),
        ("open", {"path": "orders.A1.status", "value": "closed"}, "fail"),
        ("2", {"path": "orders.A1.items[1]"}, "pass"),
        (2.0, {"path": "orders.A1.items.-1"}, "pass"),
        (2, {"path": "orders.A1.items[2]"}, "fail"),
        ("7", {"path": "orders.A1.code"}, "pass"),
        (7, {"path": "orders.A1.code"}, "fail"),
        ("TRUE", {"path": "orders.A1.paid"}, "pass"),
        ("1", {"path": "orders.A1.paid"}, "fail"),
        (3, {"path": "users.ana@shop.example"}, "pass"),
        (None, {"path": "orders.A1.refund", "value": None}, "pass"),
        (None, {"path": "orders.A1.refnud", "value": None}, "fail"),
        (None, {"path": "orders.A1.paid", "value": False}, "fail"),
    ],
)
def test_the_state_is_compared_as_json(expected, options, outcome):
    assert state(expected, **options).outcome == outcome


def test_an_empty_state_is_a_state():
    assert [state({}, {}).outcome, state([], []).outcome, state({}).outcome] == [
        *("pass", "pass", "fail")
    ]


def test_the_reason_names_the_paths_that_differ():
    reason = state(ORDER | {"status": "closed", "items": [1]}, path="orders.A1").reason
    assert 'at $.orders.A1.status expected "closed", got "open"' in reason
    assert "at $.orders.A1.items[1] expected nothing, got 2" in reason
    assert state([0] * 9, [1] * 9).reason.endswith("and at 4 more")


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({}, "no `state`"),
        ({"state": None}, "no `state`"),
        ({"unknown_fields": ("state",)}, "shape"),
    ],
)
def test_a_row_with_no_state_passes_neither_way(fields, why):
    check = {"kind": "state", "value": None}
    for each in (check, {"kind": "not", "check": check}):
        result = grade(each, Answer(output="Done.", **fields))
        assert result.outcome == "error"
        assert why in result.reason


def test_what_cannot_be_compared_is_refused_before_the_run():
    assert "nothing to compare" in problems({"kind": "state"})
    assert "not valid JSON" in problems({"kind": "state"}, "{'orders': 1}")
    assert "every state" in problems({"kind": "state", "subset": True}, {})
    with pytest.raises(msgspec.ValidationError, match="`path`"):
        parse_check({"kind": "state", "path": "orders..A1"})


def test_a_null_value_survives_loading_and_storing():
    check = parse_check(fit({"kind": "state", "value": None}, AnyCheck, []))
    assert msgspec.json.decode(msgspec.json.encode(check), type=AnyCheck).value is None
