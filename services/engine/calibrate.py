"""Measuring each member of a judge's chain, and keeping the figures beside the suite."""

from collections.abc import Sequence

from msgspec.structs import replace

from calibrant.services.engine.core import Engine
from calibrant.services.engine.reference_set import keep_findings, read_reference_set
from calibrant.shared.calibration import record
from calibrant.shared.calibration.assessment import Assessment
from calibrant.shared.calibration.lock import read_lock
from calibrant.shared.calibration.references import chains_of, references_of
from calibrant.shared.calibration.status import read_standing
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.providers import target_problems
from calibrant.shared.runs import judge_name
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.loading import LoadedSuite


async def calibrate(
    engine: Engine,
    suite: LoadedSuite,
    judge: Judge,
    run_id: str | None,
    repeats: int,
    *,
    commit: bool,
    dimensions: Sequence[str] = (),
) -> Assessment:
    """Measure the chain, and keep the figures beside the suite unless a member had an outage."""
    if not judge.chain:
        raise BadInput(Problem("names no model", field="judge.chain", remedy="Add one to measure."))
    # Read first: a damaged file must cost no calls, and a label edited meanwhile must be stale.
    lock = read_lock(suite.folder)
    read_standing(suite)
    known = await read_reference_set(engine, suite, judge, dimensions, run_id, commit=commit)
    deciding = references_of(suite, known.split, held_out=True)
    _check_members(suite, judge)

    results = [await known.measure(suite, judge, member, repeats) for member in judge.chain]
    unmeasured = known.unmeasured(results)
    first, *fallbacks = (
        {
            name: known.assess(scored, name, repeats)
            for name in known.names
            if name not in unmeasured
        }
        for scored in results
    )
    assessment = Assessment(
        design=judge.agreement,
        dimensions=first,
        fallbacks=tuple(fallbacks),
        unmeasured=unmeasured,
        outages=tuple(scored.outage for scored in results if scored.outage),
        runs=tuple(run for scored in results for run in scored.runs),
    )
    if not assessment.outages:
        measured = assessment.entries(chains_of(judge), deciding, lock)
        record.save(suite.folder, judge, measured, commit=commit)
        assessment = replace(assessment, committed=commit)
    await keep_findings(engine, assessment)
    return assessment


def _check_members(suite: LoadedSuite, judge: Judge) -> None:
    """A fallback's missing key should come to light before the first member has been paid."""
    if problems := [
        Problem(problem, str(suite.path), field=judge_name(position))
        for position, member in enumerate(judge.chain)
        for problem in target_problems(member, suite.folder)
    ]:
        raise BadInput(problems)
