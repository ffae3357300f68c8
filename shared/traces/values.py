"""The ways in which an attribute holds data: as JSON text, or spread over numbered keys."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from calibrant.shared.files.surrogates import mend_json
from calibrant.shared.traces.spans import Attributes, Span

REDACTED = "__REDACTED__"
_MOST_DIGITS = 12


def decoded(value: Any) -> Any:
    """Raises ValueError if it is text and no JSON."""
    if not isinstance(value, str):
        return value
    try:
        return msgspec.json.decode(value)
    except (msgspec.DecodeError, UnicodeError):  # Python's own writer allows NaN and half a pair.
        return json.loads(mend_json(value), parse_constant=str, strict=False)


def data_or_text(value: Any) -> Any:
    try:
        return decoded(value)
    except ValueError:
        return value


def canonical(value: Any) -> str:
    """The same for the same data, however it was spaced and ordered."""
    data = data_or_text(value)
    return data.strip() if isinstance(data, str) else json.dumps(data, sort_keys=True)


def nested(value: Any) -> Iterator[Any]:
    """The value, and every key and value in it, also through text that is JSON."""
    yield value
    if isinstance(value, dict):
        value = [*value, *value.values()]
    elif isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        value = [] if (data := data_or_text(value)) is value else [data]
    for each in value if isinstance(value, list | tuple) else ():
        yield from nested(each)


def is_json(span: Span, side: str) -> bool:
    return span.attributes.get(f"{side}.mime_type") == "application/json"


def first(given: dict[str, Any], *keys: str) -> Any:
    return next((given[key] for key in keys if given.get(key) is not None), None)


def unflattened(attributes: Attributes, name: str) -> list[Attributes]:
    """`name.0.a.b` as `[{"a.b": …}]`. Raises LookupError if a number is left out."""
    items: dict[int, Attributes] = {}
    prefix = f"{name}."
    for key, value in attributes.items():
        if key.startswith(prefix):
            number, _, rest = key[len(prefix) :].partition(".")
            if number.isdecimal() and len(number) < _MOST_DIGITS:
                items.setdefault(int(number), {})[rest] = value
    return [items[number] for number in range(len(items))]
