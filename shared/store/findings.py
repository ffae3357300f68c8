"""What an audit or a calibration concluded, and from which labels, kept among the documents."""

import msgspec
from sqlalchemy import Connection, select

from calibrant.shared.audit.model import Audit
from calibrant.shared.calibration.assessment import Assessment
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.preference import Preference
from calibrant.shared.store.database import Database
from calibrant.shared.store.sql import upsert
from calibrant.shared.store.tables import documents

Labels = dict[str, dict[str, float]]
"""By case and dimension."""


def keys_of(run_id: str, revision: int) -> tuple[str, str]:
    return _findings_key(run_id, revision), _labels_key(run_id)


def _findings_key(run_id: str, revision: int) -> str:
    """A later revision has other rows, of which nothing has been concluded."""
    return f"findings/{run_id}/{revision}"


def _labels_key(run_id: str) -> str:
    return f"labels/1/{run_id}"


class Findings:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, run: Run, findings: Audit | Assessment | Preference) -> None:
        await self._put(_findings_key(run.id, run.revision), findings)

    async def get(self, run: Run) -> Audit | Assessment | Preference | None:
        if (body := await self._body(_findings_key(run.id, run.revision))) is None:
            return None
        if run.plan.compares:
            return msgspec.json.decode(body, type=Preference)
        if run.plan.purpose == "audit":
            return msgspec.json.decode(body, type=Audit)
        return msgspec.json.decode(body, type=Assessment)

    async def put_labels(self, run: Run, labels: Labels) -> None:
        """What the judge's scores are held against. Held-out labels are never kept."""
        if not run.plan.sealed:
            await self._put(_labels_key(run.id), labels)

    async def labels(self, run: Run) -> Labels:
        return msgspec.json.decode(await self._body(_labels_key(run.id)) or b"{}", type=Labels)

    async def _put(self, key: str, value: object) -> None:
        body = msgspec.json.encode(value)

        def query(db: Connection) -> None:
            record = {"hash": key, "used_at": self._database.clock(), "body": body}
            db.execute(upsert(db, documents).on_conflict_do_nothing(), record)

        await self._database.write(query)

    async def _body(self, key: str) -> bytes | None:
        query = select(documents.c.body).where(documents.c.hash == key)
        body: bytes | None = await self._database.read(lambda db: db.scalar(query))
        return body
