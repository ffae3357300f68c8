"""The records of labelling sheets. They outlive pruning, as a sheet may come back much later."""

import msgspec
from sqlalchemy import select

from calibrant.shared.calibration.draws import Draw
from calibrant.shared.calibration.stored import FORMAT_VERSION
from calibrant.shared.hashing import digest_bytes
from calibrant.shared.store.database import Database
from calibrant.shared.store.sql import upsert
from calibrant.shared.store.tables import answers

# Like the cache, they have a name of their own in the table of keyed bodies.
_SOURCE = f"draws/{FORMAT_VERSION}"


class Draws:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, draw: Draw) -> None:
        body, now = msgspec.json.encode(draw), self._database.clock()
        await self._database.write(
            lambda db: db.execute(
                upsert(db, answers)
                .values(hash=_SOURCE, key=digest_bytes(body), stored_at=now, body=body)
                .on_conflict_do_update(index_elements=["hash", "key"], set_={"stored_at": now})
            )
        )

    async def all(self) -> list[Draw]:
        """Oldest first."""
        query = (
            select(answers.c.body).where(answers.c.hash == _SOURCE).order_by(answers.c.stored_at)
        )
        bodies = await self._database.read(lambda db: db.scalars(query).all())
        return [msgspec.json.decode(body, type=Draw) for body in bodies]
