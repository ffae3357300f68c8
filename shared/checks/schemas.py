"""JSON Schema validators that never open a connection. jsonschema is slow to import."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Any

import msgspec
import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, Schema, SchemaResource

from calibrant.shared.checks.json_values import comparable_json

_PATTERN_TIMEOUT_S = 0.25
_NOT_IN_EVERY_DIALECT = (
    *("const", "contains", "propertyNames", "if", "prefixItems"),
    *("dependencies", "dependentRequired", "dependentSchemas"),
    *("unevaluatedItems", "unevaluatedProperties"),
)


def main_violation(schema: bytes, value: Any) -> ValidationError | None:
    violation: ValidationError | None = best_match(validator_for(schema).iter_errors(value))
    return violation


@lru_cache(maxsize=256)
def validator_for(encoded: bytes) -> Validator:
    """Raises ValueError for an invalid schema, or one that refers to anything outside itself."""
    schema = msgspec.json.decode(encoded)
    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("`$schema` is the address of a dialect: correct it, or leave it out")
    dialect = validators.validator_for(schema, default=Draft202012Validator)
    try:
        if dialect is not Draft202012Validator or not all(map(_is_valid, _outlines(schema))):
            dialect.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"`schema` is invalid at {error.json_path}: {error.message}") from None
    # Without a registry of our own, jsonschema would fetch an unknown $ref.
    registry: Registry[Schema] = Registry()
    root = DRAFT202012.detect(schema).create_resource(schema)
    _check_references(root, registry.resolver_with_root(root))
    # jsonschema drops our `pattern` wherever a reference leads back to a `$schema`.
    schema.pop("$schema", None)
    return _bounded(dialect)(schema, registry=registry)


def _outlines(schema: dict[str, Any]) -> Iterator[bytes]:
    """The schema and each of its parts, less the names and values that cannot make it invalid.

    Checking a schema is slow, and those of a suite's cases differ in little else.
    """
    rest = {}
    for key, value in schema.items():
        match key, value:
            case ("const" | "default", _) | ("title" | "description", str()) | ("enum", list()):
                pass
            case "required", list() if len({n for n in value if isinstance(n, str)}) == len(value):
                pass
            case "items", dict():
                yield from _outlines(value)
            case "properties", dict() if all(isinstance(part, dict) for part in value.values()):
                for part in value.values():
                    yield from _outlines(part)
            case _:
                rest[key] = value
    yield msgspec.json.encode(rest)


@lru_cache(maxsize=4096)
def _is_valid(outline: bytes) -> bool:
    try:
        Draft202012Validator.check_schema(msgspec.json.decode(outline))
    except SchemaError:
        return False
    return True


@cache
def _bounded(dialect: type[Validator]) -> type[Validator]:
    keywords = {"pattern": _timed_pattern, "uniqueItems": _unique_items}
    extended: type[Validator] = validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]
    return extended


@lru_cache(maxsize=256)
def ignored_keywords(encoded: bytes) -> dict[str, str]:
    """Each with its remedy. JSON Schema passes over a keyword that it does not know."""
    schema = msgspec.json.decode(encoded)
    known = list(validators.validator_for(schema, default=Draft202012Validator).VALIDATORS)
    spelt = {keyword.lower(): keyword for keyword in known}
    found, waiting = {}, [DRAFT202012.detect(schema).create_resource(schema)]
    while waiting:
        resource = waiting.pop()
        waiting += resource.subresources()
        for key in resource.contents if isinstance(resource.contents, dict) else ():
            if key in _NOT_IN_EVERY_DIALECT and key not in known:
                found[key] = "Set `$schema` to a dialect that has it."
            elif key not in known and not key.startswith("x-"):
                for meant in get_close_matches(key.lower(), spelt, n=1, cutoff=0.85):
                    found[key] = f"Write `{spelt[meant]}`."
    return found


def _check_references(resource: SchemaResource, resolver: Any) -> None:
    if isinstance(resource.contents, dict) and (reference := resource.contents.get("$ref")):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            raise ValueError(
                f"`$ref: {reference}` is not in the schema, and nothing is ever fetched: "
                "put the definition under `$defs`"
            ) from None
    for part in resource.subresources():
        _check_references(part, resolver.in_subresource(part))


def _unique_items(_: Validator, wanted: Any, value: Any, __: Any) -> Iterator[ValidationError]:
    """jsonschema's own is quadratic, and misses a repeat that `true` and 1 keep apart."""
    if wanted and isinstance(value, list) and len(set(map(comparable_json, value))) < len(value):
        yield ValidationError(f"{value!r} has non-unique elements")


def _timed_pattern(_: Validator, pattern: str, value: Any, __: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not regex.search(pattern, value, timeout=_PATTERN_TIMEOUT_S):
        yield ValidationError(f"{value!r} does not match {pattern!r}")
