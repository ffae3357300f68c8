"""Bodies that a caller sends in several parts. No run pins a part, so `prune` deletes it."""

from typing import Literal

import msgspec
from sqlalchemy import Connection, delete, func, select

from calibrant.shared.hashing import digest, digest_bytes
from calibrant.shared.store.database import Database
from calibrant.shared.store.sql import upsert
from calibrant.shared.store.tables import documents


class Part(msgspec.Struct, frozen=True, kw_only=True):
    format_version: Literal[1] = 1
    caller: str
    after: str | None
    end: int
    """The size of the body up to here."""
    data: bytes


class Parts:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, part: Part, room_bytes: int) -> str:
        """Gives its key. The caller's oldest parts go, until all of theirs fit in `room_bytes`."""
        body, prefix, c = msgspec.json.encode(part), _prefix(part.caller), documents.c
        key = digest_bytes(body)
        so_far = func.sum(func.length(c.body)).over(order_by=(c.used_at.desc(), c.hash))
        held = select(c.hash, so_far.label("size")).where(c.hash.startswith(prefix)).subquery()
        oldest = select(held.c.hash).where(held.c.size > room_bytes, held.c.hash != prefix + key)

        def query(db: Connection) -> None:
            used = {"used_at": self._database.clock()}
            statement = upsert(db, documents).values(hash=prefix + key, body=body, **used)
            db.execute(statement.on_conflict_do_update(index_elements=["hash"], set_=used))
            db.execute(delete(documents).where(c.hash.in_(oldest)))

        await self._database.write(query)
        return key

    async def get(self, caller: str, key: str) -> Part | None:
        if not key.isalnum():  # A caller gives it, and PostgreSQL takes no NUL.
            return None
        query = select(documents.c.body).where(documents.c.hash == _prefix(caller) + key)
        body = await self._database.read(lambda db: db.scalar(query))
        return None if body is None else msgspec.json.decode(body, type=Part)


def _prefix(caller: str) -> str:
    return f"parts/{digest(caller)}/"
