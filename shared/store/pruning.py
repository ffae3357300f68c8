"""Deleting old runs, and the content that only they used."""

import time

from sqlalchemy import Connection, delete, func, select

from calibrant.shared.store import tables
from calibrant.shared.store.content import CACHE
from calibrant.shared.store.coordination import RUN_LEASE
from calibrant.shared.store.database import Database
from calibrant.shared.store.tables import answers, cases, documents, runs

# Content is marked as used just before its run is created. This covers the time between.
_PINNING_S = 3600


async def prune(database: Database, older_than_s: float, *, dry_run: bool = False) -> list[str]:
    """Delete runs and cached answers older than that. Runs under way stay."""
    cutoff = time.time() - older_than_s
    live = select(tables.leases.c.name).where(tables.leases.c.expires_at >= time.time())
    abandoned = ~runs.c.served & (RUN_LEASE + runs.c.id).not_in(live)
    idle = (runs.c.state == "decided") | abandoned
    old = select(runs.c.id).where(runs.c.created_at < cutoff, idle).order_by(runs.c.created_at)
    ids: list[str] = await database.read(lambda db: list(db.scalars(old)))
    if not dry_run:
        for run_id in ids:
            await _delete_run(database, run_id)
        await database.write(lambda db: _delete_content(db, cutoff))
    return ids


async def _delete_run(database: Database, run_id: str) -> None:
    def query(db: Connection) -> None:
        for table in tables.metadata.tables.values():
            if "run" in table.c:
                db.execute(delete(table).where(table.c.run == run_id))
        db.execute(delete(runs).where(runs.c.id == run_id))

    await database.write(query)


def _delete_content(db: Connection, cutoff: float) -> None:
    oldest_run = db.scalar(select(func.min(runs.c.created_at))) or cutoff
    unused = delete(documents).where(documents.c.used_at < min(cutoff, oldest_run) - _PINNING_S)
    for key in db.scalars(unused.returning(documents.c.hash)).all():
        db.execute(delete(cases).where(cases.c.hash == key))
        db.execute(delete(answers).where(answers.c.hash == key))
    db.execute(delete(answers).where(answers.c.hash == CACHE, answers.c.stored_at < cutoff))
