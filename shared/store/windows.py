"""Monitors' windows. One transaction numbers a window, takes its traces and stores its run."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from calibrant.shared.runs import Run
from calibrant.shared.store.database import Database
from calibrant.shared.store.run_queries import GOING
from calibrant.shared.store.runs import insert_run
from calibrant.shared.store.sql import among, upsert
from calibrant.shared.store.tables import monitors, runs, whole_traces
from calibrant.shared.traces.traced import Traced, Unread

_PAGE = 100
_IS_EPISODE = whole_traces.c.unread.is_(None)


class Next(NamedTuple):
    """A monitor's next window, as far as its episodes have come."""

    number: int
    traces: list[str]
    opened_at: float
    closes_at: float


class Waiting(NamedTuple):
    episodes: int
    unread: dict[str, int]
    open_runs: int
    windows: int
    """How many have been closed."""


def caller_of(monitor: str) -> str:
    return f"monitor:{monitor}"


class Windows:
    """One monitor's, of the traces that wait under that key."""

    def __init__(self, database: Database, monitor: str, key: str) -> None:
        self._database, self._monitor = database, monitor
        self._this, self._its = monitors.c.name == monitor, whole_traces.c.monitor == key
        self._count = select(monitors.c.windows).where(self._this)

    async def register(self, keep_days: float) -> None:
        """Its runs then expire even after it has left the operator's file."""
        first = {"name": self._monitor, "windows": 0, "keep_days": keep_days}

        def query(db: Connection) -> None:
            db.execute(upsert(db, monitors).on_conflict_do_nothing(), first)
            db.execute(update(monitors).where(self._this).values(keep_days=keep_days))

        await self._database.write(query)

    async def waiting(self) -> Waiting:
        reason = whole_traces.c.unread
        by_reason = select(reason, func.count()).where(self._its).group_by(reason).order_by(reason)
        going = GOING, runs.c.caller == caller_of(self._monitor)

        def query(db: Connection) -> Waiting:
            # First, so that `next` cannot number a window past runs that were not counted.
            windows = db.scalar(self._count) or 0
            open_runs = db.execute(select(func.count()).where(*going)).scalar_one()
            unread = dict(db.execute(by_reason).all())
            return Waiting(unread.pop(None, 0), unread, open_runs, windows)

        return await self._database.read(query)

    async def next(self, seen: Waiting, size: int, seconds: float) -> Next | None:
        """If another process closes a window after `seen`, `close` refuses this one."""
        order = whole_traces.c.whole_at, whole_traces.c.trace
        query = select(*order).where(self._its, _IS_EPISODE).order_by(*order).limit(size)
        if not (found := await self._database.read(lambda db: db.execute(query).all())):
            return None
        opened_at = found[0].whole_at
        traces = [each.trace for each in found if each.whole_at <= opened_at + seconds]
        closes_at = found[-1].whole_at if len(traces) == size else opened_at + seconds
        return Next(seen.windows + 1, traces, opened_at, closes_at)

    async def episodes(self, window: Next) -> AsyncIterator[list[Traced]]:
        """A page at a time, in the window's order."""
        for start in range(0, len(window.traces), _PAGE):
            page = window.traces[start : start + _PAGE]
            found = await self._bodies(page, _IS_EPISODE)
            yield [msgspec.json.decode(found[t], type=Traced) for t in page if t in found]

    async def _bodies(self, traces: Sequence[str], *only: ColumnElement[bool]) -> dict[str, bytes]:
        query = select(whole_traces.c.trace, whole_traces.c.body)
        query = query.where(self._its, among(whole_traces.c.trace, traces), *only)
        return dict(await self._database.read(lambda db: db.execute(query).all()))

    async def explanations(self) -> dict[str, str]:
        """For each reason that a waiting trace was not read for, what one of them says of it."""
        one_each = select(func.min(whole_traces.c.trace)).where(self._its, ~_IS_EPISODE)
        query = one_each.group_by(whole_traces.c.unread)
        found = await self._bodies(await self._database.read(lambda db: db.scalars(query).all()))
        unread = (msgspec.json.decode(body, type=Unread) for body in found.values())
        return {each.reason: each.detail for each in unread}

    async def close(self, window: Next, run: Run, explained: dict[str, str]) -> Run | None:
        """The run as stored, with the unread traces counted.

        None if another process was first, or late spans have withdrawn one of its episodes.
        """
        assert run.plan.monitor
        monitored, is_next = run.plan.monitor, monitors.c.windows == window.number - 1
        numbered = update(monitors).where(self._this, is_next).values(windows=window.number)
        beside = self._its, ~_IS_EPISODE, whole_traces.c.whole_at <= window.closes_at

        def query(db: Connection) -> Run | None:
            if not (self._hold(db, window.traces) and db.execute(numbered).rowcount):
                return None
            db.execute(delete(whole_traces).where(*self._waiting(window.traces)))
            taken = delete(whole_traces).where(*beside).returning(whole_traces.c.unread)
            unread = dict(sorted(Counter(db.scalars(taken)).items()))
            why = {reason: explained[reason] for reason in unread if reason in explained}
            plan = replace(run.plan, monitor=replace(monitored, unread=unread, why_unread=why))
            if not insert_run(db, stored := replace(run, plan=plan), None):
                raise RuntimeError(f"window {window.number} of {self._monitor} already has a run")
            return stored

        return await self._database.write(query)

    def _hold(self, db: Connection, traces: Sequence[str]) -> bool:
        """Locks these episodes, and says whether they all still wait."""
        waiting = select(whole_traces.c.trace).where(*self._waiting(traces))
        held = db.execute(waiting.order_by(whole_traces.c.trace).with_for_update()).all()
        return len(held) == len(traces)

    def _waiting(self, traces: Sequence[str]) -> tuple[ColumnElement[bool], ...]:
        return self._its, _IS_EPISODE, among(whole_traces.c.trace, traces)
