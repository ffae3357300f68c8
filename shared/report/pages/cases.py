"""A case with all its answers, reduced to what a page shows of it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import msgspec
from msgspec import UNSET

from calibrant.shared.cases import Case
from calibrant.shared.checks.json_values import Unlike
from calibrant.shared.episodes import is_episode
from calibrant.shared.report.entries import call_entries, case_entries, input_fields, written
from calibrant.shared.report.pages.chips import Chip
from calibrant.shared.report.pages.episodes import ShownEntry, shown_entries, shown_list
from calibrant.shared.report.pages.excerpts import Piece, pieces_of
from calibrant.shared.report.selection import Facets, parts
from calibrant.shared.report.text import one_line
from calibrant.shared.report.wording import episode_facts
from calibrant.shared.rows import ANSWERED, Outcome, Row
from calibrant.shared.runs import Run

_ROOM = 6000
"""Characters of a case's fields, and of the tool calls that no conversation shows."""
_MOST_PLACES = 50


class StateTable(msgspec.Struct, frozen=True):
    """The first places at which two states differ."""

    check: str
    places: list[Unlike]
    more: int


class Setup(msgspec.Struct, frozen=True):
    """The prompts and tools of some targets. It has no `entries` if an earlier case has them."""

    number: int
    targets: list[str]
    entries: list[ShownEntry]


class Before(msgspec.Struct, frozen=True):
    """A baseline's answer, or in `note` why there is none."""

    baseline: str
    note: str
    answer: "ShownAnswer | None" = None
    parting: str | None = None
    run: Run | None = None
    position: int | None = None
    """Where the store has it, if it does."""


class ShownAnswer(msgspec.Struct, frozen=True):
    row: Row
    """Without its output, its tool calls and its episode."""
    pieces: list[Piece]
    tool_calls: list[ShownEntry]
    facets: frozenset[str]
    judged: dict[str, Outcome]
    selected: bool = True
    changes: list[tuple[str, str]] = []
    """How it differs from the baseline or between repeats, and on which measures."""
    episode: list[ShownEntry] = []
    episode_facts: list[str] = []
    states: list[StateTable] = []
    """Against the expected one, for each check of the state that it failed."""
    before: Before | None = None

    @property
    def size(self) -> int:
        """About how many characters of a page it takes."""
        entries = sum(entry.size for entry in (*self.episode, *self.tool_calls))
        return entries + sum(len(piece.text) for piece in self.pieces)

    @property
    def answered(self) -> bool:
        return self.row.status in ANSWERED


class ShownCase(msgspec.Struct, frozen=True):
    position: int
    id: str
    gist: str
    fields: list[ShownEntry]
    """The input, then the ground truth."""
    chips: list[Chip]
    answers: list[ShownAnswer]
    setups: list[Setup] = []
    labels: dict[str, float] = {}
    """In a calibration, what the judge should have given, by dimension."""


def shown_answer(row: Row, facets: Facets, *, selected: bool = True) -> ShownAnswer:
    return ShownAnswer(
        row=msgspec.structs.replace(
            row, output="", tool_calls=(), messages=UNSET, contexts=UNSET, state=UNSET
        ),
        pieces=pieces_of(row),
        tool_calls=shown_list(call_entries(row), room=_ROOM) if row.tool_calls else [],
        facets=facets.of(row),
        judged={name: facets.judged(row, name) for name in row.judge},
        selected=selected,
        changes=_changes(facets.notable.get((row.case, row.target), set())),
        episode=shown_entries(row) if is_episode(row) else [],
        episode_facts=episode_facts(row),
    )


def shown_case(
    position: int, case: Case, answers: list[ShownAnswer], chips: list[Chip]
) -> ShownCase:
    fields = shown_list(case_entries(case), room=_ROOM)
    return ShownCase(position, case.id, case_gist(case), fields, chips, answers)


def case_gist(case: Case) -> str:
    asked = [written(value) for _, value in input_fields(case)]
    said = asked[-1:] if isinstance(case.input, list) else asked
    return one_line(" · ".join(sorted(said, key=len)), 160)


def state_table(check: str, unlike: Iterator[Unlike]) -> StateTable | None:
    places = list(islice(unlike, _MOST_PLACES))
    return StateTable(check, places, sum(1 for _ in unlike)) if places else None


def _changes(notable: set[str]) -> list[tuple[str, str]]:
    names = defaultdict(list)
    for facet in sorted(notable):
        measure, _, change = facet.rpartition("=")
        if measure:
            names[change].append(parts(measure)[1])
    return [(change, ", ".join(measures)) for change, measures in names.items()]
