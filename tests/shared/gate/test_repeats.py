"""The rules that need repeats, from rows through the scorecard to the verdict."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibrant.shared.gate.advice import gate_warnings
from calibrant.shared.gate.decide import decide
from calibrant.shared.scorecard.baseline import baseline_of
from tests.support.scoring import row, scorecard, snapshot

DRAWS = 300


def repeated(cases):
    """Each case is a string of marks, one for each repeat."""
    marks = ((n, repeat, mark) for n, case in enumerate(cases) for repeat, mark in enumerate(case))
    return [row(f"c{n}", mark, repeat=repeat) for n, repeat, mark in marks]


def verdict(rule, cases, before=None):
    pinned = snapshot(gate={"min_coverage": 0.1, "checks": {"answer": rule}})
    baseline = before and baseline_of("b", repeated(before))
    return decide(pinned, None, scorecard(repeated(cases), pinned, baseline=baseline))


def trials(cases):
    return scorecard(repeated(cases)).targets["agent"].checks["answer"].trials


def test_a_failing_case_does_not_drop_out_of_pass_hat_k_when_its_other_repeats_err():
    found = trials(["-!!!", "++++"])
    assert found.pass_hat_k == found.pass_at_k == dict.fromkeys((1, 2, 3, 4), 0.5)


def test_an_error_is_no_failure_in_pass_hat_k():
    assert set(trials(["++!!", "++++"]).pass_hat_k.values()) == {1}


@given(st.lists(st.text("+-!", min_size=12, max_size=12), max_size=6))
def test_pass_hat_k_never_rises_with_k_and_pass_at_k_never_falls(cases):
    rate = scorecard(repeated([*cases, "+-" + "!" * 10])).targets["agent"].checks["answer"]
    all_pass, any_pass = list(rate.trials.pass_hat_k.values()), list(rate.trials.pass_at_k.values())
    assert all_pass == pytest.approx(sorted(all_pass, reverse=True))
    assert any_pass == pytest.approx(sorted(any_pass))
    assert [all_pass[0], any_pass[0]] == pytest.approx([rate.rate] * 2)


@pytest.mark.parametrize(
    ("cases", "k", "decision"),
    [
        (["++++", "+++-"], 4, "pass"),
        (["+++-", "+++-"], 4, "blocked"),
        (["+++-", "+++-"], 2, "pass"),
        (["+++!", "+++-"], 4, "inconclusive"),
        (["++++", "!!!!"], 4, "pass"),
        (["-!!!", "++-!"], 4, "blocked"),
        (["+!!!", "+!!!"], 4, "inconclusive"),
        (["+++", "+++"], 4, "inconclusive"),
        (["+", "-"], 1, "pass"),
        (["+", "-", "-"], 1, "blocked"),
        (["+" * 20, "+" * 8 + "-" * 12], 12, "pass"),
    ],
)
def test_min_reliability_holds_however_the_unscored_repeats_would_have_gone(cases, k, decision):
    assert verdict({"min_reliability": {"k": k, "rate": 0.5}}, cases).verdict == decision


def ninety_percent(chance):
    return ["".join(chance.choices("+-", (9, 1), k=5)) for _ in range(40)]


def share_blocked(rule, first=None):
    chance, blocked = random.Random(2026), 0
    for _ in range(DRAWS):
        before, after = ninety_percent(chance), ninety_percent(chance)
        if first:
            before[0], after[0] = first
        decision = verdict(rule, after, before).verdict
        assert decision != "inconclusive"
        blocked += decision == "blocked"
    print(f"{rule} with {first}: {blocked} of {DRAWS} blocked")
    return blocked / DRAWS


def test_an_unchanged_agent_trips_max_new_failures_and_not_max_broken_cases():
    assert share_blocked({"max_new_failures": 0}) > 0.95
    assert share_blocked({"max_broken_cases": 0}) <= 0.05


def test_one_case_that_breaks_is_caught_among_flaky_ones():
    assert share_blocked({"max_broken_cases": 0}, ("+++++", "-----")) >= 0.99


def test_broken_cases_are_named_and_counted_against_the_allowance():
    before, after = ["+++++"] * 40, ["-----"] * 20 + ["++++-"] * 20
    [reason] = verdict({"max_broken_cases": 19}, after, before).reasons
    assert reason.code == "regression"
    assert "20 broken cases, with 19 allowed: c0, c1" in reason.detail
    assert verdict({"max_broken_cases": 20}, after, before).verdict == "pass"


@pytest.mark.parametrize(("before", "after"), [("+", "+"), ("+++", "+++"), ("+", "-----")])
def test_too_few_repeats_to_find_a_broken_case_are_inconclusive(before, after):
    [reason] = verdict({"max_broken_cases": 0}, [after] * 10, [before] * 10).reasons
    assert (reason.code, "too few scored repeats" in reason.detail) == (
        "insufficient_evidence",
        True,
    )


@pytest.mark.parametrize(
    ("rule", "repeats", "advice"),
    [
        ({"max_new_failures": 0}, 5, "Use max_broken_cases"),
        ({"max_broken_cases": 0}, 3, "Set `repeats` to 4"),
        ({"max_drop": 0.5, "min_reliability": {"k": 3, "rate": 1}}, 2, "Set `repeats` to 3"),
        ({"min_rate": 1}, 1, "no rule compares a run with the baseline"),
        ({"max_new_failures": 0}, 1, None),
        ({"max_broken_cases": 0}, 4, None),
    ],
)
def test_validate_warns_of_a_rule_that_cannot_do_its_job(rule, repeats, advice):
    gate = {"checks": {"answer": rule}, "lanes": {"release": {"baseline": "main"}}}
    warnings = gate_warnings(snapshot(gate=gate, repeats=repeats).suite, 40)
    assert [advice in str(warning) for warning in warnings] == ([True] if advice else [])
