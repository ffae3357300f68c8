"""Moves one monitor's quiet traces from `spans` to `whole_traces`."""

import math

import msgspec

from calibrant.services.api.traces.drops import Drops
from calibrant.services.api.traces.jobs import Read, Readings
from calibrant.services.api.traces.lane import Lane
from calibrant.services.api.traces.reasons import unread
from calibrant.shared.logs import log
from calibrant.shared.operator.monitors import Monitor
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.processes import Ended
from calibrant.shared.store.spans import Claimed, Spans
from calibrant.shared.traces.traced import Unread

_decode = msgspec.json.Decoder(Readings).decode


class Assembler:
    def __init__(
        self, node: Node, name: str, key: str, monitor: Monitor, lane: Lane, drops: Drops
    ) -> None:
        self._node, self._name, self._monitor = node, name, monitor
        self._lane, self._drops = lane, drops
        self._spans = Spans(node.store.database, key)

    async def tick(self) -> None:
        more = True
        while more:
            async with self._lane.turn():
                more = await self._assemble()

    async def _assemble(self) -> bool:
        monitor = self._monitor
        quiet_at = self._drops.quiet_at(self._name, monitor.quiet_s)
        if quiet_at == -math.inf:
            return False
        overdue_at = quiet_at - max(monitor.root_wait_s - monitor.quiet_s, 0)
        claimed = await self._spans.claim(quiet_at, overdue_at, self._node.settings.lease_s)
        if not claimed:
            return False
        for outcome in await self._spans.settle(claimed, await self._read(claimed)):
            if outcome is None:
                self._drops.count([self._name], "traces", "given_up")
                continue
            result = outcome.reason if isinstance(outcome, Unread) else "episode"
            self._node.metrics.traces.labels(self._name, result).inc()
            if isinstance(outcome, Unread) and result == "reader_failed":
                self._node.metrics.faults.inc()
                log.error("trace not read", trace=outcome.trace, reason=outcome.detail)
        return True

    async def _read(self, claimed: list[Claimed]) -> Readings:
        """If they end the process together, each half is tried alone."""
        try:
            return _decode(await self._lane.ask(Read(claimed, self._monitor.entry)))
        except (Ended, TimeoutError, msgspec.DecodeError, RecursionError) as error:
            if half := len(claimed) // 2:
                return await self._read(claimed[:half]) | await self._read(claimed[half:])
            trace = claimed[0].trace
            return {trace: unread(trace, "reader_failed", repr(error)[:200])}
