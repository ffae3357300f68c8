"""Preferences between episodes on a sheet, and what a calibration on replies vouches for."""

import csv

import pytest
from msgspec.structs import replace

from calibrant.shared.calibration import record
from calibrant.shared.calibration.assessment import Assessment, assess
from calibrant.shared.calibration.lock import next_lock, write_lock
from calibrant.shared.calibration.measure import Item
from calibrant.shared.calibration.pair_labels import PairLabel
from calibrant.shared.calibration.pair_sheet import read_pair_sheet, write_pair_sheet
from calibrant.shared.calibration.pair_standing import (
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
        return [label for _, label in read_pair_sheet(path, None)]

    assert given_back(prefers=" Tie ") == [replace(label, prefers="tie")]
    with pytest.raises(BadInput, match="first, second or tie"):
        given_back(prefers="A")
    with pytest.raises(BadInput, match="not what was drawn"):
        given_back(prefers="tie", **{"second.transcript": ""})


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
