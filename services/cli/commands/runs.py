"""`calibrant runs`."""

from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import with_engine
from calibrant.services.cli.options import AsJson
from calibrant.services.cli.printing import print_json, print_table

if TYPE_CHECKING:
    from calibrant.services.engine.core import Engine


def runs(
    suite: Annotated[str | None, typer.Option(metavar="NAME", help="Only this suite's.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 20,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    from calibrant.shared.runs import EVALUATIONS, Run, RunStatus

    async def job(engine: "Engine") -> list[Run]:
        return await engine.store.runs.page(limit=limit, suite=suite)

    found = [RunStatus.of(run) for run in with_engine(job, reading=True)]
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
        purpose = "preference" if run.prefer else run.purpose
        lines.append((run.run, started, run.suite, purpose, rows, state))
    print_table(("run", "started", "suite", "purpose", "rows", "state"), lines)
