import random
from itertools import combinations

import pytest
from pytest import approx  # noqa: PT013
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.contingency_tables import mcnemar as their_mcnemar
from statsmodels.stats.proportion import proportion_confint

from calibrant.shared.stats.paired import Flips, mcnemar
from calibrant.shared.stats.rates import (
    Z_ONE_SIDED,
    ClusteredMean,
    Proportion,
    rogan_gladen,
    rogan_gladen_interval,
    wilson,
)
from calibrant.shared.stats.trials import pass_hat_k


def sample_of(values, clusters):
    sample = ClusteredMean()
    for value, cluster in zip(values, clusters, strict=True):
        sample.add(value, cluster=cluster)
    return sample


@pytest.mark.parametrize(("passed", "rows"), [(81, 263), (0, 20), (20, 20), (1, 1), (7, 200_000)])
def test_wilson_matches_statsmodels(passed, rows):
    assert wilson(passed / rows, rows) == approx(proportion_confint(passed, rows, method="wilson"))


def test_the_clustered_error_matches_an_intercept_only_regression():
    draw = random.Random(1)
    values = [draw.choice([0, 0.5, 1]) for _ in range(60)]
    groups = [draw.randint(1, 9) for _ in range(40)] + list(range(100, 120))
    fit = OLS(values, [1] * 60).fit(cov_type="cluster", cov_kwds={"groups": groups})
    sample = sample_of(values, [group if group < 100 else None for group in groups])
    assert (sample.mean, sample.standard_error()) == approx((fit.params[0], fit.bse[0]))


def test_one_cluster_gives_no_interval():
    assert sample_of([1, 0, 1], "aaa").proportion() is None


def test_a_unanimous_sample_is_worth_its_clusters_and_a_failure_only_lowers_the_bound():
    clusters = [1 + n // 3 for n in range(120)]
    samples = [sample_of([n >= failed for n in range(120)], clusters) for failed in range(5)]
    bounds = [wilson(*sample.proportion())[0] for sample in samples]
    assert bounds[0] == approx(wilson(1, 40)[0])
    assert bounds == sorted(bounds, reverse=True)


@pytest.mark.parametrize("truth", [0.5, 0.9])
def test_the_clustered_interval_holds_its_coverage(truth):
    draw, held = random.Random(2), 0
    for _ in range(1000):
        chances = [draw.betavariate(truth, 1 - truth) for _ in range(30)]
        values = [draw.random() < chance for chance in chances for _ in range(3)]
        low, high = wilson(*sample_of(values, [1 + n // 3 for n in range(90)]).proportion())
        held += low <= truth <= high
    assert held >= 930


@pytest.mark.parametrize(("a", "b"), [(209, 152), (0, 0), (0, 6), (5, 5), (50_000, 50_900)])
def test_mcnemar_matches_statsmodels(a, b):
    assert mcnemar(a, b) == approx(their_mcnemar([[0, a], [b, 0]], exact=True).pvalue, rel=1e-6)


def test_tango_has_a_width_when_nothing_flips():
    bound = Z_ONE_SIDED**2 / (40 + Z_ONE_SIDED**2)
    assert Flips(0, 0, 40).interval(Z_ONE_SIDED) == approx((-bound, bound))


def test_tango_is_wilson_when_every_case_flips():
    low, high = wilson(12 / 40, 40)
    assert Flips(12, 28, 40).interval() == approx((2 * low - 1, 2 * high - 1))


def test_tango_holds_its_coverage():
    draw, held = random.Random(3), 0
    for _ in range(600):
        changes = draw.choices([1, -1, 0], [0.03, 0.10, 0.87], k=50)
        low, high = Flips(changes.count(1), changes.count(-1), 50).interval()
        held += low <= -0.07 <= high
    assert held >= 0.93 * 600


@pytest.mark.parametrize("passed", range(6))
def test_trials_match_a_count_of_every_subset(passed):
    subsets = list(combinations([n < passed for n in range(5)], 3))
    assert 1 - pass_hat_k(5 - passed, 5, 3) == approx(sum(map(any, subsets)) / 10)
    assert pass_hat_k(passed, 5, 3) == approx(sum(map(all, subsets)) / 10)


@pytest.mark.parametrize(
    ("figures", "rate"),
    [((0.4, 0.9, 0.7), 1 / 6), ((0.1, 0.9, 0.7), 0), ((1, 0.9, 0.7), 1), ((0.4, 0.5, 0.5), None)],
)
def test_rogan_gladen(figures, rate):
    assert rogan_gladen(*figures) == approx(rate)


@pytest.mark.parametrize(("rows", "labels"), [(40, 200), (400, 20)])
def test_the_corrected_interval_carries_both_noises(rows, labels):
    draw, held = random.Random(4), 0

    def measured(chance, size):
        return Proportion(sum(draw.random() < chance for _ in range(size)) / size, size)

    for _ in range(1000):
        observed = measured(0.7 * 0.9 + 0.3 * 0.2, rows)
        low, high = rogan_gladen_interval(observed, measured(0.9, labels), measured(0.8, labels))
        held += low <= 0.7 <= high
    assert held >= 930
