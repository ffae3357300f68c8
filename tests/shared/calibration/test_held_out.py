import random
from statistics import fmean

import msgspec
import pytest
from msgspec.structs import replace

from calibrant.shared.calibration.draws import Draw, Kind, Stratum
from calibrant.shared.calibration.held_out import Record, Split, held_ids
from calibrant.shared.calibration.labels import Label
from calibrant.shared.calibration.lock import loosenings, next_lock
from calibrant.shared.calibration.measure import Item, measure
from calibrant.shared.calibration.references import Reference
from calibrant.shared.calibration.representation import represent
from calibrant.shared.calibration.rounds.model import Round, needs
from calibrant.shared.calibration.shortfalls import shortfalls
from calibrant.shared.calibration.split_weights import one_side
from calibrant.shared.calibration.weighing import weigh
from calibrant.shared.suite.judge import Design
from tests.support.judging import make_judge


def label(name, question=None, **fields):
    return Label(id=name, input=question or f"{name}?", output="So.", labels={"d": 5}, **fields)


def held_questions(labels, share=0.3, record=None):
    held = held_ids(labels, share, record)
    return {each.input for each in labels if each.id in held}


def recorded(labels, share=0.3, record=None):
    split = Split(tuple(labels), share, held_ids(labels, share, record), record)
    return split.recorded(record or Record(), used=False)


LABELS = [label(f"l{n}") for n in range(300)]


@pytest.mark.parametrize("size", [1, 6])
def test_the_share_is_of_clusters_whatever_their_size(size):
    labels = [label(f"l{n}", cluster=f"c{n // size}") for n in range(300 * size)]
    held = held_ids(labels, 0.3, None)
    sides = {(each.cluster, each.id in held) for each in labels}
    assert len(sides) == 300
    assert 70 <= sum(side for _, side in sides) <= 110


def test_no_order_name_score_or_further_label_moves_a_question():
    changed = [
        replace(each, id=f"new{n}", cluster=f"other{n}", output="No.", labels={"d": 1})
        for n, each in enumerate(reversed(LABELS))
    ]
    assert held_questions(changed) == held_questions(LABELS)
    assert held_questions(LABELS[:100]) == held_questions(LABELS) & {e.input for e in LABELS[:100]}


def test_labels_of_one_question_or_one_case_stay_together():
    again = [label(f"again{n}", f" L{n}? ", cluster=f"x{n}") for n in range(50)]
    reworded = [label(f"l{n}#0123abcd", f"Reworded {n}", cluster=f"y{n}") for n in range(50)]
    held = held_ids([*LABELS[:50], *again, *reworded], 0.5, None)
    sides = [{each.id in held for each in trio} for trio in zip(LABELS, again, reworded)]  # noqa: B905
    assert set(map(frozenset, sides)) == {frozenset([True]), frozenset([False])}


def test_the_record_keeps_sides_through_translations_and_another_share():
    record, before = recorded(LABELS), held_questions(LABELS)
    translations = [label(f"pt{n}", cluster=f"l{n}") for n in range(300)]
    after = held_questions([*LABELS, *translations], record=record)
    assert after == before | {question.replace("l", "pt") for question in before}
    assert held_questions(LABELS, 0.9, record) == held_questions(LABELS, 0.1, record) == before


def test_a_question_that_is_joined_to_a_shown_one_leaves_for_good_and_is_counted():
    record, held = recorded(LABELS), held_ids(LABELS, 0.3, None)
    moved, shown = min(held), min({each.id for each in LABELS} - held)
    joined = [replace(each, cluster=shown) if each.id == moved else each for each in LABELS]
    record = recorded(joined, record=record)
    split = Split(tuple(LABELS), 0.3, held_ids(LABELS, 0.3, record), record)
    assert (split.held, split.on("d").left) == (held - {moved}, 1)


