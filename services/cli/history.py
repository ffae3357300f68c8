"""The commands about stored runs: `runs`, `report`, `cancel` and `prune`."""

from pathlib import Path
from typing import Annotated

import typer

from calibrant.services.cli.options import (
    AsJson,
    Out,
    RunId,
    note,
    print_json,
    print_table,
    run_async,
)
from calibrant.shared.errors import BadInput
from calibrant.shared.phrasing import counted, first_few


def runs(
    suite: Annotated[str | None, typer.Option(metavar="NAME", help="Only this suite's.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 20,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    from calibrant.services.cli.engine import open_store
    from calibrant.shared.runs import EVALUATIONS, Run, RunStatus

    async def main() -> list[Run]:
        async with open_store() as store:
            return await store.runs.page(limit=limit, suite=suite)

    found = [RunStatus.of(run) for run in run_async(main())]
    if as_json:
        print_json(found)
        return
    if not found:
        print(f"No runs of {suite!r} yet." if suite else "No runs yet.")
        return
    lines = []
    for run in found:
        started = f"{run.created_at.astimezone():%Y-%m-%d %H:%M}"
        rows = f"{run.done:,}/{run.rows:,}"
        state: str = run.verdict or run.state
        # The verdict on an audit's worthless answers says nothing of the audit.
        if run.verdict and run.purpose not in EVALUATIONS:
            state = "finished"
        lines.append((run.run, started, run.suite, run.purpose, rows, state))
    print_table(("run", "started", "suite", "purpose", "rows", "state"), lines)


def report(
    run_id: RunId,
    out: Out = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the rows for a spreadsheet.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a decided run's scorecard again, or write its files."""
    from calibrant.services.cli.engine import open_store
    from calibrant.services.cli.presenting import prepare_out, present, write_csv

    async def main() -> None:
        async with open_store() as store:
            run = await store.runs.get(run_id)
            if run.state != "decided":
                raise BadInput(
                    f"Run {run.id} has {run.done:,} of {run.plan.rows:,} rows and no verdict yet. "
                    f"`calibrant run --resume {run.id}` takes it to the end."
                )
            if csv:
                await write_csv(store, run, csv)
            await present(store, run, out, as_json=as_json)

    prepare_out(out)
    run_async(main())


def cancel(run_id: RunId) -> None:
    """Stop a run's new calls. Its remaining rows end as `cancelled`, and it can be resumed."""
    from calibrant.services.cli.engine import open_store

    async def main() -> None:
        async with open_store() as store:
            run = await store.runs.get(run_id)
            await store.runs.cancel(run)
            note(f"Run {run.id} {'is cancelled' if run.state == 'running' else 'has ended'}.")

    run_async(main())


def prune(
    older_than_days: Annotated[float, typer.Option(min=0, help="Keep what is newer than this.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the runs.")] = False,
    interrupted: Annotated[
        bool, typer.Option("--interrupted", help="Also delete old runs that could be resumed.")
    ] = False,
) -> None:
    """Delete old runs, old cached answers, and the suites' copies that only they used."""
    from calibrant.services.cli.engine import open_store
    from calibrant.shared.store import pruning

    async def main() -> None:
        async with open_store() as store:
            pruned = await pruning.prune(
                store.database, older_than_days * 86400, interrupted=interrupted, dry_run=dry_run
            )
        for run_id in pruned.deleted:
            print(run_id)
        fate = "to delete" if dry_run else "deleted"
        note(f"Runs {fate} from the database {store.database.name}: {len(pruned.deleted):,}")
        if kept := pruned.named:
            note(f"Kept {counted(len(kept), 'named baseline')}: {first_few(kept, len(kept), 10)}.")
        if kept := pruned.resumable:
            note(
                f"Kept {counted(len(kept), 'interrupted run')}: {first_few(kept, len(kept), 10)}. "
                "`calibrant run --resume RUN` finishes one, and `--interrupted` deletes them too."
            )

    run_async(main())
