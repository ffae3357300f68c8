import pytest

from calibrant.shared.report.pages.chips import chip_of
from calibrant.shared.report.selection import Facets
from calibrant.shared.rows import CheckResult, Row, Score

PASSED = {"checks": {"a": CheckResult("pass", "")}}
JUDGED_LOW = {"judge": {"tone": Score(1, "")}}


@pytest.mark.parametrize(
    ("results", "repeats", "blame", "tone"),
    [
        (PASSED, 1, "", "good"),
        (PASSED | JUDGED_LOW, 1, "", "quiet"),
        (PASSED, 2, "", "quiet"),
        (PASSED, 1, "bad", "bad"),
        (JUDGED_LOW, 1, "", "bad"),
        ({}, 1, "", "warn"),
    ],
)
def test_a_case_has_a_tick_only_when_nothing_speaks_against_it(results, repeats, blame, tone):
    row = Row(case="c", target="t", output="42", **results)
    assert chip_of([row], [Facets(3).of(row)], repeats, blame).tone == tone
