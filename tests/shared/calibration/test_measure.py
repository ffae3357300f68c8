import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from calibrant.shared.calibration.figures import Passes, Spread
from calibrant.shared.calibration.measure import Item, disagreements, measure, spread
from calibrant.shared.calibration.shortfalls import shortfalls
from calibrant.shared.suite.judge import Design
from tests.support.judging import items_of

DESIGN = Design()


def test_counts_the_table_and_holds_the_unscored_against_the_judge():
    figures = measure(items_of([[8, 2], [1, 7]], unscored=(0, 2)), DESIGN)
    assert (figures.n, figures.unscored, figures.class_counts) == (18, 2, (10, 10))
    assert figures.classes == ("1–2", "3–5")
    assert figures.confusion == ((8, 2), (1, 7))
    assert figures.recall == (0.8, 0.7)
    assert figures.passes == Passes(right=8, right_passed=7, wrong=10, wrong_passed=2)
    assert (figures.pass_rate_when_right, figures.pass_rate_when_wrong) == (0.875, 0.2)
    assert figures.kappa == pytest.approx(2 / 3)
    assert figures.worst_kappa == 0.5


@pytest.mark.parametrize(
    ("table", "side", "kappa"),
    [
        ([[0, 0], [0, 40]], "reference", None),
        ([[0, 0], [5, 35]], "reference", 0),
        ([[0, 5], [0, 95]], "judge", 0),
        ([[0, 0], [0, 0]], "reference", None),
    ],
)
def test_one_class_on_either_side_is_a_collapse_with_no_bounds(table, side, kappa):
    figures = measure(items_of(table), DESIGN)
    assert (figures.collapsed, figures.kappa) == (side, kappa)
    assert figures.interval is figures.lower_bound is None


def test_a_class_that_the_judge_never_scores_still_counts():
    figures = measure(items_of([[0, 0], [2, 38]], unscored=(40, 0)), DESIGN)
    assert figures.interval is None
    assert figures.worst_kappa < 0


def test_each_locale_has_its_own_figures():
    items = items_of([[5, 0], [0, 5]], locale="en") + items_of([[0, 5], [5, 0]], locale="pt-BR")
    figures = measure(items + items_of([[1, 1], [1, 1]]), DESIGN)
    assert {name: each.kappa for name, each in figures.locales.items()} == {"en": 1, "pt-BR": -1}
    assert figures.n == 24


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5), st.booleans()), max_size=12),
    st.integers(0, 12),
    st.sampled_from([(3,), (2, 4), (2, 3, 4, 5)]),
    st.sampled_from(["none", "linear", "quadratic"]),
)
def test_leaving_items_unscored_cannot_help_a_judge(doubtful, sound, bins, weights):
    design = Design(bins=bins, weights=weights, min_per_class=1)
    rows = doubtful + [(score, score, False) for score in range(1, 6)] * sound
    items = [
        Item(id=str(n), reference=r, score=s, cluster=str(n)) for n, (r, s, _) in enumerate(rows)
    ]
    fewer = [replace(i, score=None) if row[2] else i for i, row in zip(items, rows, strict=True)]
    whole, partial = measure(items, design), measure(fewer, design)
    if partial.worst_kappa is not None:
        assert partial.worst_kappa <= whole.worst_kappa + 1e-9
    if shortfalls(whole, design, ()):
        assert shortfalls(partial, design, ())


def test_the_order_of_items_changes_nothing():
    items = items_of([[17, 3], [4, 29]], unscored=(1, 2))
    assert measure(items[::-1], DESIGN) == measure(items, DESIGN)


def test_lists_the_farthest_disagreement_first_and_the_unscored_last():
    scores = {"near": 2, "none": None, "same class": 3, "far": 1}
    items = [Item(id=name, reference=5, score=s, cluster=name) for name, s in scores.items()]
    assert [item.id for item in disagreements(items, DESIGN)] == ["far", "near", "none"]


def test_spread_is_over_items_scored_more_than_once():
    assert spread([[4, 5], [1, 4], [3, None]], DESIGN, 2) == Spread(2, 2.0, 0.5)
    assert spread([[4], [1]], DESIGN, 1) is None
