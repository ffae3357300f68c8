from xml.etree import ElementTree

import pytest

from calibrant.shared.gate.decide import decide
from calibrant.shared.report.junit import DECIDING, LISTED, JUnit
from calibrant.shared.rows import CheckResult
from tests.support.reports import HOSTILE, SCRIPT
from tests.support.scoring import row, rows, scorecard, snapshot


def junit(given, min_rate=None):
    gate = {} if min_rate is None else {"gate": {"checks": {"answer": {"min_rate": min_rate}}}}
    pinned = snapshot(checks=[{"kind": "contains", "name": "answer"}], **gate)
    card = scorecard(given, pinned)
    written = JUnit(card, decide(pinned, None, card))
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
