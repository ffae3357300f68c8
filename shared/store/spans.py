"""Spans that wait for the rest of their trace.

Whoever changes a trace's spans first locks its row in `traces`. That row outlives the spans, as
the marker which keeps a trace from being read twice.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, func, select, update

from calibrant.shared.store.database import Database
from calibrant.shared.store.late_spans import has_new, marks_of, withdraw
from calibrant.shared.store.sql import among, upsert
from calibrant.shared.store.tables import spans, traces, whole_traces
from calibrant.shared.store.whole_traces import add_whole
from calibrant.shared.traces.traced import Traced, Unread

_VERSION = 1
_MOST_CLAIMED = 256
_MOST_CLAIMED_BYTES = 8 << 20


class State(IntEnum):
    OPEN = 0
    STALLED = 1
    """It was quiet, and not whole."""
    CLOSED = 2


class Part(msgspec.Struct, array_like=True):
    """What one request brings of one trace."""

    trace: str
    spans: dict[str, bytes]
    """Each as JSON, by its id. They are empty if the trace is spoiled."""
    spoiled: str | None = None
    """Why the trace can never be an episode."""
    plain: frozenset[str] = frozenset()
    """Those that add nothing to an episode, such as a query of the agent's database."""


class Claimed(msgspec.Struct, array_like=True):
    trace: str
    step: int
    overdue: bool
    spoiled: str | None
    spans: list[bytes | None]
    """None stands for spans that were refused, and have not come again."""


class Added(NamedTuple):
    spans: int
    size: int
    dropped: dict[str, str]
    """The reason, by trace."""
    read_early: dict[str, int]
    """How many episodes had been read without these spans, by what became of them."""


