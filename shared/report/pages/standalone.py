"""report.html: one file, holding a bounded choice of the run's cases."""

from collections.abc import Iterator

from calibrant.shared.policy.verdict import Verdict
from calibrant.shared.report.pages.cases import REPEATS_SHOWN, ShownAnswer, shown_answer, shown_case
from calibrant.shared.report.pages.views import run_page
from calibrant.shared.report.selection import Facets
from calibrant.shared.rows import Row
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.store import Store

MOST_ROWS = 1000
_MOST_CHARACTERS = 3_000_000
_FIRST_ROWS = 100
_EXAMPLES = 15


class Standalone:
    """Takes the rows in order.

    Of a run too large to hold, it keeps the first cases, those that flipped, and the first few
    with each kind of result, so that a figure still leads to some of the answers behind it.
    """

    def __init__(self, run: Run, card: Scorecard, verdict: Verdict) -> None:
        self._run, self._card, self._verdict = run, card, verdict
        self._facets = Facets(card, card.pass_score)
        self._notable = {case for case, _ in self._facets.notable}
        self._unconditional = MOST_ROWS if run.plan.rows <= MOST_ROWS else _FIRST_ROWS
        self._kept: dict[int, list[ShownAnswer]] = {}
        self._examples: dict[object, int] = {}
        self._plenty: set[object] = set()
        self._rows = self._characters = 0
        self._position = -1
        self._case: list[Row] = []

    def add(self, row: Row) -> None:
        if not self._case or row.case != self._case[0].case:
            self._close_case()
            self._position += 1
            self._case = [row]
        elif row.repeat < REPEATS_SHOWN:
            self._case.append(row)

    async def html(self, store: Store) -> bytes:
        self._close_case()
        snapshot = await store.content.snapshot(self._run.plan.snapshot)
        shown = []
        for position, case in (await store.content.cases(snapshot, self._kept)).items():
            shown.append(shown_case(position, case, self._kept[position]))
        shown.sort(key=lambda case: case.position)
        return run_page(self._run, snapshot, self._card, self._verdict, shown).encode()

    def _close_case(self) -> None:
        rows = self._case
        if not rows or self._rows >= MOST_ROWS or self._characters >= _MOST_CHARACTERS:
            return
        kinds = {kind for row in rows for kind in self._kinds(row)}
        common = kinds <= self._plenty and rows[0].case not in self._notable
        if common and self._rows >= self._unconditional:
            return
        for kind in kinds:
            self._examples[kind] = self._examples.get(kind, 0) + 1
            if self._examples[kind] == _EXAMPLES:
                self._plenty.add(kind)
        answers = self._kept[self._position] = [shown_answer(row, self._facets) for row in rows]
        self._rows += len(rows)
        self._characters += sum(len(piece.text) for answer in answers for piece in answer.pieces)

    def _kinds(self, row: Row) -> Iterator[object]:
        yield row.target, row.status, row.locale
        for name, result in row.checks.items():
            yield row.target, name, result.outcome
        for name, judged in row.judge.items():
            yield row.target, name, judged.score
