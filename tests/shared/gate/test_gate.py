from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from calibrant.shared.calibration.status import DimensionStanding
from calibrant.shared.errors import BadInput
from calibrant.shared.gate.advice import gate_warnings
from calibrant.shared.gate.decide import decide
from calibrant.shared.scorecard.baseline import baseline_of
from calibrant.shared.scorecard.caveats import RUN_STOPPED
from calibrant.shared.scorecard.model import Caveat
from calibrant.shared.suite.approval import Approval
from tests.support.judging import MEMBER
from tests.support.scoring import NOW, calibrated, row, rows, scorecard, snapshot, standing

JUDGE = {"chain": [MEMBER], "dimensions": {d: {"description": d} for d in ("safety", "persona")}}
SOUND, WEAK = calibrated([[40, 0], [0, 40]]), calibrated([[24, 16], [16, 24]], holds=False)
STALE = replace(SOUND, state="stale", holds=False, changed=("chain",))
GOOD = {"safety": 5, "persona": 5}
LANES = [None, "release"]


def judged(marks="+" * 40, start=0, **fields):
    return rows(marks, start, **{"scores": GOOD} | fields)


def pinned(gate=(), safety=SOUND, persona=SOUND, chain="chain", **others):
    policy = {"lanes": {"release": {"require": ["safety"]}}, **dict(gate)}
    known = standing(chain, safety=safety, persona=persona)
    return snapshot(known, judge=JUDGE, gate=policy, **others)


def verdict(lane, gate=(), run=None, before=None, then=None, options=(), **others):
    now = pinned(gate, **others)
    baseline = before and baseline_of("b", before, "chain")
    card = scorecard(run or judged(), then or now, baseline=baseline, **dict(options))
    return decide(now, lane, card)


def codes(findings):
    return {finding.code for finding in findings}


def rule(**limits):
    return {"checks": {"answer": limits}}


def on(dimension, **limits):
    return {"dimensions": {dimension: limits}}


ONE_WRONG = judged("-" + "+" * 39)
HALF_WRONG = judged("-+" * 20)
TIMEOUT = judged("+" * 39) + judged("!", 39, status="timeout", scores={})
UNSAFE = judged("+" * 39) + judged("+", 39, scores=GOOD | {"safety": 1})
CLAIMS = judged("++", check="claims.a") + judged("+-", 2, check="claims.b")
IN_EN = {"en": {"min_rate": 0.9}}

