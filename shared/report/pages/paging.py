"""A page of the cases that a selection finds in the store."""

from collections.abc import AsyncIterator
from itertools import chain

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.report.pages.cases import (
    REPEATS_SHOWN,
    ShownCase,
    input_fields,
    shown_answer,
    shown_case,
    written,
)
from calibrant.shared.report.selection import Facets, Selection
from calibrant.shared.report.transcript import transcript
from calibrant.shared.rows import Row
from calibrant.shared.runs import Run
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.store import Store

PAGE = 50
_WINDOW = 500


class Paging(msgspec.Struct, frozen=True):
    """`start` and `next` are positions among the run's cases."""

    selection: Selection
    start: int
    next: int | None


async def find_cases(
    store: Store, run: Run, snapshot: Snapshot, facets: Facets, selection: Selection, start: int
) -> tuple[list[ShownCase], Paging]:
    """A case is found when any of its rows is selected, and is shown with the others."""
    shown: list[ShownCase] = []
    async for position, case, rows in _selected(store, run, snapshot, facets, selection, start):
        if len(shown) == PAGE:
            return shown, Paging(selection, start, position)
        answers = [shown_answer(row, facets, selected=selected) for row, selected in rows]
        shown.append(shown_case(position, case, answers))
    return shown, Paging(selection, start, None)


async def _selected(
    store: Store, run: Run, snapshot: Snapshot, facets: Facets, selection: Selection, start: int
) -> AsyncIterator[tuple[int, Case, list[tuple[Row, bool]]]]:
    plan, wanted, text = run.plan, selection.facets, _folded(selection.text)
    per_case = len(plan.targets) * plan.repeats
    for first in range(start, plan.cases, _WINDOW):
        end = min(first + _WINDOW, plan.cases)
        cases = await store.content.cases(snapshot, range(first, end))
        positions = {case.id: position for position, case in cases.items()}
        rows: list[tuple[Row, bool]] = []
        found = 0
        async for row in store.rows.stream(run, first * per_case, end * per_case):
            if rows and rows[0][0].case != row.case:
                if found:
                    yield (at := positions[rows[0][0].case]), cases[at], rows
                rows, found = [], 0
            selected = wanted <= facets.of(row) and _holds(text, cases[positions[row.case]], row)
            found += selected
            if row.repeat < REPEATS_SHOWN or (selected and found <= REPEATS_SHOWN) or not rows:
                rows.append((row, selected))
        if found:
            yield (at := positions[rows[0][0].case]), cases[at], rows


def _holds(text: str, case: Case, row: Row) -> bool:
    if not text:
        return True
    reasons = [result.reason for result in row.checks.values()]
    reasons += [score.reason for score in row.judge.values()]
    asked = (value for _, value in input_fields(case))
    parts = (case.id, row.output, row.error, case.expected, *asked, *reasons, *row.tool_calls)
    every = chain(parts, case.turns, (entry.whole for entry in transcript(row)))
    return any(text in _folded(written(part)) for part in every if part is not None)


def _folded(text: str) -> str:
    return " ".join(text.lower().split())