def test_a_smaller_share_over_the_same_labels_loosens_the_lock():
    references = {"d": Reference("", frozenset("abc"))}
    lock = next_lock(None, make_judge("d", agreement={"held_out": 0.5}), references, {})
    lock = next_lock(lock, make_judge("d"), references, {})
    assert loosenings(lock, frozenset("abc")) == ("held_out 0.5 became 0",)
    assert b"held_out" not in msgspec.json.encode(Design())


def sheet(rows, drawn):
    """Labels from strata of those sizes, and the record of their draw."""
    ids = [[f"s{at}-{n}" for n in range(count)] for at, count in enumerate(drawn)]
    strata = tuple(
        Stratum(Kind("", (("d", at),), True, "t"), size, dict.fromkeys(ids[at], 1), {})
        for at, size in enumerate(rows)
    )
    every = tuple(name for each in ids for name in each)
    draws = [Draw(population="p", strata=strata, reached={"d": every})]
    return weigh(list(map(label, every)), draws), draws


def test_each_side_keeps_the_strata_in_proportion_and_skips_nothing():
    labels, draws = sheet(rows=(100, 900), drawn=(50, 50))
    held = set(random.Random(1).sample([each.id for each in labels], 30))
    for ids in (held, {each.id for each in labels} - held):
        own, sheets = one_side(labels, draws, "d", ids)
        failed = sum(each.weight for each in own if each.id.startswith("s0"))
        assert failed / sum(each.weight for each in own) == pytest.approx(0.1, abs=0.015)
        found = represent(own, sheets, "d")
        assert ({part.id for part in found.parts}, found.gaps, found.sheets.blank) == (ids, (), 0)


def test_a_stratum_whose_labels_are_all_on_the_other_side_counts_against_the_judge():
    labels, draws = sheet(rows=(100, 900), drawn=(2, 18))
    own, sheets = one_side(labels, draws, "d", {each.id for each in labels[2:12]})
    assert [gap.answers for gap in represent(own, sheets, "d").gaps] == [49]


def test_the_page_asks_for_enough_labels_to_fill_both_sides():
    round = Round(
        **dict.fromkeys(("id", "suite", "run", "secret"), ""),
        rubric=make_judge("d", agreement={"held_out": 0.25}),
        locales=(None,) * 60,
        twice=0,
        held_out=frozenset(range(10, 18)),
        earlier=(("d", None, 0, 11), ("d", None, 1, 1)),
        earlier_held_out=(("d", None, 0, 10), ("d", None, 1, 1)),
    )
    [need] = needs(round, {item: {"d": 5} for item in range(30)})
    assert need.lacking == (12, 4)


@pytest.mark.soak
@pytest.mark.parametrize(
    ("passes_bad", "true_kappa", "least", "most"), [(0.491, 0.6, 0, 0.065), (0.14, 0.88, 0.8, 1)]
)
def test_the_held_out_half_of_an_even_sheet_gives_the_runs_kappa(
    passes_bad, true_kappa, least, most
):
    """The agent is right 80% of the time, and the judge fails 1% of its good answers."""
    rng, kappas, holds = random.Random(19), [], 0
    for _ in range(1000):
        truths = [[], []]
        for _ in range(1000):
            right = rng.random() < 0.8
            truths[rng.random() < (0.99 if right else passes_bad)].append(5 if right else 1)
        labels, draws = sheet(list(map(len, truths)), [min(len(each), 100) for each in truths])
        ids = {each.id for each in labels if rng.random() < 0.5}
        own, sheets = one_side(labels, draws, "d", ids)
        items = [
            Item(
                id=each.id,
                reference=truths[int(each.id[1])][int(each.id[3:])],
                score=(1, 5)[int(each.id[1])],
                cluster=each.id,
                weight=each.weight,
                stratum=each.stratum,
            )
            for each in own
        ]
        figures = measure(items, Design(), represent(own, sheets, "d"))
        kappas.append(figures.kappa)
        holds += not shortfalls(figures, Design(), ())
    print(true_kappa, fmean(kappas), holds / 1000)
    assert fmean(kappas) == pytest.approx(true_kappa, abs=0.03)
    assert least <= holds / 1000 <= most
