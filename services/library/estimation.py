"""`calibrant.estimate`."""

import os
from collections.abc import Sequence
from pathlib import Path

from calibrant.services.engine.core import Observer, open_engine
from calibrant.services.engine.estimate import Estimates, estimate_file, estimate_run, file_named
from calibrant.services.engine.suite_lookup import open_suite
from calibrant.services.library.background import Background
from calibrant.services.library.result import Result, name_of
from calibrant.services.library.suite import StrPath
from calibrant.shared.calibration.scores_file import checked_design
from calibrant.shared.settings import Settings


def estimate(
    source: Result | StrPath,
    *,
    suite: StrPath | None = None,
    scale: tuple[int, int] | None = None,
    bins: Sequence[int] | None = None,
) -> Estimates:
    """The true pass rates of a run or of a file of scores, as `calibrant estimate` gives them.

    The result has the fields of `--json`. Nothing is called.
    """
    name = name_of(source)
    given = {
        key: value for key, value in {"scale": scale, "bins": bins}.items() if value is not None
    }
    file = file_named(name, design=bool(given), suite=suite is not None)
    settings = Settings.read(os.environ).absolute()

    async def job(observer: Observer) -> Estimates:
        if file:
            return estimate_file(file, checked_design(**given), observer)
        named = None if suite is None else open_suite(Path(suite), None, settings, observer)
        async with open_engine(settings, observer, reading=True) as engine:
            return await estimate_run(engine, name, named)

    return Background(job).result()
