"""An audit is a run whose targets are recordings of control answers."""

from calibrant.services.engine.core import Engine
from calibrant.services.engine.runs import execute
from calibrant.shared.audit.controls import control_suite
from calibrant.shared.audit.examination import Examination
from calibrant.shared.audit.model import Audit
from calibrant.shared.pipeline.run_setup import Options
from calibrant.shared.suite.loading import LoadedSuite


async def audit(engine: Engine, suite: LoadedSuite, options: Options) -> Audit:
    examination, cases, rows = Examination(suite), iter(suite.cases), []
    run = await execute(engine, control_suite(suite, options.limit), options)
    async for row in engine.store.rows.stream(run):
        rows.append(row)
        if len(rows) == len(run.plan.targets):
            examination.add(next(cases), rows)
            rows = []
    return examination.audit(run.id, judged=run.plan.judge)
