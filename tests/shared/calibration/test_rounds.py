"""A round's log, from handing out its items to the labels and weights that it leaves."""

import random

import pytest
from msgspec import UNSET
from msgspec.structs import replace
from sklearn.metrics import cohen_kappa_score

from calibrant.shared.calibration.labellers import between_labellers, describe_labellers
from calibrant.shared.calibration.labels import Label
from calibrant.shared.calibration.rounds.board import HELD_S, Board
from calibrant.shared.calibration.rounds.merging import gather, overruled, yielded
from calibrant.shared.calibration.rounds.model import Round
from calibrant.shared.calibration.sampler import Sampler
from calibrant.shared.calibration.sheet import write_sheet
from calibrant.shared.cases import Case
from calibrant.shared.errors import BadInput, Conflict
from tests.support.sheets import LENIENT, Desk

ROWS = LENIENT.run(random.Random(1), cases=300)


class Sitting:
    """People at a round of `ROWS`, whose labels go to the desk's suite."""

    def __init__(self, desk, size=20, twice=0.0, name="a"):
        sampler = Sampler(desk.judge, size, desk.labels, desk.back)
        for row in ROWS:
            sampler.add(Case(row.case, f"Question {row.case}"), row)
        self.items, draw = sampler.draw()
        self.desk, self.draw, self.steps, self.now = desk, replace(draw, round=name), [], 0
        settings = {"rubric": desk.judge, "locales": (None,) * size, "twice": twice}
        self.round = Round(id=name, suite="s", run="r", secret="", **settings)

    @property
    def board(self):
        return Board(self.round, self.steps, self.now)

    def do(self, what, *arguments):
        self.steps += (steps := getattr(self.board, what)(*arguments))
        return steps

    def truth(self, item):
        return 5 if self.items[item].output.startswith("good") else 1

    def label(self, by, count, score=None):
        self.do("take", by)
        for _ in range(count):
            item = self.board.current(by)
            given = (score or self.truth)(item)
            self.do("score", by, item, {"safety": given} if given else {}, "", None)

    def undo(self, by):
        return self.do("undo", by, self.board.last(by))

    def keep(self):
        board, desk = self.board, self.desk
        given = yielded(board, self.draw, [self.items[n] for n in sorted(board.scores())])
        desk.labels, desk.back = gather(desk.labels, desk.back, [given], None)
        assert gather(desk.labels, desk.back, [given], None) == (desk.labels, desk.back)
        return desk.labels


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def meaning(desk):
    labels = [replace(label, opinions=(), labelled_by=None) for label in desk.labels]
    return sorted(labels, key=lambda label: label.id), desk.calibrate()


def test_stopping_skipping_and_a_further_round_mean_what_they_do_on_sheets(desk, tmp_path):
    on_paper = Desk(tmp_path / "paper")
    for name, stop, skipped in (("a", 31, {3, 4, 17}), ("b", 40, set())):
        sitting = Sitting(desk, size=40, name=name)
        sitting.label("ann", stop, lambda n, s=sitting, k=skipped: n not in k and s.truth(n))
        sitting.keep()
        scored = {sitting.items[n].id for n in range(stop) if n not in skipped}
        on_paper.take(on_paper.export(ROWS, 40), lambda row, scored=scored: row["id"] in scored)
        assert meaning(desk) == meaning(on_paper)
        assert len(desk.represented().gaps) == len(skipped)
        assert sum(label.weight for label in desk.labels) == pytest.approx(len(ROWS))


def test_many_skips_on_end_and_an_abandoned_item_count_against_the_judge(desk):
    sitting = Sitting(desk)
    sitting.label("ann", 8)
    sitting.label("bo", 6, lambda _: None)
    sitting.keep()
    assert {gap.skipped for gap in desk.represented().gaps} == set(sitting.draw.rows[8:15])
    assert sitting.board.left("cy")[:2] == [9, 10]
    sitting.now += HELD_S
    assert sitting.board.current("ann") == 8
    sitting.label("cy", 7)
    sitting.keep()
    assert (sitting.board.current("ann"), desk.represented().gaps) == (None, ())


