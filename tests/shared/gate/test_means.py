"""Rules on means, from rows through the scorecard to the verdict."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibrant.shared.errors import BadInput
from calibrant.shared.gate.advice import gate_warnings
from calibrant.shared.gate.decide import decide
from calibrant.shared.scorecard.baseline import Baseline, baseline_of
from calibrant.shared.suite.loading import load_suite
from tests.support.cli import numbered_cases, write_suite
from tests.support.scoring import scorecard, scored_rows, snapshot

UNIT = (0, 1)


def verdict(rule, cases, before=None, scale=UNIT, planned=None, **fields):
    pinned = snapshot(gate={"min_coverage": 0.1, "min_paired": 0.5, "checks": {"answer": rule}})
    if before:  # As it is stored, or sent to a server.
        sent = msgspec.json.encode(baseline_of("b", scored_rows(before, scale, **fields)))
        before = msgspec.json.decode(sent, type=Baseline)
    card = scorecard(scored_rows(cases, scale, **fields), pinned, planned, baseline=before)
    return decide(pinned, None, card)


def codes(found):
    return [reason.code for reason in found.reasons]


def rate_of(cases, scale=UNIT):
    return scorecard(scored_rows(cases, scale)).targets["agent"].checks["answer"]


def test_each_case_weighs_the_same_however_many_of_its_repeats_were_scored():
    rate = rate_of([[1, 1, 1], [0.2, "!", "!"], ["!"] * 3])
    assert (rate.mean, rate.mean_basis.unscored) == (pytest.approx(0.6), 5)
    assert rate.mean_basis.at_worst == pytest.approx((1 + 0.2 / 3) / 3)


def test_a_check_without_scores_has_no_mean_and_one_cluster_no_interval():
    assert (rate_of("+-").mean, rate_of("+-").mean_interval) == (None, None)
    assert (rate_of([[0.2, 0.4]]).mean, rate_of([[0.2, 0.4]]).mean_interval) == (
        pytest.approx(0.3),
        None,
    )


@pytest.mark.parametrize(
    ("cases", "scale", "least", "found"),
    [
        ([0.7, 0.1, 1], UNIT, 0.6, []),
        ([0.7, 0.09, 1], UNIT, 0.6, ["below_minimum"]),
        ([1e-12, 1e-12], UNIT, 2e-12, ["below_minimum"]),
        (["-", 1, "-"], None, 0.6, ["coverage"]),
        (["-", 5, 4], None, 3, ["coverage"]),
        (["-", 0, "-"], None, -1.5, ["coverage"]),
        (["-", -1, -2], None, -3, ["coverage"]),
        ([0.9, "!"], UNIT, 0.6, ["coverage"]),
        ([0.9, "+"], UNIT, 0.6, ["coverage"]),
        ([1, 1, "!"], UNIT, 0.6, []),
        ([1, 1, "!"], None, 0.6, ["coverage"]),
        ([5, 5, "!"], (1, 5), 3.6, []),
        (["+", "-"], UNIT, 0, ["coverage"]),
    ],
)
def test_min_mean(cases, scale, least, found):
    assert codes(verdict({"min_mean": least}, cases, scale=scale)) == found


def test_a_near_miss_does_not_read_as_a_hit():
    [reason] = verdict({"min_mean": 0.6}, [0.59999]).reasons
    assert "a mean of 0.59999, below the minimum of 0.6" in reason.detail


def test_rows_that_were_never_stored_leave_a_mean_open():
    assert codes(verdict({"min_mean": 0.6}, [0.9, 0.9], planned=4)) == ["coverage"]


def test_a_tag_can_have_a_minimum_of_its_own():
    rule = {"min_mean": 0.5, "tags": {"hard": {"min_mean": 0.8}}}
    [reason] = verdict(rule, [0.7, 0.8], tags=("hard",)).reasons
    assert (reason.code, reason.tag) == ("below_minimum", "hard")


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        ([0.8] * 100, [0.8] * 100, []),
        ([0.8] * 100, [0.79] * 100, []),
        ([0.8] * 100, [0.6] * 100, ["regression"]),
        ([0.8] * 100, [0.8] * 70 + ["-"] * 30, ["regression"]),
        ([0.8] * 100, [0.76] * 100, ["insufficient_evidence"]),
        ([0.8] * 10, [0.8] * 10, ["insufficient_evidence"]),
        ([0.8], [0.8], ["insufficient_evidence"]),
        ([0.8] * 100, [0.8] * 90 + ["!"] * 10, ["coverage"]),
        ([0.1] * 90 + ["!"] * 10, [0.1] * 100, ["coverage"]),
        ([0.8] * 400, [0.8] * 399 + ["!"], []),
        ([0.8] * 400, [0.8] * 100, ["insufficient_evidence"]),
        (["+"] * 100, [0.8] * 100, ["insufficient_evidence"]),
        (["-"] * 100, [0.1] * 100, ["insufficient_evidence"]),
        ([0.8] * 100, ["+"] * 100, ["insufficient_evidence"]),
    ],
)
def test_max_mean_drop(before, after, found):
    assert codes(verdict({"max_mean_drop": 0.05}, after, before)) == found


def test_without_a_baseline_max_mean_drop_is_an_advisory():
    found = verdict({"max_mean_drop": 0.05}, [0.1])
    assert (found.verdict, [each.code for each in found.advisories]) == ("pass", ["no_baseline"])


@given(
    st.lists(st.tuples(st.floats(0, 1), st.sampled_from([None, "!", "-", "+"])), min_size=2),
    st.sampled_from([UNIT, None]),
    st.floats(0, 1),
)
def test_withholding_scores_never_meets_a_minimum_that_they_would_miss(cases, scale, least):
    whole, withheld = [score for score, _ in cases], [mark or score for score, mark in cases]
    if verdict({"min_mean": least}, withheld, scale=scale).verdict == "pass":
        assert verdict({"min_mean": least}, whole, scale=scale).verdict == "pass"


def test_the_advice_on_a_margin_is_what_the_gate_then_does():
    rule = {"max_mean_drop": 0.05}
    suite = snapshot(gate={"checks": {"answer": rule}}).suite
    [warning] = gate_warnings(suite, 58)
    assert "59 cases" in warning.remedy
    assert not list(gate_warnings(suite, 59))
    decisions = [verdict(rule, [1] * n, [1] * n).verdict for n in (57, 59)]
    assert decisions == ["inconclusive", "pass"]


@pytest.mark.parametrize(
    ("gate", "said"),
    [
        ({"checks": {"contains": {"min_mean": 0.5}}}, "gives no scores"),
        ({"checks": {"not": {"max_mean_drop": 0.5}}}, "gives no scores"),
        ({"checks": {"similarity": {"min_mean": 60}}}, "off the scale"),
        ({"checks": {"similarity": {"locales": {"en": {"min_mean": -1}}}}}, "off the scale"),
        ({"checks": {"similarity": {"max_mean_drop": 5}}}, "not in percent"),
        ({"checks": {"similarity": {"tags": {"hard": {}}}}}, "`min_rate` or `min_mean`"),
        ({"dimensions": {"tone": {"min_mean": 4}}}, "cannot have a rule on its mean"),
    ],
)
def test_a_rule_that_cannot_mean_anything_is_refused(tmp_path, gate, said):
    checks = [{"kind": "contains"}, {"kind": "similarity"}]
    checks.append({"kind": "not", "check": checks[1]})
    with pytest.raises(BadInput, match=said):
        load_suite(write_suite(tmp_path, numbered_cases(2), checks=checks, gate=gate))


@pytest.mark.parametrize("scores", [{"values": []}, {"values": [1], "errors": [7]}])
def test_a_baseline_whose_scores_do_not_fit_its_cases_is_refused(scores):
    checks = {"answer": {"cases": [0], "values": [1], "scores": scores}}
    sent = {"name": "b", "cases": [["c0"]], "targets": {"agent": {"checks": checks}}}
    with pytest.raises(msgspec.ValidationError, match="`cases`"):
        msgspec.convert(sent, Baseline)