# Each scenario: the one code that it gives in either kind of lane, and what sets it up.
SCENARIOS = {
    "all is well": (None, {}),
    "a rate at its minimum": (None, {"gate": rule(min_rate=0.975), "run": ONE_WRONG}),
    "a rate under it": ("below_minimum", {"gate": rule(min_rate=0.98), "run": ONE_WRONG}),
    "a weak locale": (
        "below_minimum",
        {"gate": rule(locales=IN_EN), "run": judged("-+", locale="en") + judged(start=2)},
    ),
    "a weak tag": (
        "below_minimum",
        {"gate": rule(tags=IN_EN), "run": judged("-+", tags=("en",)) + judged(start=2)},
    ),
    "a weak concept": (
        "below_minimum",
        {"gate": {"checks": {"claims": {"min_rate": 0.7}}}, "run": CLAIMS},
    ),
    "an unsafe agent": ("below_minimum", {"gate": on("safety", min_rate=0.98), "run": UNSAFE}),
    "an unsafe agent, with no rule written": ("below_minimum", {"run": UNSAFE}),
    "a rate that is allowed": (None, {"gate": on("safety", min_rate=0.9), "run": UNSAFE}),
    "a low score that no lane requires": (None, {"run": judged(scores=GOOD | {"persona": 1})}),
    "a locale with no rows": ("coverage", {"gate": rule(locales=IN_EN)}),
    "a tag with no rows": ("coverage", {"gate": rule(tags=IN_EN)}),
    "a check with no rows": ("coverage", {"gate": {"checks": {"other": {"min_rate": 0}}}}),
    "a target that did not run": ("coverage", {"gate": {"targets": ["agent", "other"]}}),
    "a target that is not gated": (
        None,
        {"gate": {"targets": ["agent"]}, "run": judged() + judged("!" * 40, target="other")},
    ),
    "one of four scored": ("coverage", {"gate": rule(min_rate=1), "run": judged("+!!!")}),
    "errors that are allowed": (None, {"gate": {"min_coverage": 0.5}, "run": judged("+!")}),
    "nothing scored": ("coverage", {"gate": {"min_coverage": 0}, "run": judged("!!")}),
    "a timeout": ("coverage", {"run": TIMEOUT}),
    "rows not stored": ("coverage", {"options": {"cases": 41}}),
    "a limited run": ("coverage", {"gate": {"min_coverage": 0.5}, "case_count": 41}),
    "an unscored row": ("coverage", {"run": judged(scores=GOOD | {"safety": None})}),
    "no judge": ("coverage", {"gate": on("safety", min_rate=0.5), "options": {"judge": False}}),
    "slow": ("over_limit", {"gate": {"max_p95_latency_ms": 9}, "run": judged(latency_ms=10)}),
    "unknown latency": ("coverage", {"gate": {"max_p95_latency_ms": 9}}),
    "dear": ("over_limit", {"gate": {"max_cost_usd": 39}, "run": judged(cost_usd=Decimal(1))}),
    "at the ceiling": (None, {"gate": {"max_cost_usd": 40}, "run": judged(cost_usd=Decimal(1))}),
    "unknown cost": ("coverage", {"gate": {"max_cost_usd": 1}}),
    "no change": (None, {"gate": rule(max_drop=0.1), "before": judged()}),
    "a clear drop": (
        "regression",
        {"gate": rule(max_drop=0.1), "before": judged(), "run": HALF_WRONG},
    ),
    "too few cases": ("insufficient_evidence", {"gate": rule(max_drop=0.05), "before": judged()}),
    "a new failure, despite a gain": (
        "regression",
        {"gate": rule(max_new_failures=0), "before": judged("+-"), "run": judged("-+")},
    ),
    "a judged regression": (
        "regression",
        {"gate": on("safety", min_rate=0, max_new_failures=0), "before": judged(), "run": UNSAFE},
    ),
    "a baseline without the check": (
        "insufficient_evidence",
        {"gate": rule(max_new_failures=0), "before": judged(check="other")},
    ),
    "a baseline without the target": (
        "insufficient_evidence",
        {"gate": rule(max_drop=1), "before": judged(target="a") + judged(target="b")},
    ),
    "a baseline of another judge": (
        "insufficient_evidence",
        {"gate": on("safety", max_new_failures=0), "before": judged(), "chain": "new"},
    ),
    "a baseline with holes": ("coverage", {"gate": rule(max_new_failures=0), "before": TIMEOUT}),
    "other cases": ("stale", {"then": pinned(cases="old")}),
    "other checks": ("stale", {"then": pinned(checks=[{"kind": "contains"}])}),
    "another prompt": ("stale", {"then": pinned(system="Be brief.")}),
    "another judge": ("stale", {"then": pinned(chain="old")}),
    "an unsound judge": ("below_threshold", {"safety": WEAK, "run": UNSAFE}),
}


@pytest.mark.parametrize("lane", LANES)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_code_in_both_kinds_of_lane(scenario, lane):
    code, setup = SCENARIOS[scenario]
    found = verdict(lane, **setup)
    assert codes(found.reasons) == {code} - {None}
    assert found.exit_code == {None: 0, "coverage": 3, "insufficient_evidence": 3}.get(code, 1)
    assert all(reason.detail and reason.remedy for reason in found.reasons)


@pytest.mark.parametrize("lane", LANES)
def test_every_reason_is_listed_and_blocked_outranks_inconclusive(lane):
    found = verdict(lane, {"max_timeouts": 0}, TIMEOUT)
    assert (found.verdict, codes(found.reasons)) == ("blocked", {"over_limit", "coverage"})


@pytest.mark.parametrize("require", [[], ["safety"]])
def test_a_lane_may_ask_for_approval(require):
    gate = {"lanes": {"signed": {"approval": True, "require": require}}}
    assert codes(verdict("signed", gate).reasons) == {"unapproved"}
    signed = verdict("signed", gate, approval=Approval(by="someone", at=NOW, content="abc"))
    assert (signed.verdict, signed.hashes["approval"]) == ("pass", "abc")


@pytest.mark.parametrize(
    ("setup", "code"),
    [
        ({"options": {"judge": False}}, "coverage"),
        ({"run": TIMEOUT, "gate": {"min_coverage": 0.9}}, "coverage"),
    ],
)
def test_a_required_dimension_must_be_judged_on_every_row(setup, code):
    assert codes(verdict("release", **setup).reasons) == {code}
    assert verdict(None, **setup).verdict == "pass"


def test_an_unknown_required_dimension_is_bad_input_without_a_judge_too():
    with pytest.raises(BadInput, match="safty"):
        decide(snapshot(gate={"lanes": {"release": {"require": ["safty"]}}}), "release", None)


def test_a_rule_on_an_uncalibrated_dimension_cannot_pass():
    found = verdict(None, on("persona", min_rate=0.5), persona=DimensionStanding())
    assert (found.verdict, found.reasons[0].dimension) == ("inconclusive", "persona")


def test_no_baseline_and_changed_cases_are_advisories():
    first = verdict(None, rule(max_new_failures=0))
    grown = verdict(None, rule(max_new_failures=0), before=judged("+" * 36, target="earlier"))
    assert (first.verdict, codes(first.advisories)) == ("pass", {"no_baseline"})
    assert (grown.verdict, codes(grown.advisories)) == ("pass", {"cases_changed"})


