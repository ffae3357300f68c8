"""report.html: one file, holding a bounded choice of the run's cases."""

import asyncio
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest

from msgspec.structs import replace

from calibrant.shared.gate.verdict import Finding, Verdict
from calibrant.shared.report import grids
from calibrant.shared.report.pages.case_context import with_context
from calibrant.shared.report.pages.cases import ShownCase
from calibrant.shared.report.pages.listing import REPEATS_SHOWN, Listing
from calibrant.shared.report.pages.run_view import run_page
from calibrant.shared.report.pages.states import state_of
from calibrant.shared.report.reasons import behind_finding, behind_warning
from calibrant.shared.report.row_index import RowIndex
from calibrant.shared.report.selection import Selection
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.store import Store

MOST_ROWS = 1000
_MOST_CHARACTERS = 3_000_000
_FIRST_ROWS = 100
_FIRST_EPISODES = 1_000_000
"""Characters. Past them, no case is held just for coming first."""
_FOR_A_REASON = 100
_EXAMPLES = 15
_AT_ONCE = 20


async def report_html(store: Store, run: Run, card: Scorecard, verdict: Verdict) -> bytes:
    listing = await Listing.of(store, run, card, verdict)
    assert listing.index
    choice = await asyncio.to_thread(_Choice, listing.index, card, verdict)
    held = _Held(listing, await listing.cases(choice.certain, Selection()))
    await held.fill(choice.wanted)
    first = range(run.plan.cases)
    if run.plan.rows > MOST_ROWS:
        first = first[: _FIRST_ROWS // len(card.targets) // min(card.repeats, REPEATS_SHOWN)]
    await held.fill(first, _FIRST_EPISODES)
    cases = [held.cases[position] for position in sorted(held.cases)]
    cases = await with_context(store, run, listing.snapshot, card, cases)
    content = listing, card, verdict, await state_of(store, run, decided=True), cases
    return (await asyncio.to_thread(run_page, *content, totals=choice.totals)).encode()


class _Held:
    """The cases that the file has so far, and the room that they take."""

    def __init__(self, listing: Listing, cases: Iterable[ShownCase]) -> None:
        self._listing = listing
        self.cases: dict[int, ShownCase] = {}
        self._rows = self._characters = self._of_episodes = 0
        for case in cases:
            self._add(case)

    async def fill(self, positions: Iterable[int], of_episodes: int = _MOST_CHARACTERS) -> None:
        """Takes the cases in that order, until there is no room."""
        left = (at for at in dict.fromkeys(positions) if at not in self.cases)
        while self._has_room(of_episodes) and (some := list(islice(left, _AT_ONCE))):
            read = await self._listing.cases(some, Selection())
            for case in sorted(read, key=lambda case: some.index(case.position)):
                if self._has_room(of_episodes):
                    self._add(case)

    def _has_room(self, of_episodes: int) -> bool:
        fits = self._characters + self._of_episodes < _MOST_CHARACTERS
        return fits and self._rows < MOST_ROWS and self._of_episodes < of_episodes

    def _add(self, case: ShownCase) -> None:
        self.cases[case.position] = case
        for answer in case.answers:
            self._rows += 1
            self._characters += sum(len(piece.text) for piece in answer.pieces)
            self._of_episodes += sum(entry.size for entry in answer.episode)


class _Choice:
    """The cases to hold, the most wanted first, so that a link leads to some of its answers."""

    def __init__(self, index: RowIndex, card: Scorecard, verdict: Verdict) -> None:
        self._index = index
        self.totals: dict[str, int] = {}
        """How many cases of the whole run each link has, by its query."""
        reasons = self._cases(_behind(verdict.reasons, card), _FOR_A_REASON)
        others = self._cases(chain(_behind(verdict.advisories, card), _links(card)), _EXAMPLES)
        self.certain = list({cases[0] for cases in reasons})
        """One for each reason, whatever room they take."""
        firsts = (cases[:_EXAMPLES] for cases in reasons)
        self.wanted = [*_in_turn(firsts), *_in_turn([*reasons, *others])]

    def _cases(self, selections: Iterable[Selection | None], most: int) -> list[list[int]]:
        chosen = []
        for selection in dict.fromkeys(filter(None, selections)):
            if not selection.text and (found := self._index.cases(selection)):
                self.totals[selection.query] = len(found)
                chosen.append(list(islice(found.onward(), most)))
        return chosen


def _behind(findings: Iterable[Finding], card: Scorecard) -> Iterator[Selection | None]:
    return (behind_finding(finding, card) for finding in findings)


def _links(card: Scorecard) -> Iterator[Selection | None]:
    """Those of the warnings and the figures, and each kind of result, tag and locale."""
    yield from (behind_warning(warning, card) for warning in card.all_warnings)
    for grid in grids.grids(card):
        cells = (cell for line in grid.lines for cell in line.cells)
        yield from (each.rows for cell in cells for each in (cell, *cell.notes))
    yield from (Selection(), Selection(result="fail"), Selection(result="error"))
    for name, target in card.targets.items():
        for measure in grids.measures(card):
            yield Selection(target=name, measure=measure).having("pass")
        for result in ("fail", "pass"):
            rows = Selection(target=name).having(result)
            yield from (replace(rows, tag=tag) for tag in target.tags)
            yield from (replace(rows, locale=locale) for locale in target.locales)


def _in_turn(lists: Iterable[list[int]]) -> Iterator[int]:
    return (at for turn in zip_longest(*lists) for at in turn if at is not None)
