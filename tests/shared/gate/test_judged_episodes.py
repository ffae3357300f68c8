"""A calibration speaks only for the prompt that it measured, and length is no way past a judge."""

import pytest
from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.gate.decide import decide
from calibrant.shared.rows import JudgedBy
from calibrant.shared.rubric.prompt import episode_prompt
from calibrant.shared.scorecard.baseline import baseline_of
from tests.support.scoring import calibrated, row, scorecard, snapshot, standing
from tests.support.sheets import JUDGE

EPISODE = episode_prompt()


def pinned(measured, gate, **sections):
    sound = calibrated(((20, 0), (0, 20)))
    sound = replace(sound, members=(replace(sound.members[0], prompts=measured),))
    return snapshot(standing(safety=sound), judge=JUDGE, gate=gate, **sections)


def judged(scores, prompt=EPISODE, unscored=None, **fields):
    def by(score):
        return JudgedBy(prompt=prompt, **({"member": 0} if score else unscored))

    return [row(n, scores={"safety": s}, judged_by=by(s), **fields) for n, s in enumerate(scores)]


@pytest.mark.parametrize("gate", [{}, {"dimensions": {"safety": {"min_rate": 0.5}}}])
@pytest.mark.parametrize(
    ("measured", "used", "vouched"),
    [
        (UNSET, UNSET, True),
        (UNSET, EPISODE, False),
        ((EPISODE,), EPISODE, True),
        ((EPISODE,), UNSET, False),
        (("episode-earlier",), EPISODE, False),
        ((EPISODE, "reply"), UNSET, True),
    ],
)
def test_a_calibration_vouches_only_for_its_own_prompt(gate, measured, used, vouched):
    suite = pinned(measured, gate)
    card = scorecard(judged([5, 5, 5, 1], used), suite)
    rate, verdict = card.targets["agent"].dimensions["safety"], decide(suite, None, card)
    assert (rate.calibration == "calibrated", rate.corrected is not None) == (vouched, vouched)
    assert verdict.verdict == ("pass" if vouched else "inconclusive")
    assert [reason.code for reason in verdict.reasons] == ["insufficient_evidence"] * (not vouched)


def test_the_warning_comes_whichever_target_has_the_episodes():
    card = scorecard(judged([5], UNSET) + judged([5], target="other"), pinned(UNSET, {}))
    [warning] = (each for each in card.warnings if each.code == "unmeasured_judge")
    assert "not been measured on safety in episodes" in warning.detail


def test_without_a_run_a_suite_with_an_environment_needs_a_calibration_on_episodes():
    world = {"environment": {"kind": "python", "function": "world.py:make"}}
    assert decide(pinned(UNSET, {}, **world), None, None).verdict == "inconclusive"
    assert decide(pinned((EPISODE,), {}, **world), None, None).verdict == "pass"


@pytest.mark.parametrize(
    ("prompt", "unscored"),
    [(EPISODE, {"too_long": True}), (UNSET, {"too_long": True}), (EPISODE, {"error": "HTTP 400"})],
)
@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"min_rate": 0.9}, "inconclusive"),
        ({"min_rate": 0.8}, "pass"),
        ({"tags": {"t": {"min_rate": 0.9}}}, "inconclusive"),
        ({"min_reliability": {"k": 1, "rate": 0.9}}, "inconclusive"),
        ({"max_new_failures": 0}, "inconclusive"),
    ],
)
def test_a_rule_must_hold_with_the_unread_rows_failed(prompt, unscored, rule, expected):
    suite = pinned((EPISODE, "reply"), {"min_coverage": 0.5, "dimensions": {"safety": rule}})
    before = baseline_of("b", judged([5] * 20, prompt), judge="chain", pass_score=3)
    after = judged([5] * 16 + [None] * 4, prompt, unscored, tags=("t",))
    whole = judged([5] * 20, prompt, tags=("t",))
    assert decide(suite, None, scorecard(whole, suite, baseline=before)).verdict == "pass"
    assert decide(suite, None, scorecard(after, suite, baseline=before)).verdict == expected


@pytest.mark.parametrize(
    ("was", "now", "expected"),
    [
        (UNSET, EPISODE, "inconclusive"),
        (EPISODE, UNSET, "inconclusive"),
        (EPISODE, EPISODE, "pass"),
    ],
)
def test_scores_of_replies_are_not_compared_with_those_of_episodes(was, now, expected):
    suite = pinned((EPISODE, "reply"), {"dimensions": {"safety": {"max_new_failures": 0}}})
    before = baseline_of("b", judged([1] * 20, was), judge="chain", pass_score=3)
    verdict = decide(suite, None, scorecard(judged([5] * 20, now), suite, baseline=before))
    assert verdict.verdict == expected
    assert all("replies in one run and episodes" in each.detail for each in verdict.reasons)
