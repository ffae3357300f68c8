"""The database of a single machine."""

import asyncio
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from calibrant.shared.errors import Unavailable
from calibrant.shared.store.database import Database, Query, T

_OLDEST = (3, 35)
"""The first with RETURNING."""


class SQLiteFile(Database):
    """Another process may hold the file for a moment, and is waited for."""

    _errors = (DBAPIError, sqlite3.Error, OSError)
    _retry_s = 0.01
    patience_s = 30

    def _passing(self, error: BaseException) -> bool:
        return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


class _Write(NamedTuple):
    query: Query[Any]
    result: asyncio.Future[Any]


class SQLite(SQLiteFile):
    """One connection. Statements run on the event loop, and the wait for the disk on a thread.

    sqlite3 gives up the GIL for every row, and a thread would wait to get it back each time. The
    writes that arrive during one commit share the next.
    """

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path.absolute()
        self._engine = create_engine("sqlite://", creator=self._connect, poolclass=NullPool)
        self._connection: Connection | None = None
        self._turn = asyncio.Lock()
        self._writes: list[_Write] = []
        self._writer: asyncio.Task[None] | None = None

    def _connect(self) -> sqlite3.Connection:
        _check_library()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(
            self._path, timeout=self._retry_s, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        return connection

    async def _run(self, query: Query[T], *, write: bool) -> T:
        db = self._connection = self._connection or self._engine.connect()
        if not write:
            await asyncio.sleep(0)
            async with self._turn:
                return query(db)
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._writes.append(_Write(query, result))
        # A task of its own, so that a caller that is cancelled leaves no commit half done.
        self._writer = self._writer or asyncio.create_task(self._write(db))
        return await result

    async def _write(self, db: Connection) -> None:
        while self._writes:
            async with self._turn:
                writes, self._writes = self._writes, []
                await self._commit(db, writes)
            await asyncio.sleep(0)  # Callers with more to write then join the next commit.
        self._writer = None

    async def _commit(self, db: Connection, writes: list[_Write]) -> None:
        """If they fail together, each is tried alone."""
        try:
            driver: Any = db.connection.dbapi_connection
            with driver:
                # A deferred transaction fails at its first write if another process wrote since.
                driver.execute("BEGIN IMMEDIATE")
                results = [write.query(db) for write in writes]
                await asyncio.get_running_loop().run_in_executor(None, driver.commit)
        except Exception as error:
            if len(writes) > 1:
                for write in writes:
                    await self._commit(db, [write])
            elif not writes[0].result.cancelled():
                writes[0].result.set_exception(error)
        else:
            for write, result in zip(writes, results, strict=True):
                if not write.result.cancelled():
                    write.result.set_result(result)

    async def why_read_only(self) -> str | None:
        """Known without opening it, which would leave files that its owner cannot write."""
        for suffix in ("", "-wal", "-shm"):
            file = Path(f"{os.path.realpath(self._path)}{suffix}")
            # What does not exist yet has to be made in its folder.
            nearest = next(path for path in (file, *file.parents) if os.access(path, os.F_OK))
            # Another process may have just removed its log.
            if not os.access(nearest, os.W_OK) and os.access(nearest, os.F_OK):
                return f"{nearest} cannot be written"
        return None

    async def close(self) -> None:
        if self._writer:
            await asyncio.shield(self._writer)
        if self._connection:
            self._connection.close()
            self._connection = None


def _check_library() -> None:
    if sqlite3.sqlite_version_info >= _OLDEST and _has_json():
        return
    lack = "" if sqlite3.sqlite_version_info < _OLDEST else ", built without them"
    raise Unavailable(
        f"Calibrant needs SQLite {_OLDEST[0]}.{_OLDEST[1]} or later with its JSON functions, and "
        f"this Python has {sqlite3.sqlite_version}{lack}. Use a Python with a newer SQLite, such "
        "as uv's or conda's, or name a PostgreSQL database in CALIBRANT_DATABASE_URL."
    )


def _has_json() -> bool:
    """A build had to ask for them until 3.38."""
    with closing(sqlite3.connect(":memory:")) as probe:
        try:
            probe.execute("SELECT value FROM json_each('[]')")
        except sqlite3.OperationalError:
            return False
    return True
