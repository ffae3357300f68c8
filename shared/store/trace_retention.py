"""Deletes spans, waiting traces and markers once they have had their time."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, delete, func, select

from calibrant.shared.store.spans import State, close
from calibrant.shared.store.tables import trace_drops, traces, whole_traces
from calibrant.shared.times import DAY_S

_AT_ONCE = 500


class Expired(NamedTuple):
    traces: int
    more: bool


def expire(db: Connection, monitor: str, before: float, now: float) -> Expired:
    """One batch. A marker stays a day longer, for senders whose clocks are ahead."""
    mine = traces.c.monitor == monitor
    old = select(traces.c.trace).where(
        mine, traces.c.state < State.CLOSED, traces.c.first_at < before
    )
    unread = db.scalars(old.limit(_AT_ONCE).with_for_update(skip_locked=True)).all()
    close(db, monitor, unread, now)
    whole = _delete(db, whole_traces, monitor, whole_traces.c.whole_at < before)
    spent = (traces.c.state == State.CLOSED) & (traces.c.seen_at < before - DAY_S)
    markers = _delete(db, traces, monitor, spent)
    return Expired(len(unread) + whole, _AT_ONCE in (len(unread), whole, markers))


def other_monitors(db: Connection, known: Collection[str]) -> set[str]:
    """Those that have traces. It steps from name to name, since markers may be millions."""
    found = set()
    for table in traces, whole_traces:
        name = ""
        while name := db.scalar(select(func.min(table.c.monitor)).where(table.c.monitor > name)):
            found.add(name)
    return found.difference(known)


def forget_drops(db: Connection, known: Collection[str], before: float) -> None:
    gone = trace_drops.c.monitor.not_in(list(known)) & (trace_drops.c.last_at < before)
    db.execute(delete(trace_drops).where(gone))


def _delete(db: Connection, table: Table, monitor: str, old: ColumnElement[bool]) -> int:
    mine = table.c.monitor == monitor
    some = db.scalars(select(table.c.trace).where(mine, old).limit(_AT_ONCE)).all()
    return db.execute(delete(table).where(mine, table.c.trace.in_(some))).rowcount if some else 0
