"""Rows, snapshots and scorecards made without running anything."""

import datetime

import msgspec

from calibrant.shared.calibration.status import DimensionStanding, Standing
from calibrant.shared.rows import CheckResult, Row, Score
from calibrant.shared.runs import Plan, Run
from calibrant.shared.scorecard.tally import Tally
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.suite.spec import Suite
from tests.support.judging import items_of, measurement_of

NOW = datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC)
OUTCOMES = {"+": "pass", "-": "fail", "!": "error"}


def row(case, mark="+", target="agent", check="answer", scores=(), **fields):
    """A row whose check passed (+), failed (-) or erred (!)."""
    defaults = {
        "output": f"The answer to {case}",
        "checks": {check: CheckResult(OUTCOMES[mark], "because")},
        "judge": {name: Score(score, "because") for name, score in dict(scores).items()},
    }
    return Row(case=str(case), target=target, **defaults | fields)


def rows(marks, start=0, **fields):
    return [row(f"c{n}", mark, **fields) for n, mark in enumerate(marks, start)]


def calibrated(table, holds=True):
    members = (measurement_of(items_of(table)),)
    return DimensionStanding(state="calibrated", holds=holds, members=members)


def standing(chain="chain", lock="locked", **dimensions):
    return Standing(lock=lock, chain=chain, dimensions=dimensions)


def snapshot(standing=None, approval=None, case_count=0, cases="cases", **sections):
    suite = msgspec.convert({"name": "example", "cases": "cases.jsonl", **sections}, Suite)
    return Snapshot(
        suite=suite,
        folder=".",
        cases=cases,
        case_count=case_count,
        approval=approval,
        standing=standing,
    )


def tally_for(pinned, cases, targets=("agent",), repeats=1, baseline=None, judge=None, **state):
    judged = pinned.suite.judge is not None if judge is None else judge
    plan = Plan(
        suite="example", snapshot="s", targets=targets, cases=cases, repeats=repeats, judge=judged
    )
    return Tally(Run(id="r1", plan=plan, created_at=NOW, **state), pinned, baseline)


def scorecard(given, pinned=None, cases=None, **options):
    order = {case: n for n, case in enumerate(dict.fromkeys(each.case for each in given))}
    tally = tally_for(
        pinned or snapshot(),
        cases or len(order),
        tuple(dict.fromkeys(each.target for each in given)),
        1 + max(each.repeat for each in given),
        **options,
    )
    for each in sorted(given, key=lambda each: order[each.case]):
        tally.add(each)
    return tally.scorecard()


def scored_rows(cases, scale=(0, 1), check="answer", **fields):
    """A case is a score, a mark for a result without one, or a list of those for its repeats."""

    def result(value):
        if isinstance(value, str):
            return CheckResult(OUTCOMES[value], "because")
        return CheckResult("pass" if value >= 0.5 else "fail", "because", (), value, scale)

    return [
        row(f"c{n}", repeat=repeat, checks={check: result(value)}, **fields)
        for n, case in enumerate(cases)
        for repeat, value in enumerate(case if isinstance(case, list) else [case])
    ]
