"""Intervals on means: against exact ones, and by simulation through the scorecard."""

import random
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.weightstats import DescrStatsW

from calibrant.shared.scorecard.baseline import baseline_of
from calibrant.shared.scorecard.comparison import compare
from calibrant.shared.stats.means import BoundedMean
from tests.support.scoring import scorecard, scored_rows, snapshot


def sample_of(values, low=0, high=1):
    sample = BoundedMean(low, high)
    for value in values:
        sample.add(value)
    return sample


@pytest.mark.parametrize(("ones", "cases"), [(0, 20), (3, 10), (39, 40), (40, 40), (81, 263)])
def test_on_zeros_and_ones_it_is_the_exact_binomial_interval(ones, cases):
    interval = sample_of([1] * ones + [0] * (cases - ones)).interval()
    assert interval == pytest.approx(proportion_confint(ones, cases, method="beta"), abs=0.003)


def test_on_many_cases_it_is_the_t_interval():
    values = np.random.default_rng(1).beta(2, 5, 20_000)
    expected = DescrStatsW(values).tconfint_mean()
    assert sample_of(values).interval() == pytest.approx(expected, abs=1e-4)


@given(st.lists(st.floats(-1, 1), min_size=2, max_size=30))
def test_the_interval_holds_the_mean_and_agrees_with_the_p_value(values):
    sample = sample_of(values, -1, 1)
    low, high = sample.interval()
    assert -1 <= low <= sample.mean <= high <= 1
    assert high - low > 0.05
    if min(abs(low), abs(high)) > 1e-6:
        assert (sample.p_value() < 0.05) == (low > 0 or high < 0)


def test_a_cluster_counts_once_however_many_cases_it_has():
    values, clustered = [0.2, 0.9, 0.7, 1], BoundedMean(0, 1)
    for n, value in enumerate(values * 25):
        clustered.add(value, cluster=f"k{n % 4}")
    assert clustered.interval() == pytest.approx(sample_of(values).interval())


def near(chance, centre, spread=0.1):
    return min(max(chance.gauss(centre, spread), 0), 1)


def family(chance, sizes, repeats=1):
    centre = chance.betavariate(2, 0.8)
    cases = [near(chance, centre, 0.05) for _ in range(chance.choice(sizes))]
    return [[near(chance, case) for _ in range(repeats)] for case in cases]


# Each draws a cluster: a list of cases, each a list of its repeats' scores.
SCORES = {
    "bell-shaped": lambda c: [[c.betavariate(5, 4)]],
    "skewed high": lambda c: [[c.betavariate(5, 0.5)]],
    "skewed low": lambda c: [[c.betavariate(0.3, 4)]],
    "mostly 0 or 1": lambda c: [[c.choices([0, 1, c.random()], [25, 65, 10])[0]]],
    "rarely 0": lambda c: [[float(c.random() > 0.04)]],
    "tight, some empty": lambda c: [[near(c, 0.88, 0.02) if c.random() > 0.07 else 0]],
    "five grades": lambda c: [[c.choices([0, 0.25, 0.5, 0.75, 1], [3, 2, 10, 35, 50])[0]]],
    "3 repeats": lambda c: family(c, [1], repeats=3),
    "clusters of 1 to 8": lambda c: family(c, [1, 1, 1, 2, 3, 8]),
    "clusters and repeats": lambda c: family(c, [1, 4], repeats=2),
}
# Each gives a later score from an earlier one.
CHANGES = {
    "noise": lambda c, was: near(c, was),
    "rare collapse": lambda c, was: was if c.random() > 0.05 else 0,
    "flips": lambda c, was: was if c.random() > 0.15 else 1 - was,
}
SIZES = [
    pytest.param((25,), 100, id="quick"),
    pytest.param(
        (5, 10, 20, 40, 200), 2000, id="whole", marks=[pytest.mark.soak, pytest.mark.timeout(900)]
    ),
]


def rows_of(clusters, scale=(0, 1)):
    cases = [(f"k{n}", case) for n, cluster in enumerate(clusters) for case in cluster]
    rows = scored_rows([case for _, case in cases], scale)
    return [replace(row, cluster=cases[int(row.case[1:])][0]) for row in rows]


def mean_of(clusters):
    return fmean(fmean(case) for cluster in clusters for case in cluster)


def coverage(name, population, truth, interval_of, sizes, draws):
    chance, shares = random.Random(name), {}
    for size in sizes:
        intervals = (interval_of(chance.choices(population, k=size)) for _ in range(draws))
        shares[size] = fmean(low <= truth <= high for low, high in intervals)
    print(f"\n{name}: " + ", ".join(f"{n} clusters {share:.1%}" for n, share in shares.items()))
    return min(shares.values())


@pytest.mark.parametrize(("sizes", "draws"), SIZES)
@pytest.mark.parametrize("name", SCORES)
def test_the_interval_covers_the_true_mean(name, sizes, draws):
    chance, pinned = random.Random(0), snapshot()
    population = [SCORES[name](chance) for _ in range(3000)]

    def interval_of(clusters):
        return scorecard(rows_of(clusters), pinned).targets["agent"].checks["answer"].mean_interval

    assert coverage(name, population, mean_of(population), interval_of, sizes, draws) >= 0.93


@pytest.mark.parametrize(("sizes", "draws"), SIZES)
@pytest.mark.parametrize("scores", ["mostly 0 or 1", "clusters and repeats"])
@pytest.mark.parametrize("change", CHANGES)
def test_the_paired_interval_covers_the_true_change(change, scores, sizes, draws):
    chance = random.Random(0)
    before = [SCORES[scores](chance) for _ in range(3000)]
    after = [[[CHANGES[change](chance, s) for s in case] for case in cluster] for cluster in before]

    def interval_of(pairs):
        sides = (baseline_of("b", rows_of(side)) for side in zip(*pairs, strict=True))
        return compare(*sides, {"agent": "agent"}).targets["agent"].means["answer"].interval

    population, truth = list(zip(before, after, strict=True)), mean_of(after) - mean_of(before)
    assert coverage(f"{scores}, {change}", population, truth, interval_of, sizes, draws) >= 0.93
