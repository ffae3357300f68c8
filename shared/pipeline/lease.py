"""A process's lease, as the process itself knows it."""

import asyncio
from collections.abc import Callable

from calibrant.shared.errors import Unavailable
from calibrant.shared.store.coordination import Leases
from calibrant.shared.store.database import Clock

_GLANCE_S = 0.05


class Lease:
    """While it is good, the process's rows stay its own. After a lapse they may be another's.

    It goes by the store's clock, which is the wall's. A monotonic one stops while a laptop sleeps.
    """

    def __init__(self, leases: Leases, holder: str, seconds: float, clock: Clock) -> None:
        self._clock = clock
        self._leases = leases
        self._holder = holder
        self._seconds = seconds
        self._good_until = 0.0
        self.since = 0.0
        """From when it has been held without a lapse."""

    @property
    def good(self) -> bool:
        return self._clock() < self._good_until

    async def renew(self, name: str) -> None:
        asked_at = self._clock()
        if not await self._leases.hold(name, self._holder, self._seconds):
            raise Unavailable("Another process has taken over the run.")
        if not self.good:
            self.since = self._clock()
        self._good_until = asked_at + self._seconds

    async def regained(self, halted: Callable[[], object]) -> None:
        """Wait until it is good, or for a stop."""
        while not self.good and not halted():
            await asyncio.sleep(_GLANCE_S)
