"""`calibrant report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import with_engine
from calibrant.services.cli.options import AsJson, Out, RunId
from calibrant.services.cli.printing import present
from calibrant.shared.errors import BadInput

if TYPE_CHECKING:
    from calibrant.services.engine.core import Engine


def report(
    run_id: RunId,
    out: Out = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the rows for a spreadsheet.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a decided run's scorecard again, or write its files."""
    from calibrant.services.engine.estimate import current_scorecard
    from calibrant.services.engine.output import prepare_out, write_csv

    async def job(engine: "Engine") -> None:
        run = await engine.store.runs.get(run_id)
        if run.state != "decided":
            raise BadInput(
                f"Run {run.id} has {run.done:,} of {run.plan.rows:,} rows and no verdict yet. "
                f"`calibrant run --resume {run.id}` takes it to the end."
            )
        if csv:
            await write_csv(engine.store, run, csv)
        await present(engine, run, out, as_json=as_json, card=await current_scorecard(engine, run))

    prepare_out(out)
    with_engine(job, reading=True)
