"""What a monitor's spans, waiting traces and counts of drops are stored under.

A monitor has a key for each team that it has served, so no team gets another's traces, even from
replicas with different files. The first key is the monitor's name.
"""

from sqlalchemy import Connection, select, update

from calibrant.shared.ownership import View
from calibrant.shared.store.sql import upsert
from calibrant.shared.store.tables import trace_keys


def key_of(db: Connection, monitor: str, suite: str, owner: View) -> str:
    """`suite` is the full name of the one that it has now, and `owner` is that suite's team."""
    key, tried = monitor, 1
    known = select(trace_keys.c.key, trace_keys.c.suite).where(trace_keys.c.monitor == monitor)
    known = known.order_by(trace_keys.c.suite != suite, trace_keys.c.key)
    while not (own := [k for k, was in db.execute(known) if was == suite or owner.sees(was)]):
        new = {"key": key, "monitor": monitor, "suite": suite}
        db.execute(upsert(db, trace_keys).on_conflict_do_nothing(), new)
        tried += 1
        key = f"{monitor}/{tried}"
    found: str = own[0]
    db.execute(update(trace_keys).where(trace_keys.c.key == found).values(suite=suite))
    return found
