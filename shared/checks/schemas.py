"""JSON Schema validators that never open a connection. jsonschema is slow to import."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import msgspec
import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, Schema, SchemaResource

_PATTERN_TIMEOUT_S = 0.25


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
        dialect.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"`schema` is invalid at {error.json_path}: {error.message}") from None
    # Without a registry of our own, jsonschema would fetch an unknown $ref.
    registry: Registry[Schema] = Registry()
    root = DRAFT202012.detect(schema).create_resource(schema)
    _check_references(root, registry.resolver_with_root(root))
    # jsonschema drops our `pattern` wherever a reference leads back to a `$schema`.
    schema.pop("$schema", None)
    timed = validators.extend(dialect, {"pattern": _timed_pattern})  # type: ignore[no-untyped-call]
    validator: Validator = timed(schema, registry=registry)
    return validator


@lru_cache(maxsize=256)
def misspelt_keywords(encoded: bytes) -> dict[str, str]:
    """Each with what was meant. JSON Schema passes over a keyword that it does not know."""
    schema = msgspec.json.decode(encoded)
    known = list(validators.validator_for(schema, default=Draft202012Validator).VALIDATORS)
    spelt = {keyword.lower(): keyword for keyword in known}
    found, waiting = {}, [DRAFT202012.detect(schema).create_resource(schema)]
    while waiting:
        resource = waiting.pop()
        waiting += resource.subresources()
        for key in resource.contents if isinstance(resource.contents, dict) else ():
            if key not in known and not key.startswith("x-"):
                for meant in get_close_matches(key.lower(), spelt, n=1, cutoff=0.85):
                    found[key] = spelt[meant]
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


def _timed_pattern(_: Validator, pattern: str, value: Any, __: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not regex.search(pattern, value, timeout=_PATTERN_TIMEOUT_S):
        yield ValidationError(f"{value!r} does not match {pattern!r}")
