import tracemalloc
from decimal import Decimal

import msgspec
import pytest
from pytest import approx  # noqa: PT013

from calibrant.shared.calibration.status import DimensionStanding
from calibrant.shared.errors import BadInput
from calibrant.shared.rows import JudgedBy, Usage
from calibrant.shared.scorecard.base_model import LISTED
from calibrant.shared.scorecard.baseline import Baseline, baseline_of
from calibrant.shared.scorecard.baseline_folder import read_baseline
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.stats.rates import wilson
from tests.support.scoring import calibrated, row, rows, scorecard, snapshot, standing, tally_for

JUDGE = {"dimensions": {"tone": {"description": "Is it kind?"}}}
LIMIT = "I have reached my limit of tool calls and cannot go on with this."


def warned(card):
    return {warning.code: warning.detail for warning in card.warnings}


def judged(scores, known, extra=()):
    given = [row(n, scores={"tone": score}) for n, score in enumerate(scores)]
    return scorecard([*given, *extra], snapshot(standing(tone=known), judge=JUDGE))


def test_errors_are_outside_the_rate_and_lower_its_coverage():
    card = scorecard(rows("+!!!"))
    rate = card.targets["agent"].checks["answer"]
    assert (rate.passed, rate.failed, rate.errors, rate.rate) == (1, 0, 3, 1)
    assert rate.interval == wilson(1, 1)
    assert "1 of 4 scored" in warned(card)["coverage"]
    assert msgspec.json.decode(msgspec.json.encode(card), type=Scorecard) == card


def test_cost_is_exact_and_unknown_is_not_zero():
    priced = rows("+-", cost_usd=Decimal("0.1"), usage=Usage(input=2))
    priced.append(row("old", cost_usd=Decimal("0.1"), replayed=True))
    whole = scorecard(priced).targets["agent"]
    assert (whole.cost.usd, whole.cost.new_usd) == (Decimal("0.3"), Decimal("0.2"))
    assert (whole.cost_per_pass_usd, whole.cost.usage.input) == (Decimal("0.15"), 4)
    part = scorecard([*priced, row("free")]).targets["agent"]
    assert (part.cost.unpriced, part.cost_per_pass_usd) == (1, None)
    assert scorecard(rows("+")).targets["agent"].cost.usd is None


def test_the_judge_is_billed_apart():
    paid = row("x", scores={"tone": 5}, judged_by=JudgedBy(member=0, cost_usd=Decimal(2)))
    target = judged([], DimensionStanding(), [paid]).targets["agent"]
    assert (target.cost.usd, target.judge_cost.usd) == (None, 2)


def test_latency_is_of_the_calls_that_answered():
    given = [row(n, latency_ms=n) for n in range(1, 101)]
    given.append(row("slow", "!", status="timeout", latency_ms=60_000))
    latency = scorecard(given).targets["agent"].latency
    assert (latency.p50_ms, latency.p95_ms, latency.rows) == (50, 95, 100)


def test_an_empty_answer_fails_the_judge_and_an_unscored_one_is_counted():
    card = judged([3, 2, None], DimensionStanding(), [row("e", "-", status="empty", output="")])
    tone = card.targets["agent"].dimensions["tone"]
    assert (tone.passed, tone.failed, tone.errors, tone.mean) == (1, 2, 1, 2.5)
    assert card.targets["agent"].overall.passed == 3
    assert {"empty_answers", "coverage", "unmeasured_judge"} <= warned(card).keys()


@pytest.mark.parametrize(
    ("known", "trust"),
    [
        (DimensionStanding(), "unmeasured"),
        (DimensionStanding(state="stale"), "stale"),
        (calibrated([[12, 8], [8, 12]], holds=False), "failed"),
    ],
)
def test_a_judge_in_doubt_is_marked_and_corrects_nothing(known, trust):
    tone = judged([5, 1], known).targets["agent"].dimensions["tone"]
    assert (tone.calibration, tone.corrected) == (trust, None)


@pytest.mark.parametrize(("empty", "rate"), [(0, 1 / 6), (100, 1 / 12)])
def test_only_judged_rows_are_corrected_for_the_judges_errors(empty, rate):
    blanks = rows("-" * empty, status="empty")
    card = judged([5] * 40 + [1] * 60, calibrated([[70, 30], [10, 90]]), blanks)
    corrected = card.targets["agent"].dimensions["tone"].corrected
    assert corrected.rate == approx(rate)
    assert corrected.interval[0] < rate < corrected.interval[1]


@pytest.mark.parametrize(
    ("marks", "output", "flagged"),
    [
        ("-----", LIMIT, True),
        ("+++++", LIMIT, True),
        ("-----", "Error", True),
        ("--", LIMIT, False),
        ("++++++++--", "yes", False),
        ("+-" * 10, "yes", True),
    ],
)
def test_one_answer_to_many_cases_is_reported_unless_it_is_rightly_common(marks, output, flagged):
    given = rows(marks, output=output) + rows("+" * (20 - len(marks)), len(marks))
    assert ("identical_answers" in warned(scorecard(given))) == flagged


def test_passing_a_guard_does_not_excuse_a_common_answer():
    pinned = snapshot(checks=[{"name": "answer", "kind": "forbidden_phrases", "phrases": ["x"]}])
    assert "identical_answers" in warned(scorecard(rows("+" * 9, output="Error"), pinned))


