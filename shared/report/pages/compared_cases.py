"""One case of a comparison, reduced to what the page shows of it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import msgspec

from calibrant.shared.phrasing import counted, first_few
from calibrant.shared.report.entries import case_entries
from calibrant.shared.report.pages.answer_sources import Answers, AnswerSource, StoredRun
from calibrant.shared.report.pages.case_changes import (
    CaseChange,
    Way,
)
from calibrant.shared.report.pages.case_context import badness, with_expected_state
from calibrant.shared.report.pages.cases import Setup, ShownAnswer, case_gist, shown_answer
from calibrant.shared.report.pages.contrasts import Contrast, contrast, contrasted, gist_of
from calibrant.shared.report.pages.episodes import ShownEntry, shown_list
from calibrant.shared.report.pages.setups import Setups
from calibrant.shared.report.selection import Facets, parts
from calibrant.shared.rows import Row, is_copy
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.columns import overall_outcome

_MOST_PAIRS = 10
_MOST_NAMED = 4

Columns = tuple[list[ShownEntry], list[ShownEntry]]


class Side(NamedTuple):
    name: str
    source: AnswerSource
    targets: Sequence[str]
    pass_score: int | None

    @property
    def stored(self) -> StoredRun | None:
        return self.source if isinstance(self.source, StoredRun) else None

    @property
    def run(self) -> Run | None:
        return self.stored.run if self.stored else None


Sides = tuple[tuple[Side, Answers], tuple[Side, Answers]]
"""The old and the new, each with what it has of a case."""


class ComparedCase(msgspec.Struct, frozen=True):
    change: CaseChange
    against: str
    gist: str
    ways: dict[Way, str]
    """Each way that it went, with its measures."""
    positions: tuple[int | None, int | None]
    fields: list[ShownEntry]
    edits: Columns | None
    setups: list[Setup]
    repeats: list[Contrast]
    counts: tuple[str, str] | None
    """How each side's repeats did, if there are several."""
    more_repeats: int


def compared_case(change: CaseChange, against: str, sides: Sides, setups: Setups) -> ComparedCase:
    (old, then), (new, now) = sides
    was, are = _trials(then.of(against)), _trials(now.of(change.target))
    pairs = _telling_first(was, are, got_better=change.ways[0][0] in ("gained", "higher"))
    case, ways = now.case or then.case, _ways(change)
    edits = None
    if "edited" in ways and then.case and now.case:
        edits = contrasted(case_entries(then.case), case_entries(now.case))
    return ComparedCase(
        change=change,
        against=against,
        gist=case_gist(case) if case else "",
        ways=ways,
        positions=(then.position, now.position),
        fields=shown_list(case_entries(case)) if case and not edits else [],
        edits=edits,
        setups=setups.of(("old", old.stored, was), ("new", new.stored, are)),
        repeats=[_contrast(sides, pair) for pair in pairs[:_MOST_PAIRS]],
        counts=(_count(was), _count(are)) if len(pairs) > 1 else None,
        more_repeats=max(len(pairs) - _MOST_PAIRS, 0),
    )


def _trials(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not is_copy(row)]


def _telling_first(
    old: list[Row], new: list[Row], *, got_better: bool
) -> list[tuple[Row | None, Row | None]]:
    """Repeats do not stand for each other, so the first pair is the one that shows the change."""

    def ordered(rows: list[Row], others: list[Row], worst_first: bool) -> list[Row]:
        shared = set(map(gist_of, others))
        own_first = sorted(rows, key=lambda row: gist_of(row) in shared)
        return sorted(own_first, key=badness, reverse=worst_first)

    return list(zip_longest(ordered(old, new, got_better), ordered(new, old, not got_better)))


def _contrast(sides: Sides, pair: tuple[Row | None, Row | None]) -> Contrast:
    old, new = (_shown(row, *side) if row else None for row, side in zip(pair, sides, strict=True))
    if pair[0] and pair[1] and old and new:
        return contrast(pair[0], pair[1], old, new)
    return Contrast(old, new)


def _shown(row: Row, side: Side, answers: Answers) -> ShownAnswer:
    shown = shown_answer(row, Facets(side.pass_score))
    stored = side.stored
    return with_expected_state(shown, row, answers.case, stored.snapshot) if stored else shown


def _count(rows: list[Row]) -> str:
    passed = sum(overall_outcome(row.checks) == "pass" for row in rows)
    of_all = counted(len(rows), "repeat")
    return f"{passed:,} of {of_all} passed every check" if any(r.checks for r in rows) else of_all


def _ways(change: CaseChange) -> dict[Way, str]:
    """That all the checks together moved goes without saying where one of them did."""
    names = defaultdict[Way, list[str]](list)
    for way, measure in change.ways:
        names[way] += [parts(measure)[1]] if ":" in measure else []
    return {way: first_few(measures, len(measures), _MOST_NAMED) for way, measures in names.items()}
