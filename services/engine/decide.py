"""The figures of a stored run, for a verdict by today's policy."""

from collections.abc import Sequence

from msgspec.structs import replace

from calibrant.services.engine.core import Engine
from calibrant.shared.calibration.run_samples import RunSample
from calibrant.shared.cases import Case
from calibrant.shared.errors import BadInput
from calibrant.shared.gate.lanes import check_lane
from calibrant.shared.pipeline import baselines
from calibrant.shared.pipeline.baseline_grading import graded_alike
from calibrant.shared.pipeline.estimates import estimates_of
from calibrant.shared.pipeline.scoring import tally
from calibrant.shared.scorecard.estimates import with_estimates
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.spool import Spool


async def stored_scorecard(
    engine: Engine,
    today: Snapshot,
    samples: Sequence[RunSample],
    run_id: str,
    lane: str | None,
    baseline: str | None,
) -> Scorecard:
    """The run's figures as it was made, broken down for today's gate and with today's labels."""
    store = engine.store
    run = await store.runs.get(run_id)
    if not run.plan.evaluates:
        raise BadInput(f"Run {run.id} was made for {run.plan.made_for}. Name an evaluation.")
    if run.plan.suite != today.suite.name:
        raise BadInput(
            f"Run {run.id} is of the suite {run.plan.suite}, not {today.suite.name}. "
            "`calibrant runs` lists the others."
        )
    then = await store.content.snapshot(run.plan.snapshot)
    suite = replace(then.suite, gate=today.suite.gate)
    given = None if baseline is None else await baselines.find(store, baseline, run.plan.full_name)
    earlier = None
    if source := await baselines.in_lane(store, today.suite, run.plan.full_name, lane, given):
        cases = Spool(Case, ())
        async for case in store.content.stream_cases(then):
            cases.extend([case])
        earlier = await graded_alike(source, replace(then, suite=suite), cases)
    elif check_lane(today.suite, lane).baseline:
        run = replace(run, plan=replace(run.plan, baseline=None))
    card = await tally(store, run, replace(then, suite=suite), earlier)
    if not run.plan.judge or run.plan.stopped_early:
        return card
    return with_estimates(card, await estimates_of(store, run, then, samples))
