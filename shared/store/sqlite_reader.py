"""A SQLite store that this process may read and not write."""

import asyncio
import sqlite3
from pathlib import Path

from sqlalchemy import NullPool, create_engine

from calibrant.shared.store.database import Query, T
from calibrant.shared.store.migrations import migrate
from calibrant.shared.store.sqlite import SQLiteFile

_Marks = list[tuple[int, int, int] | None]


class SQLiteReader(SQLiteFile):
    """Leaves no file behind, and sees what the store's owner writes meanwhile.

    SQLite reads a write-ahead log through two files beside the database, which last as long as
    a writer has it open. Where they are absent, a reader would make them, and the owner could
    then not write. So it reads without locks, and asks again if the files changed under it.
    """

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path.resolve()
        self._marks: _Marks = []
        self._engine = create_engine("sqlite://", creator=self._connect, poolclass=NullPool)

    def _connect(self) -> sqlite3.Connection:
        database, log, index = self._marks
        if not database:
            return sqlite3.connect(":memory:")
        # A log without its index is a copy's. An exclusive reader keeps the index in memory.
        mode = "immutable=1" if not log else "mode=ro" if index else "mode=ro&vfs=unix-none"
        address = f"{self._path.as_uri()}?{mode}"
        connection = sqlite3.connect(address, timeout=self._retry_s, uri=True)
        if log and not index:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        return connection

    async def _run(self, query: Query[T], *, write: bool) -> T:
        if write:
            raise sqlite3.OperationalError("it is read-only")
        while True:
            await asyncio.sleep(0)
            self._marks = self._look()
            try:
                with self._engine.connect() as db:
                    if not self._marks[0]:
                        migrate(db)  # A store that was never made is an empty one.
                    result = query(db)
            except Exception:  # A page that was half written may cause any.
                if self._look() == self._marks:
                    raise
            else:
                if all(self._marks) or self._look() == self._marks:
                    return result

    def _look(self) -> _Marks:
        return [_mark(Path(f"{self._path}{suffix}")) for suffix in ("", "-wal", "-shm")]

    async def why_read_only(self) -> str | None:
        return "it was opened to be read"

    async def close(self) -> None:
        """No connection outlasts its query."""


def _mark(path: Path) -> tuple[int, int, int] | None:
    """Changes when the file does."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
