from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from calibrant.shared.gate.decide import decide
from calibrant.shared.report.junit import DECIDING, LISTED, JUnit
from calibrant.shared.report.selection import Facets
from calibrant.shared.rows import CheckResult
from tests.support.reports import HOSTILE, SCRIPT
from tests.support.scoring import row, rows, scorecard, snapshot


def junit(given, min_rate=None, edit=lambda verdict: verdict):
    gate = {} if min_rate is None else {"gate": {"checks": {"answer": {"min_rate": min_rate}}}}
    pinned = snapshot(checks=[{"kind": "contains", "name": "answer"}], **gate)
    card = scorecard(given, pinned)
    written = JUnit(card, edit(decide(pinned, None, card)), Facets(card.pass_score))
    for each in given:
        written.add(each)
    return ElementTree.fromstring(written.xml())


def marks(suite):
    kinds = ("failure", "error", "skipped")
    return {
        case.get("name"): next((part.tag for part in case if part.tag in kinds), None)
        for case in suite.iter("testcase")
    }


@pytest.mark.parametrize("min_rate", [None, 0.5])
def test_a_run_that_exits_0_has_no_failure_but_names_the_rows_that_did_not_pass(min_rate):
    root = junit(rows("++-"), min_rate)
    assert marks(root) == {"verdict": None, "c0": None, "c1": None, "c2": "skipped"}
    assert root.find(".//skipped").get("message").endswith("answer: because")
    totals = [root.get(total) for total in ("tests", "failures", "errors", "skipped")]
    assert totals == ["4", "0", "0", "1"]


def test_a_blocked_run_fails_its_reasons_and_only_the_rows_behind_them():
    other = {"answer": CheckResult("pass", ""), "style": CheckResult("fail", "")}
    assert marks(junit([*rows("+-"), row("c2", checks=other)], min_rate=0.9)) == {
        "verdict": "failure",
        "below_minimum agent answer": "failure",
        "c0": None,
        "c1": "failure",
        "c2": "skipped",
    }


def test_rows_that_could_not_be_scored_are_errors_and_not_failures():
    root = junit([row("c0"), row("c1", "!", status="timeout")])
    assert marks(root) == {"verdict": "error", "coverage agent": "error", "c0": None, "c1": "error"}


def test_a_large_run_is_bounded_and_still_lists_late_rows_that_decided_it():
    suite = junit(rows("+" * (LISTED + 50) + "-" * (DECIDING + 7)), min_rate=0.99)[1]
    assert (suite.get("tests"), suite.get("failures")) == (str(LISTED + DECIDING), str(DECIDING))
    assert suite.find("system-out").text.startswith("57 more rows are left out")


def test_hostile_text_leaves_the_file_well_formed():
    checks = {"answer": CheckResult("fail", HOSTILE)}
    root = junit([row(HOSTILE, target=HOSTILE, output=HOSTILE, checks=checks)], min_rate=1)
    assert SCRIPT in root[1].find("testcase/failure").text
    assert root.find(".//script") is None


@pytest.mark.parametrize("given", [rows("+-"), [row("c0"), row("c1", "!", status="timeout")]])
def test_the_gates_failures_say_in_their_text_what_their_messages_say(given):
    verdict, *reasons = junit(given, min_rate=0.9)[0].findall("testcase/*[@message]")
    assert reasons
    assert verdict.text.startswith(verdict.get("message"))
    for reason in reasons:
        assert reason.get("message") in verdict.text
        detail, remedy = reason.text.split("\n")
        assert (detail, bool(remedy)) == (reason.get("message"), True)


def test_every_case_and_suite_has_a_time():
    timed = [replace(row(f"c{n}"), latency_ms=ms) for n, ms in enumerate((1500, 25, None))]
    root = junit(timed, min_rate=1)
    assert [part.get("time") for part in (root, *root)] == ["1.525", "0.000", "1.525"]
    times = [case.get("time") for case in root.iter("testcase")]
    assert times == ["0.000", "1.500", "0.025", "0.000"]


def test_two_findings_in_one_place_have_different_names():
    root = junit(rows("-"), 1, lambda verdict: replace(verdict, reasons=verdict.reasons * 2))
    name = "below_minimum agent answer"
    assert list(marks(root[0])) == ["verdict", name, f"{name} (2)"]
