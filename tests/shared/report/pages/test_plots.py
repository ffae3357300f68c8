from decimal import Decimal
from itertools import pairwise

import pytest
from msgspec.structs import replace

from calibrant.shared.report.pages.plots import BOTTOM, LEFT, RIGHT, apart, scatters
from calibrant.shared.report.pages.trends import trends
from tests.support.scoring import rows, scorecard


def test_a_target_of_unknown_cost_is_named_and_not_drawn_at_zero():
    given = rows("++", target="dear", cost_usd=Decimal("0.02")) + rows("+-", target="unpriced")
    [plot] = scatters(scorecard(given + rows("--", target="free", cost_usd=Decimal(0))))
    dear, free = plot.points
    assert plot.unknown == ["unpriced"]
    assert (free.x, free.y) == (LEFT, BOTTOM)
    assert free.x < dear.x < RIGHT
    assert dear.title.endswith("at $20")


@pytest.mark.parametrize("heights", [[50, 50, 50], [BOTTOM] * 4, [100, 20, 104]])
def test_labels_neither_overlap_nor_leave_the_plot(heights):
    placed = sorted(apart(heights))
    assert all(low - high >= 11 for high, low in pairwise(placed))
    assert placed[-1] <= BOTTOM


def test_a_trend_marks_where_the_cases_changed():
    first = scorecard(rows("+-"))
    edited = replace(scorecard(rows("++") + rows("--", target="new")), hashes={"cases": "other"})
    [trend] = trends([first, first, edited])
    dots = {series.label: series.dots for series in trend.series}
    assert [len(dots["agent"]), len(dots["new"])] == [3, 1]
    [at] = trend.breaks
    assert dots["agent"][1].x < at < dots["agent"][2].x
