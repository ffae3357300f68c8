import msgspec
import pytest

from calibrant.shared.suite.judge import Design
from tests.support.judging import make_judge


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        *(({"agreement": {"bins": bins}}, "bins") for bins in ([], [1], [6], [3, 3], [4, 2])),
        *(({"agreement": {"scale": scale}}, "scale") for scale in ([5, 1], [3, 3], [0, 1000])),
        ({"dimensions": {}}, "dimensions"),
        ({"dimensions": {"a": {"description": "d", "anchors": {6: "x"}}}}, "anchor for 6"),
    ],
)
def test_refuses_a_judge_that_cannot_be_measured(settings, named):
    with pytest.raises(msgspec.ValidationError, match=named):
        make_judge("a", **settings)


def test_a_score_at_a_cut_is_in_the_next_bin():
    assert [Design(bins=(2, 5)).bin_of(s) for s in (1, 1.99, 2, 4.67, 5)] == [0, 0, 1, 1, 2]


@pytest.mark.parametrize(("bins", "mark"), [((3,), 3), ((2, 3, 4, 5), 3), ((4,), 4), ((2,), 2)])
def test_the_pass_mark_is_always_a_measured_cut(bins, mark):
    assert Design(bins=bins).pass_mark == mark
