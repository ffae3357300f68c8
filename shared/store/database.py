"""Transactions on SQLite or PostgreSQL.

A query is a plain function of a connection, so both databases run the same code. It may be run
again after a lost connection, even if it had committed, and must be safe to repeat.
"""

import asyncio
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from calibrant.shared.errors import BadInput, Unavailable

T = TypeVar("T")
Query = Callable[[Connection], T]


class Database(ABC):
    patience_s: float = 0
    """How long a query is repeated while the database cannot be reached."""
    name: str
    _errors: tuple[type[Exception], ...]
    _retry_s = 0.25

    async def read(self, query: Query[T]) -> T:
        return await self._persist(query, write=False)

    async def write(self, query: Query[T]) -> T:
        """Run the query in one transaction, and return once that is durable."""
        return await self._persist(query, write=True)

    async def _persist(self, query: Query[T], *, write: bool) -> T:
        deadline = time.monotonic() + self.patience_s
        while True:
            try:
                return await self._run(query, write=write)
            except self._errors as error:
                cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
                if not self._passing(cause) or time.monotonic() >= deadline:
                    reason = str(cause) or type(cause).__name__
                    raise Unavailable(f"Cannot use the database {self.name}: {reason}") from error
            await asyncio.sleep(self._retry_s)

    @abstractmethod
    async def _run(self, query: Query[T], *, write: bool) -> T: ...

    @abstractmethod
    def _passing(self, error: BaseException) -> bool:
        """Whether the same query may work in a moment."""

    @abstractmethod
    async def close(self) -> None: ...


class _Write(NamedTuple):
    query: Query[Any]
    result: asyncio.Future[Any]


class SQLite(Database):
    """One connection. Statements run on the event loop, and the wait for the disk on a thread.

    sqlite3 gives up the GIL for every row, and a thread would wait to get it back each time. The
    writes that arrive during one commit share the next.
    """

    _errors = (DBAPIError, sqlite3.Error, OSError)
    _retry_s = 0.01
    patience_s = 30

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path.absolute()
        self._engine = create_engine("sqlite://", creator=self._connect, poolclass=NullPool)
        self._connection: Connection | None = None
        self._turn = asyncio.Lock()
        self._writes: list[_Write] = []
        self._writer: asyncio.Task[None] | None = None

    def _connect(self) -> sqlite3.Connection:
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

    def _passing(self, error: BaseException) -> bool:
        return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")

    async def close(self) -> None:
        if self._writer:
            await asyncio.shield(self._writer)
        if self._connection:
            self._connection.close()
            self._connection = None


class PostgreSQL(Database):
    def __init__(self, url: str) -> None:
        import asyncpg
        from sqlalchemy.ext.asyncio import create_async_engine

        async def connect() -> Any:
            # asyncpg reads the URL itself, so libpq's sslmode and sslrootcert work. `work` is
            # tiny when its statements are planned and full of dead rows soon after, which makes
            # a cached sequential scan ruinous; every query here has an index.
            settings = {"enable_seqscan": "off", "jit": "off", "application_name": "calibrant"}
            try:
                return await asyncpg.connect(
                    url, timeout=10, command_timeout=300, server_settings=settings
                )
            except OSError:  # A certificate that is not trusted is a ValueError too.
                raise
            except ValueError as error:
                raise BadInput("CALIBRANT_DATABASE_URL is not a valid PostgreSQL URL") from error

        self.name = "at " + url.partition("://")[2].rpartition("@")[2].partition("?")[0]
        self._errors = (DBAPIError, OSError, asyncpg.PostgresError, asyncpg.InterfaceError)
        self._engine = create_async_engine(
            "postgresql+asyncpg://", async_creator=connect, max_overflow=0, pool_timeout=600
        )
        self._reader = self._engine.execution_options(isolation_level="AUTOCOMMIT")

    async def _run(self, query: Query[T], *, write: bool) -> T:
        async with self._engine.begin() if write else self._reader.connect() as db:
            return await db.run_sync(query)

    def _passing(self, error: BaseException) -> bool:
        # No SQLSTATE means that the server never answered. The classes are: connection,
        # deadlock, resources, shutdown, and read-only during a failover.
        state = getattr(error, "sqlstate", None)
        return not state or state.startswith(("08", "40", "53", "57", "25006"))

    async def close(self) -> None:
        await self._engine.dispose()


def database_at(url: str) -> Database:
    if url.startswith("sqlite:///"):
        return SQLite(Path(url.removeprefix("sqlite:///")))
    if url.startswith(("postgresql://", "postgres://")):
        return PostgreSQL(url)
    raise BadInput("CALIBRANT_DATABASE_URL must start with postgresql:// or sqlite:///")