def test_a_repeated_request_adds_nothing_and_an_old_tab_overwrites_nothing(desk):
    sitting = Sitting(desk)
    sitting.label("ann", 2, lambda _: 4)
    assert sitting.do("score", sitting.board.person(" ANN "), 0, {"safety": 4}, "", None) == []
    with pytest.raises(Conflict):
        sitting.do("score", "ann", 0, {"safety": 2}, "", None)
    sitting.do("score", "ann", 0, {"safety": 2}, "on reflection", sitting.board.mark("ann", 0))
    assert [(each.labels["safety"], each.note) for each in sitting.keep()] == [
        (2, "on reflection"),
        (4, None),
    ]
    [undo] = sitting.undo("ann")
    assert sitting.do("undo", "ann", undo.undoes) == []
    assert [(each.labels["safety"], each.note) for each in sitting.keep()] == [(4, None)] * 2


def test_undoing_everything_leaves_the_suite_as_it_was(desk):
    own = [
        Label(id="mine", input="Question c0", output=ROWS[0].output, labels={"safety": 3}),
        Label(id="other", input="?", output="!", labels={"dropped": 1}, weight=7),
    ]
    desk.labels = own
    sitting = Sitting(desk)
    sitting.label("ann", 12)
    assert sitting.keep()[0].weight == 1
    for _ in range(12):
        sitting.undo("ann")
    assert (sitting.keep(), desk.back, sitting.board.current("ann")) == (own, [], 0)


def test_what_was_edited_or_imported_outlasts_the_page(desk):
    sitting = Sitting(desk)
    sitting.label("ann", 2)
    edited, _ = sitting.keep()
    desk.labels[0] = replace(edited, labels={"safety": 3}, note="checked")
    assert "stays 3 in the file" in next(overruled(sitting.keep()))
    desk.draws.append(replace(sitting.draw, round=UNSET))
    sheet = write_sheet(sitting.items, desk.judge, ["safety"])
    desk.take(sheet, lambda row: row["id"] in sitting.draw.rows[1:4:2])
    sitting.undo("ann")
    sitting.undo("ann")
    labels = sitting.keep()
    assert [each.labels["safety"] for each in labels] == [3, sitting.truth(1), sitting.truth(3)]
    assert (labels[0].note, [draw.rows[2] in draw.reached["safety"] for draw in desk.back]) == (
        "checked",
        [True],
    )


def test_a_label_whose_text_was_edited_is_not_given_the_pages_score(desk):
    sitting = Sitting(desk)
    sitting.label("ann", 1)
    desk.labels = [replace(sitting.keep()[0], output="Something else")]
    with pytest.raises(BadInput, match="another answer"):
        sitting.keep()


def test_agreement_is_that_of_the_first_scores_whatever_is_settled(desk):
    sitting = Sitting(desk, size=40, twice=0.5)
    sitting.label("ann", 40)
    sitting.label("bo", 20, lambda n: 6 - sitting.truth(n) if n < 6 else max(2, sitting.truth(n)))
    assert sitting.board.left("bo") == sitting.board.left("cy") == []
    pairs = sitting.keep()[::2]
    assert [label.labels["safety"] for label in pairs] == list(map(sitting.truth, range(0, 40, 2)))
    passes = ([label.opinions[n].labels["safety"] >= 3 for label in pairs] for n in (0, 1))
    kappa = cohen_kappa_score(*passes, sample_weight=[label.weight for label in pairs])
    people = between_labellers(desk.labels, desk.judge)["safety"]
    assert (people.pairs, people.disputed, people.unsettled) == (20, 3, 3)
    assert people.kappa == pytest.approx(kappa)
    assert "under the threshold" in describe_labellers(people, 0.99)

    sitting.do("open", "bo")
    with pytest.raises(Conflict, match="stay as they were given"):
        sitting.do("score", "bo", 0, {"safety": sitting.truth(0)}, "", sitting.board.mark("bo", 0))
    sitting.do("settle", "bo", 0, {"safety": 3}, "", None)
    with pytest.raises(Conflict, match="someone else"):
        sitting.do("settle", "ann", 0, {"safety": 2}, "", None)
    assert sitting.keep()[0].labels == {"safety": 3}
    assert between_labellers(desk.labels, desk.judge)["safety"] == replace(people, unsettled=2)
    sitting.undo("bo")
    assert sitting.keep()[0] == pairs[0]
