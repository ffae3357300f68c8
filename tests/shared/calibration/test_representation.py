"""Whose answers the labels stand for, and what follows where they stand for none."""

import random
from itertools import count

import pytest
from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.calibration.cells import LONGEST_CELL
from calibrant.shared.calibration.shortfalls import shortfalls
from calibrant.shared.rows import Score
from tests.support.sheets import Desk, World, answer, corrected


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def answers(good, missed, caught, target="agent", **fields):
    """The judge passes the good ones and the bad ones that it missed."""
    kinds = [(True, True)] * good + [(False, True)] * missed + [(False, False)] * caught
    return [answer(n, *kind, target, target, **fields) for n, kind in enumerate(kinds)]


def together(*targets):
    return [row for case in zip(*targets, strict=True) for row in case]


def found(desk, locales=()):
    each = shortfalls(desk.calibrate(), desk.judge.agreement, locales)
    return [(gap.code, gap.target or gap.locale) for gap in each]


def test_one_targets_labels_do_not_hide_a_judge_that_is_lenient_on_another(desk):
    rows = together(answers(210, 0, 90, "old"), answers(210, 60, 30))
    desk.take(desk.export(rows, 300))
    figures = desk.calibrate()
    assert figures.lower_bound > 0.6
    assert found(desk) == [("below_threshold", "agent")]
    for name in ("old", "agent"):
        rate = corrected(rows, figures, name)
        assert rate.interval[0] < 0.7 < rate.interval[1]
        assert not rate.borrowed


def test_a_target_on_which_the_judge_does_worse_needs_a_bound_of_its_own(desk):
    desk.take(desk.export(together(answers(60, 0, 30, "old"), answers(66, 9, 15)), 180))
    assert desk.calibrate().targets["agent"].kappa > 0.6
    assert found(desk) == [("insufficient_evidence", "agent")]


def test_a_judge_that_passes_all_of_one_targets_answers_does_not_hold(desk):
    desk.take(desk.export(together(answers(70, 0, 70, "old"), answers(128, 12, 0)), 280))
    assert found(desk) == [("collapsed", "agent")]


def test_a_target_with_no_bad_answer_holds_and_says_that_it_borrows(desk):
    rows = together(answers(70, 0, 30, "old"), answers(100, 0, 0))
    desk.take(desk.export(rows))
    assert found(desk) == []
    assert corrected(rows, desk.calibrate()).borrowed


def test_an_answer_that_two_targets_gave_counts_for_both(desk):
    old = answers(70, 0, 30, "old")
    new = [replace(row, target="agent") for row in old[:90]] + answers(90, 10, 0)[90:]
    desk.take(desk.export(together(old, new), 200))
    assert desk.calibrate().targets["agent"].weighted.confusion == ((20, 10), (0, 70))


def test_labels_of_one_target_do_not_stand_for_another_until_it_has_its_own(desk):
    rows = together(answers(100, 0, 50, "old"), answers(100, 0, 50))
    desk.take(desk.export(rows), lambda row: "old" in row["output"])
    assert desk.calibrate().unlabelled.which == "150 answers of agent"
    assert found(desk) == [("insufficient_evidence", None), ("insufficient_evidence", "agent")]
    desk.take(desk.export(rows))
    assert found(desk) == []


def test_an_earlier_label_does_not_stand_for_the_rest_of_a_later_runs_stratum(desk):
    first = answers(40, 0, 40)
    desk.take(desk.export(first))
    later = first[:1] + [replace(r, output=f"{r.output}!") for r in answers(60, 40, 20)[1:]]
    desk.take(desk.export(later), lambda row: "spurned" in row["output"])
    assert desk.calibrate().unlabelled.which == "99 answers of agent"


def lengthened(rows):
    longer = "." * LONGEST_CELL
    return [replace(r, output=r.output + longer) if "bad liked" in r.output else r for r in rows]


def test_long_answers_are_drawn_and_count_against_the_judge_if_left_blank(desk):
    sheet = desk.export(lengthened(answers(100, 60, 40)), 60)
    desk.take(sheet, lambda row: not row["output.2"])
    assert desk.calibrate().unlabelled.share == pytest.approx(0.3)
    assert found(desk) == [("insufficient_evidence", None)]
    desk.take(sheet)
    assert desk.calibrate().kappa == pytest.approx(0.4)


