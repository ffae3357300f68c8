"""Preferences between episodes on a sheet, and what a calibration on replies vouches for."""

import csv

import pytest
from msgspec.structs import replace

from calibrant.shared.calibration import record
from calibrant.shared.calibration.assessment import Assessment, assess
from calibrant.shared.calibration.lock import next_lock, write_lock
from calibrant.shared.calibration.measure import Item
from calibrant.shared.calibration.pairs.labels import PairLabel
from calibrant.shared.calibration.pairs.sheet import merge_pairs, read_pair_sheet, write_pair_sheet
from calibrant.shared.calibration.pairs.status import (
    PAIR_CALIBRATION_FILE,
    pair_reference,
    pair_standing,
)
from calibrant.shared.cases import Case
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.errors import BadInput
from calibrant.shared.rows import Answer
from calibrant.shared.rubric.pairs import pair_fingerprint, pair_judge
from tests.support.judging import MEMBER, make_judge

JUDGE = make_judge("tone")
PAIRS = pair_judge(JUDGE, "tone")


def test_episodes_come_back_from_a_sheet_whole_and_without_their_prompts(tmp_path):
    def episode(text):
        said = [("system", "variant"), ("user", "q"), ("assistant", text), ("user", "And?")]
        messages = tuple(ChatMessage(*each) for each in (*said, ("assistant", "=1+1")))
        return Answer(output="=1+1", messages=messages, given_messages=2, state=None, model="mine")

    case, answers = Case("c", "q", criteria=("Kind",)), [episode("a" * 40_000), episode("b")]
    label = PairLabel.blank("tone", case, answers)
    assert label == PairLabel.blank("tone", case, answers[::-1])
    sheet = write_pair_sheet([label], PAIRS)
    assert not [word for word in ("variant", "mine") if word in sheet]
    [row] = csv.DictReader(sheet.splitlines(keepends=True))

    def given_back(**changes):
        with (path := tmp_path / "sheet.csv").open("w", newline="") as file:
            csv.writer(file).writerows([row, (row | changes).values()])
        return [row.label for row in read_pair_sheet(path, None)]

    assert given_back(prefers=" Tie ") == [replace(label, prefers="tie")]
    with pytest.raises(BadInput, match="first, second or tie"):
        given_back(prefers="A")
    with pytest.raises(BadInput, match="not what was drawn"):
        given_back(prefers="tie", **{"second.transcript": ""})


def imported(tmp_path, choices, held=(), **cells):
    """`choices` has a character for each row: `f` for first, `_` for blank, `x` for deleted."""
    answers = [Answer(output="a"), Answer(output="b")]
    labels = [PairLabel.blank("tone", Case(f"c{n}", "q"), answers) for n in range(len(choices))]
    sheet = write_pair_sheet(sorted(labels, key=lambda label: label.id), PAIRS)
    rows = list(csv.DictReader(sheet.splitlines(keepends=True)))
    with (path := tmp_path / "sheet.csv").open("w", newline="") as file:
        csv.writer(file).writerow(rows[0])
        for row, choice in reversed(list(zip(rows, choices, strict=True))):
            if choice != "x":
                filled = row | cells | {"prefers": "first" * (choice == "f")}
                csv.writer(file).writerow(filled.values())
    return merge_pairs(held, read_pair_sheet(path, None), path, JUDGE, overrule=False)


@pytest.mark.parametrize("choices", ["fxf", "xff", "ffxxxx", "fxxxxf", "f_xx_f", "xxxxxfxf"])
def test_a_few_deleted_rows_are_refused(tmp_path, choices):
    with pytest.raises(BadInput, match=r"lacks \d rows? of the sheet"):
        imported(tmp_path, choices)


@pytest.mark.parametrize("choices", ["ffxxxxx", "fxxxxxf", "f__xxxf", f"{'x' * 12}ff{'x' * 12}"])
def test_a_part_that_was_cut_off_was_not_reached(tmp_path, choices):
    assert [label.prefers for label in imported(tmp_path, choices)] == ["first"] * 2


def test_sheets_that_come_back_in_parts_are_one_sheet(tmp_path):
    top = imported(tmp_path, "fffff_______", labelled_by="A", note="close")
    assert len(imported(tmp_path, "xxfxxxxxxxxx", top)) == 5
    whole = imported(tmp_path, "_______fffff", top)
    assert [label.prefers for label in whole].count(None) == 2
    again = imported(tmp_path, "fxfxxxxxxxxx", whole, labelled_by="B", note="clear")
    assert (len(again), again[0].labelled_by, again[0].note) == (12, "A; B", "close; clear")


def test_a_calibration_holds_only_for_its_own_judge_and_its_own_kind_of_answer(tmp_path):
    scores = [1, 3] * 20
    items = [Item(id=f"{n}", reference=s, score=s, cluster=f"{n}") for n, s in enumerate(scores)]
    design, lock = PAIRS.agreement, next_lock(None, JUDGE, {}, {})
    found = Assessment(design=design, dimensions={"tone": assess("m", items, design, ())})
    entries = found.entries({"tone": pair_fingerprint(PAIRS)}, {"tone": pair_reference([])}, lock)
    write_lock(tmp_path, lock)
    record.add(tmp_path / PAIR_CALIBRATION_FILE, JUDGE, entries)

    assert pair_standing(tmp_path, JUDGE, PAIRS, {False}).state == "calibrated"
    assert pair_standing(tmp_path, JUDGE, PAIRS, {False, True}).state == "unmeasured"
    other = make_judge("tone", chain=[MEMBER | {"model": "another"}])
    assert pair_standing(tmp_path, JUDGE, pair_judge(other, "tone"), {False}).state == "stale"
