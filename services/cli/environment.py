"""What a command finds around it: settings, suites, the store and a server.

Each is imported when it is first needed, so that `--help` and a mistake in the arguments are quick.
"""

import os
import sys
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from calibrant.services.cli.printing import (
    note,
)
from calibrant.shared.errors import BadInput, Problem

if TYPE_CHECKING:
    from calibrant.client import Client
    from calibrant.services.engine.core import Engine
    from calibrant.shared.settings import Settings
    from calibrant.shared.suite.judge import Judge
    from calibrant.shared.suite.loading import LoadedSuite


T = TypeVar("T")


def settings() -> "Settings":
    from calibrant.shared.settings import Settings

    return Settings.read(os.environ)


def open_client(url: str) -> "Client":
    from calibrant.client import Client

    return Client(url, os.environ.get("CALIBRANT_TOKEN", "").strip())


def registered_suites() -> list[Path]:
    from calibrant.shared.operator import read_operator

    return read_operator(settings().config).folders


def open_suite(path: Path | None, skill: str | None) -> "LoadedSuite":
    """Find and read the suite, and show its warnings."""
    from calibrant.shared.suite.loading import load_suite
    from calibrant.shared.suite.skills import find_suite

    suite = load_suite(find_suite(path, skill, registered_suites()))
    for warning in suite.warnings:
        note(f"warning: {warning}")
    return suite


def open_judged(path: Path | None, skill: str | None) -> "tuple[LoadedSuite, Judge]":
    """The suite, for a command that writes into its folder."""
    from calibrant.shared.suite.skills import is_bundled

    suite = open_suite(path, skill)
    if path is None and is_bundled(suite.path):
        remedy = f"Copy it with `calibrant init DIR --skill {suite.folder.name}`, and use that."
        raise BadInput(Problem("a bundled suite is not changed in place", remedy=remedy))
    if suite.spec.judge is None:
        remedy = "Add one, with `dimensions` to score."
        raise BadInput(Problem("has no `judge:` section", str(suite.path), remedy=remedy))
    return suite, suite.spec.judge


def run_async(main: Coroutine[Any, Any, T]) -> T:
    if sys.platform == "win32":
        import asyncio

        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


def with_engine(job: Callable[["Engine"], Awaitable[T]], *, reading: bool = False) -> T:
    """Do a job on the store that the environment names, with its progress in the terminal."""
    from calibrant.services.cli.progress import Terminal
    from calibrant.services.engine.core import open_engine

    async def main() -> T:
        async with open_engine(settings(), Terminal(), reading=reading) as engine:
            return await job(engine)

    return run_async(main())
