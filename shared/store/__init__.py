"""The store: the truth about every run, on SQLite or PostgreSQL."""

import datetime
import time
from pathlib import Path
from typing import Self

from sqlalchemy import select

from calibrant.shared.errors import BadInput
from calibrant.shared.store.baselines import Baselines
from calibrant.shared.store.content import Content
from calibrant.shared.store.coordination import Leases, Paces
from calibrant.shared.store.database import Clock, Database
from calibrant.shared.store.draws import Draws
from calibrant.shared.store.faults import EarlierFaults
from calibrant.shared.store.migrations import migrate
from calibrant.shared.store.outbox import Outbox
from calibrant.shared.store.results import Results
from calibrant.shared.store.rows import Rows
from calibrant.shared.store.runs import Runs
from calibrant.shared.store.sqlite import SQLite
from calibrant.shared.store.work import Ledger


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.content = Content(database)
        self.draws = Draws(database)
        self.runs = Runs(database)
        self.work = Ledger(database)
        self.rows = Rows(database)
        self.faults = EarlierFaults(database)
        self.results = Results(database)
        self.baselines = Baselines(database)
        self.outbox = Outbox(database)
        self.leases = Leases(database)
        self.paces = Paces(database)

    @classmethod
    async def open(cls, url: str, *, patience_s: float = 60, clock: Clock = time.time) -> Self:
        """Fail at once if the database is away now. Later, wait `patience_s` for it to return."""
        database = _database_at(url)
        database.clock = clock
        try:
            await database.write(migrate)
        except BaseException:
            await database.close()
            raise
        database.patience_s = patience_s
        return cls(database)

    def now(self) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(self.database.clock(), datetime.UTC)

    async def ping(self) -> None:
        await self.database.read(lambda db: db.scalar(select(1)))

    async def close(self) -> None:
        await self.database.close()


def _database_at(url: str) -> Database:
    if url.startswith("sqlite:///"):
        return SQLite(Path(url.removeprefix("sqlite:///")))
    if url.startswith(("postgresql://", "postgres://")):
        from calibrant.shared.store.postgresql import PostgreSQL

        return PostgreSQL(url)
    raise BadInput("CALIBRANT_DATABASE_URL must start with postgresql:// or sqlite:///")
