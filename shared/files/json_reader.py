"""JSON and JSON Lines, as values with the lines that they start on."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.compression import MB
from calibrant.shared.files.layout import PLAIN, Layout
from calibrant.shared.files.problems import Problems, excerpt, suggest
from calibrant.shared.files.surrogates import SURROGATE_ESCAPE, mend_surrogates
from calibrant.shared.files.text import MAX_DEPTH, TOO_DEEP, read_lines, read_text

MAX_JSON = 256 * MB

_SPACE = re.compile(r"\s*")
_OPENS_A_DOCUMENT = re.compile(r'\s*(\[|\{\s*$|\{\s*"cases"\s*:\s*\[)')
_OPENS_A_LIST = re.compile(r'\[|(\{)\s*"cases"\s*:\s*\[')
_MEND_IT = "JSON has double quotes, no comments, no trailing commas, and \\n for a line break."


def read_jsonl(path: Path, problems: Problems, layout: Layout = PLAIN) -> Iterator[tuple[int, Any]]:
    """Stream a value a line. A bad line is added to `problems`, and reading goes on."""
    first = True
    for number, line in enumerate(read_lines(path), 1):
        if not (text := line.strip()):
            continue
        if first and (layout.records or _OPENS_A_DOCUMENT.match(text)):
            yield from read_json(path, problems, layout)
            return
        first = False
        try:
            value = _parse(text)
        except ValueError as error:
            problems.add(_problem(error, path, number))
        else:
            yield number, value


def read_json(path: Path, _problems: Problems, layout: Layout = PLAIN) -> Iterator[tuple[int, Any]]:
    """The items of `[…]` or of `{"cases": […]}`, or values that simply follow one another."""
    cursor = _Cursor(read_text(path, MAX_JSON))
    try:
        yield from cursor.listed(layout.records) if layout.records else cursor.values()
    except ValueError as error:
        line = error.lineno if isinstance(error, json.JSONDecodeError) else cursor.line
        raise BadInput(_problem(error, path, line)) from None


def data_or_text(cell: str) -> Any:
    """The JSON that a table's cell holds, or else its text."""
    try:
        return _parse(cell)
    except ValueError:
        return cell


def _parse(text: str) -> Any:
    value, end = _decode(text, 0)
    if end < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return value


class _Cursor:
    """Steps through the outermost list by hand, since the decoder reports no positions."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self.line = 1

    def values(self) -> Iterator[tuple[int, Any]]:
        self._move(0)
        if opening := _OPENS_A_LIST.match(self._text, self._at):
            self._move(opening.end())
            yield from self._items()
            if opening[1] and not self._take("}"):
                raise ValueError("`cases` must be the only key, or be named in `records`")
        while self._at < len(self._text):
            yield self._value()

    def listed(self, key: str) -> Iterator[tuple[int, Any]]:
        """The items of the list under a key or a dotted path, in each outermost object."""
        self._move(0)
        while self._at < len(self._text):
            yield from self._under(key)

    def _under(self, path: str) -> Iterator[tuple[int, Any]]:
        if not self._take("{"):
            raise ValueError(f"`records` names {excerpt(path)}, but no object is here to hold it")
        keys, found = list[str](), 0
        while not self._take("}"):
            key = self._value()[1]
            if not isinstance(key, str) or not self._take(":"):
                raise json.JSONDecodeError("Expecting a key and ':'", self._text, self._at)
            if key == path:
                if not self._take("["):
                    raise ValueError(f"`records` names {excerpt(path)}, which is not a list")
                found += 1
                yield from self._items()
            elif path.startswith(f"{key}."):
                found += 1
                yield from self._under(path.removeprefix(f"{key}."))
            else:
                self._value()
            if found > 1:
                raise ValueError(f"the key {excerpt(key)} is written twice")
            keys.append(key)
            if not self._take(",") and not self._text.startswith("}", self._at):
                raise json.JSONDecodeError("Expecting ',' or '}'", self._text, self._at)
        if not found:
            raise ValueError(f"there is no {excerpt(path)} for `records`. {suggest(path, keys)}")

    def _items(self) -> Iterator[tuple[int, Any]]:
        while not self._take("]"):
            yield self._value()
            if not self._take(",") and not self._text.startswith("]", self._at):
                raise json.JSONDecodeError("Expecting ',' or ']'", self._text, self._at)

    def _value(self) -> tuple[int, Any]:
        line = self.line
        value, end = _decode(self._text, self._at)
        self._move(end)
        return line, value

    def _take(self, mark: str) -> bool:
        if found := self._text.startswith(mark, self._at):
            self._move(self._at + 1)
        return found

    def _move(self, to: int) -> None:
        space = _SPACE.match(self._text, to)
        assert space
        self.line += self._text.count("\n", self._at, space.end())
        self._at = space.end()


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {excerpt(key)} is written twice")
    return value


def _constant(name: str) -> str | None:
    """Python writes these into JSON. NaN is how a data frame says that a value is missing."""
    return None if name == "NaN" else name


_decoder = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_constant)


def _decode(text: str, start: int) -> tuple[Any, int]:
    try:
        value, end = _decoder.raw_decode(text, start)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    brackets = text.count("{", start, end) + text.count("[", start, end)
    if brackets > MAX_DEPTH or SURROGATE_ESCAPE.search(text, start, end):
        value = sanitized(value)
    return value, end


def sanitized(value: Any, room: int = MAX_DEPTH) -> Any:
    """With its text mended and its keys as text. Raises ValueError if it is nested too deep."""
    if room < 0:
        raise ValueError(TOO_DEEP)
    if isinstance(value, dict):
        return {mend_surrogates(str(key)): sanitized(item, room - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [sanitized(item, room - 1) for item in value]
    return mend_surrogates(value) if isinstance(value, str) else value


def _problem(error: ValueError, path: Path, line: int) -> Problem:
    if not isinstance(error, json.JSONDecodeError):
        return Problem(str(error), str(path), line)
    message = f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
    if rest := error.doc[error.pos : error.pos + 30].partition("\n")[0]:
        message += f", before {excerpt(rest)}"
    # UTF-16 and UTF-32 without a byte order mark decode as UTF-8, with NULs between the letters.
    remedy = "Save it as UTF-8." if "\0" in error.doc[:4] else _MEND_IT
    return Problem(message, str(path), line, remedy=remedy)
