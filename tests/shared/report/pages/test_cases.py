import pytest

from calibrant.shared.cases import Case
from calibrant.shared.report.pages.cases import shown_answer, shown_case
from calibrant.shared.report.selection import Facets
from calibrant.shared.rows import CheckResult, Row, Score


@pytest.mark.parametrize(
    ("results", "tone"),
    [
        ({"checks": {"a": CheckResult("pass", "")}, "judge": {"tone": Score(1, "")}}, "good"),
        ({"judge": {"tone": Score(1, "")}}, "bad"),
        ({}, "warn"),
    ],
)
def test_a_case_is_signed_by_its_checks_else_its_judge_and_never_good_unmeasured(results, tone):
    answer = shown_answer(Row(case="c", target="t", output="42", **results), Facets(None, 3))
    [chip] = shown_case(0, Case("c", "q"), [answer]).chips
    assert chip.tone == tone
