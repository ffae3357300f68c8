"""A target's own messages, in each report."""

import io
from xml.etree import ElementTree

import pytest
from rich.console import Console

from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.report.junit import JUnit
from calibrant.shared.report.markdown import markdown
from calibrant.shared.report.selection import Facets
from calibrant.shared.report.terminal import print_scorecard
from calibrant.shared.report.text import plain
from tests.support.reports import HOSTILE, SCRIPT
from tests.support.scoring import row, scorecard

VERDICT = Verdict(verdict="inconclusive", suite="example")


def failed(case, message, status="error", **fields):
    return row(case, "!", status=status, output="", error=message, **fields)


def terminal(card, verdict):
    console = Console(file=io.StringIO(), width=80)
    print_scorecard(console, card, verdict)
    return console.file.getvalue()


def junit(card, verdict, given=()):
    written = JUnit(card, verdict, Facets(card.pass_score))
    for each in given:
        written.add(each)
    return written.xml().decode()


def test_rows_are_grouped_by_message_with_the_commonest_first():
    given = [failed("a", "rare"), failed("b", "common"), failed("b", "common", repeat=1)]
    given += [failed("c", "late", "timeout"), failed("d", "stop", "cancelled"), failed("e", None)]
    listed = scorecard(given).targets["agent"].error_messages
    assert [(each.message, each.rows, each.cases.ids) for each in listed] == [
        ("common", 2, ("b",)),
        ("rare", 1, ("a",)),
        ("late", 1, ("c",)),
        ("no message was given", 1, ("e",)),
    ]


@pytest.mark.parametrize(("report", "shown"), [(terminal, 5), (markdown, 5), (junit, 20)])
def test_a_report_shows_a_message_once_and_counts_the_rows_that_it_leaves_out(report, shown):
    common = f"out of cheese {'and biscuits ' * 50}again"
    given = [failed(f"c{n}", common if n < 7 else f"request {n} failed") for n in range(1507)]
    text = report(scorecard(given), VERDICT)
    assert text.count(common) == 1
    assert "7 rows (c0, c1, c2, c3, c4 and 2 more)" in text
    assert f"and {1501 - shown:,} rows with other messages" in text


def test_a_message_stays_text():
    card = scorecard([failed("a", HOSTILE)])
    texts = [report(card, VERDICT) for report in (terminal, markdown, junit)]
    assert not any(character in text for text in texts for character in "\x1b\x00\u202e")
    assert "[red]x[/red]" in texts[0]
    assert SCRIPT not in texts[1]
    assert SCRIPT in ElementTree.fromstring(texts[2]).findtext(".//system-err")


def test_a_junit_case_leads_with_the_message_and_says_what_it_cuts():
    given = [failed("a", "out of cheese"), row("b", "-", output="x" * 1700)]
    first, second = ElementTree.fromstring(junit(scorecard(given), VERDICT, given)).iter("skipped")
    assert first.text.startswith("out of cheese")
    assert second.text.endswith("[1,200 more characters are in rows.jsonl]")


def test_text_after_a_long_blank_is_not_cut_in_silence():
    assert plain(f"first{' ' * 100}last", 20) == "first…"
    assert plain(f"first{' ' * 100}", 20) == "first"


@pytest.mark.parametrize("report", [terminal, markdown, junit])
def test_unknown_fields_are_warned_of_once(report):
    given = [row(n, unknown_fields=("steps", "colour") if n else ("steps",)) for n in range(3)]
    text = report(scorecard(given), VERDICT)
    assert (text.count("steps"), text.count("colour")) == (1, 1)
