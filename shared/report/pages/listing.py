"""Reads chosen cases of a run, and reduces each to what the list of cases shows."""

from collections.abc import AsyncIterator, Sequence
from typing import Self

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.report.indexing import index_of
from calibrant.shared.report.pages.cases import ShownAnswer, ShownCase, shown_answer, shown_case
from calibrant.shared.report.pages.chips import Chip, chip_of
from calibrant.shared.report.pages.marks import Marks
from calibrant.shared.report.pages.search import holds
from calibrant.shared.report.row_index import RowIndex
from calibrant.shared.report.selection import Facets, Selection
from calibrant.shared.rows import Row, decode_row
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.store import Store

REPEATS_SHOWN = 10


class Listing(msgspec.Struct, frozen=True):
    """A run under way has neither an index nor marks."""

    store: Store
    run: Run
    snapshot: Snapshot
    index: RowIndex | None
    marks: Marks | None

    @classmethod
    async def of(
        cls, store: Store, run: Run, card: Scorecard | None, verdict: Verdict | None
    ) -> Self:
        snapshot = await store.content.snapshot(run.plan.snapshot)
        if card is None or verdict is None:
            return cls(store, run, snapshot, None, None)
        return cls(store, run, snapshot, await index_of(store, run), Marks(card, verdict))

    async def cases(self, positions: Sequence[int], selection: Selection) -> list[ShownCase]:
        """In the run's order. The rows that the selection does not take are set aside."""
        each = self.run.plan.rows_per_case
        numbers = [n for at in sorted(positions) for n in range(at * each, (at + 1) * each)]
        changes = self.index.changes(numbers) if self.index else {}
        cases = await self.store.content.cases(self.snapshot, positions)
        facets = Facets.of_run(self.run, self.snapshot)
        found: dict[int, tuple[list[ShownAnswer], list[Chip]]] = {}
        async for number, rows in self._by_target(numbers):
            facets.notable[rows[0].case, rows[0].target] = changes.get(number, set())
            own = [facets.of(row) for row in rows]
            answers, chips = found.setdefault(position := number // each, ([], []))
            blame = self.marks.of_rows(own) if self.marks else ""
            chips.append(chip_of(rows, own, self.run.plan.repeats, blame))
            selected = _selected(selection, cases[position], rows, own)
            for at in _worth_showing(own, selected):
                answers.append(shown_answer(rows[at], facets, selected=selected[at]))
        return [shown_case(at, cases[at], *parts) for at, parts in found.items()]

    async def _by_target(self, numbers: list[int]) -> AsyncIterator[tuple[int, list[Row]]]:
        """The repeats of each case and target, with the number of one of them."""
        rows: list[Row] = []
        last, repeats = 0, self.run.plan.repeats
        async for page in self.store.rows.chosen_pages(self.run, numbers):
            for number, body in page:
                if rows and number // repeats != last // repeats:
                    yield last, rows
                    rows = []
                rows.append(decode_row(body))
                last = number
        if rows:
            yield last, rows


def _selected(
    selection: Selection, case: Case, rows: list[Row], facets: list[frozenset[str]]
) -> list[bool]:
    wanted = selection.facets
    pairs = zip(rows, facets, strict=True)
    return [wanted <= own and holds(selection.text, case, row) for row, own in pairs]


def _worth_showing(facets: list[frozenset[str]], selected: list[bool]) -> list[int]:
    """Every repeat with a result that no other shown has, and then the first of the selected."""
    order = sorted(range(len(facets)), key=lambda at: not selected[at])
    shown, seen = [], set[str]()
    for at in order:
        if not facets[at] <= seen:
            shown.append(at)
            seen |= facets[at]
    rest = [at for at in order if at not in shown]
    return sorted(shown + rest[: max(REPEATS_SHOWN - len(shown), 0)])
