"""Keeps a run from passing, and the cache from serving, on a trace that turns out not whole."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator

from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.providers.traced.watch import Watch
from calibrant.shared.rows import Answer
from calibrant.shared.runs import LATE_SPANS

_POLL_S = 0.02


class LateSpans:
    """Of one target in one run. A run is not decided while one of its rows is held back."""

    def __init__(self, node: Node, name: str) -> None:
        self._node, self._name = node, name
        self.watch = Watch()
        self.unanswered: set[int] = set()
        self._answers = 0
        self._uncached: deque[tuple[float, tuple[str, Answer]]] = deque()

    async def before_storing(self, job: Job, number: int) -> None:
        """Only the last row waits, and for all of them, so a run pays `wait_s` once."""
        self.unanswered.discard(number)
        self._answers = mine = self._answers + 1
        watch = self.watch
        if not watch.until:  # Nothing has been traced.
            return

        def is_last() -> bool:
            return not self.unanswered and self._answers == mine

        while is_last() and watch.missed_s() is None and time.monotonic() < watch.until:
            await asyncio.sleep(_POLL_S)
        missed_s = watch.missed_s()
        if missed_s is not None and LATE_SPANS not in job.stopped_targets.get(self._name, ""):
            why = f"{LATE_SPANS}, by {missed_s:.1f} s, so a row lacks some of its steps"
            job.stopped_targets[self._name] = why
            await self._node.store.runs.stop_target(job.run, self._name, why, overrule=True)
        if is_last():
            watch.release()

    def to_cache(self, entry: tuple[str, Answer] | None) -> Iterator[tuple[str, Answer]]:
        """This entry and earlier ones, each once its spans have had their time."""
        if entry:
            self._uncached.append((self.watch.until, entry))
        while self._uncached and self._uncached[0][0] <= time.monotonic():
            if self.watch.missed_s() is not None:
                return
            yield self._uncached.popleft()[1]
