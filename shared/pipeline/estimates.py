"""From a run's stored rows and their labels to true rates."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from calibrant.shared.calibration.draws import answer_label
from calibrant.shared.calibration.run_samples import RunSample
from calibrant.shared.cases import Case
from calibrant.shared.rows import Row
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.estimates import ByTarget, Estimator, Matcher
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.store import Store
from calibrant.shared.suite.gate import Gate


async def estimates_of(
    store: Store, run: Run, snapshot: Snapshot, samples: Sequence[RunSample]
) -> ByTarget:
    """The true rates that those of the samples give which are of this run's answers."""
    if not (samples and snapshot.suite.judge):
        return {}
    matcher = Matcher(samples)
    async for case, row in rows_with_cases(store, run, snapshot):
        matcher.add(case, row)
    if not (own := matcher.samples()):
        return {}
    estimator = Estimator(own, snapshot.suite.judge.agreement.pass_mark)
    async for case, row in rows_with_cases(store, run, snapshot):
        estimator.add(case, row)
    return await asyncio.to_thread(estimator.estimates)


async def may_be_overruled(store: Store, run: Run, snapshot: Snapshot) -> bool:
    """Whether these first rows may be those of a labelled run that people put under a minimum."""
    gate = snapshot.suite.gate or Gate()
    doubtful = [sample for sample in snapshot.samples or () if _is_under(sample, gate)]
    if not doubtful:
        return False
    given: defaultdict[str, set[str]] = defaultdict(set)
    asked = set()
    async for case, row in rows_with_cases(store, run, snapshot):
        asked.add(case.id)
        given[row.target].add(answer_label(case, row)[1].id)
    return any(
        all(each.id in own for each in sample.labels if each.id.rpartition("#")[0] in asked)
        for sample in doubtful
        for own in given.values()
    )


def _is_under(sample: RunSample, gate: Gate) -> bool:
    rule = gate.rule_on(sample.dimension)
    passed = sum(each.weight for each in sample.labels if each.passed)
    least = (rule and rule.min_rate) or 0
    return bool(sample.target) and passed < least * sum(each.weight for each in sample.labels)


async def rows_with_cases(
    store: Store, run: Run, snapshot: Snapshot
) -> AsyncIterator[tuple[Case, Row]]:
    rows = store.rows.stream(run)
    row = await anext(rows, None)
    async for case in store.content.stream_cases(snapshot):
        while row and row.case == case.id:
            yield case, row
            row = await anext(rows, None)
