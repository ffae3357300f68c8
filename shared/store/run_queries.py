"""The queries that select runs, and how their records are read."""

from collections import defaultdict
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Select, exists, func, or_, select

from calibrant.shared.ownership import View
from calibrant.shared.runs import EVALUATIONS, Plan, Run
from calibrant.shared.store.sql import has_field, has_object
from calibrant.shared.store.tables import runs, stops, tracks
from calibrant.shared.store.visibility import seen
from calibrant.shared.times import moment

decode_plan = msgspec.json.Decoder(Plan).decode

RUNS = select(
    runs,
    select(func.sum(tracks.c.done)).where(tracks.c.run == runs.c.id).label("done"),
    exists().where(stops.c.run == runs.c.id).label("has_stops"),
)
NEWEST_FIRST = runs.c.created_at.desc(), runs.c.id.desc()
MONITORED = has_object(runs.c.plan, "monitor")
EVALUATES = or_(*(has_field(runs.c.plan, "purpose", each) for each in EVALUATIONS)) & ~MONITORED
GOING = (runs.c.state == "running") | (runs.c.state == "scored")


def served_plans(db: Connection, view: View) -> dict[str, Plan]:
    """Of the undecided runs of the services, by id."""
    query = select(runs.c.id, runs.c.plan).where(GOING, runs.c.served, seen(view, runs.c.suite))
    return {run_id: decode_plan(plan) for run_id, plan in db.execute(query)}


def older_than(run_id: str, view: View) -> ColumnElement[bool]:
    last = runs.alias()
    at = (
        select(last.c.created_at)
        .where(last.c.id == run_id, seen(view, last.c.suite))
        .scalar_subquery()
    )
    return (runs.c.created_at <= at) & ((runs.c.created_at < at) | (runs.c.id < run_id))


def load_runs(db: Connection, query: Select[Any], **given: str) -> list[Run]:
    """`query` is some narrowing of `RUNS`."""
    records = db.execute(query, given).all()
    stopped: defaultdict[str, dict[str, str]] = defaultdict(dict)
    if ids := [record.id for record in records if record.has_stops]:
        for run_id, name, reason in db.execute(select(stops).where(stops.c.run.in_(ids))):
            stopped[run_id][name] = reason
    return [_run(record, stopped[record.id]) for record in records]


def _run(record: Any, stopped_targets: dict[str, str]) -> Run:
    return Run(
        id=record.id,
        plan=decode_plan(record.plan),
        created_at=moment(record.created_at),
        revision=record.revision,
        state=record.state,
        served=record.served,
        done=int(record.done),
        stopped=record.stopped,
        stopped_targets=stopped_targets,
        caller=record.caller,
        request_id=record.request_id,
        outcome=record.outcome,
    )
