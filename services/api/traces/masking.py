"""Replaces what the operator's patterns match, wherever in a span it is."""

import json
import re
from collections.abc import Sequence
from typing import Any

import regex
from msgspec.structs import replace

from calibrant.shared.files.surrogates import mend_surrogates
from calibrant.shared.operator.traces import Mask
from calibrant.shared.traces.cuts import size_key, sizes_of, strings_in
from calibrant.shared.traces.spans import Event, Span

_SCALAR = re.compile(r'"(?>(?:[^"\\]++|\\.)*)"|-?\d[\d.eE+-]*+', re.DOTALL)
_COLON = re.compile(r"\s*:\s*")
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


class Masker:
    """For one request. Raises `TimeoutError` or `RecursionError` for what it cannot finish."""

    def __init__(self, masks: Sequence[Mask], timeout_s: float) -> None:
        self._masks = [
            (regex.compile(mask.pattern), mask.replacement.replace("\\", "\\\\")) for mask in masks
        ]
        self._of_fields = [
            (regex.compile(mask.pattern), mask.replacement) for mask in masks if '"' in mask.pattern
        ]
        self._replacements = tuple({mask.replacement: None for mask in masks})
        self._timeout_s = timeout_s
        # Each call of a model repeats the conversation so far.
        self._done: dict[str, str] = {}

    def span(self, span: Span) -> Span:
        if not self._masks:
            return span
        masked = replace(
            span,
            name=self.text(span.name),
            error=span.error and self.text(span.error),
            attributes=self._value(span.attributes),
            events=tuple(Event(self.text(e.name), self._value(e.attributes)) for e in span.events),
            resource=self._value(span.resource),
        )
        if masked == span:
            return span
        sent = strings_in([span.attributes, *(event.attributes for event in span.events)])
        sizes = {size_key(self.text(t)): sizes_of(t) for t in sent if self.text(t) != t}
        return replace(masked, replacements=self._replacements, sizes_before_masks=sizes)

    def text(self, text: str) -> str:
        if text not in self._done:
            self._done[text] = self._json(text) if _is_json(text) else self._prose(text)
        return self._done[text]

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self._value(each) for each in value]
        if isinstance(value, dict):
            return {self.text(key): self._field(key, each) for key, each in value.items()}
        if value is None or isinstance(value, bool):
            return value
        return value if (masked := self.text(str(value))) == str(value) else masked

    def _field(self, key: str, value: Any) -> Any:
        masked = self._value(value)
        if self._of_fields and isinstance(masked, str | int | float):
            for colon in ": ", ":":
                if (whole := self._whole(_quoted(key) + colon, _quoted(masked))) is not None:
                    return whole
        return masked

    def _whole(self, key: str, value: str) -> str | None:
        """The replacement, if a pattern knows the value by its key or its quotation marks."""
        for pattern, replacement in self._of_fields:
            found = pattern.finditer(key + value, timeout=self._timeout_s)
            if any(match.start() - 1 <= len(key) < match.end() for match in found):
                return replacement
        return None

    def _json(self, text: str) -> str:
        """Scalar by scalar, so that the rest stays as it was written, and the whole stays JSON."""
        last: re.Match[str] | None = None

        def mask(scalar: re.Match[str]) -> str:
            nonlocal last
            before, last = last, scalar
            meant = written = scalar[0]
            if written[0] == '"':
                meant = json.loads(written, strict=False) if "\\" in written else written[1:-1]
            if (masked := self.text(meant)) != meant:
                written = _quoted(masked)
            if not self._of_fields:
                return written
            key = ""
            if before and _COLON.fullmatch(text, before.end(), scalar.start()):
                key = text[before.start() : scalar.start()]
            return written if (whole := self._whole(key, written)) is None else _quoted(whole)

        return _SCALAR.sub(mask, text)

    def _prose(self, text: str) -> str:
        """It may quote JSON, or be JSON that was cut short. Escapes go only if they hid a match."""
        masked = text
        for pattern, replacement in self._masks:
            masked = pattern.sub(replacement, masked, timeout=self._timeout_s)
        if "\\" in text and (plain := _ESCAPES.sub(_unescaped, text)) != text:
            beneath = self._prose(plain)
            if beneath not in (plain, _ESCAPES.sub(_unescaped, masked)):
                return beneath
        return masked


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[", '"')):
        return False
    try:
        json.loads(text, strict=False, parse_int=str)
    except ValueError:
        return False
    return True


def _unescaped(escapes: re.Match[str]) -> str:
    return mend_surrogates(json.loads(f'"{escapes[0]}"'))


def _quoted(value: str | float) -> str:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
