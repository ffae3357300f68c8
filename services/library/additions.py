"""`calibrant.add_cases`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from calibrant.services.engine import adding_cases
from calibrant.services.engine.core import Observer
from calibrant.services.engine.traced_cases import conversations
from calibrant.services.library.background import Background
from calibrant.services.library.result import Result, name_of
from calibrant.services.library.sources import OnServer
from calibrant.services.library.suite import StrPath
from calibrant.shared.errors import BadInput
from calibrant.shared.settings import Settings


def add_cases(
    suite: StrPath,
    source: Result | StrPath,
    cases: str | Iterable[str],
    *,
    expected: Any = None,
    tags: str | Iterable[str] = (),
    id: str | None = None,
    server: str | None = None,
) -> adding_cases.Addition:
    """Make golden cases of traced conversations, as `calibrant cases add` does.

    The result has the fields of `--json`.
    """
    if not isinstance(suite, str | os.PathLike):
        raise BadInput("Cases are added to a file. Give the path of a suite.yaml or its folder.")
    ids, name = _listed(cases), name_of(source)
    try:
        given = {"id": id, "expected": expected, "tags": _listed(tags)}
        choices = msgspec.json.decode(msgspec.json.encode(given), type=adding_cases.Choices)
    except (TypeError, ValueError) as error:
        raise BadInput(f"`expected`, `tags` and `id` must be plain data: {error}") from None
    choices.check(len(ids))
    settings = Settings.read(os.environ).absolute()

    async def job(observer: Observer) -> adding_cases.Addition:
        client = None if server is None else OnServer.at(server).client()
        found = await conversations(name, ids, settings, observer, client)
        return await adding_cases.add_cases(Path(suite), found, choices, observer)

    return Background(job).result()


def _listed(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(dict.fromkeys(given))