class Spans:
    """One monitor's."""

    def __init__(self, database: Database, monitor: str) -> None:
        self._database, self._monitor = database, monitor
        self._mine = traces.c.monitor == monitor

    async def add(self, parts: Sequence[Part], most_bytes: int) -> Added:
        """A span that is already there changes nothing."""

        def query(db: Connection) -> Added:
            found = self._open(db, parts, State.OPEN)
            held = select(spans.c.trace, spans.c.id).where(
                _of(spans, self._monitor, found), spans.c.body.is_not(None)
            )
            known = {(trace, span) for trace, span in db.execute(held)}
            rows: list[dict[str, Any]] = []
            changes, dropped = [], {}
            for part in parts:
                was = found[part.trace]
                if was.state == State.CLOSED or was.spoiled:
                    dropped[part.trace] = was.spoiled or "late"
                    continue
                new = {i: body for i, body in part.spans.items() if (part.trace, i) not in known}
                size = was.size + sum(map(len, new.values()))
                if spoiled := part.spoiled or ("too_large" if size > most_bytes else None):
                    dropped[part.trace], size = spoiled, was.size
                else:
                    rows += (self._span(part.trace, *each) for each in new.items())
                if new or spoiled:
                    changes.append({"which": part.trace, "size": size, "spoiled": spoiled})
            if rows:
                insert = upsert(db, spans)
                keys, body = ["monitor", "trace", "id"], {"body": insert.excluded.body}
                db.execute(insert.on_conflict_do_update(index_elements=keys, set_=body), rows)
            if changes:
                db.execute(self._touch().values(state=State.OPEN), changes)
            size = sum(len(row["body"]) for row in rows)
            return Added(len(rows), size, dropped, self._withdraw(db, parts, found))

        return await self._database.write(query)

    async def expect(self, parts: Sequence[Part]) -> dict[str, int]:
        """Note that these were refused for now. One span stands for each, as they return whole.

        Gives the same as `Added.read_early`.
        """

        def query(db: Connection) -> dict[str, int]:
            found = self._open(db, parts, State.STALLED)
            if owed := [part for part in parts if found[part.trace].state != State.CLOSED]:
                rows = [self._span(part.trace, min(part.spans), None) for part in owed]
                db.execute(upsert(db, spans).on_conflict_do_nothing(), rows)
                db.execute(self._touch(), [{"which": part.trace} for part in owed])
            return self._withdraw(db, parts, found)

        return await self._database.write(query)

    async def claim(self, quiet_at: float, overdue_at: float, claim_s: float) -> list[Claimed]:
        """Some traces that have had no span since those times, and that nobody else is reading."""

        def query(db: Connection) -> list[Claimed]:
            now, room = self._database.clock(), _MOST_CLAIMED_BYTES
            claimed: dict[str, Claimed] = {}
            for state, since in (State.STALLED, overdue_at), (State.OPEN, quiet_at):
                due = (
                    select(traces)
                    .where(self._mine, traces.c.state == state, traces.c.seen_at <= since)
                    .where(traces.c.claimed_until <= now)
                    .order_by(traces.c.seen_at)
                    .limit(_MOST_CLAIMED - len(claimed))
                    .with_for_update(skip_locked=True)
                )
                for row in db.execute(due).all():
                    if room > 0:
                        room -= row.size
                        overdue = row.seen_at <= overdue_at
                        claimed[row.trace] = Claimed(row.trace, row.step, overdue, row.spoiled, [])
            if claimed:
                db.execute(
                    update(traces).where(_of(traces, self._monitor, claimed)),
                    {"claimed_until": now + claim_s},
                )
                bodies = select(spans.c.trace, spans.c.body).where(
                    _of(spans, self._monitor, claimed)
                )
                for trace, body in db.execute(bodies):
                    claimed[trace].spans.append(body)
            return list(claimed.values())

        return await self._database.write(query)

    async def settle(
        self, claimed: Sequence[Claimed], read: Mapping[str, Traced | Unread | None]
    ) -> list[Traced | Unread | None]:
        """Close those in `read`, and give what came of them. The others go on waiting.

        One that has changed since it was claimed, by a span or by another replica, is left alone.
        """
        steps = {each.trace: each.step for each in claimed}

        def query(db: Connection) -> list[Traced | Unread | None]:
            now, by_state = self._database.clock(), defaultdict(list)
            for trace, row in self._lock(db, steps).items():
                if row.step == steps[trace]:
                    by_state[State.CLOSED if trace in read else State.STALLED].append(trace)
            if stalled := by_state[State.STALLED]:
                waits = {"state": State.STALLED, "claimed_until": 0}
                db.execute(update(traces).where(_of(traces, self._monitor, stalled)), waits)
            outcomes = [read[trace] for trace in by_state[State.CLOSED]]
            self._mark(db, [t for t in by_state[State.CLOSED] if isinstance(read[t], Traced)])
            close(db, self._monitor, by_state[State.CLOSED], now)
            add_whole(db, self._monitor, [each for each in outcomes if each], now)
            return outcomes

        return await self._database.write(query)

    async def waiting_bytes(self) -> int:
        unread = select(func.sum(traces.c.size)).where(self._mine, traces.c.state < State.CLOSED)
        whole = select(func.sum(func.length(whole_traces.c.body))).where(
            whole_traces.c.monitor == self._monitor
        )
        return await self._database.read(
            lambda db: int(db.scalar(unread) or 0) + int(db.scalar(whole) or 0)
        )

    def _mark(self, db: Connection, episodes: Sequence[str]) -> None:
        if not episodes:
            return
        ids, held = defaultdict(list), select(spans.c.trace, spans.c.id)
        for trace, span in db.execute(held.where(_of(spans, self._monitor, episodes))):
            ids[trace].append(span)
        marks = [{"which": trace, "read_spans": marks_of(ids[trace])} for trace in episodes]
        db.execute(update(traces).where(self._mine, traces.c.trace == bindparam("which")), marks)

    def _withdraw(
        self, db: Connection, parts: Sequence[Part], found: Mapping[str, Any]
    ) -> dict[str, int]:
        partial = [
            part.trace
            for part in parts
            if (marks := found[part.trace].read_spans)
            and has_new(marks, part.spans.keys() - part.plain)
        ]
        return withdraw(db, self._monitor, partial)

    def _open(self, db: Connection, parts: Sequence[Part], state: State) -> dict[str, Any]:
        now, ids = self._database.clock(), sorted(part.trace for part in parts)
        blank = {"monitor": self._monitor, "state": state, "first_at": now, "seen_at": now}
        rows = [
            {**blank, "trace": trace, "step": 0, "size": 0, "claimed_until": 0} for trace in ids
        ]
        db.execute(upsert(db, traces).on_conflict_do_nothing(), rows)
        return self._lock(db, ids)

    def _lock(self, db: Connection, ids: Collection[str]) -> dict[str, Any]:
        """Always in one order, so that replicas do not deadlock."""
        rows = (
            select(traces)
            .where(_of(traces, self._monitor, ids))
            .order_by(traces.c.trace)
            .with_for_update()
        )
        return {row.trace: row for row in db.execute(rows)}

    def _touch(self) -> Any:
        return (
            update(traces)
            .where(self._mine, traces.c.trace == bindparam("which"))
            .values(step=traces.c.step + 1, seen_at=self._database.clock(), claimed_until=0)
        )

    def _span(self, trace: str, span: str, body: bytes | None) -> dict[str, Any]:
        return {
            "monitor": self._monitor,
            "trace": trace,
            "id": span,
            "version": _VERSION,
            "body": body,
        }


def close(db: Connection, monitor: str, ids: Sequence[str], now: float) -> None:
    """Of traces that the caller has locked, leave only the markers."""
    if ids:
        db.execute(
            update(traces)
            .where(_of(traces, monitor, ids))
            .values(state=State.CLOSED, step=traces.c.step + 1, seen_at=now, size=0)
        )
        db.execute(delete(spans).where(_of(spans, monitor, ids)))


def last_seen_at(db: Connection, monitors: Collection[str]) -> float | None:
    """When the newest span of an unread trace was stored."""
    unread = traces.c.monitor.in_(list(monitors)) & (traces.c.state < State.CLOSED)
    seen_at: float | None = db.scalar(select(func.max(traces.c.seen_at)).where(unread))
    return seen_at


def _of(table: Table, monitor: str, ids: Collection[str]) -> ColumnElement[bool]:
    return (table.c.monitor == monitor) & among(table.c.trace, ids)
