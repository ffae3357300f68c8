import pytest

from calibrant.shared.audit.arguments import plausible_arguments

SAID = (
    "Please move flight HA7 of booking #W42 to 2031-05-20, for 3 people, in premium economy. "
    "It cost 19.5 and my name is Zed, at zed9@mail.example."
)
TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


@pytest.mark.parametrize(
    ("name", "schema", "value"),
    [
        ("booking_id", TEXT, "#W42"),
        ("flightNumber", TEXT, "HA7"),
        ("booking_id", TEXT | {"pattern": r"^W\d+$"}, "W42"),
        ("code", TEXT | {"pattern": "(?<x>", "examples": ["X1"]}, "X1"),
        ("email", TEXT, "zed9@mail.example"),
        ("day", TEXT | {"format": "date"}, "2031-05-20"),
        ("query", TEXT, SAID),
        ("cabin", {"enum": ["first", "premium_economy"]}, "premium_economy"),
        ("seat", {"enum": ["aisle", "window"]}, "aisle"),
        ("count", WHOLE, 3),
        ("count", WHOLE | {"minimum": 5}, 5),
        ("cost", {"type": "number"}, 19.5),
        ("sure", {"type": ["null", "boolean"]}, True),
        ("count", {"anyOf": [{"type": "null"}, WHOLE]}, 3),
        ("flights", {"type": "array", "items": TEXT}, ["HA7"]),
        ("who", {"$ref": "#/$defs/who"}, {"email": "zed9@mail.example"}),
        ("odd", {"enum": 7, "type": 7, "minimum": "x"}, "HA7"),
    ],
)
def test_a_value_fits_its_schema_and_comes_from_what_was_said(name, schema, value):
    who = {"type": "object", "properties": {"email": TEXT}}
    parameters = {"properties": {name: schema, "optional": TEXT}, "required": [name]}
    assert plausible_arguments(parameters | {"$defs": {"who": who}}, SAID) == {name: value}


def test_a_schema_that_refers_to_itself_ends():
    node = {"type": "object", "properties": {"next": {"$ref": "#"}}}
    assert "None" in str(plausible_arguments(node, ""))
    assert plausible_arguments(None, "") == {}
