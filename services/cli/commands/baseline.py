"""`calibrant baseline set` and `list`."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import with_client, with_engine
from calibrant.services.cli.options import AsJson, RunId, Server
from calibrant.services.cli.printing import note, print_json, print_table
from calibrant.shared.errors import NotFound

if TYPE_CHECKING:
    from calibrant.client import Client
    from calibrant.services.engine.core import Engine
    from calibrant.shared.runs import Decision, NamedBaseline


def set_baseline(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Such as main.")],
    run_id: RunId,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Make a whole run its suite's baseline of that name."""
    from calibrant.shared.pipeline.baselines import set_name

    async def there(client: "Client") -> "tuple[NamedBaseline, Decision | None]":
        status = await client.status(run_id)
        if status.team:  # The operator's token needs the suite's full name.
            with suppress(NotFound):
                suite = f"{status.team}/{status.suite}"
                return await client.set_baseline(suite, name, run_id), status.verdict
        return await client.set_baseline(status.suite, name, run_id), status.verdict

    async def here(engine: "Engine") -> "tuple[NamedBaseline, Decision | None]":
        run = await engine.store.runs.get(run_id)
        return await set_name(engine.store, name, run, None), run.outcome

    entry, verdict = with_client(server, there) if server else with_engine(here)
    if verdict == "blocked":
        note(f"warning: run {entry.run} was blocked. Its failures will no longer count as new.")
    if as_json:
        print_json(entry)
    else:
        note(f"The baseline {name} of {entry.suite} is run {entry.run}.")


def list_baselines(
    suite: Annotated[str | None, typer.Option(metavar="NAME", help="Only this suite's.")] = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """List the named baselines, each with the runs that it stood for before."""
    if server:
        entries = with_client(server, lambda client: client.baselines(suite))
    else:
        entries = with_engine(lambda engine: engine.store.baselines.history(suite), reading=True)
    if as_json:
        print_json(entries)
    elif not entries:
        print("No named baselines yet. `calibrant baseline set NAME RUN` makes one.")
    else:
        print_table(("suite", "name", "run", "set", "by", "state"), map(_line, entries))


def _line(entry: "NamedBaseline") -> tuple[str, ...]:
    when = f"{entry.set_at.astimezone():%Y-%m-%d %H:%M}"
    state = "current" if entry.current else "replaced"
    return entry.suite, entry.name, entry.run, when, entry.set_by or "-", state
