"""Weighted figures, against scikit-learn and statsmodels."""

import random

import msgspec
import numpy as np
import pytest
import statsmodels.api as sm
from msgspec.structs import replace
from sklearn import metrics
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import proportion_confint

from calibrant.shared.calibration.measure import Item, measure
from calibrant.shared.calibration.shortfalls import shortfalls
from calibrant.shared.suite.judge import Design
from tests.support.judging import items_of

DESIGN = Design()
approx = pytest.approx


def varied(count=120):
    rng = random.Random(0)
    return [
        Item(
            id=str(n),
            reference=(reference := rng.randint(1, 5)),
            score=reference if rng.random() < 0.6 else rng.randint(1, 5),
            cluster=str(n // 3),
            locale=rng.choice(["en", "es"]),
            weight=rng.choice([0.5, 1, 7.25, 40]),
        )
        for n in range(count)
    ]


def drawn(table, heavy, strata=True):
    """As from a sheet, where each answer that the judge passed stands for `heavy`."""
    return [
        replace(i, weight=heavy if i.score == 5 else 1, stratum=str(i.score) if strata else None)
        for i in items_of(table)
    ]


@pytest.mark.parametrize("weights", ["none", "linear", "quadratic"])
def test_every_figure_follows_the_weights_and_every_count_the_labels(weights):
    items = varied()
    whole = measure(items, Design(bins=(2, 3, 4, 5), weights=weights))
    for locale, figures in ((None, whole), *whole.locales.items()):
        own = [item for item in items if locale in (None, item.locale)]
        sides = [i.reference for i in own], [i.score for i in own]
        given = {"sample_weight": [i.weight for i in own]}
        kind = None if weights == "none" else weights
        assert figures.kappa == approx(metrics.cohen_kappa_score(*sides, weights=kind, **given))
        assert figures.agreement == approx(metrics.accuracy_score(*sides, **given))
        assert figures.recall == approx(metrics.recall_score(*sides, average=None, **given))
        assert figures.weighted.confusion == approx(metrics.confusion_matrix(*sides, **given))
        assert np.array_equal(figures.confusion, metrics.confusion_matrix(*sides))
        passes = metrics.confusion_matrix(*np.array(sides) >= 3, normalize="true", **given)
        assert (figures.pass_rate_when_wrong, figures.pass_rate_when_right) == approx(passes[:, 1])


def test_the_standard_error_is_the_cluster_robust_one_of_kappas_linear_part():
    items = varied()
    sides = np.array([[i.reference >= 3, i.score >= 3] for i in items]).T
    weights = np.array([i.weight for i in items])

    def moved(n, step=1e-4):
        more = weights + step * (np.arange(len(items)) == n)
        kappas = [metrics.cohen_kappa_score(*sides, sample_weight=w) for w in (more, weights)]
        return (kappas[0] - kappas[1]) / step * weights.sum()

    cells = {tuple(cell): n for n, cell in enumerate(sides.T)}
    moves = {cell: moved(n) for cell, n in cells.items()}
    model = sm.WLS([moves[tuple(cell)] for cell in sides.T], np.ones(len(items)), weights=weights)
    groups = {"groups": np.array([int(i.cluster) for i in items]), "use_correction": False}
    robust = model.fit(cov_type="cluster", cov_kwds=groups).bse[0]
    assert measure(items, DESIGN).standard_error == approx(robust, rel=1e-4)


def test_in_a_stratified_draw_the_variance_is_that_within_the_strata():
    rng, passes, fails = np.random.default_rng(0), 880, 120
    misses = zip(rng.binomial(200, 0.1, 4000), rng.binomial(200, 0.1, 4000), strict=True)
    tables = [[[(200 - a) * fails, b * passes], [a * fails, (200 - b) * passes]] for a, b in misses]
    spread = np.std([cohens_kappa(table, return_results=False) for table in tables])

    # One very light label shows that the run was large, and its strata's sizes all but exact.
    light = Item(id="x", reference=5, score=5, cluster="x", weight=1e-6)
    table = [[180, 20], [20, 180]]
    within, pooled = (
        measure([*drawn(table, passes / fails, strata), light], DESIGN).standard_error
        for strata in (True, False)
    )
    assert within == approx(spread, rel=0.04)
    assert pooled > within


@pytest.mark.parametrize("weight", [1, 25])
def test_equal_weights_give_the_figures_of_none(weight):
    plain = measure(items_of([[17, 3], [4, 29]]), DESIGN)
    items = [replace(item, weight=weight) for item in drawn([[17, 3], [4, 29]], 1)]
    figures = measure(items, DESIGN)
    assert replace(figures, weighted=msgspec.UNSET) == plain
    assert figures.weighted.when_wrong[1:] == approx(proportion_confint(3, 20, method="wilson"))


def test_copies_within_a_cluster_add_no_evidence():
    items = drawn([[20, 2], [1, 20]], 8, strata=False)
    once, thrice = measure(items, DESIGN), measure(items * 3, DESIGN)
    assert thrice.interval == approx(once.interval)
    assert thrice.weighted.when_wrong == approx(once.weighted.when_wrong)


def test_weight_does_not_make_up_for_too_few_labels_in_a_class():
    items = [replace(item, weight=1000) for item in items_of([[9, 0], [0, 60]])]
    [found] = shortfalls(measure(items, DESIGN), DESIGN, ())
    assert "9 / 60 labels" in found.detail


def test_a_label_without_a_weight_stands_for_itself():
    items = drawn([[20, 2], [1, 20]], 8, strata=False)
    mixed = [replace(item, weight=None) if item.weight == 1 else item for item in items]
    assert measure(mixed, DESIGN) == measure(items, DESIGN)


def test_an_unscored_label_counts_against_the_judge_with_its_weight():
    lost = Item(id="x", reference=1, score=None, cluster="x", weight=10)
    figures = measure([*items_of([[10, 0], [0, 20]]), lost], DESIGN)
    assert figures.worst_kappa == approx(cohens_kappa([[10, 10], [0, 20]]).kappa)
    assert figures.recall == (0.5, 1)


def test_no_miss_among_a_few_heavy_labels_is_no_proof_that_there_are_none():
    """Three misses in 100 passes would be a kappa of 0.56, and 50 labels often show none."""
    figures = measure(drawn([[50, 0], [0, 50]], 49), DESIGN)
    assert figures.lower_bound < 0.56
    assert figures.weighted.when_wrong.high > 0.6
