"""The judge's scores of held-out labels. No row holds them, so no reader of rows can show them."""

import msgspec
from sqlalchemy import Connection, delete, select

from calibrant.shared.rows import Score
from calibrant.shared.runs import Run
from calibrant.shared.store.database import Database
from calibrant.shared.store.sql import upsert
from calibrant.shared.store.tables import documents

SEALED = "the label is held out, so its score is not kept"
_KEYS = "sealed/"


class SealedScores:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, run: Run, number: int, scores: dict[str, Score]) -> None:
        body = msgspec.json.encode({name: each.score for name, each in scores.items()})

        def query(db: Connection) -> None:
            values = {"used_at": self._database.clock(), "body": body}
            statement = upsert(db, documents).values(hash=f"{_prefix(run)}{number}", **values)
            db.execute(statement.on_conflict_do_update(index_elements=["hash"], set_=values))

        await self._database.write(query)

    async def take(self, run: Run) -> dict[int, dict[str, Score]]:
        """By row number, and only once. Those that nobody came for go with their run."""
        prefix = _prefix(run)
        ours = documents.c.hash.startswith(prefix, autoescape=True)
        query = select(documents.c.hash, documents.c.body).where(ours)
        found = await self._database.read(lambda db: db.execute(query).all())
        await self._database.write(lambda db: db.execute(delete(documents).where(ours)))
        return {
            int(key.removeprefix(prefix)): {
                name: Score(score, "") for name, score in msgspec.json.decode(body).items()
            }
            for key, body in found
        }


def run_of(key: str) -> str | None:
    """The id of the run whose scores a document holds, if it holds any."""
    return key.split("/")[1] if key.startswith(_KEYS) else None


def _prefix(run: Run) -> str:
    return f"{_KEYS}{run.id}/"
