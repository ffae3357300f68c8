"""Named baselines. A name belongs to a suite, and keeps every run that it has stood for."""

from typing import Any

from sqlalchemy import Connection, insert, select

from calibrant.shared.errors import Conflict
from calibrant.shared.ownership import View
from calibrant.shared.runs import NamedBaseline, Run
from calibrant.shared.store.audit_log import record_of
from calibrant.shared.store.database import Database
from calibrant.shared.store.tables import baselines, runs
from calibrant.shared.store.visibility import seen
from calibrant.shared.times import moment

_later = baselines.alias()
IS_CURRENT = ~(
    select(_later)
    .where(_later.c.suite == baselines.c.suite, _later.c.name == baselines.c.name)
    .where(_later.c.set_at > baselines.c.set_at)
    .exists()
)
_IN_ORDER = select(baselines, IS_CURRENT.label("current")).order_by(
    baselines.c.suite, baselines.c.name, baselines.c.set_at.desc()
)


class Baselines:
    def __init__(self, database: Database, view: View) -> None:
        self._database, self._view = database, view

    async def set(self, name: str, run: Run, by: str | None) -> NamedBaseline:
        """Setting a name to the run that it already stands for changes nothing."""
        suite = run.plan.full_name
        this = _IN_ORDER.where(baselines.c.suite == suite, baselines.c.name == name)

        def query(db: Connection) -> NamedBaseline:
            # The lock keeps a resume or a prune of the run from slipping in between.
            revision = select(runs.c.revision).where(runs.c.id == run.id).with_for_update()
            if db.scalar(revision) != run.revision:
                raise Conflict(f"Run {run.id} has just been resumed or deleted.")
            last = db.execute(this).first()
            if last is None or last.run_id != run.id:
                # Another replica's clock may be ahead, and the newest entry must come last.
                now = max(self._database.clock(), last.set_at + 0.001 if last else 0)
                entry = {"suite": suite, "name": name, "run_id": run.id}
                db.execute(insert(baselines), entry | {"set_at": now, "set_by": by})
                record_of(db, now, "baseline.set", run, by, name=name, was=last and last.run_id)
            return _entry(db.execute(this).first(), self._view)

        return await self._database.write(query)

    async def current(self, suite: str, name: str) -> NamedBaseline | None:
        return next(iter(await self.history(suite, name)), None)

    async def history(
        self, suite: str | None = None, name: str | None = None
    ) -> list[NamedBaseline]:
        """By suite and name, newest first."""
        if self._database.predates("0002"):
            return []
        query = _IN_ORDER.where(seen(self._view, baselines.c.suite))
        if suite is not None:
            query = query.where(baselines.c.suite == self._view.full_name(suite))
        if name is not None:
            query = query.where(baselines.c.name == name)
        found = await self._database.read(lambda db: db.execute(query).all())
        return [_entry(record, self._view) for record in found]


def name_of(db: Connection, run: Run) -> str | None:
    """A name that stands for the run today."""
    name: str | None = db.scalar(
        select(baselines.c.name).where(baselines.c.run_id == run.id, IS_CURRENT)
    )
    return name


def _entry(record: Any, view: View) -> NamedBaseline:
    return NamedBaseline(
        suite=view.name(record.suite),
        name=record.name,
        run=record.run_id,
        set_at=moment(record.set_at),
        set_by=record.set_by,
        current=bool(record.current),
    )
