"""A comparison by preference is a run of two recordings. This sets it up and reads its pairs."""

import dataclasses
from collections.abc import AsyncIterator, Iterable, Sequence

from msgspec.structs import replace

from calibrant.shared.cases import Case
from calibrant.shared.rows import Answer, Recorded, Row, not_asked
from calibrant.shared.rubric.pairs import PairAnswer
from calibrant.shared.runs import SIDES, Run
from calibrant.shared.scorecard.preference import Pair
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.spool import Spool
from calibrant.shared.store import Store
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.targets import RecordedTarget

Answers = tuple[Answer, Answer]
"""A's and B's."""

_NO_PAIR = not_asked("the case has no further pair")


def shown_of(answer: Answer) -> Answer:
    """What the judge is shown, and what decides whether it is. An earlier run paid for it."""
    shown = PairAnswer.of(answer).answer()
    return replace(shown, status=answer.status, error=answer.error, model=answer.model)


def pair_suite(
    suite: LoadedSuite,
    judge: Judge,
    pairs: Iterable[tuple[Case, Sequence[Answers]]],
    authors: Sequence[RecordedTarget] = (),
) -> LoadedSuite:
    """The suite with two sides as its targets. `judge` is a `pair_judge`."""
    cases, repeats = Spool(Case, ()), 1
    recordings = {side: Spool(Recorded, ()) for side in SIDES}
    for case, own in pairs:
        cases.extend([replace(case, checks=())])
        repeats = max(repeats, len(own))
        for place, side in enumerate(SIDES):
            recordings[side].extend(Recorded(case.id, each[place], n) for n, each in enumerate(own))
    targets = authors or [RecordedTarget(path=side) for side in SIDES]
    spec = replace(
        suite.spec,
        targets=dict(zip(SIDES, targets, strict=True)),
        judge=judge,
        repeats=repeats,
        variants={},
        checks=(),
        embeddings=None,
        environment=None,
        user=None,
        gate=None,
        cache=False,
    )
    return dataclasses.replace(
        suite, spec=spec, cases=cases, recordings=recordings, approval=None, functions=()
    )


async def answers_to(
    store: Store, snapshot: Snapshot, wanted: Sequence[tuple[str, int]]
) -> list[Answers]:
    """For each case and repeat."""
    a, b = [await store.content.recorded(snapshot.recordings[side], wanted) for side in SIDES]
    return [(one or _NO_PAIR, other or _NO_PAIR) for one, other in zip(a, b, strict=True)]


async def pairs_of(store: Store, run: Run) -> AsyncIterator[list[Pair]]:
    """The pairs of each case of a decided run."""
    plan, snapshot = run.plan, await store.content.snapshot(run.plan.snapshot)
    assert plan.prefer
    stored, position = store.rows.stream(run), 0
    async for case in store.content.stream_cases(snapshot):
        rows: list[Row] = [await anext(stored) for _ in range(plan.rows_per_case)]
        answers = await answers_to(store, snapshot, [(case.id, n) for n in range(plan.repeats)])
        yield [
            Pair(case, both, (rows[n], rows[plan.repeats + n]), position < plan.prefer.controls)
            for n, both in enumerate(answers)
            if both[0] is not _NO_PAIR
        ]
        position += 1
