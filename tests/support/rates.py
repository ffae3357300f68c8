"""A monitor's decided windows, stored without running anything."""

import datetime
import uuid

from msgspec.structs import replace

from calibrant.shared.drift.measuring import measure_window
from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.rows import Score
from calibrant.shared.runs import Monitored, Plan, Run
from tests.support.scoring import NOW, rows, scorecard, snapshot, standing

CHECK = {"kind": "regex", "name": "answer", "pattern": "42"}


def marks(passed, size=200, **fields):
    return rows("+" * passed + "-" * (size - passed), target="live", **fields)


async def scored(store, number, given, pinned=None, plan=(), **window):
    """A window whose scorecard is stored, and the function that decides it."""
    at = NOW + datetime.timedelta(hours=number)
    monitored = Monitored(name="live", window=number, opened_at=at, closed_at=at, **window)
    usual = {"suite": "example", "snapshot": "s", "targets": ("live",), "cases": len(given)}
    usual |= {"purpose": "calibration", "monitor": monitored}
    run = Run(id=uuid.uuid4().hex, plan=Plan(**usual | dict(plan)), created_at=at, served=True)
    await store.runs.create(run)
    pinned = pinned or snapshot(checks=[CHECK])
    card = replace(scorecard(given, pinned), run=run.id)
    await store.results.put_scorecard(run, card)
    found = measure_window(pinned, run.plan.monitor, card)
    verdict = Verdict(verdict="inconclusive", suite=run.plan.suite, gated=False)

    async def decide():
        letters = await store.results.put_window(run, verdict, found)
        return [letter.event for letter in letters or () if letter.public]

    decide.run = run
    return decide


async def add_window(store, number, given, pinned=None, **options):
    """Gives its public events."""
    return await (await scored(store, number, given, pinned, **options))()


async def add_history(store, **plan):
    """Sixteen windows, with alarms, an edited check, and a judge that was down for two."""
    judge = {"dimensions": {"tone": {"description": "Kind?"}}}
    passing = (180, 184, 176, 181, 183, 178, 140, 120, 125, 186, 190, 184, 170, 168, 173, 171)
    for number, passed in enumerate(passing, 1):
        check = CHECK | {"pattern": "42" if number < 13 else "43"}
        given = marks(passed)
        for nth, row in enumerate(given):
            is_scored = number != 4 and (number != 5 or nth % 2)
            score = Score(1 if nth < (70 if number > 13 else 8 + number % 5) else 5, "because")
            given[nth] = replace(row, judge={"tone": score} if is_scored else {})
        pinned = snapshot(standing(), checks=[check], judge=judge)
        await add_window(store, number, given, pinned, plan=plan)
