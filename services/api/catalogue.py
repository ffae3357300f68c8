"""The suites that a request can name."""

import asyncio

from calibrant.shared.errors import NotFound
from calibrant.shared.files.problems import suggest
from calibrant.shared.operator import Operator
from calibrant.shared.store import Store
from calibrant.shared.suite.loading import LoadedSuite, load_suite
from calibrant.shared.suite.skills import skills


class Catalogue:
    def __init__(self, store: Store, operator: Operator) -> None:
        self._store = store
        self._files = skills(operator.folders)

    async def suite(self, name: str) -> LoadedSuite:
        """Read anew for each request, so that an approval or a calibration needs no restart."""
        if name not in self._files:
            raise NotFound(f"There is no suite {name!r}. {suggest(name, self._files)}")
        return await asyncio.to_thread(load_suite, self._files[name])
