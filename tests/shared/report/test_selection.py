from calibrant.shared.gate.verdict import Finding
from calibrant.shared.report.reasons import behind_finding, behind_warning
from calibrant.shared.report.selection import Facets, Selection
from tests.support.scoring import row, rows, scorecard


def test_each_warning_leads_to_its_own_rows():
    lost = [
        row(s, mark, status=s) for s, mark in (("empty", "-"), ("blocked", "-"), ("error", "!"))
    ]
    card = scorecard(rows("-" * 10, output="I hit\nthe tool limit.") + lost)
    assert [behind_warning(warning, card) for warning in card.warnings] == [
        Selection(target="agent", status="empty"),
        Selection(target="agent", status="blocked"),
        Selection(target="agent", text="I hit the tool limit."),
        Selection(target="agent", measure="check:answer", result="error"),
        None,
    ]


def test_a_finding_about_what_was_not_run_leads_nowhere():
    card = scorecard(rows("+-"))
    assert behind_finding(Finding("coverage", "", "", target="agent", check="answer"), card)
    assert not behind_finding(Finding("coverage", "", "", target="agent", dimension="tone"), card)
    assert not behind_finding(Finding("coverage", "", "", target="absent"), card)


def test_a_check_and_a_dimension_of_one_name_are_selected_apart():
    facets = Facets(pass_score=3).of(row("c", "+", check="tone", scores={"tone": 2}))
    assert Selection(measure="judge:tone", result="fail").facets <= facets
    assert not Selection(measure="check:tone", result="fail").facets <= facets
