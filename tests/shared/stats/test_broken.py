import random
from collections import Counter

import pytest
from scipy.stats import fisher_exact

from calibrant.shared.stats.broken import FEWEST_REPEATS, Table, broken

STEADY, FELL = Table(5, 5, 5, 5), Table(5, 5, 0, 5)


def test_p_values_are_fishers():
    draw = random.Random(1).randint
    for _ in range(200):
        before, after = draw(1, 30), draw(1, 30)
        table = Table(draw(0, before), before, draw(0, after), after)
        cells = [[passed, tries - passed] for passed, tries in (table[:2], table[2:])]
        assert table.p_value() == pytest.approx(fisher_exact(cells, "greater").pvalue)
        assert table.least_p_value() <= table.p_value() * (1 + 1e-9)


def test_cases_that_could_not_have_fallen_far_cost_nothing():
    assert broken({STEADY: 10_000, Table(5, 5, 4, 5): 500, FELL: 1}) == {FELL}


def test_cases_that_could_have_are_allowed_for():
    assert broken({Table(2, 5, 3, 5): 20, FELL: 1}) == set()


@pytest.mark.parametrize("count", [1, 12, 13, 40, 5000])
def test_many_broken_cases_do_not_excuse_each_other(count):
    assert broken({STEADY: 10, FELL: count}) == {FELL}


def test_whether_a_case_can_be_tested_depends_on_its_repeats_alone():
    testable = {n: {Table(p, n, p, n).testable for p in range(n + 1)} for n in range(1, 8)}
    assert testable == {n: {n >= FEWEST_REPEATS} for n in range(1, 8)}


@pytest.mark.parametrize("repeats", [4, 5, 10])
@pytest.mark.parametrize("rates", [[0.5], [0.7], [0.9], [0.1, 0.5, 0.95, 1]])
def test_an_unchanged_target_is_seldom_flagged_whatever_its_rate(rates, repeats):
    chance = random.Random(7)

    def case(rate):
        before, after = (sum(chance.random() < rate for _ in range(repeats)) for _ in "ab")
        return Table(before, repeats, after, repeats)

    runs = (Counter(case(chance.choice(rates)) for _ in range(40)) for _ in range(500))
    assert sum(bool(broken(run)) for run in runs) / 500 <= 0.05
