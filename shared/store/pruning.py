"""Deleting old runs, and the content that only they used."""

from collections.abc import Mapping, Set

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, select

from calibrant.shared.store import sealed, tables
from calibrant.shared.store.audit_log import record
from calibrant.shared.store.baselines import IS_CURRENT
from calibrant.shared.store.content import CACHE
from calibrant.shared.store.coordination import RUN_LEASE
from calibrant.shared.store.database import Database
from calibrant.shared.store.findings import keys_of
from calibrant.shared.store.rounds import last_labelled
from calibrant.shared.store.run_queries import MONITORED, decode_plan
from calibrant.shared.store.tables import answers, baselines, cases, documents, leases, runs
from calibrant.shared.times import DAY_S

# Content is marked as used just before its run is created. This covers the time between.
_PINNING_S = 3600
_DECIDED = runs.c.state == "decided"
_NAMED = runs.c.id.in_(select(baselines.c.run_id).where(IS_CURRENT))


class Pruned(msgspec.Struct, frozen=True):
    deleted: list[str]
    resumable: list[str]
    """Old runs that were kept because they were interrupted before their verdict."""
    named: list[str] = []
    """Old runs that were kept because they are named baselines."""


class _Pinned(msgspec.Struct, frozen=True):
    """The part of a snapshot that names other content."""

    cases: str
    recordings: dict[str, str] = {}


async def prune(
    database: Database, older_than_s: float, *, interrupted: bool = False, dry_run: bool = False
) -> Pruned:
    """Delete decided runs and cached answers older than that. Runs under way always stay."""
    now = database.clock()
    cutoff = now - older_than_s

    def unwanted() -> ColumnElement[bool]:
        return ~_NAMED & (_DECIDED | _interrupted(now) if interrupted else _DECIDED)

    async def old(condition: ColumnElement[bool]) -> list[str]:
        query = select(runs.c.id).where(runs.c.created_at < cutoff, condition)
        return await database.read(lambda db: list(db.scalars(query.order_by(runs.c.created_at))))

    ids = await old(unwanted())
    if not dry_run:
        ids = [run_id for run_id in ids if await _delete_run(database, run_id, unwanted())]
        await _delete_content(database, cutoff)
        stale = delete(answers).where(answers.c.hash == CACHE, answers.c.stored_at < cutoff)
        await database.write(lambda db: db.execute(stale))
    return Pruned(ids, await old(_interrupted(now) & ~unwanted()), await old(_NAMED))


async def prune_monitored(database: Database, keep_days: Mapping[str, float]) -> list[str]:
    """Delete monitors' old runs, decided or not. One not in `keep_days` goes by what it last had.

    A run is as old as its first trace, or the last work on its labels: `estimate` needs its rows.
    """
    now, known = database.clock(), select(tables.monitors.c.name, tables.monitors.c.keep_days)
    days = {**dict(await database.read(lambda db: db.execute(known).all())), **keep_days}
    if not days:
        return []

    def expired(db: Connection) -> dict[str, set[str]]:
        labelled, found = last_labelled(db), {}
        # A newer run's content is still spared, and would be left behind for all its days again.
        is_settled = runs.c.created_at < now - _PINNING_S
        windows = select(runs.c.id, runs.c.plan).where(MONITORED, is_settled)
        for run_id, body in db.execute(windows).all():
            plan = decode_plan(body)
            if plan.monitor and (kept := days.get(plan.monitor.name)):
                since = max(plan.monitor.opened_at.timestamp(), labelled.get(run_id, 0))
                if since < now - kept * DAY_S:
                    found[run_id] = _pinned_by(db, plan.snapshot)
        return found

    pinned = await database.read(expired)
    ids = [run_id for run_id in pinned if await _delete_run(database, run_id, MONITORED)]
    if ids:
        await _delete_content(database, now, among=set[str]().union(*pinned.values()))
    # An api that was killed may have pinned traces and stored no run.
    await _delete_content(database, now - min(days.values()) * DAY_S)
    return ids


def _interrupted(now: float) -> ColumnElement[bool]:
    live = select(leases.c.name).where(leases.c.expires_at >= now)
    return ~_DECIDED & ~runs.c.served & (RUN_LEASE + runs.c.id).not_in(live)


async def _delete_run(database: Database, run_id: str, unwanted: ColumnElement[bool]) -> bool:
    """False if the run is wanted after all: it may have been resumed since it was listed."""

    def query(db: Connection) -> bool:
        this = delete(runs).where(runs.c.id == run_id, unwanted).returning(runs.c.suite)
        for suite in db.scalars(this).all():
            record(db, database.clock(), "run.pruned", suite=suite, run=run_id)
        if db.scalar(select(runs.c.id).where(runs.c.id == run_id)):
            return False
        for table in tables.metadata.tables.values():
            if "run" in table.c:
                db.execute(delete(table).where(table.c.run == run_id))
        return True

    return await database.write(query)


async def _delete_content(database: Database, cutoff: float, among: Set[str] | None = None) -> None:
    """A run that takes up content marks it as used, so what was found unused is checked again."""
    old = documents.c.used_at < cutoff - _PINNING_S

    def unused(db: Connection) -> set[str]:
        keys = set(db.scalars(select(documents.c.hash).where(old)))
        keys = keys if among is None else keys.intersection(among)
        return keys - _in_use(db, keys) if keys else keys

    def query(db: Connection) -> None:
        for key in sorted(keys):
            if db.execute(delete(documents).where(documents.c.hash == key, old)).rowcount:
                db.execute(delete(cases).where(cases.c.hash == key))
                db.execute(delete(answers).where(answers.c.hash == key))

    if keys := await database.read(unused):
        await database.write(query)


def _in_use(db: Connection, keys: Set[str]) -> set[str]:
    """Of these keys, those that the remaining runs have pinned, found or sealed."""
    plans = [decode_plan(body) for body in db.scalars(select(runs.c.plan))]
    used = {plan.baseline for plan in plans if plan.baseline}
    revisions = dict(db.execute(select(runs.c.id, runs.c.revision)).all())
    for run in revisions.items():
        used.update(keys_of(*run))
    used.update(key for key in keys if sealed.run_of(key) in revisions)
    for key in {plan.snapshot for plan in plans}:
        used |= _pinned_by(db, key)
    return used & keys


def _pinned_by(db: Connection, snapshot: str) -> set[str]:
    if not (body := db.scalar(select(documents.c.body).where(documents.c.hash == snapshot))):
        return set()
    pinned = msgspec.json.decode(body, type=_Pinned)
    return {snapshot, pinned.cases, *pinned.recordings.values()}
