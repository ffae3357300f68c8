"""The webhooks' part of the outbox: a row for each event and each webhook that wants it.

The api lists its webhooks here, so that a service which cannot read the operator's file, such as
the gate, still knows whom an event is for.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, delete, func, select, update

from calibrant.shared.messages import Event, type_of
from calibrant.shared.store.database import Database
from calibrant.shared.store.sql import upsert
from calibrant.shared.store.tables import deliveries, webhooks
from calibrant.shared.times import DAY_S

# A replica that was started with another file may be restarting, or being rolled back to.
_UNLISTED_S = 3600
# A finished row is kept without its body, so that the same event is not queued again.
_REMEMBERED_S = DAY_S
_PENDING = deliveries.c.due_at.is_not(None)


class Subscription(NamedTuple):
    key: str
    team: str | None
    events: tuple[str, ...] | None


class Attempt(NamedTuple):
    """A delivery that one process has taken."""

    webhook: str
    id: str
    body: bytes
    stored_at: float
    number: int


class Backlog(NamedTuple):
    events: int = 0
    oldest_s: float = 0


def queue(db: Connection, event_id: str, event: Event, now: float) -> None:
    """In the transaction that causes the event."""
    for_its_team = webhooks.c.team.is_(None) | (webhooks.c.team == (event.team or None))
    keys = [
        key
        for key, types in db.execute(select(webhooks.c.key, webhooks.c.events).where(for_its_team))
        if types is None or type_of(event) in types.split()
    ]
    if keys:
        body = msgspec.json.encode(event)
        row = {"id": event_id, "stored_at": now, "due_at": now, "attempts": 0, "body": body}
        statement = upsert(db, deliveries).on_conflict_do_nothing()
        db.execute(statement, [row | {"webhook": key} for key in keys])


class Deliveries:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def subscribe(self, wanted: Collection[Subscription]) -> None:
        """From now on, and until no api has asked for them for an hour."""

        def query(db: Connection) -> None:
            for key, team, events in sorted(wanted):
                types = events and " ".join(events)
                row = {"team": team, "events": types, "listed_at": self._database.clock()}
                statement = upsert(db, webhooks).values(key=key, **row)
                db.execute(statement.on_conflict_do_update(index_elements=["key"], set_=row))

        await self._database.write(query)

    async def queue(self, event_id: str, event: Event) -> None:
        """For an event that changes nothing else in the store."""
        await self._database.write(lambda db: queue(db, event_id, event, self._database.clock()))

    async def due(self) -> dict[str, int]:
        """How many deliveries could be taken now, by webhook."""
        query = select(deliveries.c.webhook, func.count()).group_by(deliveries.c.webhook)
        query = query.where(deliveries.c.due_at <= self._database.clock())
        return await self._database.read(lambda db: dict(db.execute(query).all()))

    async def take(self, webhook: str, seconds: float) -> Attempt | None:
        """The one that is longest due. It falls due again after `seconds`, in case we die."""

        def query(db: Connection) -> Attempt | None:
            now, c = self._database.clock(), deliveries.c
            first = select(c.webhook, c.id, c.body, c.stored_at, c.attempts + 1)
            first = first.where(c.webhook == webhook, c.due_at <= now).order_by(c.due_at).limit(1)
            if (found := db.execute(first.with_for_update(skip_locked=True)).first()) is None:
                return None
            attempt = Attempt(*found)
            db.execute(_change(attempt).values(due_at=now + seconds, attempts=attempt.number))
            return attempt

        return await self._database.write(query)

    async def postpone(self, attempt: Attempt, seconds: float) -> None:
        still_ours = _change(attempt).where(_PENDING, deliveries.c.attempts == attempt.number)
        statement = still_ours.values(due_at=self._database.clock() + seconds)
        await self._database.write(lambda db: db.execute(statement))

    async def finish(self, attempt: Attempt) -> None:
        statement = _change(attempt).values(due_at=None, body=None)
        await self._database.write(lambda db: db.execute(statement))

    async def backlogs(self) -> dict[str, Backlog]:
        query = select(deliveries.c.webhook, func.count(), func.min(deliveries.c.stored_at))
        query = query.where(_PENDING).group_by(deliveries.c.webhook)
        found = await self._database.read(lambda db: db.execute(query).all())
        now = self._database.clock()
        return {key: Backlog(count, max(now - oldest, 0)) for key, count, oldest in found}

    async def sweep(self) -> list[str]:
        """Forget old rows and removed webhooks. Gives the webhook of each event left unsent."""

        def query(db: Connection) -> list[str]:
            now, c = self._database.clock(), deliveries.c
            db.execute(delete(webhooks).where(webhooks.c.listed_at < now - _UNLISTED_S))
            db.execute(delete(deliveries).where(~_PENDING, c.stored_at < now - _REMEMBERED_S))
            unwanted = delete(deliveries).where(_PENDING, c.webhook.not_in(select(webhooks.c.key)))
            return list(db.scalars(unwanted.returning(c.webhook)))

        return await self._database.write(query)


def _change(attempt: Attempt) -> Any:
    its_row = (deliveries.c.webhook == attempt.webhook) & (deliveries.c.id == attempt.id)
    return update(deliveries).where(its_row)
