import itertools
import random

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import cohens_kappa

from calibrant.shared.stats.kappa import kappa, penalties, standard_error, worst_columns

TABLE = [[1521, 369, 88, 27], [579, 457, 157, 40], [189, 280, 270, 69], [46, 125, 93, 113]]
WEIGHTS = ["none", "linear", "quadratic"]


def random_table(rng, size):
    return [[rng.randint(1, 12) for _ in range(size)] for _ in range(size)]


@pytest.mark.parametrize(
    ("weights", "value", "error"),
    [
        ("none", 0.28627202, 0.01067703),
        ("linear", 0.39626916, 0.01081709),
        ("quadratic", 0.50435567, 0.01274468),
    ],
)
def test_gives_the_known_figures(weights, value, error):
    assert kappa(TABLE, penalties(4, weights)) == pytest.approx(value, abs=1e-8)
    assert standard_error(TABLE, penalties(4, weights)) == pytest.approx(error, abs=1e-8)


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("size", [2, 3, 5])
def test_matches_statsmodels_and_scikit_learn(size, weights):
    rng, penalty = random.Random(size), penalties(size, weights)
    theirs = None if weights == "none" else weights
    for table in (random_table(rng, size) for _ in range(10)):
        result = cohens_kappa(np.array(table), wt=theirs)
        pairs = [cell for cell, count in np.ndenumerate(table) for _ in range(count)]
        by_sklearn = cohen_kappa_score(*zip(*pairs, strict=True), weights=theirs)
        assert kappa(table, penalty) == pytest.approx(result.kappa) == pytest.approx(by_sklearn)
        assert standard_error(table, penalty) == pytest.approx(result.std_kappa)


@pytest.mark.parametrize("table", [[[0, 0], [0, 9]], [[0, 0], [0, 0]]])
def test_is_undefined_and_never_nan_without_two_classes(table):
    assert kappa(table, penalties(2, "none")) is None


@pytest.mark.parametrize("weights", WEIGHTS)
def test_no_way_of_scoring_the_unscored_is_worse_than_the_worst(weights):
    rng, penalty = random.Random(1), penalties(3, weights)

    def filled(table, unscored, columns):
        rows = zip(table, unscored, columns, strict=True)
        return [[n + extra * (j == to) for j, n in enumerate(row)] for row, extra, to in rows]

    for _ in range(100):
        table, unscored = random_table(rng, 3), [rng.randint(0, 40) for _ in range(3)]
        choices = itertools.product(range(3), repeat=3)
        lowest = min(kappa(filled(table, unscored, choice), penalty) for choice in choices)
        worst = filled(table, unscored, worst_columns(table, unscored, penalty))
        assert kappa(worst, penalty) == pytest.approx(lowest)
