"""`calibrant prune`."""

from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import with_engine
from calibrant.services.cli.printing import note
from calibrant.shared.phrasing import counted, first_few
from calibrant.shared.times import DAY_S

if TYPE_CHECKING:
    from calibrant.services.engine.core import Engine


def prune(
    older_than_days: Annotated[float, typer.Option(min=0, help="Keep what is newer than this.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the runs.")] = False,
    interrupted: Annotated[
        bool, typer.Option("--interrupted", help="Also delete old runs that could be resumed.")
    ] = False,
) -> None:
    """Delete old runs, old cached answers, and the suites' copies that only they used."""
    from calibrant.shared.store import pruning

    async def job(engine: "Engine") -> None:
        pruned = await pruning.prune(
            engine.store.database, older_than_days * DAY_S, interrupted=interrupted, dry_run=dry_run
        )
        for run_id in pruned.deleted:
            print(run_id)
        fate = "to delete" if dry_run else "deleted"
        note(f"Runs {fate} from the database {engine.store.database.name}: {len(pruned.deleted):,}")
        if kept := pruned.named:
            note(f"Kept {counted(len(kept), 'named baseline')}: {first_few(kept, len(kept), 10)}.")
        if kept := pruned.resumable:
            note(
                f"Kept {counted(len(kept), 'interrupted run')}: {first_few(kept, len(kept), 10)}. "
                "`calibrant run --resume RUN` finishes one, and `--interrupted` deletes them too."
            )

    with_engine(job)
