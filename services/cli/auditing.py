"""The `audit` command: a run whose targets are recordings of control answers."""

from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.options import (
    AsJson,
    Skill,
    SuitePath,
    open_suite,
    print_json,
    run_async,
)
from calibrant.services.cli.running import Budget, NoJudge

if TYPE_CHECKING:
    from calibrant.services.cli.engine import Options
    from calibrant.shared.audit.model import Audit
    from calibrant.shared.suite.loading import LoadedSuite


def audit(
    suite: SuitePath = None,
    skill: Skill = None,
    no_judge: NoJudge = False,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N cases.")] = None,
    budget_usd: Budget = None,
    as_json: AsJson = False,
) -> None:
    """Test the checks and the judge with control answers. Calls no target."""
    from rich.console import Console

    from calibrant.services.cli.engine import Options
    from calibrant.shared.report.audit import render_audit

    options = Options(limit=limit, judge=not no_judge, budget_usd=budget_usd, purpose="audit")
    result = run_async(_examine(open_suite(suite, skill), options))
    if as_json:
        print_json(result)
    else:
        Console().print(render_audit(result))
    raise typer.Exit(result.exit_code)


async def _examine(suite: "LoadedSuite", options: "Options") -> "Audit":
    from calibrant.services.cli.engine import execute, open_store
    from calibrant.shared.audit.controls import control_suite
    from calibrant.shared.audit.examination import Examination

    examination, cases, rows = Examination(suite), iter(suite.cases), []
    async with open_store() as store:
        run = await execute(store, control_suite(suite, options.limit), options)
        async for row in store.rows.stream(run):
            rows.append(row)
            if len(rows) == len(run.plan.targets):
                examination.add(next(cases), rows)
                rows = []
    return examination.audit(run.id, judged=run.plan.judge)
