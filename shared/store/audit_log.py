"""Who did what, when. Entries are only ever added, and outlive the runs that they tell of."""

import uuid
from typing import Any, get_args

import msgspec
from sqlalchemy import Connection, bindparam, insert, literal, select, tuple_

from calibrant.shared.audit_entries import Action, AuditEntry, AuditPage, AuditQuery
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import excerpt, suggest
from calibrant.shared.ownership import View
from calibrant.shared.runs import Run
from calibrant.shared.store.database import Database
from calibrant.shared.store.sql import upsert
from calibrant.shared.store.tables import audit_log, people
from calibrant.shared.store.visibility import seen
from calibrant.shared.times import moment

_PERSON = select(people.c.person).where(people.c.caller == bindparam("of"))
_ADD = insert(audit_log).values(person=_PERSON.scalar_subquery())


def record(
    db: Connection,
    now: float,
    action: Action,
    *,
    suite: str,
    caller: str | None = None,
    run: str | None = None,
    **detail: object,
) -> None:
    """In the transaction of what it tells of. `suite` is a full name, and says whose it is."""
    entry = {"at": now, "action": action, "caller": caller, "suite": suite, "run_id": run}
    entry |= {"id": uuid.uuid4().hex, "of": caller}
    db.execute(_ADD, entry | {"detail": msgspec.json.encode(detail)})


def record_of(
    db: Connection, now: float, action: Action, run: Run, caller: str | None, **detail: object
) -> None:
    record(db, now, action, suite=run.plan.full_name, caller=caller, run=run.id, **detail)


class AuditLog:
    def __init__(self, database: Database, view: View) -> None:
        self._database, self._view = database, view

    async def introduce(self, caller: str, person: str) -> None:
        """The caller's entries name this person from now on."""
        if await self._database.read(lambda db: db.scalar(_PERSON, {"of": caller})) != person:
            await self._database.write(
                lambda db: db.execute(
                    upsert(db, people)
                    .values(caller=caller, person=person)
                    .on_conflict_do_update(index_elements=["caller"], set_={"person": person})
                )
            )

    async def refusal(self, caller: str, **detail: object) -> None:
        """It is filed with the caller's own team, whatever suite they asked for."""
        own, now = self._view.full_name(""), self._database.clock()
        await self._database.write(
            lambda db: record(
                db, now, "request.refused", suite=own, caller=caller, run=None, **detail
            )
        )

    async def page(self, wanted: AuditQuery) -> AuditPage:
        # An empty page for a misspelt action would say that nobody had done it.
        if wanted.action and wanted.action not in (actions := get_args(Action)):
            message = f"there is no action {excerpt(wanted.action)}"
            raise BadInput(Problem(message, field="action", remedy=suggest(wanted.action, actions)))
        if self._database.predates("0004"):
            return AuditPage([], None)
        log = audit_log.c
        query = select(audit_log).where(seen(self._view, log.suite))
        for value, column in (
            (wanted.action, log.action),
            (wanted.suite and self._view.full_name(wanted.suite), log.suite),
            (wanted.run, log.run_id),
        ):
            query = query.where(column == value) if value else query
        if wanted.caller:
            query = query.where((log.caller == wanted.caller) | (log.person == wanted.caller))
        if wanted.after:
            last = audit_log.alias().c
            at = select(last.at).where(last.id == wanted.after, seen(self._view, last.suite))
            query = query.where(
                tuple_(log.at, log.id)
                < tuple_(at.scalar_subquery(), literal(wanted.after, log.id.type))
            )
        query = query.order_by(log.at.desc(), log.id.desc()).limit(wanted.limit + 1)
        found = await self._database.read(lambda db: db.execute(query).all())
        entries = [self._entry(stored) for stored in found[: wanted.limit]]
        return AuditPage(entries, entries[-1].id if len(found) > wanted.limit else None)

    def _entry(self, stored: Any) -> AuditEntry:
        return AuditEntry(
            id=stored.id,
            at=moment(stored.at),
            action=stored.action,
            caller=stored.caller,
            person=stored.person,
            suite=self._view.name(stored.suite) or None,
            run=stored.run_id,
            detail=msgspec.json.decode(stored.detail),
        )
