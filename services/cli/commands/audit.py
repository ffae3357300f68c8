"""`calibrant audit`."""

from typing import Annotated

import typer

from calibrant.services.cli.environment import open_suite, with_engine
from calibrant.services.cli.options import AsJson, Budget, NoJudge, Skill, SuitePath
from calibrant.services.cli.printing import print_json


def audit(
    suite: SuitePath = None,
    skill: Skill = None,
    no_judge: NoJudge = False,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N cases.")] = None,
    budget_usd: Budget = None,
    as_json: AsJson = False,
) -> None:
    """Test the checks, the judge and the environment with controls. Calls no target."""
    from rich.console import Console

    from calibrant.services.engine.audit import audit
    from calibrant.shared.pipeline.run_setup import Options
    from calibrant.shared.report.audit import render_audit

    options = Options(limit=limit, judge=not no_judge, budget_usd=budget_usd, purpose="audit")
    loaded = open_suite(suite, skill)
    result = with_engine(lambda engine: audit(engine, loaded, options))
    if as_json:
        print_json(result)
    else:
        Console().print(render_audit(result))
    raise typer.Exit(result.exit_code)