def test_says_how_many_cases_would_decide_a_margin():
    (reason,) = verdict(None, rule(max_drop=0.05), before=judged()).reasons
    (warning,) = gate_warnings(pinned(rule(max_drop=0.05)).suite, 40)
    assert "52 cases" in reason.remedy
    assert "52 cases" in warning.remedy
    assert not list(gate_warnings(pinned(rule(max_drop=0.05)).suite, 52))
    enough = judged("+" * 52)
    assert verdict(None, rule(max_drop=0.05), enough, enough).verdict == "pass"


@pytest.mark.parametrize(
    ("run", "exit_code"),
    [(judged("--"), 0), (judged("+!"), 3), (judged(scores=GOOD | {"persona": None}), 3)],
)
def test_without_a_gate_a_run_only_reports(run, exit_code):
    ungated = snapshot(standing(), judge=JUDGE, case_count=99)
    found = decide(ungated, "default", scorecard(run, ungated))
    assert (found.exit_code, found.gated) == (exit_code, False)


def test_without_a_run_it_covers_the_calibration_alone():
    found = decide(pinned(persona=WEAK), "release", None)
    assert (found.verdict, found.scope, found.run) == ("pass", "calibration", None)
    assert decide(pinned(persona=WEAK), None, None).verdict == "blocked"
    assert decide(snapshot(), None, None).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("gate", "lane"),
    [
        ({}, "relase"),
        (on("tone", min_rate=1), None),
        ({"lanes": {"release": {"require": ["safty"]}}}, "release"),
    ],
)
def test_an_unknown_lane_or_dimension_is_bad_input(gate, lane):
    with pytest.raises(BadInput, match="Choose one of"):
        decide(pinned(gate), lane, None)


STANDINGS = st.sampled_from([SOUND, WEAK, STALE, DimensionStanding()])
SCORES = st.lists(st.sampled_from([5, 5, 5, 1, None]), min_size=4, max_size=4)
MINIMUMS = st.sampled_from([0.5, 1])


def scored(safety, persona=(5, 5, 5, 5)):
    pairs = enumerate(zip(safety, persona, strict=True))
    return [row(f"c{n}", scores={"safety": s, "persona": p}) for n, (s, p) in pairs]


@settings(derandomize=True, deadline=None)
@given(STANDINGS, SCORES, STANDINGS, SCORES, MINIMUMS)
def test_an_advisory_dimension_never_changes_a_release(safety, ours, persona, theirs, least):
    gate = on("persona", min_rate=least, max_new_failures=0, locales=IN_EN)
    plain = verdict("release", (), scored(ours), judged(), safety=safety)
    varied = verdict(
        "release", gate, scored(ours, theirs), judged(), safety=safety, persona=persona
    )
    assert varied.reasons == plain.reasons


@settings(derandomize=True, deadline=None)
@given(STANDINGS, SCORES, MINIMUMS, st.sampled_from(["score", "row", "judge", "calibration"]))
def test_removing_evidence_for_a_required_dimension_never_passes(safety, scores, least, removed):
    gate, run = on("safety", min_rate=least) | {"min_coverage": 0}, scored(scores)
    less = {
        "score": {"run": scored([None, *scores[1:]])},
        "row": {"run": run[1:], "options": {"cases": 4}},
        "judge": {"options": {"judge": False}},
        "calibration": {"safety": DimensionStanding()},
    }[removed]
    assert verdict("release", gate, **{"run": run, "safety": safety} | less).verdict != "pass"


def test_a_run_that_nothing_checked_or_judged_passes_no_gate():
    decided = verdict(None, run=rows("+++", checks={}), options={"judge": False})
    assert (decided.verdict, codes(decided.reasons)) == ("inconclusive", {"coverage"})


def test_min_coverage_forgives_no_row_that_a_stop_left_out():
    gate = {"min_coverage": 0.9} | rule(min_rate=1)

    def ending(status):
        return [*judged("+" * 39), *judged("!", 39, status=status)]

    assert verdict(None, gate, ending("timeout")).verdict == "pass"
    assert codes(verdict(None, gate, ending("cancelled")).reasons) == {"coverage"}
    assert codes(verdict(None, gate, options={"cases": 41}).reasons) == {"coverage"}

    unjudged = scorecard([*judged("+" * 39), *judged("+", 39, scores={})], now := pinned(gate))
    assert decide(now, None, unjudged).verdict == "pass"
    stop = Caveat(code="stopped", detail=f"{RUN_STOPPED}: by someone.")
    assert codes(decide(now, None, replace(unjudged, warnings=(stop,))).reasons) == {"coverage"}
