"""Paths into JSON, and the body templates of `http` agents."""

import re
from collections.abc import Iterator
from typing import Any

from calibrant.shared.checks.expected import text_of

FIELDS = ("id", "input", "prompt", "system", "messages", "tools", "reply_schema", "session")

_PLACEHOLDER = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")
_STEP = re.compile(r"[^.\[\]]+")


def steps_of(path: str) -> list[str]:
    return _STEP.findall(path.removeprefix("$"))


def find(value: Any, path: str) -> Any:
    """The value at a path such as `a.0.b` or `$.a[-1].b`. Raises `LookupError` if there is none."""
    for step in steps_of(path):
        if isinstance(value, dict):
            value = value[step]
        elif isinstance(value, list) and step.removeprefix("-").isdecimal():
            value = value[int(step)]
        else:
            raise LookupError(step)
    return value


def fill(template: Any, fields: dict[str, Any]) -> Any:
    """The template with its placeholders filled. Raises `LookupError` naming one that is not there.

    A string that is one placeholder becomes the value, whatever its type. Filling happens before
    encoding, so no value can add to the body's structure.
    """
    if isinstance(template, dict):
        return {key: fill(item, fields) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, fields) for item in template]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return _field(fields, whole[1])
    return _PLACEHOLDER.sub(lambda match: as_text(_field(fields, match[1])), template)


def template_problems(template: Any) -> Iterator[str]:
    for field, path in placeholders(template):
        if field not in FIELDS:
            yield f"`body` has {{{{ {path} }}}}, but a path starts with {', '.join(FIELDS)}"


def placeholders(template: Any) -> Iterator[tuple[str, str]]:
    """Each one's field, and its whole path."""
    if isinstance(template, dict | list):
        for item in template.values() if isinstance(template, dict) else template:
            yield from placeholders(item)
    elif isinstance(template, str):
        yield from ((re.split(r"[.\[]", path)[0], path) for path in _PLACEHOLDER.findall(template))


def as_text(value: Any) -> str:
    """Text as it is, nothing as no text, and anything else as JSON."""
    return "" if value is None else text_of(value)


def _field(fields: dict[str, Any], path: str) -> Any:
    try:
        return find(fields, path)
    except LookupError:
        raise LookupError(path) from None
