"""The store: the truth about every run, on SQLite or PostgreSQL."""

import datetime
import re
import time
from pathlib import Path
from typing import Self

from calibrant.shared.errors import BadInput, Unavailable
from calibrant.shared.ownership import EVERYTHING, View
from calibrant.shared.store.audit_log import AuditLog
from calibrant.shared.store.baselines import Baselines
from calibrant.shared.store.content import Content
from calibrant.shared.store.coordination import Leases, Paces
from calibrant.shared.store.database import Clock, Database
from calibrant.shared.store.deliveries import Deliveries
from calibrant.shared.store.draws import Draws
from calibrant.shared.store.faults import EarlierFaults
from calibrant.shared.store.findings import Findings
from calibrant.shared.store.ledger import Ledger
from calibrant.shared.store.migrations import is_readable, migrate, version_of
from calibrant.shared.store.monitored_rates import MonitoredRates
from calibrant.shared.store.outbox import Outbox
from calibrant.shared.store.parts import Parts
from calibrant.shared.store.results import Results
from calibrant.shared.store.rounds import Rounds
from calibrant.shared.store.row_indexes import RowIndexes
from calibrant.shared.store.rows import Rows
from calibrant.shared.store.run_list import RunList
from calibrant.shared.store.runs import Runs
from calibrant.shared.store.sealed import SealedScores
from calibrant.shared.store.sqlite import SQLite
from calibrant.shared.store.sqlite_reader import SQLiteReader
from calibrant.shared.store.suites import Suites
from calibrant.shared.store.trace_drops import TraceDrops
from calibrant.shared.store.work import OpenRows
from calibrant.shared.times import moment


class Store:
    """Whatever is found by id or by suite is found only within `view`. The rest needs a `Run`."""

    def __init__(self, database: Database, view: View = EVERYTHING) -> None:
        self.database = database
        self.view = view
        self.content = Content(database)
        self.parts = Parts(database)
        self.suites = Suites(database, view)
        self.draws = Draws(database)
        self.rounds = Rounds(database, view)
        self.runs = Runs(database, view)
        self.ledger = Ledger(database, view)
        self.work = OpenRows(database, self.ledger)
        self.rows = Rows(database)
        self.row_indexes = RowIndexes(database)
        self.faults = EarlierFaults(database)
        self.results = Results(database)
        self.monitored_rates = MonitoredRates(database, view)
        self.findings = Findings(database)
        self.sealed = SealedScores(database)
        self.baselines = Baselines(database, view)
        self.audit_log = AuditLog(database, view)
        self.outbox = Outbox(database)
        self.deliveries = Deliveries(database)
        self.trace_drops = TraceDrops(database)
        self.leases = Leases(database)
        self.run_list = RunList(database, self.leases, view)
        self.paces = Paces(database)

    @classmethod
    async def open(
        cls, url: str, *, patience_s: float = 60, clock: Clock = time.time, reading: bool = False
    ) -> Self:
        """Fail at once if the database is away now. Later, wait `patience_s` for it to return.

        A read-only one is refused, unless the caller is only `reading`.
        """
        database = _database_at(url)
        try:
            if (why := await database.why_read_only()) is None:
                await database.write(migrate)
            elif reading:
                if isinstance(database, SQLite):
                    database = SQLiteReader(Path(database.name))
                await _read_as_it_is(database, why)
            else:
                raise Unavailable(
                    f"Cannot use the database {database.name}: {why}, and this has to write to it. "
                    "Get write access, or name another in CALIBRANT_DATABASE_URL."
                )
        except BaseException:
            await database.close()
            raise
        database.clock, database.patience_s = clock, patience_s
        return cls(database)

    def seen_in(self, view: View) -> Self:
        return type(self)(self.database, view)

    def now(self) -> datetime.datetime:
        return moment(self.database.clock())

    async def ping(self) -> None:
        await self.database.ping()

    async def close(self) -> None:
        await self.database.close()


async def _read_as_it_is(database: Database, why: str) -> None:
    version = await database.read(version_of)
    if not is_readable(version):
        state = "holds no Calibrant store" if version is None else "has to be migrated first"
        raise Unavailable(f"Cannot use the database {database.name}: it {state}, and {why}.")
    database.schema = version


def _database_at(url: str) -> Database:
    if url.startswith("sqlite:///"):
        return SQLite(Path(url.removeprefix("sqlite:///")))
    if re.match(r"postgres(ql)?(\+\w+)?://", url):
        from calibrant.shared.store.postgresql import PostgreSQL

        return PostgreSQL(url)
    raise BadInput("CALIBRANT_DATABASE_URL must start with postgresql:// or sqlite:///")
