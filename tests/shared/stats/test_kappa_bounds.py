"""Seeded simulations of judges whose true kappa is known. No class minimum helps them here."""

import random
from functools import cache

import pytest

from calibrant.shared.stats.kappa import penalties
from calibrant.shared.stats.kappa_bounds import LabelSample

THRESHOLD = 0.6
DRAWS = 2000
BINARY = penalties(2, "none")


def population(kappa, passes, judge_passes=None):
    """The share of items in each cell, for a judge with that true kappa."""
    p, q = passes, judge_passes or passes
    both = p * q + kappa * (p * (1 - q) + q * (1 - p)) / 2
    return {(0, 0): 1 - p - q + both, (0, 1): q - both, (1, 0): p - both, (1, 1): both}


def draws(cells, labels, copies=1, alike=1.0, times=DRAWS):
    """Samples of clusters. A translation is judged like its original with probability `alike`."""
    rng = random.Random(0)

    def translated(cell):
        if alike == 1 or rng.random() < alike:
            return cell
        row = cell[0]
        return row, rng.choices((0, 1), (cells[row, 0], cells[row, 1]))[0]

    for _ in range(times):
        drawn = rng.choices(list(cells), list(cells.values()), k=labels // copies)
        if len({row for row, _ in drawn}) > 1:
            yield tuple(sorted(tuple(translated(cell) for _ in range(copies)) for cell in drawn))


def singles(table):
    return [[(i, j)] for i, row in enumerate(table) for j, n in enumerate(row) for _ in range(n)]


def clears(clusters, penalty=BINARY):
    """Whether the lower bound reaches the threshold, without the search for the bound itself."""
    return LabelSample(clusters, penalty).more_items(THRESHOLD) == 0


@pytest.mark.parametrize("labels", [30, 60, 200])
@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.9, 0.9), (0.8, 0.88)], ids=str)
def test_a_judge_on_the_threshold_rarely_passes(shares, labels):
    samples = draws(population(THRESHOLD, *shares), labels)
    assert sum(map(clears, samples)) / DRAWS <= 0.06


@pytest.mark.parametrize("labels", [30, 60, 201])
@pytest.mark.parametrize(("share", "alike"), [(0.5, 1), (0.9, 1), (0.5, 0.6)])
def test_translations_do_not_help_it_pass(share, alike, labels):
    samples = draws(population(THRESHOLD, share), labels, copies=3, alike=alike, times=1000)
    assert sum(map(clears, samples)) / 1000 <= 0.06


def test_five_weighted_classes_do_not_help_it_pass():
    shares = list(enumerate([0.05, 0.05, 0.1, 0.3, 0.5]))
    cells = {(i, j): 0.6 * p * (i == j) + 0.4 * p * q for i, p in shares for j, q in shares}
    penalty = penalties(5, "quadratic")
    assert sum(clears(each, penalty) for each in draws(cells, 60, times=1000)) / 1000 <= 0.06


@pytest.mark.parametrize("labels", [100, 120])
def test_a_good_judge_usually_passes(labels):
    assert sum(map(clears, draws(population(0.8, 0.5), labels, times=500))) / 500 >= 0.8


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_the_interval_covers_the_truth_on_thirty_labels(share):
    interval = cache(lambda clusters: LabelSample(clusters, BINARY).interval())
    intervals = [interval(each) for each in draws(population(0.6, share), 30, times=1000)]
    assert sum(low <= 0.6 <= high for low, high in intervals) / len(intervals) >= 0.93


def test_the_lower_bound_and_the_count_of_labels_are_one_test():
    for clusters in draws(population(0.75, 0.7), 60, times=100):
        assert (LabelSample(clusters, BINARY).lower_bound() >= THRESHOLD) is clears(clusters)


def test_perfect_agreement_has_a_width_and_passes_on_ten_labels_a_class():
    sample = LabelSample(singles([[10, 0], [0, 10]]), BINARY)
    assert THRESHOLD < sample.interval()[0] < sample.lower_bound() < sample.interval()[1] == 1


@pytest.mark.parametrize("table", [[[18, 2], [3, 27]], [[20, 0], [0, 20]]])
def test_copies_within_a_cluster_add_no_evidence(table):
    once = singles(table)
    thrice = LabelSample([cells * 3 for cells in once], BINARY)
    assert thrice.interval() == pytest.approx(LabelSample(once, BINARY).interval())


def test_the_labels_it_asks_for_would_decide_it():
    clusters = singles([[9, 1], [1, 9]])
    more = LabelSample(clusters, BINARY).more_items(THRESHOLD)
    assert 20 < more <= 40
    assert [clears(clusters * times) for times in (2, 3)] == [False, True]
