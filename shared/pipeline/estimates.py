"""From a run's stored rows and their labels to true rates."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from calibrant.shared.calibration.run_samples import RunSample
from calibrant.shared.cases import Case
from calibrant.shared.rows import Row
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.estimates import ByTarget, Estimator, Matcher
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.store import Store


async def estimates_of(
    store: Store, run: Run, snapshot: Snapshot, samples: Sequence[RunSample]
) -> ByTarget:
    """The true rates that those of the samples give which are of this run's answers."""
    samples = [sample for sample in samples if sample.target in (None, *run.plan.targets)]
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


async def rows_with_cases(
    store: Store, run: Run, snapshot: Snapshot
) -> AsyncIterator[tuple[Case, Row]]:
    rows = store.rows.stream(run)
    row = await anext(rows, None)
    async for case in store.content.stream_cases(snapshot):
        while row and row.case == case.id:
            yield case, row
            row = await anext(rows, None)
