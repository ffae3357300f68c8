"""Gathering the problems of an input, so that one attempt reports them all."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from calibrant.shared.errors import BadInput, Problem

_SHOWN_OF_A_KIND = 10
_SHOWN = 100
_GIVE_UP_AT = 1000


class Problems:
    """Keeps the first few of each kind, so a mistake made on every line hides no other."""

    def __init__(self) -> None:
        self._shown: list[Problem] = []
        self._kinds: Counter[tuple[str | None, ...]] = Counter()
        self._count = 0
        self.warnings: list[Problem] = []
        """What can be read, but perhaps not as it was meant."""
        self.hides_warnings = False

    def __len__(self) -> int:
        return self._count

    def add(self, problem: Problem) -> None:
        """Note a problem. Raises `BadInput` once there are too many for reading on to help."""
        kind = (problem.file, problem.field, problem.remedy)
        self._kinds[kind] += 1
        self._count += 1
        if self._kinds[kind] <= _SHOWN_OF_A_KIND and len(self._shown) < _SHOWN:
            self._shown.append(problem)
        if self._count >= _GIVE_UP_AT:
            self.raise_any()

    def warn(self, problem: Problem) -> None:
        if problem in self.warnings:
            return
        if len(self.warnings) < _SHOWN_OF_A_KIND:
            self.warnings.append(problem)
        else:
            self.hides_warnings = True

    def extend(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self.add(problem)

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Note what the block raises, and carry on after it."""
        try:
            yield
        except BadInput as error:
            if self._count >= _GIVE_UP_AT:
                raise
            self.extend(error.problems)

    def raise_any(self) -> None:
        if hidden := self._count - len(self._shown):
            at_least = "at least " if self._count >= _GIVE_UP_AT else ""
            raise BadInput([*self._shown, Problem(f"… and {at_least}{hidden:,} more")])
        if self._shown:
            raise BadInput(self._shown)


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else all of them."""
    names = {choice.lower(): choice for choice in known}
    if nearest := difflib.get_close_matches(name[:100].lower(), names, n=1):
        return f"Did you mean `{names[nearest[0]]}`?"
    if not names:
        return "None is defined."
    return f"Use one of: {', '.join([*names.values()][:30])}{', …' if len(names) > 30 else '.'}"


def excerpt(value: object) -> str:
    """A value from a file, short and printable enough for a message."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value)[:81])
    return f"`{text[:80]}…`" if len(text) > 80 else f"`{text}`"
