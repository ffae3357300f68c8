"""Monitors' rates and alarms. Replicas take turns at a monitor by locking its row."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Table, insert, select, update

from calibrant.shared.drift.measuring import Measurements
from calibrant.shared.drift.model import MonitoredRate, MonitorRates, RatePoint
from calibrant.shared.drift.watching import Alarm, Watch
from calibrant.shared.errors import NotFound
from calibrant.shared.files.problems import excerpt
from calibrant.shared.ownership import View
from calibrant.shared.runs import Run
from calibrant.shared.store.audit_log import record
from calibrant.shared.store.database import Database
from calibrant.shared.store.outbox import Letter, post
from calibrant.shared.store.sql import upsert
from calibrant.shared.store.tables import rate_watches, rate_windows
from calibrant.shared.store.visibility import seen

_VERSION = 1
_Points = dict[str, RatePoint]


def count_window(db: Connection, run: Run, found: Measurements, now: float) -> list[Letter]:
    """In the transaction of the run's verdict. Gives the events to publish."""
    plan = run.plan
    assert plan.monitor
    suite, monitor, number = plan.full_name, plan.monitor.name, plan.monitor.window
    key = {"suite": suite, "monitor": monitor}
    first = msgspec.json.encode(Watch(monitor=monitor, suite=plan.suite))
    db.execute(upsert(db, rate_watches).on_conflict_do_nothing(), key | {"body": first})
    watch = _locked(db, suite, monitor)
    watch.team = plan.team
    points, events = watch.count(run.id, plan.monitor, found)
    row = {"number": number, "version": _VERSION, "body": msgspec.json.encode(points)}
    db.execute(insert(rate_windows), key | row)
    return _save(db, suite, watch, events, now)


class MonitoredRates:
    """A monitor is found under its suite's full name, and only within the view."""

    def __init__(self, database: Database, view: View) -> None:
        self._database, self._view = database, view

    async def of_suite(
        self, name: str, windows: int, before: int | None = None
    ) -> list[MonitorRates]:
        suite = self._view.full_name(name)
        return await self._read(rate_watches.c.suite == suite, windows, before)

    async def of_monitor(
        self, suite: str, monitor: str, windows: int = 0, before: int | None = None
    ) -> MonitorRates:
        """With no rates until its first window is decided."""
        found = await self._read(_of(rate_watches, suite, monitor), windows, before)
        none = MonitorRates(
            monitor=monitor, suite=self._view.name(suite), latest_window=0, rates=()
        )
        return found[0] if found else none

    async def accept(
        self, suite: str, monitor: str, measure: str, caller: str, team: str | None
    ) -> list[Letter]:
        """Take a rate's present level as its usual one. Gives the events to publish."""

        def query(db: Connection) -> list[Letter]:
            watch, now = _locked(db, suite, monitor), self._database.clock()
            watch.team = team or msgspec.UNSET  # The suite may have moved since its last window.
            was = watch.rates[measure].shown(measure)
            events = watch.accept(measure)
            said = {"monitor": monitor, "measure": measure, "reference": was.reference}
            record(db, now, "level.accepted", suite=suite, caller=caller, run=None, **said)
            return _save(db, suite, watch, events, now)

        rates = (await self.of_monitor(suite, monitor)).rates
        if measure not in (known := [rate.measure for rate in rates if rate.state != "removed"]):
            has = f"It has {', '.join(known)}." if known else "It has none yet."
            raise NotFound(f"The monitor {monitor} has no rate {excerpt(measure)}. {has}")
        return await self._database.write(query)

    async def _read(
        self, which: ColumnElement[bool], windows: int, before: int | None
    ) -> list[MonitorRates]:
        watches = select(rate_watches.c.suite, rate_watches.c.body)
        watches = watches.where(which, seen(self._view, rate_watches.c.suite))

        def query(db: Connection) -> list[MonitorRates]:
            return [
                self._shown(db, suite, msgspec.json.decode(body, type=Watch), windows, before)
                for suite, body in db.execute(watches.order_by(rate_watches.c.monitor)).all()
            ]

        return [] if self._database.predates("0005") else await self._database.read(query)

    def _shown(
        self, db: Connection, suite: str, watch: Watch, windows: int, before: int | None
    ) -> MonitorRates:
        c = rate_windows.c
        query = select(c.number, c.body).where(_of(rate_windows, suite, watch.monitor))
        query = query if before is None else query.where(c.number < before)
        rows = (
            db.execute(query.order_by(c.number.desc()).limit(windows + 1)).all() if windows else []
        )
        history = [msgspec.json.decode(body, type=_Points) for _, body in reversed(rows[:windows])]

        def with_history(rate: MonitoredRate) -> MonitoredRate:
            return replace(
                rate, windows=tuple(w[rate.measure] for w in history if rate.measure in w)
            )

        return MonitorRates(
            monitor=watch.monitor,
            suite=self._view.name(suite),
            latest_window=watch.latest,
            rates=tuple(with_history(rate.shown(name)) for name, rate in watch.rates.items()),
            unknown=watch.unknown,
            next=rows[windows - 1].number if len(rows) > windows else None,
        )


def _of(table: Table, suite: str, monitor: str) -> ColumnElement[bool]:
    return (table.c.suite == suite) & (table.c.monitor == monitor)


def _locked(db: Connection, suite: str, monitor: str) -> Watch:
    query = select(rate_watches.c.body).where(_of(rate_watches, suite, monitor)).with_for_update()
    return msgspec.json.decode(db.execute(query).scalar_one(), type=Watch)


def _save(
    db: Connection, suite: str, watch: Watch, events: Iterable[Alarm], now: float
) -> list[Letter]:
    own = _of(rate_watches, suite, watch.monitor)
    db.execute(update(rate_watches).where(own).values(body=msgspec.json.encode(watch)))
    return [post(db, event, (), now, public=True) for event in events]
