"""What a run's page adds to a case from elsewhere: prompts, labels and a baseline's answers."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from calibrant.shared.cases import Case
from calibrant.shared.checks.state import State
from calibrant.shared.report.pages.answer_sources import (
    Absent,
    Answers,
    AnswerSource,
    StoredRun,
    baseline_answers,
)
from calibrant.shared.report.pages.cases import (
    Before,
    ShownAnswer,
    ShownCase,
    shown_answer,
    state_table,
)
from calibrant.shared.report.pages.contrasts import parting
from calibrant.shared.report.pages.setups import Setups
from calibrant.shared.report.selection import Facets
from calibrant.shared.rows import Row
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.store import Store

_BASELINE_CHARACTERS = 1_500_000
_WORSE, _BETTER = {"lost", "lower"}, {"gained", "higher"}


async def with_context(
    store: Store, run: Run, snapshot: Snapshot, card: Scorecard | None, cases: Sequence[ShownCase]
) -> list[ShownCase]:
    stored, setups = StoredRun(store, run, snapshot), Setups()
    cases = [replace(c, setups=setups.of(("", stored, [a.row for a in c.answers]))) for c in cases]
    if run.plan.purpose == "calibration" and not run.plan.monitor:
        labels = await store.findings.labels(run)
        cases = [replace(case, labels=labels.get(case.id, {})) for case in cases]
    baseline = await _Baseline.of(stored, card) if any(map(_has_flipped, cases)) else None
    # There may not be room for all the baseline's answers.
    for n in sorted(range(len(cases)), key=lambda n: not _has_flipped(cases[n], _WORSE)):
        shown = cases[n]
        if _has_flipped(shown) or any(map(_may_have_wrong_state, shown.answers)):
            now = await stored.at(shown.position)
            rows = {(row.target, row.repeat): row for row in now.rows}
            answers = [
                with_expected_state(a, rows[a.row.target, a.row.repeat], now.case, snapshot)
                if (a.row.target, a.row.repeat) in rows  # A resume may have taken it back.
                else a
                for a in shown.answers
            ]
            shown = replace(shown, answers=answers)
            cases[n] = await baseline.beside(shown, now) if baseline else shown
    return cases


def with_expected_state(
    shown: ShownAnswer, row: Row, case: Case | None, snapshot: Snapshot
) -> ShownAnswer:
    """With each place at which the row's state is not what a check that it failed wants."""
    if case is None or not _may_have_wrong_state(shown):
        return shown
    failed = {name for name, result in row.checks.items() if result.outcome == "fail"}
    tables = (
        state_table(check.label, check.unlike(case, row.state))
        for check in _state_checks(case, snapshot)
        if check.label in failed and check.applies_to(case)
    )
    return replace(shown, states=[table for table in tables if table])


class _Baseline:
    def __init__(self, card: Scorecard, source: AnswerSource) -> None:
        assert card.comparison
        self._comparison, self._source = card.comparison, source
        self._facets = Facets(card.pass_score)
        self._room = _BASELINE_CHARACTERS

    @classmethod
    async def of(cls, stored: StoredRun, card: Scorecard | None) -> "_Baseline | None":
        if card is None or (found := card.comparison) is None:
            return None
        origin = found.baseline, found.baseline_answers_of
        return cls(card, await baseline_answers(stored.store, stored.run, *origin))

    async def beside(self, shown: ShownCase, now: Answers) -> ShownCase:
        """Each target that flipped gets one of the baseline's answers, before its first own."""
        then = await self._source.answers(shown.id, shown.position)
        answers, seen = list(shown.answers), set()
        for n, answer in enumerate(answers):
            if (target := answer.row.target) not in seen and _changes(answer) & (_WORSE | _BETTER):
                seen.add(target)
                answers[n] = replace(answer, before=self._before(answer, then, now.of(target)))
        return replace(shown, answers=answers)

    def _before(self, shown: ShownAnswer, then: Answers, new: list[Row]) -> Before:
        old = then.of(self._comparison.targets[shown.row.target].against)
        name = self._comparison.named or self._comparison.baseline
        if isinstance(self._source, Absent):
            return Before(name, f"The baseline's answer is not at hand: {self._source.why}.")
        if not (old and new):
            return Before(name, "A run has been resumed, and this case is being asked again.")
        if self._room <= 0:
            return Before(
                name, "There is no room here for the baseline's answer. `calibrant show` prints it."
            )
        best, worst = (min, max) if _changes(shown) & _WORSE else (max, min)
        was, now = best(old, key=badness), worst(new, key=badness)
        answer = shown_answer(was, self._facets)
        self._room -= answer.size
        notes = [f"It is 1 of the baseline's {len(old)} repeats."] if len(old) > 1 else []
        if self._comparison.regraded:
            notes.append("Its results are as they were then. The verdict graded it again.")
        parted, source = parting(was, now), self._source
        run = source.run if isinstance(source, StoredRun) else None
        where = parted.where if parted else None
        return Before(name, " ".join(notes), answer, where, run, then.position)


def badness(row: Row) -> tuple[float, ...]:
    """Orders the repeats of a case from the best to the worst."""
    results = row.checks.values()
    return (
        sum(result.outcome == "fail" for result in results),
        sum(result.outcome == "error" for result in results),
        -sum(judged.score or 0 for judged in row.judge.values()),
        -sum(result.score or 0 for result in results),
    )


def _changes(answer: ShownAnswer) -> set[str]:
    return {change for change, _ in answer.changes}


def _has_flipped(case: ShownCase, ways: set[str] = _WORSE | _BETTER) -> bool:
    return any(_changes(answer) & ways for answer in case.answers)


def _may_have_wrong_state(answer: ShownAnswer) -> bool:
    has_state = any(shown.entry and shown.entry.kind == "state" for shown in answer.episode)
    failed = any(result.outcome == "fail" for result in answer.row.checks.values())
    return answer.answered and has_state and failed


def _state_checks(case: Case, snapshot: Snapshot) -> Iterator[State]:
    yield from (check for check in snapshot.suite.checks if isinstance(check, State))
    for own in case.checks:
        with suppress(msgspec.ValidationError):
            if own.get("kind") == "state":
                yield msgspec.convert(own, State)
