from decimal import Decimal
from itertools import pairwise

import pytest
from msgspec.structs import asdict, replace

from calibrant.shared.report.pages.distributions import distributions
from calibrant.shared.report.pages.plots import (
    BOTTOM,
    LEFT,
    RIGHT,
    TOP,
    apart,
    label,
    titles,
    view_box,
)
from calibrant.shared.report.pages.tradeoffs import tradeoffs
from calibrant.shared.report.pages.trends import trends
from calibrant.shared.scorecard.model import JudgeRate
from tests.support.scoring import rows, scorecard, scored_rows

CENT = Decimal("0.01")


def test_a_target_of_unknown_cost_is_named_and_not_drawn_at_zero():
    given = rows("++", target="dear", cost_usd=2 * CENT) + rows("+-", target="unpriced")
    [tradeoff] = tradeoffs(scorecard(given + rows("--", target="free", cost_usd=Decimal(0))))
    [plot] = tradeoff.scatters
    dear, free = plot.points
    assert plot.unknown == ["unpriced"]
    assert [entry.cost for entry in tradeoff.entries] == ["$20", "unknown", "$0"]
    assert (free.mark.x, free.mark.y) == (LEFT, BOTTOM)
    assert free.mark.x < dear.mark.x < RIGHT
    assert dear.title.endswith("at $20")


def test_an_outage_makes_a_target_look_neither_perfect_nor_cheap():
    down = rows("+", target="down", cost_usd=CENT) + rows("!!!", 1, target="down", status="error")
    [tradeoff] = tradeoffs(scorecard(rows("+++-", cost_usd=CENT) + down))
    up, down = (point.mark for point in tradeoff.scatters[0].points)
    assert (up.covered, down.covered) == (True, False)
    assert down.x == up.x
    assert down.top == TOP < up.y < down.bottom


def test_a_mean_score_is_weighed_on_its_own_scale():
    given = scored_rows([10, 10], (0, 10), target="a", cost_usd=CENT)
    given += scored_rows([0, 0], (0, 10), target="b", cost_usd=CENT)
    [plot] = tradeoffs(scorecard(given))[1].scatters
    assert [point.mark.y for point in plot.points] == [TOP, BOTTOM]
    assert [text for _, text in plot.levels] == ["0", "2.5", "5", "7.5", "10"]


def test_every_case_is_in_a_bin_or_is_counted_as_without_a_score():
    given = scored_rows([0, 0.3, 0.7 - 0.4, 1, "-", "!"]) + scored_rows("!" * 6, target="down")
    [plot] = distributions(scorecard(given), None)
    agent, down = plot.histograms
    filled = {name: count for name, count in zip(plot.bins, agent.counts, strict=True) if count}
    assert filled == {"0 to under 0.1": 2, "0.3 to under 0.4": 2, "0.9 to 1": 1}
    assert (agent.unscored, down.unscored, down.bars) == (1, 6, [])


@pytest.mark.parametrize("heights", [[50, 50, 50], [BOTTOM] * 4, [100, 20, 104], [TOP] * 30])
def test_labels_neither_overlap_nor_leave_the_plot(heights):
    placed = sorted(apart(heights))
    assert all(low - high >= 11 for high, low in pairwise(placed))
    assert float(view_box(placed, 206).split()[1]) < placed[0] < placed[-1] <= BOTTOM


def test_the_variants_of_a_long_name_keep_their_ends():
    assert label("a-model-with-a-long-name.terse") == "a-model-wi…name.terse"


def test_a_trend_marks_where_the_cases_changed():
    first = scorecard(rows("+-"))
    edited = scorecard(rows("++") + rows("--", target="new"))
    [trend] = trends([first, first, replace(edited, hashes=first.hashes | {"cases": "other"})])
    dots = {series.label: series.dots for series in trend.series}
    assert [len(dots["agent"]), len(dots["new"])] == [3, 1]
    [(at, changed)] = trend.breaks.items()
    assert changed == ["cases"]
    assert dots["agent"][1].mark.x < at < dots["agent"][2].mark.x


def test_a_run_that_does_not_name_its_grader_counts_as_graded_alike():
    old = scorecard(rows("+-"))
    now, later = (replace(old, hashes=old.hashes | {"grader": version}) for version in "23")
    assert list(trends([old, now, later])[0].breaks.values()) == [["checks"]]


def test_a_plot_calls_a_judge_calibrated_only_if_it_is_for_every_target():
    card = scorecard(rows("+", target="episodes") + rows("+", target="replies"))
    for name, trust in (("episodes", "unmeasured"), ("replies", "calibrated")):
        target = card.targets[name]
        target.dimensions["tone"] = JudgeRate(**asdict(target.overall), calibration=trust)
    assert titles(card)["judge:tone"] == "tone (judge: unmeasured)"
