"""Finding the suites that cannot run, for their teams to see and for the operator's alerts."""

import asyncio
from pathlib import Path
from typing import NamedTuple

from calibrant.services.api.suites.catalogue import Catalogue
from calibrant.services.api.suites.shared_targets import with_shared
from calibrant.shared.errors import BadInput, Unavailable
from calibrant.shared.files.problems import Problems
from calibrant.shared.logs import log
from calibrant.shared.pipeline.run_setup import read_judge_files
from calibrant.shared.suite.recordings import read_recording
from calibrant.shared.suite.targets import RecordedTarget


class Broken(NamedTuple):
    suites: dict[str, BadInput]
    targets: dict[str, BadInput]
    """The operator's recordings."""


async def find_broken(catalogue: Catalogue) -> Broken:
    """Of what the caller has, as the files are now."""
    broken = Broken({}, {})
    for name in await catalogue.fallible():
        try:
            suite = await catalogue.suite(catalogue.place(name))
            await asyncio.to_thread(with_shared, catalogue.operator, suite, ())
            await asyncio.to_thread(read_judge_files, suite)
        except Unavailable:
            raise
        except Exception as error:
            broken.suites[name] = _as_bad_input(error)
    for name, target in catalogue.recordings().items():
        try:
            await asyncio.to_thread(_read, name, target)
        except Exception as error:
            broken.targets[name] = _as_bad_input(error)
    return broken


def _read(name: str, target: RecordedTarget) -> None:
    problems = Problems()
    read_recording(Path(target.path), name, problems, target.file())
    problems.raise_any()


def _as_bad_input(error: Exception) -> BadInput:
    """Whatever one suite makes the server raise, the others are still looked at."""
    if isinstance(error, BadInput):
        return error
    log.error("fault", reason=str(error), exc_info=error)
    return BadInput("The server failed to load it. Its log says why.")
