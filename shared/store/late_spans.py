"""What becomes of an episode when more of its trace comes after it was read."""

import hashlib
from collections.abc import Iterable, Sequence

import msgspec
from sqlalchemy import Connection, select, update

from calibrant.shared.rows import ANSWERED
from calibrant.shared.store.tables import traces, whole_traces
from calibrant.shared.traces.traced import Traced, Unread

WITHDRAWN = "late_spans"
"""The episode still waited for its window, and is now unread."""
SCORED_IN_PART = "scored_in_part"
"""A window had taken it."""
_WHY = (
    "More of the agent's spans came after the trace was read. Raise the monitor's `quiet_s` "
    "above the delay of the slowest exporter."
)
_MARK_BYTES = 4


def marks_of(ids: Iterable[str]) -> bytes:
    """Enough to tell a repeated span from a new one, at half the size of its id."""
    return b"".join(_mark(each) for each in ids)


def has_new(marks: bytes, ids: Iterable[str]) -> bool:
    known = {marks[at : at + _MARK_BYTES] for at in range(0, len(marks), _MARK_BYTES)}
    return any(_mark(each) not in known for each in ids)


def withdraw(db: Connection, monitor: str, ids: Sequence[str]) -> dict[str, int]:
    """Make these episodes unread, unless a window has taken them, and count each kind.

    The caller has locked their markers.
    """
    if not ids:
        return {}
    markers = update(traces).where(traces.c.monitor == monitor, traces.c.trace.in_(ids))
    db.execute(markers.values(read_spans=None))
    mine = whole_traces.c.monitor == monitor
    query = select(whole_traces).where(mine, whole_traces.c.trace.in_(ids))
    waiting = db.execute(query.with_for_update(skip_locked=True)).all()
    for row in waiting:
        # One with no answer stays, or late spans would hide crashes.
        if msgspec.json.decode(row.body, type=Traced).answer.status in ANSWERED:
            body = msgspec.json.encode(Unread(trace=row.trace, reason=WITHDRAWN, detail=_WHY))
            this = update(whole_traces).where(mine, whole_traces.c.trace == row.trace)
            db.execute(this.values(unread=WITHDRAWN, body=body))
    return {WITHDRAWN: len(waiting), SCORED_IN_PART: len(ids) - len(waiting)}


def _mark(span: str) -> bytes:
    return hashlib.blake2b(span.encode(), digest_size=_MARK_BYTES).digest()
