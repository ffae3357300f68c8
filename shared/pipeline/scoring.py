"""From a run's stored rows to its figures."""

import asyncio

from calibrant.shared.runs import Run
from calibrant.shared.scorecard.baseline import Baseline, BaselineBuilder
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.scorecard.run_hashes import grading_in, judges_in, run_hashes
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
    return await asyncio.to_thread(figures.scorecard)


async def baseline_of_run(store: Store, run: Run) -> Baseline:
    snapshot = await store.content.snapshot(run.plan.snapshot)
    judge = snapshot.suite.judge if run.plan.judge else None
    hashes = run_hashes(snapshot, judged=run.plan.judge)
    builder = BaselineBuilder(
        run.id,
        judge=hashes.get("judge"),
        pass_score=judge.agreement.pass_mark if judge else None,
        graded_by=grading_in(hashes),
        judges=judges_in(hashes),
    )
    async for row in store.rows.stream(run):
        builder.add(row)
    return builder.baseline.with_origin(
        suite=run.plan.suite,
        suite_cases=snapshot.case_count,
        answers_of=run.plan.answers_of or run.id,
    )
