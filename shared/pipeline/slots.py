"""Runs steps so many at a time: each team's in the order given, and teams side by side."""

import asyncio
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Sequence

from calibrant.shared.errors import Unavailable

Step = Callable[[], Awaitable[None]]

# Calls that leave together come back together, and then each waits for all the others to be read
# and stored. Starting only so many in one turn of the event loop spreads them out.
_STARTS_A_TURN = 12


class _Group:
    def __init__(self, steps: int) -> None:
        self.left = steps
        self.error: Exception | None = None
        self.done = asyncio.Event()

    def end_step(self, error: Exception | None = None) -> None:
        self.error = self.error or error
        self.left -= 1
        if not self.left:
            self.done.set()


class _Line:
    """One team's steps."""

    def __init__(self) -> None:
        self.first: deque[tuple[Step, _Group]] = deque()
        self.last: deque[tuple[Step, _Group]] = deque()


class Slots:
    """A task for each slot, not for each step: rows that wait their turn then cost nothing."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._waiting: dict[str, _Line] = {}
        self._held: Counter[str] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()
        self._busy = 0
        self._starting = 0
        """The steps that start in this turn of the event loop, or wait for a later one."""
        self._later = asyncio.Semaphore(0)

    async def run(self, steps: Sequence[Step], team: str = "", *, last: bool = False) -> None:
        """Let every step finish before raising, since any may be in the middle of a call.

        With `last`, they start only while no other step of the team waits.
        """
        if not steps:
            return
        group = _Group(len(steps))
        line = self._waiting.setdefault(team, _Line())
        (line.last if last else line.first).extend((step, group) for step in steps)
        for _ in range(min(len(steps), self._size - self._busy)):
            self._busy += 1
            task = asyncio.create_task(self._work())
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        await group.done.wait()
        if group.error:
            raise group.error

    async def _work(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            team, step, group = self._next()
            self._held[team] += 1
            if not self._starting:
                loop.call_soon(self._end_turn)
            self._starting += 1
            if self._starting > _STARTS_A_TURN:
                await self._later.acquire()
            try:
                await step()
            except Exception as error:
                group.end_step(error)
                # With the store out of use, every further call would be paid for and lost.
                while self._waiting and isinstance(error, Unavailable):
                    self._next()[2].end_step(error)
            else:
                group.end_step()
            self._held[team] -= 1
        self._busy -= 1

    def _end_turn(self) -> None:
        self._starting = max(self._starting - _STARTS_A_TURN, 0)
        for _ in range(min(self._starting, _STARTS_A_TURN)):
            self._later.release()
        if self._starting:
            asyncio.get_running_loop().call_soon(self._end_turn)

    def _next(self) -> tuple[str, Step, _Group]:
        """Of the team that holds the fewest slots, so that slow calls win it no more of them.

        Among equals it is the one whose last turn is longest ago.
        """
        team, *others = self._waiting
        if others:
            team = min(self._waiting, key=self._held.__getitem__)
        line = self._waiting.pop(team)
        step, group = (line.first or line.last).popleft()
        if line.first or line.last:
            self._waiting[team] = line
        return team, step, group
