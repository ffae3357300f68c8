"""What a command finds around it: settings, suites, the store and a server.

Each is imported when it is first needed, so that `--help` and a mistake in the arguments are quick.
"""

import gc
import os
import sys
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from calibrant.client import Client
    from calibrant.services.engine.core import Engine, Observer
    from calibrant.shared.settings import Settings
    from calibrant.shared.suite.judge import Judge
    from calibrant.shared.suite.loading import LoadedSuite


T = TypeVar("T")


def settings() -> "Settings":
    from calibrant.shared.settings import Settings

    return Settings.read(os.environ)


def open_client(url: str) -> "Client":
    from calibrant.client import Client

    return Client.from_environment(url)


def suite_path(path: Path | None, skill: str | None) -> Path:
    from calibrant.services.engine import suite_lookup

    return suite_lookup.suite_path(path, skill, settings())


def open_suite(path: Path | None, skill: str | None) -> "LoadedSuite":
    from calibrant.services.engine import suite_lookup

    return suite_lookup.open_suite(path, skill, settings(), terminal())


def open_judged(path: Path | None, skill: str | None) -> "tuple[LoadedSuite, Judge]":
    from calibrant.services.engine import suite_lookup

    return suite_lookup.open_judged(path, skill, settings(), terminal())


def terminal() -> "Observer":
    from calibrant.services.cli.progress import Terminal

    return Terminal()


def run_async(main: Coroutine[Any, Any, T]) -> T:
    gc.freeze()  # What has been imported stays, so no collection need walk it.
    # By default the collector runs every 700 allocations, which is several times for each row.
    gc.set_threshold(100_000)
    if sys.platform == "win32":
        import asyncio

        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


def with_engine(job: Callable[["Engine"], Awaitable[T]], *, reading: bool = False) -> T:
    """Do a job on the store that the environment names, with its progress in the terminal."""
    from calibrant.services.engine.core import open_engine

    async def main() -> T:
        async with open_engine(settings(), terminal(), reading=reading) as engine:
            return await job(engine)

    return run_async(main())


def with_client(url: str, job: Callable[["Client"], Awaitable[T]]) -> T:
    """Do a job on a server, with the credentials that the environment holds."""

    async def main() -> T:
        async with open_client(url) as client:
            return await job(client)

    return run_async(main())
