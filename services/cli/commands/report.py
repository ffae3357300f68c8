"""`calibrant report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import with_client, with_engine
from calibrant.services.cli.options import AsJson, Out, RunId, Server
from calibrant.services.cli.printing import note, present, print_results
from calibrant.shared.errors import BadInput

if TYPE_CHECKING:
    from calibrant.client import Client
    from calibrant.services.engine.core import Engine


def report(
    run_id: RunId,
    out: Out = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the rows for a spreadsheet.")
    ] = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Print a decided run's scorecard again, or write its files. Exits 0 whatever the verdict."""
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
    if server:
        with_client(server, lambda client: _on_server(client, run_id, out, csv, as_json))
    else:
        with_engine(job, reading=True)


async def _on_server(
    client: "Client", run_id: str, out: Path | None, csv: Path | None, as_json: bool
) -> None:
    from calibrant.services.engine.output import prepare_out, staged
    from calibrant.services.engine.remote import download_out
    from calibrant.shared.runs import EVALUATIONS

    scorecard, verdict = await client.scorecard(run_id), await client.verdict(run_id)
    if csv:
        prepare_out(csv.parent, [csv.name])
        with staged(csv.parent) as folder:
            await client.download(run_id, "rows.csv", folder / csv.name)
    if out:
        await download_out(client, run_id, out)
    print_results(scorecard, verdict, out, as_json=as_json)
    purpose = (await client.status(run_id)).purpose
    if purpose not in EVALUATIONS and not verdict.monitor:
        note(f"warning: this run was made for {purpose}, so its verdict means nothing.")
