"""`calibrant runs`."""

from typing import TYPE_CHECKING, Annotated, cast, get_args

import typer
from msgspec.structs import asdict

from calibrant.services.cli.environment import with_client, with_engine
from calibrant.services.cli.options import AsJson, Server, not_empty
from calibrant.services.cli.printing import print_json, print_table
from calibrant.shared.errors import BadInput, Problem

if TYPE_CHECKING:
    from calibrant.client import Client
    from calibrant.services.engine.core import Engine
    from calibrant.shared.runs import RunStatus
    from calibrant.shared.store.run_list import RunFilter

_HALTED = {"interrupted": "interrupted", "stalled": "waiting for services"}


def runs(
    suite: Annotated[str | None, typer.Option(metavar="NAME", help="Only this suite's.")] = None,
    verdict: Annotated[
        str | None,
        typer.Option(
            metavar="WORD",
            callback=not_empty,
            help="Such as pass, blocked, inconclusive or running.",
        ),
    ] = None,
    lane: Annotated[
        str | None, typer.Option(metavar="NAME", callback=not_empty, help="Only this lane's.")
    ] = None,
    subject: Annotated[
        str | None, typer.Option(metavar="TEXT", callback=not_empty, help="Only this subject's.")
    ] = None,
    monitor: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", callback=not_empty, help="This monitor's, which are otherwise left out."
        ),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 20,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    from calibrant.shared.runs import RunStatus
    from calibrant.shared.store.run_list import Label, RunFilter, RunPage

    if verdict and verdict not in (known := get_args(Label)):
        raise BadInput(
            Problem(f"there is no verdict `{verdict}`", remedy=f"Use {', '.join(known)}.")
        )
    wanted = RunFilter(
        suite=suite or "",
        verdict=cast(Label, verdict or ""),
        lane=lane or "",
        subject=subject or "",
        monitor=monitor or "",
    )

    async def here(engine: "Engine") -> RunPage:
        return await engine.store.run_list.page(wanted, limit=limit, ungated_pass=True)

    if server:
        found, labels = with_client(server, lambda client: _listed(client, wanted, limit)), {}
    else:
        page = with_engine(here, reading=True)
        found, labels = [RunStatus.of(run) for run in page.runs], page.labels
    if as_json:
        print_json(found)
    elif found:
        lines = (_line(run, labels.get(run.run, "")) for run in found)
        print_table(("run", "started", "suite", "purpose", "rows", "state"), lines)
    elif verdict or lane or subject or monitor:
        print("No runs match.")
    else:
        print(f"No runs of {suite!r} yet." if suite else "No runs yet.")


async def _listed(client: "Client", wanted: "RunFilter", limit: int) -> "list[RunStatus]":
    found = []
    async for run in client.runs(**{name: text for name, text in asdict(wanted).items() if text}):
        found.append(run)
        if len(found) == limit:
            break
    return found


def _line(run: "RunStatus", label: str) -> tuple[str, ...]:
    from calibrant.shared.runs import EVALUATIONS

    started = f"{run.created_at.astimezone():%Y-%m-%d %H:%M}"
    rows = f"{run.done:,}/{run.rows:,}"
    state: str = _HALTED.get(label) or run.verdict or run.state
    # The verdict on an audit's worthless answers says nothing of the audit.
    if run.verdict and run.purpose not in EVALUATIONS:
        state = "finished"
    if run.stopped_early:
        state += ", stopped early"
    purpose: str = "preference" if run.prefer else run.purpose
    if run.monitor:
        purpose = f"monitor {run.monitor}"
    return run.run, started, run.suite, purpose, rows, state
