"""An audit is a run whose targets are recordings of control answers."""

from calibrant.services.engine.core import Engine
from calibrant.services.engine.runs import execute
from calibrant.services.engine.trials import try_environment
from calibrant.shared.audit.controls import control_suite
from calibrant.shared.audit.examination import Examination
from calibrant.shared.audit.model import Audit
from calibrant.shared.pipeline.run_setup import Options
from calibrant.shared.suite.loading import LoadedSuite


async def audit(engine: Engine, suite: LoadedSuite, options: Options) -> Audit:
    limit = options.limit
    trials = await try_environment(suite, limit, engine.observer) if suite.spec.environment else ()
    examination, cases, tried, rows = Examination(suite), iter(suite.cases), iter(trials), []
    run = await execute(engine, control_suite(suite, limit, trials), options)
    async for row in engine.store.rows.stream(run):
        rows.append(row)
        if len(rows) == len(run.plan.targets):
            examination.add(next(cases), rows, next(tried, None))
            rows = []
    return examination.audit(run.id, judged=run.plan.judge)
