"""Takes an export's spans into the store, within the operator's limits."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager
from typing import NamedTuple

import msgspec

from calibrant.services.api.traces.drops import RETRY_AFTER_S, Drops
from calibrant.services.api.traces.jobs import Sift, Sifted
from calibrant.services.api.traces.lane import Allowance, Lane
from calibrant.services.api.traces.reasons import REASONS
from calibrant.shared.operator.model import Operator
from calibrant.shared.operator.monitors import Monitor
from calibrant.shared.operator.teams import Teams
from calibrant.shared.ownership import View
from calibrant.shared.pipeline.node import Node
from calibrant.shared.store.spans import Part, Spans

_QUEUE_S = 5
"""Half of what an exporter waits by default, so that it hears why and can try again."""
_RATE_BURST_S = 5
_MEASURED_FOR_S = 2
_SPANS_A_COMMIT = 512
_GROWTH = 8
"""Spans take more room stored than sent: as JSON, and each with its resource."""


class Declined(Exception):
    """The whole request is refused. With `retry_s`, only for now."""

    def __init__(self, status: int, message: str, retry_s: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_s = status, retry_s


class Receipt(NamedTuple):
    rejected: int
    message: str


class _Feed:
    """One monitor's spans, and how much more it may take."""

    def __init__(self, spans: Spans, per_second: float) -> None:
        self.spans = spans
        self.rate = Allowance(per_second, _RATE_BURST_S)
        self.waiting_bytes = 0
        self._measured_at = -math.inf

    async def measure(self) -> int:
        if time.monotonic() - self._measured_at > _MEASURED_FOR_S:
            self.waiting_bytes = await self.spans.waiting_bytes()
            self._measured_at = time.monotonic()
        return self.waiting_bytes


class Receiver:
    def __init__(
        self, node: Node, operator: Operator, keys: Mapping[str, str], lane: Lane, drops: Drops
    ) -> None:
        self._node, self._operator, self._lane, self.drops = node, operator, lane, drops
        self._settings = operator.traces
        self._teams = Teams(operator.teams)
        self._feeds = {
            name: _Feed(Spans(node.store.database, key), self._settings.spans_per_second)
            for name, key in keys.items()
        }
        self._in_hand = Counter[View]()
        # Only the first in this queue waits for the lane, so reading gets every other turn.
        self._queue = asyncio.Lock()
        self._tasks: set[asyncio.Task[Receipt | Declined]] = set()

    def monitors(self, view: View) -> dict[str, Monitor]:
        every = self._operator.monitors.items()
        return {name: each for name, each in every if view.sees(each.full_name(self._teams))}

    @contextmanager
    def admitting(self, view: View) -> Iterator[None]:
        """Before the body is read, so that refusing costs little."""
        if self._in_hand[view] >= self._settings.requests:
            raise Declined(429, "Too many of this team's exports are in hand.", RETRY_AFTER_S)
        self._in_hand[view] += 1
        try:
            with self.drops.holding():
                yield
        finally:
            self._in_hand[view] -= 1

    async def take(
        self, body: bytes, is_json: bool, monitors: dict[str, Monitor]
    ) -> Receipt | Declined:
        """Returns once what is kept has been committed. Raises if the body had no turn."""
        most, now = _GROWTH * self._operator.limits.body_bytes, self._node.store.database.clock()
        job = Sift(body, is_json, monitors, self._settings, most, now)
        async with AsyncExitStack() as stack:
            try:
                async with asyncio.timeout(_QUEUE_S):
                    await stack.enter_async_context(self._queue)
                    await stack.enter_async_context(self._lane.turn())
            except TimeoutError:
                raise Declined(503, "The server is busy with traces.", RETRY_AFTER_S) from None
            # It goes on if the sender leaves, or each impatient one would cost a new process.
            task = asyncio.create_task(self._work(job, stack.pop_all()))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return await asyncio.shield(task)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _work(self, job: Sift, turn: AsyncExitStack) -> Receipt | Declined:
        async with turn:
            sifted = msgspec.json.decode(await self._lane.ask(job), type=Sifted)
            if sifted.undecodable:
                self.drops.count(job.monitors, "requests", "undecodable")
                return Declined(400, sifted.undecodable)
            if sifted.too_large:
                self.drops.count(job.monitors, "requests", "too_large")
                return Declined(
                    413, f"The spans would take over {job.most_bytes:,} bytes to store."
                )
            return await self._store(sifted, job.monitors)

    async def _store(self, sifted: Sifted, monitors: dict[str, Monitor]) -> Receipt | Declined:
        declined: Declined | None = None
        dropped, kept = dict[tuple[str, str], str](), set[tuple[str, str]]()
        for name, parts in sifted.parts.items():
            if parts and (refusal := await self._over_limit(name, parts)):
                declined = refusal
                continue
            reasons = await self._add(name, parts)
            for part in parts:
                ids = [(part.trace, span) for span in part.spans]
                if reason := reasons.get(part.trace):
                    dropped |= dict.fromkeys(ids, reason)
                    self.drops.count([name], "spans", reason, len(ids))
                else:
                    kept.update(ids)
        if declined:
            return declined
        self.drops.count(monitors, "spans", "invalid", sifted.invalid)
        self.drops.count(monitors, "spans", "unmatched", sifted.unmatched)
        rejected = Counter(reason for span, reason in dropped.items() if span not in kept)
        # A collector sends every service's spans, and is not at fault if some are of use.
        rejected += Counter(
            invalid=sifted.invalid, unmatched=0 if sifted.parts else sifted.unmatched
        )
        message = " ".join(f"{count:,} {why}: {REASONS[why]}" for why, count in rejected.items())
        return Receipt(rejected.total(), message)

    async def _over_limit(self, name: str, parts: Sequence[Part]) -> Declined | None:
        feed = self._feeds[name]
        if wait_s := feed.rate.wait_s:
            reason, over = "rate", "`spans_per_second`"
        elif await feed.measure() >= self._settings.waiting_bytes:
            reason, over, wait_s = "backlog", "`waiting_bytes`", RETRY_AFTER_S
        else:
            return None
        for batch in _batches(parts):
            self._count_traces(name, await feed.spans.expect(batch))
        self.drops.count([name], "spans", reason, sum(len(part.spans) for part in parts))
        return Declined(429, f"The monitor {name} is over the operator's {over}.", wait_s)

    async def _add(self, name: str, parts: Sequence[Part]) -> dict[str, str]:
        feed, dropped = self._feeds[name], dict[str, str]()
        for batch in _batches(parts):
            added = await feed.spans.add(batch, self._settings.trace_bytes)
            feed.rate.spend(added.spans)
            feed.waiting_bytes += added.size
            self._node.metrics.trace_spans.labels(name).inc(added.spans)
            self._count_traces(name, added.read_early)
            dropped |= added.dropped
        return dropped

    def _count_traces(self, name: str, counts: dict[str, int]) -> None:
        for reason, count in counts.items():
            self.drops.count([name], "traces", reason, count)


def _batches(parts: Sequence[Part]) -> Iterator[list[Part]]:
    """Short transactions, which never divide what came of one trace."""
    batch, spans = [], 0
    for part in parts:
        batch.append(part)
        if (spans := spans + len(part.spans)) >= _SPANS_A_COMMIT:
            yield batch
            batch, spans = [], 0
    if batch:
        yield batch
