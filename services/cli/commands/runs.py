"""`calibrant runs`."""

from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import with_engine
from calibrant.services.cli.options import AsJson
from calibrant.services.cli.printing import print_json, print_table

if TYPE_CHECKING:
    from calibrant.services.engine.core import Engine

_HALTED = {"interrupted": "interrupted", "stalled": "waiting for services"}


def runs(
    suite: Annotated[str | None, typer.Option(metavar="NAME", help="Only this suite's.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 20,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    from calibrant.shared.runs import EVALUATIONS, RunStatus
    from calibrant.shared.store.run_list import RunFilter, RunPage

    async def job(engine: "Engine") -> RunPage:
        return await engine.store.run_list.page(RunFilter(suite=suite or ""), limit=limit)

    page = with_engine(job, reading=True)
    found = [RunStatus.of(run) for run in page.runs]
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
        state: str = _HALTED.get(page.labels[run.run]) or run.verdict or run.state
        # The verdict on an audit's worthless answers says nothing of the audit.
        if run.verdict and run.purpose not in EVALUATIONS:
            state = "finished"
        purpose = "preference" if run.prefer else run.purpose
        lines.append((run.run, started, run.suite, purpose, rows, state))
    print_table(("run", "started", "suite", "purpose", "rows", "state"), lines)
