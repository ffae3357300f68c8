"""The index of each run's rows. It can be made again from them, so none is ever missed."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress

from sqlalchemy import Connection, select

from calibrant.shared.errors import Unavailable
from calibrant.shared.runs import Run
from calibrant.shared.store.database import Database
from calibrant.shared.store.sql import upsert
from calibrant.shared.store.tables import row_indexes, runs

_KEPT_IN_MEMORY = 32


class RowIndexes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._made: dict[tuple[str, int, int], bytes] = {}
        self._making = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def put(self, run: Run, version: int, body: bytes) -> None:
        """It replaces the run's earlier one, unless the run has been resumed or pruned since."""
        values = {"revision": run.revision, "version": version, "body": body}
        current = select(runs.c.id).where(runs.c.id == run.id, runs.c.revision == run.revision)

        def query(db: Connection) -> None:
            if db.scalar(current.with_for_update()):
                record = upsert(db, row_indexes).values(run=run.id, **values)
                db.execute(record.on_conflict_do_update(index_elements=["run"], set_=values))

        await self._database.write(query)

    async def get(self, run: Run, version: int, make: Callable[[], Awaitable[bytes]]) -> bytes:
        """One that is absent is made. Where the store cannot take it, this process keeps it."""
        if (body := await self._stored(run, version)) is not None:
            return body
        key = run.id, run.revision, version
        async with self._making[run.id]:
            if (body := self._made.get(key)) is None:
                body = self._made[key] = await make()
                if len(self._made) > _KEPT_IN_MEMORY:
                    del self._made[next(iter(self._made))]
                with suppress(Unavailable):
                    await self.put(run, version, body)
        return body

    async def _stored(self, run: Run, version: int) -> bytes | None:
        if self._database.predates("0003"):
            return None
        query = select(row_indexes.c.body).filter_by(
            run=run.id, revision=run.revision, version=version
        )
        body: bytes | None = await self._database.read(lambda db: db.scalar(query))
        return body