def test_a_common_answer_is_found_among_thousands_of_others():
    given = [row(n, "-", output=LIMIT) if n % 10 == 0 else row(n) for n in range(5000)]
    card = scorecard(given)
    assert "500 of 5000" in warned(card)["identical_answers"]
    assert (len(card.failures), card.failures_omitted) == (LISTED, 500 - LISTED)


def test_a_limited_stopped_or_unapproved_run_says_so():
    card = scorecard(rows("+"), snapshot(case_count=9), stopped_targets={"agent": "bad key"})
    assert warned(card).keys() == {"stopped", "limited", "provisional"}


def test_a_stopped_member_of_the_chain_is_named():
    card = scorecard(rows("+"), stopped_targets={"judge.chain[1]": "bad key"})
    [warning] = [each for each in card.warnings if each.code == "stopped"]
    assert (warning.detail, warning.target) == ("judge.chain[1] was stopped: bad key.", None)


def test_repeats_are_averaged_by_case_and_name_the_flaky_ones():
    marks = {"steady": "+++", "flaky": "+-!", "wrong": "---"}
    given = [row(case, m, repeat=n) for case, each in marks.items() for n, m in enumerate(each)]
    rate = scorecard(given).targets["agent"].checks["answer"]
    assert (rate.rate, rate.trials.flaky_cases) == (0.5, ("flaky",))
    assert (rate.trials.pass_at_k[2], rate.trials.pass_hat_k[2]) == approx((2 / 3, 1 / 3))


def test_breaks_down_by_tag_and_locale_and_never_drops_a_gated_one():
    given = [row(n, tags=(f"t{n}",)) for n in range(300)] + rows("+-", locale="pt-BR")
    gate = {"checks": {"answer": {"locales": {"pt-BR": {"min_rate": 1}}}}}
    card = scorecard(given, snapshot(gate=gate))
    assert card.targets["agent"].locales["pt-BR"].checks["answer"].rate == 0.5
    assert card.targets["agent"].tags["t0"].overall.passed == 1
    assert card.breakdowns_cut


def test_the_leaderboard_says_which_targets_cannot_be_told_apart():
    wins = {"c": 2, "a": 30, "b": 28}
    given = [r for t, n in wins.items() for r in rows("+" * n + "-" * (40 - n), target=t)]
    places = [(p.target, p.rank, p.tied_with) for p in scorecard(given).leaderboard]
    assert places == [("a", 1, ("b",)), ("b", 1, ("a",)), ("c", 3, ())]


def test_memory_grows_by_bytes_a_row():
    tally = tally_for(snapshot(), 20_000)
    tracemalloc.start()
    for n in range(20_000):
        tally.add(row(n, "+-"[n % 2], tags=("a",), cluster=str(n // 3)))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 60 * 20_000 + 400_000


def test_added_removed_and_changed_cases_are_reported_and_not_paired():
    before = [row(c, target="old", case_hash="1") for c in ("same", "edited", "gone")]
    before.append(row("unhashed", "-", target="old"))
    after = [row(c, "-", case_hash=h) for c, h in (("same", "1"), ("edited", "2"), ("new", "1"))]
    after.append(row("unhashed", case_hash="1"))
    found = scorecard(after, baseline=baseline_of("b", before)).comparison
    assert found.added.ids + found.removed.ids + found.changed.ids == ("new", "gone", "edited")
    paired = found.targets["agent"].checks["answer"]
    assert (paired.cases, paired.lost.ids, paired.gained.ids) == (2, ("same",), ("unhashed",))


def test_repeating_the_same_flips_is_no_more_evidence():
    def p_value(repeats):
        before, after = (
            [r for n in range(repeats) for r in rows(marks, repeat=n)]
            for marks in ("+" * 20, "--" + "+" * 18)
        )
        comparison = scorecard(after, baseline=baseline_of("b", before)).comparison
        return comparison.targets["agent"].overall.p_value

    assert min(p_value(1), p_value(10)) > 0.1


def test_a_pass_mark_of_zero_is_the_one_that_scores_are_compared_at():
    design = {"scale": [-2, 2], "bins": [0]}
    pinned = snapshot(judge=JUDGE | {"agreement": design})
    before = baseline_of("b", rows("+", scores={"tone": 1}), pass_score=0)
    card = scorecard(rows("+", scores={"tone": -1}), pinned, baseline=before)
    assert card.comparison.targets["agent"].dimensions["tone"].lost.ids == ("c0",)


def test_a_baseline_is_not_named_for_this_machines_folders(tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"case": "c", "target": "t"}')
    assert read_baseline(tmp_path).name == tmp_path.name


@pytest.mark.parametrize("text", [None, "", "{", '{"case": "c"}'])
def test_a_bad_baseline_folder_is_bad_input(tmp_path, text):
    if text is not None:
        (tmp_path / "rows.jsonl").write_text(text)
    with pytest.raises(BadInput, match=r"rows\.jsonl"):
        read_baseline(tmp_path)


def test_an_uploaded_baseline_must_name_only_its_own_cases():
    body = {"name": "b", "targets": {"t": {"overall": {"cases": [0], "values": [1]}}}}
    with pytest.raises(msgspec.ValidationError, match="not in `cases`"):
        msgspec.convert(body, Baseline)


def test_an_uploaded_baseline_cannot_count_a_check_as_more_than_passed():
    targets = {"t": {"checks": {"answer": {"cases": [0], "values": [7]}}}}
    with pytest.raises(msgspec.ValidationError, match="1 for a pass"):
        msgspec.convert({"name": "b", "cases": [["c0"]], "targets": targets}, Baseline)
