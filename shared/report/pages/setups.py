"""The prompts and tools that a page shows beside each case."""

from collections import defaultdict
from collections.abc import Iterable

from calibrant.shared.report.pages.answer_sources import (
    StoredRun,
)
from calibrant.shared.report.pages.cases import (
    Setup,
)
from calibrant.shared.report.pages.episodes import shown_list
from calibrant.shared.report.transcript import Entry, setup_entries
from calibrant.shared.rows import Row

_LONGEST_SETUP = 50_000


class Setups:
    """A page holds each prompt once. Later cases only name it, and a script copies it in."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[Entry, ...], int] = {}

    def of(self, *sides: tuple[str, StoredRun | None, Iterable[Row]]) -> list[Setup]:
        """Each side has the word that its targets' names are to follow, its run, and its rows."""
        targets = defaultdict[tuple[Entry, ...], dict[str, None]](dict)
        for word, stored, rows in sides:
            for row in rows:
                if stored and (entries := _told(stored, row)):
                    targets[entries][f"{word} {row.target}".strip()] = None
        return [self._setup(entries, list(names)) for entries, names in targets.items()]

    def _setup(self, entries: tuple[Entry, ...], targets: list[str]) -> Setup:
        if entries in self._numbers:
            return Setup(self._numbers[entries], targets, [])
        self._numbers[entries] = len(self._numbers)
        return Setup(self._numbers[entries], targets, shown_list(entries, room=_LONGEST_SETUP))


def _told(stored: StoredRun, row: Row) -> tuple[Entry, ...]:
    entries = setup_entries(stored.snapshot, row.target, row.offered_tools)
    if entries and row.target in stored.snapshot.recordings and not stored.run.plan.answers_of:
        note = "These are the suite's. The answers were recorded, and may have had others."
        return Entry("said", "note", note), *entries
    return entries
