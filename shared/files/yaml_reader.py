"""YAML 1.2 as plain values that remember their lines and lose nothing of how they were spelled."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.coercion import Keys, Spelled, dotted
from calibrant.shared.files.compression import MB
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.files.surrogates import mend_surrogates
from calibrant.shared.files.text import MAX_DEPTH, TOO_DEEP, read_text

MAX_YAML = 16 * MB
MAX_ALIASED = 100 * MB
_VALUE_SIZE = 100
"""What a value weighs besides its text, so that aliases repeat a million values at most."""

_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,99})(\.[0-9]*)?|(\.[0-9]+))([eE][-+]?[0-9]{1,2})?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_CORE_TAG = "tag:yaml.org,2002:"
_QUOTE_IT = "Indent with spaces, and quote text that holds `: ` or starts with one of { [ * & ! @."


@dataclass(frozen=True)
class Document:
    path: Path
    value: Any
    lines: dict[Keys, int]

    def problem(self, keys: Keys, message: str, remedy: str | None = None) -> Problem:
        """A problem at the line of the key, or of the nearest enclosing key that was written."""
        written = (keys[:length] for length in range(len(keys), -1, -1))
        line = next((self.lines[prefix] for prefix in written if prefix in self.lines), None)
        return Problem(message, str(self.path), line, dotted(keys), remedy)


def read_documents(path: Path, problems: Problems) -> Iterator[Document]:
    """Each document of a file that is not empty. Duplicate keys are added to `problems`."""
    text = read_text(path, MAX_YAML)
    builder = _Builder(path, YAML(typ="safe", pure=True).parse(text), problems)
    try:
        yield from builder.documents()
    except MarkedYAMLError as error:
        message = f"not valid YAML: {error.problem}"
        if error.context and error.context_mark:
            message += f", {error.context} from line {error.context_mark.line + 1}"
        line = error.problem_mark.line + 1
        remedy = "Replace the no-break space after a colon." if ":\xa0" in text else _QUOTE_IT
        raise BadInput(Problem(message, str(path), line, remedy=remedy)) from None
    except ReaderError as error:
        message = f"YAML cannot hold the character U+{error.character:04X}"
        line = text.count("\n", 0, error.position) + 1
        remedy = "Remove it, and save the file as UTF-8."
        raise BadInput(Problem(message, str(path), line, remedy=remedy)) from None
    except (ValueError, OverflowError, AssertionError) as error:
        # The scanner lets these through for an escape past Unicode and for an unknown version.
        raise BadInput(Problem(f"not valid YAML: {error}", str(path))) from None


class _Node(NamedTuple):
    value: Any
    size: int
    depth: int = 0


class _Builder:
    """Works from the parser's events, so that limits hold before anything large is built."""

    def __init__(self, path: Path, stream: Iterator[Any], problems: Problems) -> None:
        self._path = path
        self._events = stream
        self._problems = problems
        self._lines: dict[Keys, int] = {}
        self._anchors: dict[str, _Node] = {}
        self._aliased = 0

    def documents(self) -> Iterator[Document]:
        for event in self._events:
            if isinstance(event, events.NodeEvent):
                self._lines = {(): event.start_mark.line + 1}
                if (value := self._node(event, ()).value) is not None:
                    yield Document(self._path, value, self._lines)

    def _node(self, event: Any, keys: Keys) -> _Node:
        if isinstance(event, events.AliasEvent):
            return self._alias(event, keys)
        if len(keys) > MAX_DEPTH:
            raise BadInput(self._problem(event, keys[:1], TOO_DEEP, "Flatten them."))
        if event.tag and not event.tag.startswith(_CORE_TAG):
            message = f"{excerpt(event.tag)} is a YAML tag, and tags are not read"
            self._problems.add(self._problem(event, keys, message, "Put the text in quotes."))
        if isinstance(event, events.ScalarEvent):
            bare = event.style is None and event.tag != f"{_CORE_TAG}str"
            value = _resolve(event.value) if bare else mend_surrogates(event.value)
            node = _Node(value, _VALUE_SIZE + len(event.value))
        elif isinstance(event, events.SequenceStartEvent):
            node = self._sequence(keys)
        else:
            node = self._mapping(keys)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, event: Any, keys: Keys) -> _Node:
        if (node := self._anchors.get(event.anchor)) is None:
            message = f"{excerpt('*' + event.anchor)} names no anchor that ends above it"
            raise BadInput(self._problem(event, keys, message, "If it is text, put it in quotes."))
        if len(keys) + node.depth > MAX_DEPTH:
            raise BadInput(self._problem(event, keys[:1], TOO_DEEP, "Flatten them."))
        self._aliased += node.size
        if self._aliased > MAX_ALIASED:
            message = f"aliases repeat more than {MAX_ALIASED // MB} MB or a million values"
            raise BadInput(self._problem(event, keys, message, "Use fewer aliases."))
        return node

    def _sequence(self, keys: Keys) -> _Node:
        items: list[_Node] = []
        while not isinstance(event := next(self._events), events.SequenceEndEvent):
            place = (*keys, len(items))
            self._lines[place] = event.start_mark.line + 1
            items.append(self._node(event, place))
        return _parent([item.value for item in items], items)

    def _mapping(self, keys: Keys) -> _Node:
        entries: dict[str, _Node] = {}
        while not isinstance(event := next(self._events), events.MappingEndEvent):
            if not isinstance(event, events.ScalarEvent):
                remedy = 'Put a template in quotes, as in "{{ question }}".'
                raise BadInput(self._problem(event, keys, "a key must be text", remedy))
            key = mend_surrogates(event.value)
            place = (*keys, key)
            if key in entries:
                message = f"the key is already on line {self._lines[place]}"
                self._problems.add(self._problem(event, place, message, "Keep one of the two."))
            self._lines[place] = event.start_mark.line + 1
            entries[key] = self._node(next(self._events), place)
        return _parent(_merge({k: node.value for k, node in entries.items()}), [*entries.values()])

    def _problem(self, event: Any, keys: Keys, message: str, remedy: str) -> Problem:
        return Problem(message, str(self._path), event.start_mark.line + 1, dotted(keys), remedy)


def _parent(value: object, children: list[_Node]) -> _Node:
    size = _VALUE_SIZE + sum(child.size for child in children)
    return _Node(value, size, 1 + max((child.depth for child in children), default=0))


def _merge(mapping: dict[str, Any]) -> dict[str, Any]:
    """Apply `<<: *defaults`. A mapping's own keys win, and then the earliest source."""
    sources = mapping["<<"] if isinstance(mapping.get("<<"), list) else [mapping.get("<<")]
    if not all(isinstance(source, dict) for source in sources):
        return mapping
    merged = {key: value for source in (*sources[::-1], mapping) for key, value in source.items()}
    merged.pop("<<", None)
    return merged


def _resolve(text: str) -> object:
    """An unquoted scalar. `no`, `007`, `0x1F` and dates are text."""
    if text in _WORDS:
        return _WORDS[text]
    if text.lower() in _WORDS:
        return Spelled(text, _WORDS[text.lower()])
    if number := _NUMBER.fullmatch(text):
        value = float(text) if any(number.groups()) else int(text)
        return value if json.dumps(value) == text else Spelled(text, value)
    return text
