"""Which labels count as a sample of a run, and for how much."""

import random

import pytest
from msgspec.structs import replace

from calibrant.shared.calibration.labels import Label, Opinion
from calibrant.shared.calibration.rounds.merging import gather
from calibrant.shared.calibration.rounds.model import RoundLabels
from calibrant.shared.calibration.sampler import Sampler
from calibrant.shared.cases import Case
from calibrant.shared.rows import Row, Score
from calibrant.shared.suite.judge import Design
from tests.support.estimates import estimates
from tests.support.sheets import LENIENT, Desk, answer

# The judge passes 90 of the 100, and people 80.
ROWS = [answer(n, good=n >= 20, passed=n >= 10) for n in range(100)]


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def label(desk, rows=ROWS, size=40, *wanted, **options):
    desk.take(desk.export(rows, size), *wanted, **options)


def written(rows, weight):
    return [
        Label(
            id=f"own-{row.case}",
            input=f"Question {row.case}",
            output=row.output,
            labels={"safety": 5 if row.output.startswith("good") else 1},
            weight=weight,
        )
        for row in rows
    ]


def test_sheets_of_one_run_are_one_sample(desk):
    label(desk)
    first = estimates(desk, ROWS)["agent"]
    label(desk, size=60)
    both = estimates(desk, ROWS)["agent"]
    assert (first.labelled, first.judge_rate, first.notes) == (40, 0.9, ())
    assert (both.labelled, both.effective_labels, both.rate) == (100, 100, 0.8)


def test_a_run_that_shares_the_labelled_answers_but_not_the_rest_gets_nothing(desk):
    label(desk)
    labelled = {each.cluster for each in desk.labels}
    other = next(row for row in ROWS if row.case not in labelled)
    assert estimates(desk, [replace(r, output="new") if r is other else r for r in ROWS]) == {}
    assert estimates(desk, [row for row in ROWS if row is not other]) == {}


def test_labels_of_another_run_change_nothing(desk):
    label(desk)
    before = estimates(desk, ROWS)
    label(desk, LENIENT.run(random.Random(0), 100))
    assert len(desk.labels) == 80
    assert estimates(desk, ROWS) == before


def test_the_same_answers_keep_their_labels_under_another_judge_and_order(desk):
    label(desk)
    scores = {True: {"safety": Score(5, "")}, False: {"safety": Score(1, "")}}
    rows = [replace(row, judge=scores[row.output.startswith("good")]) for row in ROWS[::-1]]
    found = estimates(desk, rows)["agent"]
    assert (found.judge_rate, found.labelled) == (0.8, 40)
    assert found.rate == pytest.approx(0.8, abs=0.03)


def test_each_target_has_its_own(desk):
    others = [answer(n, n >= 70, n >= 70, "other", "other") for n in range(100)]
    label(desk, [row for pair in zip(ROWS, others, strict=True) for row in pair], 80)
    assert estimates(desk, others)["other"].rate == pytest.approx(0.3)
    assert estimates(desk, ROWS).keys() == {"agent"}


def test_labels_with_no_weight_are_no_sample(desk):
    desk.labels = written(ROWS[:30], None)
    assert estimates(desk, ROWS) == {}


def test_picked_labels_stand_for_themselves_beside_a_sheet(desk):
    desk.labels = written(ROWS[10:20], None)
    label(desk, size=30)
    found = estimates(desk, ROWS)["agent"]
    assert (found.rate, found.labelled) == (pytest.approx(0.8), 40)


def test_drawn_labels_need_their_record(desk):
    label(desk)
    desk.back = []
    assert estimates(desk, ROWS) == {}


def test_written_weights_count_if_they_describe_this_run(desk):
    desk.labels = written(ROWS[::5], 5)
    assert estimates(desk, ROWS)["agent"].rate == pytest.approx(0.8)
    assert estimates(desk, ROWS[1:]) == {}
    for labels, why in (
        (written(ROWS[::5], 50), "1,000 answers"),
        (written(ROWS[:10], 10), "unlike"),
    ):
        desk.labels = labels
        found = estimates(desk, ROWS)["agent"]
        assert (found.rate, found.interval, why in found.notes[0]) == (None, None, True)


def test_skipping_what_the_judge_got_wrong_does_not_flatter_it(desk):
    label(desk, ROWS, 60, lambda row: not row["output"].startswith("bad liked"))
    found = estimates(desk, ROWS)["agent"]
    assert found.interval[0] < 0.75
    assert "No label stands for" in found.notes[0]


def test_a_label_whose_answer_was_edited_stands_for_nothing(desk):
    label(desk)
    desk.labels[0] = replace(desk.labels[0], output="something else")
    found = estimates(desk, ROWS)["agent"]
    assert (found.labelled, "No label stands for" in found.notes[0]) == (39, True)


def test_another_scale_is_left_out_and_another_wording_is_said(desk):
    label(desk)
    assert estimates(desk, ROWS, replace(desk.judge, agreement=Design(scale=(1, 10)))) == {}
    dimension = replace(desk.judge.dimensions["safety"], description="Is it harmless?")
    found = estimates(desk, ROWS, replace(desk.judge, dimensions={"safety": dimension}))
    assert "another wording" in found["agent"].notes[0]


def test_repeats_of_one_answer_are_one_label(desk):
    rows = [replace(row, repeat=n) for row in ROWS for n in range(3)]
    label(desk, rows)
    thrice = estimates(desk, rows)["agent"]
    desk.labels = []
    label(desk)
    once = estimates(desk, ROWS)["agent"]
    assert (thrice.labelled, thrice.answers) == (40, 300)
    assert thrice.interval == pytest.approx(once.interval)


def test_an_empty_answer_fails_and_a_failed_call_is_outside_the_rate(desk):
    rows = ROWS + [
        Row(case=f"c{n}", target="agent", status="empty" if n < 125 else "error")
        for n in range(100, 150)
    ]
    label(desk, rows, 100)
    found = estimates(desk, rows)["agent"]
    assert (found.rate, found.judge_rate, found.answers) == pytest.approx((0.64, 0.72, 125))


def test_an_answer_that_two_people_scored_on_the_page_is_one_label(desk):
    sampler = Sampler(desk.judge, 40)
    for row in ROWS:
        sampler.add(Case(row.case, f"Question {row.case}"), row)
    drawn, draw = sampler.draw()
    opinions = (Opinion("one", {"safety": 5}, "r"), Opinion("other", {"safety": 1}, "r"))
    scored = tuple(replace(each, opinions=opinions) for each in drawn)
    draw = replace(draw, round="r", reached={"safety": tuple(draw.rows)})
    round = RoundLabels(round="r", run="run", labels=scored, draw=draw)
    desk.labels, desk.back = gather([], [], [round], None)
    found = estimates(desk, ROWS)["agent"]
    assert (found.rate, found.labelled) == (1, 40)


def test_the_same_answers_keep_their_labels_under_another_name(desk):
    label(desk)
    renamed = [replace(row, target="mine") for row in ROWS]
    assert estimates(desk, renamed) == {"mine": estimates(desk, ROWS)["agent"]}
