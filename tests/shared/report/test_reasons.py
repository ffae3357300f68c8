"""Each rule of the gate leads to its rows and marks its figure."""

from decimal import Decimal

import pytest
from msgspec.structs import replace

from calibrant.shared.gate.decide import decide
from calibrant.shared.gate.verdict import Finding
from calibrant.shared.report.grids import grids
from calibrant.shared.report.pages.marks import Marks
from calibrant.shared.report.reasons import behind_finding, topic_of
from calibrant.shared.report.selection import Facets, measure_of
from calibrant.shared.rows import CRASH, TIMEOUT
from calibrant.shared.runs import Plan, Run
from calibrant.shared.scorecard.baseline import baseline_of
from tests.support.scoring import NOW, row, rows, scorecard, scored_rows, snapshot, tally_for

TIMED = {"latency_ms": 5, "cost_usd": Decimal(1)}
GOOD = rows("+" * 9, **TIMED)


def rule(**limits):
    return {"checks": {"answer": limits}}


def last(mark="+", **fields):
    return [*GOOD, row("c9", mark, **TIMED | fields)]


RULES = {
    "min_rate": (rule(min_rate=1), last("-"), "Checks"),
    "a tag's": (rule(tags={"its mean": {"min_rate": 1}}), last("-", tags=("its mean",)), "Checks"),
    "min_coverage": ({}, last("!"), "Checks"),
    "a lost call": ({}, last("!", status="timeout"), None),
    "max_new_failures": (rule(max_new_failures=0), last("-"), "Baseline"),
    "max_drop, in doubt": (rule(max_drop=0.05), last("-"), "Baseline"),
    "min_mean": (rule(min_mean=0.9), scored_rows([0.9] * 9 + [0.1]), "Means"),
    "max_mean_drop": (rule(max_mean_drop=0.01), scored_rows([1.0] * 9 + [0.6]), "Means"),
    "min_reliability": (
        rule(min_reliability={"k": 2, "rate": 1}),
        scored_rows([["+", "+"]] * 9 + [["+", "-"]]),
        "Repeats",
    ),
    "latency": ({"max_p95_latency_ms": 10}, last(latency_ms=99), "Calls"),
    "no latency": ({"max_p95_latency_ms": 10}, last(latency_ms=None), "Calls"),
    "slow at first": ({"max_p95_latency_ms": 10}, last(faults=TIMEOUT), "Calls"),
    "no cost": ({"max_cost_usd": "99"}, last(cost_usd=None), "Calls"),
    "max_timeouts": ({"max_timeouts": 0}, last(faults=TIMEOUT), "Calls"),
    "max_crashes": ({"max_crashes": 0}, last(faults=CRASH), "Calls"),
    "a crash": ({}, last(faults=CRASH), "Calls"),
}


def review(gate, given, before):
    pinned = snapshot(case_count=10, gate=gate)
    card = scorecard(given, pinned, baseline=baseline_of("old", before))
    verdict = decide(pinned, None, card)
    [reason] = verdict.reasons
    reason = replace(reason, detail="In other words.")
    verdict = replace(verdict, reasons=(reason,))
    plan = Plan(suite="example", snapshot="s", targets=("agent",), cases=10)
    facets = Facets.of_run(Run(id="r", plan=plan, created_at=NOW), pinned)
    tally = tally_for(pinned, 10, repeats=card.repeats, baseline=baseline_of("old", before))
    for each in given:
        tally.add(each)
    for change in tally.changes():
        for case in change.cases:
            facets.notable[f"c{case}", change.target].add(f"{measure_of(change)}={change.way}")
    wanted, marks = behind_finding(reason, card).facets, Marks(card, verdict)
    marked = [grid.title for grid in grids(card) if marks.on_totals(grid) != grid]
    return {each.case for each in given if wanted <= facets.of(each)}, marked


@pytest.mark.parametrize("name", RULES)
def test_a_reason_leads_to_the_one_case_that_caused_it(name):
    gate, given, grid = RULES[name]
    assert review(gate, given, scored_rows([1.0] * 10)) == ({"c9"}, [grid] if grid else [])


def test_a_rule_on_a_check_of_several_results_leads_to_them_all():
    before, after = (rows(marks, check="answer.price") for marks in ("+" * 10, "+" * 9 + "-"))
    assert review(rule(max_new_failures=0), after, before) == ({"c9"}, ["Baseline"])


def test_a_mean_that_no_failed_row_explains_leads_to_every_score():
    given = scored_rows([0.6] * 10)
    assert len(review(rule(min_mean=0.9), given, given)[0]) == 10


@pytest.mark.parametrize(
    ("code", "check", "said", "topic"),
    [
        ("below_minimum", "cost", "cost passed 50% (1 of 2 rows)", "rate"),
        ("regression", "answer", "answer has 1 new failure", "change"),
        ("insufficient_evidence", "answer", "answer changed by -5.0 points", "change"),
        ("coverage", "answer", "answer was scored in both runs on only 1", "change"),
        ("coverage", None, "1 of 2 scored (1 timeout)", "coverage"),
        ("over_limit", None, "1 of 2 rows timed out, with 0 allowed.", "timeouts"),
        ("over_limit", None, "p95 latency is 9 ms", "latency"),
        ("over_limit", None, "its answers cost $2", "cost"),
    ],
)
def test_a_finding_of_the_first_release_is_placed_without_a_rule(code, check, said, topic):
    assert topic_of(Finding(code, f"agent: {said}", "", target="agent", check=check)) == topic
