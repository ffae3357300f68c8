"""The `view` command."""

from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import with_engine
from calibrant.services.cli.printing import (
    note,
)

if TYPE_CHECKING:
    from aiohttp import web

    from calibrant.services.engine.core import Engine
    from calibrant.shared.store import Store

_LOOPBACK = "127.0.0.1"


def view(
    run_id: Annotated[
        str | None,
        typer.Argument(metavar="[RUN]", help="A run's id, or `latest`. Default: the list of runs."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
) -> None:
    """Browse runs, scorecards and answers, until Ctrl-C."""
    with_engine(lambda engine: _serve(engine, run_id, port, open_browser=not no_open), reading=True)


async def _serve(engine: "Engine", run_id: str | None, port: int, *, open_browser: bool) -> None:
    import threading
    import webbrowser

    from aiohttp import web

    from calibrant.services.cli.hosting import listen
    from calibrant.services.cli.signals import stop_signal

    store = engine.store
    path = f"/runs/{(await store.runs.get(run_id)).id}" if run_id else "/"
    server = web.AppRunner(
        _application(store), access_log=None, shutdown_timeout=1, handler_cancellation=True
    )
    await server.setup()
    try:
        with stop_signal() as stop:
            await listen(server, _LOOPBACK, port)
            url = f"http://{_LOOPBACK}:{server.addresses[0][1]}{path}"
            print(url, flush=True)
            note("Ctrl-C stops it.")
            if open_browser:
                # Opening a text browser blocks, and it needs the server to answer.
                threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
            await stop.wait()
    finally:
        await server.cleanup()


def _application(store: "Store") -> "web.Application":
    from aiohttp import web
    from aiohttp.typedefs import Handler

    from calibrant.services.api.pages import page_routes

    @web.middleware
    async def local_only(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Any site can point a name of its own at loopback, and would then read these pages.
        if request.host.partition(":")[0].lower() not in (_LOOPBACK, "localhost"):
            raise web.HTTPMisdirectedRequest(text=f"Open this as {_LOOPBACK} or localhost.\n")
        return await handler(request)

    application = web.Application(middlewares=[local_only])
    application.add_routes(page_routes(store))
    return application
