"""Suites that were pushed. Every version is kept, and none is ever changed."""

from typing import Any

import msgspec
from sqlalchemy import Connection, Select, select

from calibrant.shared.calibration.history import History
from calibrant.shared.hashing import digest_bytes
from calibrant.shared.ownership import View
from calibrant.shared.store.audit_log import record
from calibrant.shared.store.database import Database
from calibrant.shared.store.sql import upsert
from calibrant.shared.store.tables import suite_versions as versions
from calibrant.shared.store.visibility import seen
from calibrant.shared.suite.versions import SuiteVersion
from calibrant.shared.times import moment

_ABOUT = select(
    versions.c.version, versions.c.content, versions.c.pushed_at, versions.c.pushed_by
).order_by(versions.c.version.desc())


class Suites:
    def __init__(self, database: Database, view: View) -> None:
        self._database, self._view = database, view

    async def add(
        self, name: str, version: int, body: bytes, history: History, by: str | None
    ) -> bool:
        """False if that number is taken. Its caller then reads the winner, and decides anew."""
        suite, content = self._view.full_name(name), digest_bytes(body)

        def query(db: Connection) -> bool:
            now = self._database.clock()
            insert = upsert(db, versions).values(
                suite=suite,
                version=version,
                content=content,
                pushed_at=now,
                pushed_by=by,
                body=body,
                history=msgspec.json.encode(history),
            )
            if db.scalar(insert.on_conflict_do_nothing().returning(versions.c.version)) is None:
                return False
            about = {"version": version, "content": content}
            record(db, now, "suite.pushed", suite=suite, caller=by, run=None, **about)
            return True

        return await self._database.write(query)

    async def names(self) -> list[str]:
        query = select(versions.c.suite).distinct().where(seen(self._view, versions.c.suite))
        found = await self._database.read(lambda db: db.scalars(query).all())
        return sorted(map(self._view.name, found))

    async def versions(self, name: str) -> list[SuiteVersion]:
        """Newest first."""
        return list(map(_version, await self._rows(_ABOUT, name)))

    async def version(self, name: str, number: int | None = None) -> SuiteVersion | None:
        """Without a number, the current one."""
        query = _ABOUT if number is None else _ABOUT.where(versions.c.version == number)
        return next(map(_version, await self._rows(query.limit(1), name)), None)

    async def body(self, name: str, number: int) -> bytes:
        [found] = await self._rows(select(versions.c.body).filter_by(version=number), name)
        return bytes(found.body)

    async def history(self, name: str, number: int) -> History:
        """Up to that version, and with it."""
        [found] = await self._rows(select(versions.c.history).filter_by(version=number), name)
        return msgspec.json.decode(found.history, type=History)

    async def _rows(self, query: Select[Any], name: str) -> Any:
        named = versions.c.suite == self._view.full_name(name)
        query = query.where(named, seen(self._view, versions.c.suite))
        return await self._database.read(lambda db: db.execute(query).all())


def _version(stored: Any) -> SuiteVersion:
    at = stored.pushed_at
    return SuiteVersion(
        version=stored.version,
        content=stored.content,
        pushed_at=None if at is None else moment(at),
        pushed_by=stored.pushed_by,
    )
