"""`calibrant label`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import open_judged, with_client, with_engine
from calibrant.services.cli.options import NoOpen, Port, RunId, Server
from calibrant.services.cli.printing import note
from calibrant.shared.errors import BadInput, Problem

if TYPE_CHECKING:
    from calibrant.client import RoundChoice, RoundInfo
    from calibrant.services.engine.core import Engine
    from calibrant.shared.runs import Run
    from calibrant.shared.suite.loading import LoadedSuite


def label(
    run: RunId,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who is labelling.")] = None,
    size: Annotated[
        int | None, typer.Option(metavar="N", help="How many answers to draw. Default: 100.")
    ] = None,
    twice: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="How many go to two people, from 0 to 1. Default: 0.2."),
    ] = None,
    dimension: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Ask only for this one. Repeatable.")
    ] = None,
    more: Annotated[
        bool, typer.Option("--more", help="Draw further answers, once the last are done.")
    ] = False,
    suite: Annotated[
        Path | None,
        typer.Option("--suite", metavar="SUITE", help="Whose labels they are. Default: the run's."),
    ] = None,
    server: Server = None,
    port: Port = 0,
    no_open: NoOpen = False,
) -> None:
    """Label a sample of a run's answers in the browser, blind to the judge, until Ctrl-C."""
    from calibrant.services.engine.labelling.rounds import round_choice
    from calibrant.shared.calibration.rounds.board import checked_name

    choice = round_choice(size, twice, dimension or (), more=more)
    if server:
        if by or suite:
            raise BadInput("A server knows people by their tokens: leave out --by and --suite.")
        _open_there(server, run, choice)
        return
    if by is None:
        raise BadInput("Say who is labelling, with --by NAME.")
    name = checked_name(by)
    with_engine(lambda engine: _serve(engine, run, name, suite, choice, port, not no_open))


def _open_there(server: str, run: str, choice: "RoundChoice") -> None:
    info = with_client(server, lambda client: client.open_labelling(run, choice))
    _introduce(info, choice)
    print(server.rstrip("/") + info.page)
    note("Give that address to each labeller, with a token of their own that has the label scope.")
    note("`calibrant labels fetch` brings their labels here.")


async def _serve(
    engine: "Engine",
    run_id: str,
    by: str,
    suite_path: Path | None,
    choice: "RoundChoice",
    port: int,
    open_browser: bool,
) -> None:
    from calibrant.services.api.pages.label import DESK, ROUTES, Desk, list_rounds
    from calibrant.services.cli.local_pages import local_application, serve_locally
    from calibrant.services.engine.labelling.round_files import open_own_round
    from calibrant.services.engine.labelling.rounds import describe_round

    run = await engine.store.runs.get(run_id)
    own = await open_own_round(engine, run, await _suite_of(engine, run, suite_path), choice)
    info = describe_round(await engine.store.rounds.board(own.round))
    _introduce(info, choice)
    app = local_application(engine.store)
    app[DESK] = Desk(lambda _: by, own.round.id, own.keep)
    app.add_routes(ROUTES)
    app.router.add_get("/", list_rounds)
    await serve_locally(app, info.page, port, open_browser=open_browser)
    note(await own.close())


async def _suite_of(engine: "Engine", run: "Run", path: Path | None) -> "LoadedSuite":
    from calibrant.services.engine.suite_lookup import require_own

    if path is None:
        snapshot = await engine.store.content.snapshot(run.plan.snapshot)
        if not (path := Path(snapshot.folder, snapshot.file)).is_file():
            remedy = "Name the suite that is to have the labels, with --suite."
            raise BadInput(Problem("the run's suite is not there", str(path), remedy=remedy))
        require_own(path)
    return open_judged(path, None)[0]


def _introduce(info: "RoundInfo", choice: "RoundChoice") -> None:
    left = info.size - info.labelled - info.skipped
    note(
        f"{info.size:,} answers of run {info.run}, {info.twice:.0%} of them for two people: "
        f"{info.labelled:,} labelled, {info.skipped:,} skipped, {left:,} to go."
    )
    resized = (choice.size or info.size) < info.size or (choice.size or 0) > info.size > left
    if resized or choice.twice not in (None, info.twice) or (choice.more and left < info.size):
        note("The run's round goes on as it was drawn. Once it is done, --more draws another.")
    elif not left:
        note("--more draws further answers.")
