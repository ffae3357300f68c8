"""An audit is a run whose targets are recordings of control answers."""

from collections.abc import Iterable

from calibrant.services.engine.core import Engine
from calibrant.services.engine.environment_probes import probe_environment
from calibrant.services.engine.runs import check_early, execute
from calibrant.shared.audit.controls import control_suite
from calibrant.shared.audit.examination import Examination
from calibrant.shared.audit.model import Audit
from calibrant.shared.audit.probe import Probe
from calibrant.shared.pipeline.run_setup import Options
from calibrant.shared.suite.loading import LoadedSuite


async def audit(engine: Engine, suite: LoadedSuite, options: Options) -> Audit:
    probes: Iterable[Probe] = ()
    if suite.spec.environment:
        check_early(engine, control_suite(suite, 0), options)
        probes = await probe_environment(suite, options.limit, engine.observer)
    examination, cases, tried, rows = Examination(suite), iter(suite.cases), iter(probes), []
    run = await execute(engine, control_suite(suite, options.limit, probes), options)
    async for row in engine.store.rows.stream(run):
        rows.append(row)
        if len(rows) == len(run.plan.targets):
            examination.add(next(cases), rows, next(tried, None))
            rows = []
    findings = examination.audit(run.id, judged=run.plan.judge)
    await engine.store.findings.put(run, findings)
    return findings
