"""Places in promptfoo's files, and what an import has to say about them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from calibrant.shared.errors import Problem
from calibrant.shared.files.coercion import Keys
from calibrant.shared.files.yaml_reader import Document


class Unsupported(Exception):
    """Something has no exact counterpart. The message says why, and quotes no setting's value."""

    def __init__(self, message: str, place: "Place | None" = None) -> None:
        super().__init__(message)
        self.place = place


@dataclass(frozen=True)
class Place:
    document: Document
    keys: Keys = ()

    @classmethod
    def on_line(cls, path: Path, line: int) -> "Place":
        return cls(Document(path, None, {(): line}))

    def __truediv__(self, key: str | int) -> "Place":
        return Place(self.document, (*self.keys, key))

    def problem(self, message: str) -> Problem:
        return self.document.problem(self.keys, message)


@dataclass
class Findings:
    """Dictionaries keep the order, and say once what `defaultTest` brings to every test."""

    unsupported: dict[Problem, None] = field(default_factory=dict)
    notes: dict[Problem, None] = field(default_factory=dict)
    secrets: set[str] = field(default_factory=set)
    stand_ins: dict[str, str] = field(default_factory=dict)
    """The name that was made for each value that may be a secret."""
    variables: set[str] = field(default_factory=set)
    """The names under `env`."""

    def skip(self, place: Place, message: str) -> None:
        self.unsupported[place.problem(message)] = None

    def note(self, place: Place, message: str) -> None:
        self.notes[place.problem(message)] = None

    @contextmanager
    def leaving_out(self, what: str, place: Place) -> Iterator[None]:
        """Abandons the block at the first thing in it that is unsupported, and lists that."""
        try:
            yield
        except Unsupported as error:
            self.skip(error.place or place, f"{error} (affects {what})")


def mapping(value: Any, place: Place, known: Collection[str] | None = None) -> dict[str, Any]:
    """A key that is not known might change a verdict, so it is never passed over."""
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise Unsupported("only a mapping can be read here", place)
    for key in value:
        if known is not None and key not in known:
            raise Unsupported("this setting has no counterpart", place / key)
    return value


def entries(value: Any, place: Place) -> list[tuple[Any, Place]]:
    """The items of a list, or the one that stands in its place."""
    if isinstance(value, list):
        return [(item, place / index) for index, item in enumerate(value)]
    return [] if value is None else [(value, place)]
