import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from calibrant.shared.calibration.status import DimensionStanding, Standing
from calibrant.shared.gate.agreement import agreement_findings
from calibrant.shared.gate.verdict import decision
from tests.support.judging import items_of, make_judge, measurement_of

JUDGE = make_judge("safety", "persona", locales=["en"])
RELEASE, DEFAULT = ("safety",), ()
PERFECT = [[20, 0], [0, 20]]


def measured(*members):
    return DimensionStanding(state="calibrated", members=tuple(map(measurement_of, members)))


def english(table, unscored=(0, 0)):
    return items_of(table, unscored, "en")


SOUND = measured(english(PERFECT))
PLENTY = items_of([[200, 0], [0, 200]])
STALE = replace(SOUND, state="stale", changed=("chain",))
WEAK = english([[12, 8], [8, 12]])
FAULTS = {
    "stale": (STALE, {"stale"}),
    "stale with a draft": (replace(STALE, draft=True), {"stale", "uncommitted"}),
    "loosened": (replace(SOUND, loosened=("threshold 0.6 became 0.2",)), {"design_changed"}),
    "always passes": (measured(english([[0, 20], [0, 20]])), {"collapsed", "locale_gap"}),
    "one-class labels": (measured(english([[0, 0], [0, 40]])), {"collapsed", "locale_gap"}),
    "scores nothing": (measured(english([[0, 0], [0, 0]], (20, 20))), {"missing"}),
    "weak": (measured(WEAK), {"below_threshold", "locale_gap"}),
    "weak fallback": (measured(english(PERFECT), WEAK), {"below_threshold", "locale_gap"}),
    "skips the hard ones": (measured(english(PERFECT, (9, 9))), {"below_threshold", "locale_gap"}),
    "undecided": (measured(english([[17, 3], [3, 17]])), {"insufficient_evidence"}),
    "on the threshold": (measured(english([[16, 4], [4, 16]])), {"insufficient_evidence"}),
    "few in a class": (
        measured(english([[9, 0], [0, 90]])),
        {"insufficient_evidence", "locale_gap"},
    ),
    "locale absent": (measured(PLENTY), {"locale_gap"}),
    "locale scarce": (measured(PLENTY + english([[9, 0], [0, 20]])), {"locale_gap"}),
    "locale weak": (measured(PLENTY + WEAK), {"locale_gap"}),
}
UNCOMMITTED = {"missing": DimensionStanding(), "uncommitted": DimensionStanding(draft=True)}
STANDINGS = st.sampled_from([SOUND, *UNCOMMITTED.values(), *(each for each, _ in FAULTS.values())])
LOCKS = st.sampled_from(["locked", "missing", "changed"])


def find(required, safety=SOUND, persona=SOUND, lock="locked", judge=JUDGE):
    standing = Standing(lock=lock, chain="c", dimensions={"safety": safety, "persona": persona})
    return agreement_findings(judge, standing, required)


def codes(findings):
    return {finding.code for finding in findings}


@pytest.mark.parametrize("lane", [RELEASE, DEFAULT])
def test_a_sound_judge_has_no_findings(lane):
    assert find(lane) == ([], [])


@pytest.mark.parametrize("lane", [RELEASE, DEFAULT])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_a_gating_dimension_is_a_reason(fault, lane):
    standing, expected = FAULTS[fault]
    reasons, advisories = find(lane, safety=standing)
    assert (codes(reasons), advisories) == (expected, [])
    for reason in reasons:
        assert reason.dimension == "safety"
        assert reason.locale == ("en" if reason.code == "locale_gap" else None)
        assert reason.remedy
        assert not {"lower", "threshold"} & set(reason.remedy.lower().split())


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_another_dimension_only_advises_a_release(fault):
    standing, expected = FAULTS[fault]
    reasons, advisories = find(RELEASE, persona=standing)
    assert (reasons, codes(advisories)) == ([], expected)


@pytest.mark.parametrize("code", UNCOMMITTED)
def test_an_uncommitted_dimension_blocks_only_where_it_is_required(code):
    assert list(map(codes, find(RELEASE, safety=UNCOMMITTED[code]))) == [{code}, set()]
    assert list(map(codes, find(DEFAULT, safety=UNCOMMITTED[code]))) == [set(), {code}]


@pytest.mark.parametrize("lane", [RELEASE, DEFAULT])
@pytest.mark.parametrize("lock", ["missing", "changed"])
def test_a_design_without_its_lock_blocks(lock, lane):
    assert codes(find(lane, lock=lock)[0]) == {"design_changed"}


@pytest.mark.parametrize(
    ("lock", "verdict"),
    [("locked", "inconclusive"), ("missing", "inconclusive"), ("changed", "blocked")],
)
def test_a_judge_with_nothing_committed_cannot_pass(lock, verdict):
    nothing = DimensionStanding()
    assert decision(find(DEFAULT, nothing, nothing, lock)[0]) == verdict


def test_an_empty_chain_is_no_judge_unless_one_is_required_or_was_committed():
    judge, nothing = replace(JUDGE, chain=()), DimensionStanding()
    assert find(DEFAULT, nothing, nothing, "missing", judge) == ([], [])
    assert codes(find(RELEASE, nothing, nothing, judge=judge)[0]) == {"missing"}
    assert decision(find(DEFAULT, STALE, nothing, judge=judge)[0]) == "blocked"


def test_says_about_how_many_labels_would_decide_it():
    [reason], _ = find(RELEASE, FAULTS["undecided"][0])
    assert "about 134 more labels" in reason.detail


def test_no_standing_at_all_is_no_evidence():
    assert "missing" in codes(agreement_findings(JUDGE, None, RELEASE)[0])


@settings(derandomize=True, deadline=None)
@given(STANDINGS, STANDINGS, LOCKS)
def test_an_advisory_dimension_never_changes_a_release_verdict(safety, persona, lock):
    assert find(RELEASE, safety, persona, lock)[0] == find(RELEASE, safety, SOUND, lock)[0]


@settings(derandomize=True, deadline=None)
@given(STANDINGS, LOCKS, st.sampled_from(["calibration", "commit", "lock", "chain", "members"]))
def test_removing_evidence_never_gives_a_pass(safety, lock, removed):
    reasons, _ = find(
        RELEASE,
        {
            "calibration": DimensionStanding(),
            "commit": DimensionStanding(draft=True),
            "members": replace(safety, members=()),
        }.get(removed, safety),
        lock="missing" if removed == "lock" else lock,
        judge=replace(JUDGE, chain=()) if removed == "chain" else JUDGE,
    )
    assert decision(reasons) == "blocked"
