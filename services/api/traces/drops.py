"""Counts what is refused, and knows from it when silence means that a trace has ended."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from calibrant.shared.pipeline.node import Node
from calibrant.shared.store.trace_drops import Drop, Unit

BEAT_S = 0.5
RETRY_AFTER_S = 2
_OUTAGE_S = 2
_LONGEST_BACKOFF_S = 45
"""The Collector's is 30 s by default, and up to half as much again at random."""
_RETRYING_S = 60


class Drops:
    def __init__(self, node: Node, keys: Mapping[str, str], away_s: float) -> None:
        """`away_s` is how long no api may have been there, before this one started."""
        self._node, self._keys = node, keys
        self._clock = node.store.database.clock
        self._unsaved = Counter[Drop]()
        self._counted_at: dict[Drop, float] = {}
        self._saving: asyncio.Task[None] | None = None
        self._arrivals: list[float] = []
        self._beaten_at = time.monotonic()
        self._heard_all_at = self._beaten_at + min(away_s, _LONGEST_BACKOFF_S)

    def count(self, monitors: Iterable[str], unit: Unit, reason: str, amount: int = 1) -> None:
        if not amount:
            return
        for monitor in list(monitors) or [""]:
            self._node.metrics.trace_drops.labels(monitor, unit, reason).inc(amount)
            if monitor:
                self._unsaved[Drop(self._keys[monitor], unit, reason)] += amount

    async def beat(self) -> None:
        """Saves the counts. A long gap between two beats is an outage, whatever its cause."""
        # A write may commit although its caller was cancelled, so it is seen through, not redone.
        if self._saving and not self._saving.done():
            await asyncio.shield(self._saving)
        self._saving = asyncio.create_task(self._save())
        await asyncio.shield(self._saving)
        now = time.monotonic()
        if (gap := now - self._beaten_at) > _OUTAGE_S:
            # An exporter's pauses double, so its next try is about as far off as its first.
            self._heard_all_at = max(self._heard_all_at, now + min(gap, _LONGEST_BACKOFF_S))
        self._beaten_at = now

    async def close(self) -> None:
        if self._saving:
            self._saving.cancel()
            await asyncio.gather(self._saving, return_exceptions=True)

    async def _save(self) -> None:
        saving = self._unsaved.copy()
        self._counted_at = await self._node.store.trace_drops.add(saving)
        self._unsaved -= saving

    @contextmanager
    def holding(self) -> Iterator[None]:
        """A request whose spans are not stored yet."""
        self._arrivals.append(arrived := self._clock())
        try:
            yield
        finally:
            self._arrivals.remove(arrived)

    def quiet_at(self, monitor: str, seconds: float) -> float:
        """A trace whose last span was stored by this time has been quiet for so long."""
        running = time.monotonic()
        if running - self._beaten_at > _OUTAGE_S or running - self._heard_all_at < seconds:
            return -math.inf
        now, busy = self._clock(), Drop(self._keys[monitor], "requests", "busy")
        refused_at = now if busy in self._unsaved else self._counted_at.get(busy, -math.inf)
        if now - refused_at < seconds + RETRY_AFTER_S:
            # Not for as long as requests are refused, or a lasting flood would let nothing out.
            seconds += _RETRYING_S
        return min(self._arrivals, default=now) - seconds
