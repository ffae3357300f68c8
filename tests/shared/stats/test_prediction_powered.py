import json
from pathlib import Path

import pytest

from calibrant.shared.stats.prediction_powered import (
    Observation,
    labels_worth,
    looks_chosen,
    true_rate,
)
from calibrant.shared.stats.rates import wilson

VECTORS = json.loads((Path(__file__).parents[2] / "ppi/vectors.json").read_text())


def answers_of(labelled, unlabelled, weights=(1, 1)):
    """From tables as in tests/ppi."""
    kinds = [
        (group, label, weight)
        for group, row, rest, weight in zip(
            ("fail", "pass"), labelled, unlabelled, weights, strict=True
        )
        for label, count in zip((False, True, None), (*row, rest), strict=True)
        for _ in range(count)
    ]
    return [Observation(group, n, label, weight) for n, (group, label, weight) in enumerate(kinds)]


def test_the_rates_are_those_of_ppi_python():
    for labelled, unlabelled, expected in VECTORS:
        found = true_rate(answers_of(labelled, unlabelled))
        assert found.rate == pytest.approx(min(expected, 1), abs=1e-9)
        assert 0 <= found.low <= found.rate <= found.high <= 1


def test_an_even_draw_needs_its_weights():
    tables = [[45, 5], [6, 44]], [50, 850]
    assert looks_chosen(answers_of(*tables))
    weighted = answers_of(*tables, weights=(2, 18))
    assert not looks_chosen(weighted)
    assert true_rate(weighted).rate == pytest.approx(0.1 * 5 / 50 + 0.9 * 44 / 50)


@pytest.mark.parametrize("count", [2, 10, 150])
@pytest.mark.parametrize("passed", [0, 1])
def test_labels_and_scores_all_alike_are_worth_no_more_than_the_labels(count, passed):
    tables = ([[0, 0], [0, count]], [0, 900]) if passed else ([[count, 0], [0, 0]], [900, 0])
    rate, *interval = true_rate(answers_of(*tables))
    assert (rate, *interval) == pytest.approx((passed, *wilson(passed, count)))


def test_a_judge_that_never_erred_on_a_few_labels_is_not_taken_to_be_perfect():
    rate, low, high = true_rate(answers_of([[5, 0], [0, 5]], [5000, 5000]))
    assert (rate, low < 0.3, high > 0.7) == (0.5, True, True)


def test_a_verdict_with_no_label_may_be_right_or_wrong():
    _, low, high = true_rate(answers_of([[0, 0], [50, 50]], [300, 600]))
    assert low < 0.7 * 0.5 - 0.06
    assert high > 0.7 * 0.5 + 0.3 + 0.06


def test_with_every_answer_labelled_the_judge_has_no_say():
    found = true_rate(answers_of([[10, 20], [5, 65]], [0, 0]))
    assert found == pytest.approx((0.85, *wilson(0.85, 100)))


def test_unscored_and_empty_answers_count():
    judged = answers_of([[0, 0], [0, 50]], [0, 450])
    unscored = [Observation("unscored", -n, False if n < 25 else None) for n in range(1, 251)]
    empty = [Observation("empty", -n) for n in range(251, 501)]
    rate, low, high = true_rate(judged + unscored + empty)
    assert rate == 0.5
    assert 0.4 < low < 0.47 < 0.53 < high < 0.6


def test_copies_in_a_cluster_are_no_new_evidence():
    once = answers_of([[30, 10], [5, 55]], [200, 300])
    assert true_rate(once * 4) == pytest.approx(true_rate(once), abs=0.001)


@pytest.mark.parametrize(("rate", "count"), [(0.5, 150), (0.9, 12), (1, 40), (0, 3)])
def test_labels_alone_are_worth_their_number(rate, count):
    assert labels_worth(rate, wilson(rate, count)) == pytest.approx(count)
