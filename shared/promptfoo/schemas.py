"""JSON Schemas as promptfoo's validator reads them: draft 7, with JavaScript's patterns."""

from typing import Any

from calibrant.shared.files.problems import excerpt
from calibrant.shared.promptfoo.findings import Unsupported
from calibrant.shared.promptfoo.patterns import translated

_DRAFT_7 = "http://json-schema.org/draft-07/schema#"
_PLAIN = (
    *("type", "enum", "const", "required", "uniqueItems", "title", "description", "default"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"),
    *("minItems", "maxItems", "minProperties", "maxProperties", "examples", "$comment"),
)
_NESTED = (
    *("items", "additionalItems", "contains", "additionalProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
)
_NAMED = ("properties", "definitions", "$defs")


def schema_of(given: Any) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise Unsupported("the schema is not a mapping")
    if str(given.get("$schema", _DRAFT_7)).rstrip("#") != _DRAFT_7.rstrip("#"):
        raise Unsupported("promptfoo reads only schemas of draft 7")
    return {"$schema": _DRAFT_7, **_part({k: v for k, v in given.items() if k != "$schema"})}


def _part(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_part(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    found = {}
    for key, value in schema.items():
        if key in _NESTED:
            found[key] = _part(value)
        elif key in _NAMED and isinstance(value, dict):
            found[key] = {name: _part(each) for name, each in value.items()}
        elif key == "pattern" and isinstance(value, str):
            found[key] = translated(value, by_character=True)
        elif (
            key in _PLAIN
            or (key == "$ref" and len(schema) == 1)
            or (key == "multipleOf" and isinstance(value, int))
        ):
            found[key] = value
        else:
            raise Unsupported(f"{excerpt(key)} in the schema would not be enforced the same way")
    return found
