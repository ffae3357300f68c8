import io
import re
from decimal import Decimal

import pytest
from msgspec.structs import replace
from rich.console import Console

from calibrant.shared.gate.verdict import Finding, Verdict
from calibrant.shared.report.terminal import print_scorecard
from calibrant.shared.rows import CheckResult
from calibrant.shared.scorecard.baseline import baseline_of
from calibrant.shared.scorecard.model import Fleet, FleetFigures
from tests.support.reports import HOSTILE
from tests.support.scoring import calibrated, row, rows, scorecard, snapshot, standing

PASSED = Verdict(verdict="pass", suite="example", targets=("agent",))
RUBRIC = {"dimensions": {name: {"description": "?"} for name in ("safety", "tone")}}
CENT = Decimal("0.01")


def printed(card, verdict=PASSED, **options):
    console = Console(file=io.StringIO(), width=80, **options)
    print_scorecard(console, card, verdict)
    return console.file.getvalue()


def words(card, verdict=PASSED):
    return " ".join(printed(card, verdict).split())


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (rows("+++-"), "answer 75% [30–95] 3/4"),
        (rows("+!!!"), "100% [21–100] 1/1 1 of 4 scored"),
        (rows("!!"), "no rate 0 of 2 scored"),
        ([row("a"), row("b", "-", status="empty")], "empty 1 of 2 truncated 0 timed out 0"),
        ([row("a", "!", status="cancelled")], "cancelled 1 of 1"),
        (rows("++", latency_ms=1200), "p50 / p95 1.2 s / 1.2 s"),
        (rows("++"), "cost unknown"),
        (rows("+-", cost_usd=CENT), "cost $0.0200 cost per pass $0.0200"),
        ([row("a", cost_usd=CENT), row("b")], "cost at least $0.0100 1 of unknown cost"),
        (rows("++", cost_usd=CENT, replayed=True), "$0.0200 2 replayed $0 new spend"),
        ([row("a"), row("a", "-", repeat=1)], "pass@2 100% pass^2 0% 1 flaky"),
        (rows("+-") + rows("-+", target="other"), "1. agent (cannot be told from other)"),
        (rows("+-"), "Failed checks agent c1 answer: because"),
        (rows("-" * 300), "and 291 more"),
    ],
)
def test_the_scorecard_shows(given, expected):
    assert expected in words(scorecard(given))


def test_each_judge_figure_says_whether_it_can_be_trusted():
    known = standing(safety=calibrated([[45, 5], [5, 45]]))
    card = scorecard(rows("++++", scores={"safety": 4, "tone": 2}), snapshot(known, judge=RUBRIC))
    text = words(card)
    assert re.search(r"safety 100% \S+ 4/4 calibrated mean 4.0 corrected 100% \[", text)
    assert re.search(r"tone 0% \S+ 0/4 unmeasured mean 2.0 Calls", text)


def test_changes_against_the_baseline_and_cases_that_cannot_be_paired():
    text = words(scorecard(rows("+--+"), baseline=baseline_of("main", rows("+++"))))
    assert "against main" in text
    assert re.search(r"answer -66.7 \[.*\] 100% → 33% 2 cases worse", text)
    assert "1 case added, and not compared: c3" in text


@pytest.mark.parametrize(
    ("fleet", "expected"),
    [
        (Fleet(window="1h", error="no reply"), "Not available: no reply"),
        (
            Fleet(window="1h", targets={"agent": FleetFigures(p50_ms=80, timeout_rate=0.02)}),
            "last 1h p50 / p95 80 ms / unknown cost per call unknown timed out 2.0%",
        ),
    ],
)
def test_fleet_figures_or_why_there_are_none(fleet, expected):
    assert expected in words(replace(scorecard(rows("+")), fleet=fleet))


def test_the_verdict_comes_last_with_remedies_and_advisories():
    verdict = replace(
        PASSED,
        verdict="blocked",
        reasons=(Finding("regression", "It fell.", "Mend it."),),
        advisories=(Finding("stale", "It is old.", "Measure it."),),
    )
    assert words(scorecard(rows("+")), verdict).endswith(
        "BLOCKED The default lane refuses this, for 1 reason. Gated: agent. "
        "• regression It fell. → Mend it. "
        "Advisories they decide nothing • stale It is old. → Measure it."
    )


@pytest.mark.parametrize("targets", [1, 3, 9])
def test_it_fits_80_columns_with_every_target_and_no_trailing_space(targets):
    given = [r for n in range(targets) for r in rows("+-" * 20, target=f"模型-number-{n}")]
    text = printed(scorecard(given))
    assert all(Console().measure(line).maximum <= 80 for line in text.splitlines())
    assert all(line == line.rstrip() for line in text.splitlines())
    assert text.count("50% [35–65]") == targets


def test_hostile_text_is_neither_markup_nor_a_control_code():
    checks = {f"[bold]{HOSTILE}": CheckResult("fail", "[red]x[/red] [/nothing] \x1b[2J")}
    card = scorecard([row(HOSTILE, target=f"\x1b[2J{HOSTILE}", checks=checks)])
    verdict = replace(PASSED, reasons=(Finding("coverage", HOSTILE, HOSTILE),))
    text = re.sub(r"\x1b\[[\d;]*m", "", printed(card, verdict, force_terminal=True))
    assert "[red]x[/red] [/nothing]" in " ".join(text.split())
    assert text.replace("\n", "").isprintable()


def test_checks_beyond_the_fourth_are_named_without_their_reasons():
    checks = {name: CheckResult("fail", "no") for name in "abcdef"}
    assert "d: no also e, f" in words(scorecard([replace(row("c0", "-"), checks=checks)]))
