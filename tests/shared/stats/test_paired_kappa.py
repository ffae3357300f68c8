import random
from functools import partial

import pytest
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from calibrant.shared.calibration.judge_differences import differences
from calibrant.shared.calibration.measure import Item
from calibrant.shared.stats.kappa import kappa, penalties
from calibrant.shared.stats.paired_kappa import Pair, holm, paired_p
from calibrant.shared.suite.judge import Design

TWO = penalties(2, "none")


def pairs(only_first, only_second, both=20):
    """As many in each class. The counts are of the items that only that judge got right."""
    return [
        [Pair(row, first, second)]
        for row in (0, 1)
        for first, second, count in (
            (row, 1 - row, only_first),
            (1 - row, row, only_second),
            (row, row, both),
        )
        for _ in range(count)
    ]


@pytest.mark.parametrize(("first", "second"), [(0, 3), (1, 6), (9, 4), (5, 5), (20, 29)])
def test_on_balanced_single_items_it_is_mcnemars_exact_test(first, second):
    expected = mcnemar([[0, 2 * first], [2 * second, 0]], exact=True).pvalue
    assert paired_p(pairs(first, second), TWO) == pytest.approx(expected)


def test_many_differences_are_taken_as_normal():
    expected = mcnemar([[0, 100], [140, 0]], exact=False, correction=False).pvalue
    assert paired_p(pairs(50, 70), TWO) == pytest.approx(expected)


def test_copies_in_one_cluster_are_no_more_evidence():
    once = pairs(0, 2)
    assert paired_p([cluster * 5 for cluster in once], TWO) == paired_p(once, TWO) == 0.125
    assert paired_p(once * 5, TWO) < 0.001
    assert paired_p(pairs(0, 0), TWO) == 1


def test_holm_matches_statsmodels():
    given = [0.04, 0.001, 0.7, 0.012, 0.012]
    assert holm(given) == pytest.approx(multipletests(given, method="holm")[1])


def items(scores, weight=lambda n: None):
    return [
        Item(id=str(n), reference=5 if n % 2 else 1, score=score, cluster=str(n), weight=weight(n))
        for n, score in enumerate(scores)
    ]


def test_a_judge_gains_nothing_by_leaving_items_unscored():
    judges = {"whole": items([1, 5] * 20), "skipping": items([1, 5] * 14 + [None] * 12)}
    [found] = differences({who: {"d": each} for who, each in judges.items()}, {"d": Design()})
    assert (found.better, found.differing, found.difference) == ("whole", 12, -0.6)


def test_the_weights_decide_which_judge_is_ahead():
    many, few = [5, 1] * 3 + [1, 5] * 17, [1, 5] * 19 + [5, 1]

    def lead(weight):
        judges = {"many": {"d": items(many, weight)}, "few": {"d": items(few, weight)}}
        return differences(judges, {"d": Design()})[0].difference

    assert lead(lambda _: None) > 0 > lead(lambda n: 20 if n >= 38 else 1)


def true_kappa(right, errors):
    passes_bad, fails_good = errors
    bad = [(1 - right) * (1 - passes_bad), (1 - right) * passes_bad]
    return kappa([bad, [right * fails_good, right * (1 - fails_good)]], TWO)


def matched(right, other, kind):
    """A judge that errs in one way only, and has the other's kappa."""
    low, high = 0.0, 1.0
    for _ in range(50):
        rate = (low + high) / 2
        errors = (rate, 0) if kind == "lenient" else (0, rate)
        above = true_kappa(right, errors) > true_kappa(right, other)
        low, high = (rate, high) if above else (low, rate)
    return errors


def answer(rng, right, judges):
    row = int(rng.random() < right)
    return [row, *(row ^ (rng.random() < errors[row]) for errors in judges)]


def plain(rng, right, judges, size, copies=1):
    return [[Pair(*answer(rng, right, judges))] * copies for _ in range(size // copies)]


def sheet(rng, right, judges, size):
    """Drawn evenly from the first judge's two classes in a run of 1,000."""
    run = [answer(rng, right, judges) for _ in range(1000)]
    strata = ([each for each in run if each[1] == verdict] for verdict in (0, 1))
    return [
        [Pair(*each, len(stratum) / min(len(stratum), size // 2))]
        for stratum in strata
        for each in stratum[: size // 2]
    ]


def found_share(draw, right, judges, size):
    rng, found = random.Random(19), 0
    for _ in range(1000):
        clusters = draw(rng, right, judges, size)
        if len({pair.row for cluster in clusters for pair in cluster}) > 1:
            found += paired_p(clusters, TWO) <= 0.05
    return found / 1000


EVEN, LENIENT, HARSH = (0.15, 0.15), (0.4, 0), (0, 0.1)
DRAWS = {"plain": plain, "clusters": partial(plain, copies=3), "sheet": sheet}


@pytest.mark.soak
@pytest.mark.parametrize("size", [30, 100, 300])
@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize(
    ("right", "judges"),
    [
        (0.5, (EVEN, EVEN)),
        (0.8, (LENIENT, matched(0.8, LENIENT, "harsh"))),
        (0.8, (HARSH, matched(0.8, HARSH, "lenient"))),
        (0.95, (HARSH, matched(0.95, HARSH, "lenient"))),
    ],
    ids=["alike", "lenient-harsh", "harsh-lenient", "rare-failures"],
)
def test_judges_with_the_same_kappa_are_seldom_told_apart(right, judges, draw, size, request):
    share = found_share(DRAWS[draw], right, judges, size)
    print(request.node.callspec.id, share)
    assert share <= 0.065  # 5%, and twice the error of 1,000 draws.


@pytest.mark.soak
@pytest.mark.parametrize(("draw", "size", "least"), [("plain", 100, 0.85), ("sheet", 100, 0.85)])
def test_a_better_judge_is_often_found(draw, size, least):
    share = found_share(DRAWS[draw], 0.5, ((0.2, 0.2), (0.05, 0.05)), size)
    print(draw, size, share)
    assert share >= least
