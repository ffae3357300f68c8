"""report.html: one file, holding a bounded choice of the run's cases."""

import asyncio
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import asdict

from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.report.pages.cases import REPEATS_SHOWN, ShownAnswer, shown_answer, shown_case
from calibrant.shared.report.pages.run_view import run_page
from calibrant.shared.report.pages.states import state_of
from calibrant.shared.report.selection import TOOL_ERRORS, Facets, by_measure, parts, troubles
from calibrant.shared.rows import Row
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.store import Store

MOST_ROWS = 1000
_MOST_CHARACTERS = 3_000_000
_FIRST_ROWS = 100
_FIRST_EPISODES = 1_000_000
"""Characters. Past them, the room that is left is kept for the examples."""
_EXAMPLES = 15

Kind = tuple[str, ...]
_ANY: Kind = ()


class Standalone:
    """Takes the rows in order.

    Of a run too large to hold, it keeps the first cases, those that flipped, and the first few
    with each kind of result, so that a figure still leads to some of the answers behind it.
    """

    def __init__(self, run: Run, card: Scorecard, verdict: Verdict) -> None:
        self._run, self._card, self._verdict = run, card, verdict
        self._facets = Facets(card, card.pass_score)
        first = run.plan.rows if run.plan.rows <= MOST_ROWS else _FIRST_ROWS
        self.wanted: dict[Kind, int] = {kind: min(n, _EXAMPLES) for kind, n in _counts(card) if n}
        """How many more rows of each kind to look for."""
        self.wanted |= dict.fromkeys(self._facets.notable, 1) | {_ANY: first}
        self._kept: dict[int, list[ShownAnswer]] = {}
        self._rows = self._characters = self._of_episodes = 0
        self._position = -1
        self._case: list[Row] = []

    def add(self, row: Row) -> None:
        if not self.wanted:
            return
        if not self._case or row.case != self._case[0].case:
            self._close_case()
            self._position += 1
            self._case = [row]
        elif row.repeat < REPEATS_SHOWN:
            self._case.append(row)

    async def html(self, store: Store) -> bytes:
        self._close_case()
        snapshot = await store.content.snapshot(self._run.plan.snapshot)
        cases = await store.content.cases(snapshot, self._kept)
        shown = [shown_case(at, cases[at], answers) for at, answers in self._kept.items()]
        state = await state_of(store, self._run, decided=True)
        content = self._run, snapshot, self._card, self._verdict, state, shown
        return (await asyncio.to_thread(run_page, *content)).encode()

    def _close_case(self) -> None:
        kinds = [kind for row in self._case for kind in self._kinds(row) if kind in self.wanted]
        if not kinds:
            return
        for kind, count in Counter(kinds).items():
            if (left := self.wanted.pop(kind) - count) > 0:
                self.wanted[kind] = left
        answers = [shown_answer(row, self._facets) for row in self._case]
        self._kept[self._position] = answers
        self._rows += len(answers)
        self._characters += sum(len(piece.text) for answer in answers for piece in answer.pieces)
        self._of_episodes += sum(entry.size for answer in answers for entry in answer.episode)
        if self._of_episodes >= _FIRST_EPISODES:
            self.wanted.pop(_ANY, None)
        if self._rows >= MOST_ROWS or self._characters + self._of_episodes >= _MOST_CHARACTERS:
            self.wanted.clear()

    def _kinds(self, row: Row) -> Iterator[Kind]:
        target = row.target
        yield from (_ANY, (row.case, target), (target, "status", row.status))
        yield from ((target, "status", kind) for kind in troubles(row))
        for name, result in row.checks.items():
            yield target, "check", name, result.outcome
        for name in row.judge:
            yield target, "judge", name, self._facets.judged(row, name)
        for name in (*row.tags, row.locale) if row.locale else row.tags:
            yield target, "slice", name


def _counts(card: Scorecard) -> Iterator[tuple[Kind, int]]:
    """How many rows of each kind the run has."""
    for name, target in card.targets.items():
        for status, count in target.statuses.items():
            yield (name, "status", status), count
        for kind, count in (asdict(target.faults) | target.ended_by).items():
            yield (name, "status", kind), count
        if errors := target.episodes and target.episodes.tool_errors:
            yield (name, "status", TOOL_ERRORS), errors.rows
        for measure, rate in by_measure(target).items():
            if measure and rate:
                outcomes = {"pass": rate.passed, "fail": rate.failed, "error": rate.errors}
                yield from (((name, *parts(measure), k), n) for k, n in outcomes.items())
        for key, part in (target.tags | target.locales).items():
            yield (name, "slice", key), part.overall.rows
