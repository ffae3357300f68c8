"""Several judges on the labels that are open to tuning, each in ordinary calibration runs."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from calibrant.services.engine.core import Engine
from calibrant.services.engine.reference_set import keep_findings, read_reference_set
from calibrant.shared.calibration.assessment import Assessment
from calibrant.shared.calibration.examples import design_of
from calibrant.shared.calibration.judge_differences import differences
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.providers import target_problems
from calibrant.shared.runs import judge_name
from calibrant.shared.scorecard.tried import Tried, TriedJudge, spending
from calibrant.shared.suite import prices
from calibrant.shared.suite.candidates import judges_to_try
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.loading import LoadedSuite


async def try_judges(
    engine: Engine,
    suite: LoadedSuite,
    judge: Judge,
    candidates: Path | None,
    dimensions: Sequence[str],
    run_id: str | None,
) -> Tried:
    """Writes no calibration and no draft."""
    entrants = {name: _with(suite, each) for name, each in judges_to_try(judge, candidates).items()}
    if problems := [
        Problem(problem, field=name)
        for name, (own, each) in entrants.items()
        for problem in _problems(own, each)
    ]:
        raise BadInput(problems)
    known = await read_reference_set(engine, suite, judge, dimensions, run_id)
    results = {
        name: await known.measure(own, each, each.chain[0])
        for name, (own, each) in entrants.items()
    }
    unmeasured = known.unmeasured(list(results.values()))
    designs = {name: design_of(judge, name) for name in known.names if name not in unmeasured}
    judges = {}
    for who, scored in results.items():
        cost, latency = spending(scored.calls.values())
        judges[who] = tried = TriedJudge(
            model=scored.model,
            dimensions={} if scored.outage else {n: known.assess(scored, n) for n in designs},
            answers=len(scored.calls),
            cost=cost,
            latency=latency,
            outage=scored.outage,
            runs=tuple(scored.runs),
        )
        findings = Assessment(
            design=judge.agreement,
            dimensions=tried.dimensions,
            unmeasured=unmeasured,
            outages=(scored.outage,) if scored.outage else (),
            runs=tried.runs,
        )
        await keep_findings(engine, findings)
    reached = {who: scored.items for who, scored in results.items() if not scored.outage}
    return Tried(
        design=judge.agreement,
        judges=judges,
        differences=differences(reached, designs),
        unmeasured=unmeasured,
    )


def _with(suite: LoadedSuite, judge: Judge) -> tuple[LoadedSuite, Judge]:
    """The suite under that judge, whose model is priced as the suite's own are."""
    own = prices.read_prices(suite.spec.prices, lambda name: suite.folder / name)
    spec, place = prices.with_prices(replace(suite.spec, judge=judge), own), judge_name(0)
    unlisted: dict[str, str] = {}
    if prices.LIST in prices.sources(spec.prices):
        spec, unlisted = prices.with_list_prices(spec, {}, own, only=[place])
    assert spec.judge is not None
    return dataclasses.replace(suite, spec=spec, unlisted=unlisted), spec.judge


def _problems(suite: LoadedSuite, judge: Judge) -> list[str]:
    """What would stop the last judge should come to light before the first has been paid."""
    [model] = judge.chain
    problems = list(target_problems(model, suite.folder))
    if suite.spec.budget_usd is not None and model.price is None and not model.reports_cost:
        problems.append("has no price, so the suite's budget cannot be kept")
    return problems
