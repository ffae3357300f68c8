"""From a run's stored rows to its figures."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from calibrant.shared.calibration.run_samples import RunSample
from calibrant.shared.cases import Case
from calibrant.shared.rows import Row
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.baseline import Baseline, BaselineBuilder
from calibrant.shared.scorecard.estimates import ByTarget, Estimator, Matcher, with_estimates
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.scorecard.run_hashes import grading_in, run_hashes
from calibrant.shared.scorecard.tally import Tally
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.store import Store


async def tally(
    store: Store, run: Run, snapshot: Snapshot, baseline: Baseline | None = None
) -> Scorecard:
    """The scorecard of the rows stored so far, against the run's own baseline or the one given."""
    if baseline is None and run.plan.baseline:
        baseline = await store.content.baseline(run.plan.baseline)
    figures = Tally(run, snapshot, baseline)
    async for row in store.rows.stream(run):
        figures.add(row)
    card = await asyncio.to_thread(figures.scorecard)
    if not snapshot.samples:
        return card
    return with_estimates(card, await estimates_of(store, run, snapshot, snapshot.samples))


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


async def baseline_of_run(store: Store, run: Run) -> Baseline:
    snapshot = await store.content.snapshot(run.plan.snapshot)
    judge = snapshot.suite.judge if run.plan.judge else None
    hashes = run_hashes(snapshot, judged=run.plan.judge)
    builder = BaselineBuilder(
        run.id,
        judge=hashes.get("judge"),
        pass_score=judge.agreement.pass_mark if judge else None,
        graded_by=grading_in(hashes),
    )
    async for row in store.rows.stream(run):
        builder.add(row)
    return builder.baseline.with_origin(
        suite=run.plan.suite,
        suite_cases=snapshot.case_count,
        answers_of=run.plan.answers_of or run.id,
    )
