"""What an audit or a calibration concluded from a run's rows, kept among the documents."""

import msgspec
from sqlalchemy import Connection, select

from calibrant.shared.audit.model import Audit
from calibrant.shared.calibration.assessment import Assessment
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.preference import Preference
from calibrant.shared.store.database import Database
from calibrant.shared.store.sql import upsert
from calibrant.shared.store.tables import documents


def findings_key(run_id: str, revision: int) -> str:
    """A later revision has other rows, of which nothing has been concluded."""
    return f"findings/{run_id}/{revision}"


class Findings:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, run: Run, findings: Audit | Assessment | Preference) -> None:
        key, body = findings_key(run.id, run.revision), msgspec.json.encode(findings)

        def query(db: Connection) -> None:
            record = {"hash": key, "used_at": self._database.clock(), "body": body}
            db.execute(upsert(db, documents).on_conflict_do_nothing(), record)

        await self._database.write(query)

    async def get(self, run: Run) -> Audit | Assessment | Preference | None:
        key = findings_key(run.id, run.revision)
        query = select(documents.c.body).where(documents.c.hash == key)
        if (body := await self._database.read(lambda db: db.scalar(query))) is None:
            return None
        if run.plan.compares:
            return msgspec.json.decode(body, type=Preference)
        if run.plan.purpose == "audit":
            return msgspec.json.decode(body, type=Audit)
        return msgspec.json.decode(body, type=Assessment)
