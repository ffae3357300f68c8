"""What an api does about traces between requests."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

from calibrant.services.api.traces.assembler import Assembler
from calibrant.services.api.traces.drops import BEAT_S, Drops
from calibrant.services.api.traces.lane import Lane
from calibrant.services.api.traces.receiver import Receiver
from calibrant.shared.errors import Unavailable
from calibrant.shared.operator.model import Operator
from calibrant.shared.operator.monitors import Monitor
from calibrant.shared.pipeline.node import Node
from calibrant.shared.store.late_spans import SCORED_IN_PART, WITHDRAWN
from calibrant.shared.store.spans import last_seen_at
from calibrant.shared.store.trace_retention import expire, forget_drops, other_monitors
from calibrant.shared.times import DAY_S

_RETENTION_S = 600
_REMOVED_S = DAY_S
"""Not at once: during a rollout, other replicas have another file."""
_LAST_BEAT_S = 2


@asynccontextmanager
async def receiving(
    node: Node, operator: Operator, keys: Mapping[str, str]
) -> AsyncIterator[Receiver]:
    database, monitors = node.store.database, operator.monitors
    seen_at = await database.read(partial(last_seen_at, monitors=keys.values()))
    lane = Lane(operator.traces.time_share)
    drops = Drops(node, keys, 0 if seen_at is None else max(database.clock() - seen_at, 0))
    receiver = Receiver(node, operator, keys, lane, drops)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(lane.close)
        if monitors:
            stack.push_async_callback(drops.close)
            stack.push_async_callback(_save_counts, drops)
            await stack.enter_async_context(node.every(BEAT_S, drops.beat))
        stack.push_async_callback(receiver.close)
        for name, monitor in monitors.items():
            node.metrics.trace_spans.labels(name)
            for reason in WITHDRAWN, SCORED_IN_PART:
                node.metrics.trace_drops.labels(name, "traces", reason)
            tick = Assembler(node, name, keys[name], monitor, lane, drops).tick
            await stack.enter_async_context(node.every(min(monitor.quiet_s, 1), tick))
        retain = partial(_delete_old, node, monitors, keys, lane, drops)
        await stack.enter_async_context(node.every(_RETENTION_S, retain))
        yield receiver


async def _save_counts(drops: Drops) -> None:
    with suppress(TimeoutError, Unavailable):
        await asyncio.wait_for(drops.beat(), _LAST_BEAT_S)


async def _delete_old(
    node: Node, monitors: Mapping[str, Monitor], keys: Mapping[str, str], lane: Lane, drops: Drops
) -> None:
    database = node.store.database
    now, names = database.clock(), {key: name for name, key in keys.items()}
    async with lane.turn():
        removed = await database.read(partial(other_monitors, known=names))
        await database.write(partial(forget_drops, known=names, before=now - _REMOVED_S))
    kept_s = {keys[name]: monitor.keep_days * DAY_S for name, monitor in monitors.items()}
    for key, seconds in (kept_s | dict.fromkeys(removed, _REMOVED_S)).items():
        batch, more = partial(expire, monitor=key, before=now - seconds, now=now), True
        while more:
            async with lane.turn():
                expired, more = await database.write(batch)
            if key in names:
                drops.count([names[key]], "traces", "expired", expired)
