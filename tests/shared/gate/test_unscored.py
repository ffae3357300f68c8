"""What `min_coverage` lets go unscored cannot hide a regression, or a slow answer."""

import pytest
from msgspec.structs import replace

from calibrant.shared.gate.decide import decide
from calibrant.shared.rows import CRASH, NO_FAULTS, PROVIDER_ERROR, TIMEOUT
from calibrant.shared.scorecard.baseline import baseline_of
from tests.support.scoring import calibrated, row, rows, scorecard, scored_rows, snapshot, standing
from tests.support.sheets import JUDGE


def verdict(rule, before, after):
    pinned = snapshot(gate={"min_coverage": 0.9, "checks": {"answer": rule}})
    return decide(pinned, None, scorecard(after, pinned, baseline=before)).verdict


@pytest.mark.parametrize("rule", [{"max_new_failures": 9}, {"max_drop": 0.05}])
@pytest.mark.parametrize(
    ("fate", "expected"),
    [
        ({"status": "error", "faults": CRASH}, "inconclusive"),
        ({"status": "timeout", "faults": TIMEOUT}, "inconclusive"),
        ({"status": "error", "faults": NO_FAULTS}, "inconclusive"),
        ({"status": "ok"}, "inconclusive"),
        ({"status": "error", "faults": PROVIDER_ERROR}, "pass"),
    ],
)
def test_only_an_outage_excuses_a_case_that_passed_and_now_has_no_score(rule, fate, expected):
    after = rows("+" * 90) + rows("!" * 10, 90, **fate)
    assert verdict(rule, baseline_of("b", rows("+" * 100)), after) == expected


def test_a_case_that_crashes_in_every_repeat_may_be_broken():
    before = baseline_of("b", scored_rows([["+"] * 5] * 10))
    after = scored_rows([["+"] * 5] * 9)
    after += [row("c9", "!", repeat=n, status="error", faults=CRASH) for n in range(5)]
    assert verdict({"max_broken_cases": 0}, before, after) == "inconclusive"


def test_crashes_that_the_baseline_had_too_are_no_regression():
    both = scored_rows([["+"] * 2] * 9) + rows("+", 9)
    both.append(row("c9", "!", repeat=1, status="error", faults=CRASH))
    assert verdict({"max_new_failures": 0}, baseline_of("b", both), both) == "pass"


def test_a_mean_is_not_compared_with_a_baseline_that_left_cases_out():
    before, after = baseline_of("b", scored_rows([1] * 95)), scored_rows([1] * 95 + [0] * 5)
    rule = {"max_mean_drop": 0.2}
    assert verdict(rule, before, after) == "pass"
    assert verdict(rule, before.with_origin(suite_cases=100), after) == "inconclusive"


@pytest.mark.parametrize(("count", "expected"), [(2, "pass"), (3, "inconclusive")])
@pytest.mark.parametrize("fate", [{"latency_ms": 60}, {"mark": "!", "status": "timeout"}])
def test_a_row_with_an_attempt_that_timed_out_counts_among_the_slowest(count, expected, fate):
    given = [row(n, faults=TIMEOUT, **fate) for n in range(count)]
    given += [row(n, latency_ms=60) for n in range(count, 40)]
    pinned = snapshot(gate={"max_p95_latency_ms": 500, "min_coverage": 0.9})
    card = scorecard(given, pinned)
    assert card.targets["agent"].latency.timed_out == count
    assert decide(pinned, None, card).verdict == expected


@pytest.mark.parametrize(
    ("rule", "crashes_that_fit"),
    [
        ({"max_new_failures": 1}, 1),
        ({"max_broken_cases": 1}, 1),
        ({"max_drop": 0.07}, 2),
        ({"min_reliability": {"k": 4, "rate": 0.95}}, 1),
        ({"min_mean": 0.97}, 2),
        ({"tags": {"all": {"min_mean": 0.97}}}, 2),
        ({"max_mean_drop": 0.1}, 1),
    ],
)
def test_an_answer_after_a_crash_passes_no_rule_that_the_crash_would_leave_open(
    rule, crashes_that_fit
):
    whole = scored_rows([[1] * 5] * 100, tags=("all",))
    before = baseline_of("b", whole)

    def decided(cases, **gate):
        after = [replace(each, faults=CRASH) for each in whole[: 5 * cases]] + whole[5 * cases :]
        pinned = snapshot(gate={"min_coverage": 0.9, "checks": {"answer": rule}, **gate})
        return decide(pinned, None, scorecard(after, pinned, baseline=before))

    assert decided(crashes_that_fit).verdict == "pass"
    assert decided(10, max_crashes=50).verdict == "pass"
    (reason,) = decided(10).reasons
    assert (reason.code, "max_crashes" in reason.remedy) == ("coverage", True)


def test_a_crash_on_a_case_that_the_baseline_failed_hides_no_regression():
    after = [row("c0", faults=CRASH), *rows("+" * 19, 1)]
    assert verdict({"max_new_failures": 0}, baseline_of("b", rows("-" + "+" * 19)), after) == "pass"


@pytest.mark.parametrize(("wrong", "expected"), [(3, "pass"), (4, "inconclusive")])
def test_answers_after_a_crash_do_not_lift_a_rate_to_its_minimum(wrong, expected):
    after = rows("++++", faults=CRASH) + rows("-" * wrong + "+" * (36 - wrong), 4)
    assert verdict({"min_rate": 0.9}, None, after) == expected


@pytest.mark.parametrize(("lane", "expected"), [(None, "pass"), ("release", "inconclusive")])
def test_a_lane_that_requires_every_row_takes_no_answer_after_a_crash(lane, expected):
    gate = {"min_coverage": 0.9, "lanes": {"release": {"require": ["safety"]}}}
    pinned = snapshot(standing(safety=calibrated([[50, 0], [0, 50]])), gate=gate, judge=JUDGE)
    safe = {"scores": {"safety": 5}}
    given = rows("+", faults=CRASH, **safe) + rows("+" * 19, 1, **safe)
    assert decide(pinned, lane, scorecard(given, pinned)).verdict == expected
