"""The faults of rows that are being tried again. Their next answer is stored with them."""

from collections.abc import Mapping, Sequence

import msgspec
from sqlalchemy import Connection, bindparam, select

from calibrant.shared.rows import NO_FAULTS, Answer, Faults, faults_of
from calibrant.shared.runs import Run, Stage
from calibrant.shared.store.database import Database
from calibrant.shared.store.sql import among, fetch, upsert
from calibrant.shared.store.tables import faults, rows

_decode_answer = msgspec.json.Decoder(Answer).decode
_OF_ROWS = select(faults.c.number, faults.c.body).where(
    faults.c.run == bindparam("run_id"), among(faults.c.number, "numbers")
)


class EarlierFaults:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def of(self, run: Run, numbers: Sequence[int]) -> dict[int, Faults]:
        given = {"run_id": run.id, "numbers": list(numbers)}
        found = await self._database.read(lambda db: fetch(db, _OF_ROWS, given))
        return {number: msgspec.json.decode(body, type=Faults) for number, body in found}

    async def keep(self, run: Run, number: int, so_far: Faults) -> None:
        await self._database.write(lambda db: _keep(db, run, {number: so_far}))


def keep_faults_of_unanswered(db: Connection, run: Run) -> None:
    """Before a resume takes those rows back. A recording will tell of its own faults again."""
    unanswered = select(rows.c.number, rows.c.body).where(
        rows.c.run == run.id, rows.c.retry_stage == Stage.ANSWER
    )
    answers = ((number, _decode_answer(body)) for number, body in db.execute(unanswered))
    found = ((number, faults_of(answer)) for number, answer in answers if not answer.replayed)
    if totals := {number: total for number, total in found if total != NO_FAULTS}:
        _keep(db, run, totals)


def _keep(db: Connection, run: Run, totals: Mapping[int, Faults]) -> None:
    insert = upsert(db, faults)
    db.execute(
        insert.on_conflict_do_update(
            index_elements=["run", "number"], set_={"body": insert.excluded.body}
        ),
        [{"run": run.id, "number": n, "body": msgspec.json.encode(f)} for n, f in totals.items()],
    )
