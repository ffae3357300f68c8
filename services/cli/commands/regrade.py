"""`calibrant regrade`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import open_suite, with_engine
from calibrant.services.cli.options import AsJson, BaselineSource, Budget, Lane, NoJudge, Out, RunId
from calibrant.services.cli.printing import present

if TYPE_CHECKING:
    from calibrant.services.engine.core import Engine


def regrade(
    run_id: RunId,
    suite: Annotated[
        Path | None, typer.Option(help="Default: the suite's folder when the run was made.")
    ] = None,
    no_judge: NoJudge = False,
    lane: Lane = None,
    baseline: BaselineSource = None,
    budget_usd: Budget = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Score a run's stored answers with today's checks and judge. Calls no target."""
    from calibrant.services.engine import regrade
    from calibrant.services.engine.output import prepare_out
    from calibrant.services.engine.runs import against
    from calibrant.shared.pipeline.run_setup import Options

    async def job(engine: "Engine") -> int:
        earlier = await engine.store.runs.get(run_id)
        today = open_suite(suite or await regrade.suite_file_of(engine, earlier), None)
        options = Options(judge=not no_judge, lane=lane, budget_usd=budget_usd)
        options = await against(engine, options, baseline, today.spec.name)
        done = await regrade.regrade(engine, earlier, today, options)
        return await present(engine, done, out, as_json=as_json)

    prepare_out(out)
    raise typer.Exit(with_engine(job))