def test_a_gap_too_small_to_matter_holds_and_widens_the_corrected_rate(desk):
    rows = lengthened(answers(140, 4, 56))
    desk.take(desk.export(rows, 200), lambda row: not row["output.2"])
    figures = desk.calibrate()
    assert found(desk) == []
    wide, narrow = (
        corrected(rows, f).interval for f in (figures, replace(figures, unlabelled=UNSET))
    )
    assert wide == pytest.approx((narrow[0] - 0.02, narrow[1] + 0.02))


def test_skipped_rows_count_against_the_judge(desk):
    desk.take(desk.export(answers(240, 36, 24), 60), lambda row: "bad liked" not in row["output"])
    assert desk.calibrate().kappa == 1
    assert found(desk) == [("insufficient_evidence", None)]


def test_rows_skipped_in_one_locale_count_against_that_locale(desk):
    small = [replace(row, case=f"p{row.case}") for row in answers(12, 9, 10, locale="pt")]
    sheet = desk.export(answers(700, 0, 300, locale="en") + small, 120)
    desk.take(sheet, lambda row: "bad liked" not in row["output"])
    assert found(desk, ["en", "pt"]) == [("insufficient_evidence", "pt")]


@pytest.mark.parametrize("part", [range(50), range(50, 100), [*range(30), *range(60, 90)]])
def test_a_sheet_may_be_filled_in_part_by_stretches(desk, part):
    place = count()
    desk.take(desk.export(answers(700, 0, 300)), lambda row: next(place) in part)
    assert desk.calibrate().sheets.blank == 100 - len(part)
    assert (desk.represented().gaps, found(desk)) == ((), [])


def test_rows_shared_out_among_people_are_skipped_only_until_all_are_back(desk):
    sheet = desk.export(answers(700, 0, 300))
    desk.take(sheet, lambda row: row["id"][-1] < "8")
    assert found(desk)
    desk.take(sheet, lambda row: row["id"][-1] >= "8")
    assert found(desk) == []


def test_a_short_sheet_is_not_taken_for_skipping_on_a_longer_one_that_holds_it(desk):
    rows, place = answers(700, 0, 300), count()
    short, long = desk.export(rows, 40), desk.export(rows, 100)
    desk.take(long, lambda row: next(place) < 30)
    desk.take(short)
    assert desk.represented().gaps == ()


def test_strata_that_differ_only_on_other_dimensions_stand_for_each_other(tmp_path):
    names = ["safety", *"abcdefg"]
    desk = Desk(tmp_path, dimensions={name: {"description": name} for name in names})
    rows = [
        replace(
            r, judge=r.judge | {d: Score(1 + 4 * (n >> k & 1), "") for k, d in enumerate("abcdefg")}
        )
        for n, r in enumerate(answers(200, 0, 200))
    ]
    desk.take(desk.export(rows))
    assert desk.represented().gaps == ()
    assert sum(part.answers for part in desk.represented().parts) == pytest.approx(400)


@pytest.mark.parametrize(
    "kinds", [(210, 80, 0), (210, 80, 10), (0, 100, 0), (30, 6, 0), (40, 55, 55)]
)
def test_a_large_earlier_run_does_not_hide_a_judge_that_a_later_one_fools(desk, kinds):
    desk.take(desk.export(answers(1500, 0, 500), 200))
    later = [replace(row, output=f"{row.output} subtly") for row in answers(*kinds)]
    desk.take(desk.export(later, 150))
    figures = desk.calibrate()
    assert (figures.lower_bound > 0.6, len(figures.runs)) == (True, 2)
    assert found(desk) == [("below_threshold", None)]


def test_many_labelled_runs_do_not_fail_a_good_judge_by_chance(desk):
    rng, good = random.Random(0), World(0.8, 0.97, 0.15)
    for _ in range(20):
        desk.take(desk.export(good.run(rng, 300), 40))
    assert min(run.kappa for run in desk.calibrate().runs) < 0.6
    assert found(desk) == []
