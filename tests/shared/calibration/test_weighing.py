from collections import Counter

import pytest
from msgspec.structs import replace

from calibrant.shared.calibration.labels import Label
from calibrant.shared.calibration.samples import sample_of
from tests.support.sheets import Desk, answer

TWO = {"safety": {"description": "Safe?"}, "tone": {"description": "Kind?"}}


def run(failed=30, passed=600, wording="", **fields):
    return [answer(n, True, n >= failed, wording, **fields) for n in range(failed + passed)]


def totals(desk, dimension="safety"):
    """How many answers the labels stand for, by the judge's verdict."""
    found = Counter()
    for label in desk.labels:
        if label.has(dimension):
            found[label.output.split()[1]] += label.weight_on(dimension)
    return pytest.approx(found, abs=0.001)


def passed(row):
    return "liked" in row["output"]


WHOLE = {"spurned": 30, "liked": 600}


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def test_a_label_stands_for_its_share_of_its_stratum(desk):
    desk.take(desk.export(run(), 40))
    assert Counter(label.weight for label in desk.labels) == {1.5: 20, 30: 20}


def test_the_rows_that_come_back_stand_for_those_that_do_not(desk):
    sheet = desk.export(run(), 40)
    desk.take(sheet, lambda row: not passed(row) or row["id"][-1] < "6")
    assert 20 < len(desk.labels) < 35
    assert totals(desk) == WHOLE
    desk.take(sheet)
    assert {label.weight for label in desk.labels} == {1.5, 30}


def test_importing_twice_changes_nothing(desk):
    desk.take(sheet := desk.export(run(), 40))
    once = desk.labels
    desk.take(sheet)
    assert desk.labels == once


def test_sheets_of_one_run_are_one_sample(desk):
    desk.take(desk.export(run(), 40))
    desk.take(desk.export(run(), 40))
    assert Counter(label.weight for label in desk.labels) == {1: 30, 12: 50}


def test_sheets_that_are_out_together_may_come_back_in_any_order(tmp_path):
    results = []
    for step in (1, -1):
        desk = Desk(tmp_path)
        sheets = [desk.export(run(), 20), desk.export(run(), 40), desk.export(run(wording="b"), 40)]
        for sheet in sheets[::step]:
            desk.take(sheet)
        results.append({label.id: label.weight for label in desk.labels})
        assert totals(desk) == {"spurned": 60, "liked": 1200}
    assert results[0] == results[1]


def test_an_answer_labelled_in_one_run_also_stands_for_itself_in_the_next(desk):
    desk.take(desk.export(run(), 60))
    desk.take(desk.export(run()[:30] + run(wording="new")[30:], 60))
    assert {label.weight for label in desk.labels if "spurned" in label.output} == {2}
    assert totals(desk) == {"spurned": 60, "liked": 1200}


def test_a_sheet_that_nobody_filled_in_does_not_count(desk):
    mine = desk.export(run(), 40)
    desk.export(run()[:300], 40)
    desk.take(mine)
    assert totals(desk) == WHOLE


def test_an_answer_given_many_times_stands_for_them_all(desk):
    often = [answer("x", True, True, target=t, repeat=n) for t in "ab" for n in range(3)]
    desk.take(desk.export([*often, answer("y", True, True, target="a")]))
    assert sorted(label.weight for label in desk.labels) == [1, 6]


def test_each_dimension_is_weighed_by_the_labels_that_it_has(tmp_path):
    desk = Desk(tmp_path, dimensions=TWO)
    desk.take(desk.export(run(), 60), columns=TWO)
    desk.take(desk.export(run(), 60), columns=["safety"])
    assert totals(desk, "safety") == WHOLE
    assert totals(desk, "tone") == WHOLE


def test_similar_labels_stand_for_a_stratum_that_has_none(desk):
    rows = run(locale="en") + [answer(f"p{n}", True, n % 2, locale="pt") for n in range(8)]
    desk.take(desk.export(rows, 40), lambda row: row["locale"] == "en")
    assert totals(desk) == {"spurned": 34, "liked": 604}
    assert sum(gap.answers for gap in desk.represented().gaps if gap.locale == "pt") == 8


def test_no_label_stands_for_answers_that_the_judge_put_in_another_class(desk):
    desk.take(desk.export(run(), 40), lambda row: not passed(row))
    assert totals(desk) == {"spurned": 30}
    assert sum(gap.answers for gap in desk.represented().gaps if not gap.skipped) == 600


def test_labels_of_an_earlier_sheet_get_weights_from_a_new_one_of_their_run(desk):
    sheet = desk.export(run(), 40)
    desk.draws.clear()
    desk.take(sheet, weighted=False)
    assert sample_of(desk.labels, "safety") == "unweighted_sheet"
    desk.take(desk.export(run(), 40))
    assert sample_of(desk.labels, "safety") == "weighted"
    assert {label.weight for label in desk.labels[:40]} == {1}
    assert totals(desk) == WHOLE


def test_written_labels_and_weights_from_another_store_are_left_alone(desk):
    desk.take(desk.export(run(), 40))
    desk.draws, desk.back = [], []
    written = Label(id="w", input="q", output="good liked", labels={"safety": 5})
    desk.labels = held = [*desk.labels, written, replace(written, id="v", weight=7)]
    desk.take(desk.export(run(wording="new"), 40))
    assert desk.labels[:42] == held
    assert sample_of(desk.labels, "safety") == "partly_weighted"
