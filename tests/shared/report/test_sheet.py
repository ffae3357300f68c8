import csv
import io
from decimal import Decimal

import pytest

from calibrant.shared.report.sheet import Sheet
from tests.support.scoring import row, scorecard, snapshot


def read_back(*given, pinned=None):
    sheet = Sheet(scorecard(given, pinned))
    text = (sheet.header() + sheet.lines(given)).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_a_row_keeps_its_text_and_an_unknown_stays_blank():
    pinned = snapshot(judge={"dimensions": {"tone": {"description": "?"}}})
    first, second = read_back(
        row("a", output='não, "x"\nend', cost_usd=Decimal("0.000157"), scores={"tone": 4}),
        row("b", "-", check="other"),
        pinned=pinned,
    )
    assert (first["output"], first["cost_usd"]) == ('não, "x"\nend', "0.000157")
    assert (first["checks.answer"], first["checks.other"], first["judge.tone"]) == ("pass", "", "4")
    assert (second["checks.other"], second["cost_usd"], second["usage.input"]) == ("fail", "", "")


def test_a_tiny_cost_has_no_exponent():
    assert read_back(row("a", cost_usd=Decimal("1E-7")))[0]["cost_usd"] == "0.0000001"


@pytest.mark.parametrize("formula", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", " =1"])
def test_no_cell_is_a_formula(formula):
    [line] = read_back(row(formula, target=formula, output=formula, tags=(formula,)))
    assert {line[column] for column in ("case", "target", "output", "tags")} == {f"'{formula}"}


def test_an_answer_too_long_for_a_cell_is_cut_and_says_so():
    [line] = read_back(row("a", output="x" * 200_000))
    assert len(line["output"]) <= 32_767
    assert line["output"].endswith("[cut: rows.jsonl has all of it]")


def test_a_record_has_the_csvs_columns_and_pythons_values():
    output = "=1+1\x1b" + "x" * 40_000
    given = row("a", output=output, input={"n": 1}, expected=2, cost_usd=Decimal(1), latency_ms=7)
    record = Sheet(scorecard([given])).record(given)
    assert list(record) == list(read_back(given)[0])
    assert (record["output"], record["input"], record["expected"]) == (output, '{"n": 1}', 2)
    assert (record["cost_usd"], record["latency_ms"], record["usage.input"]) == (1, 7, None)


def test_the_first_releases_columns_keep_their_places():
    columns = list(read_back(row("a"))[0])
    assert columns[4:6] == ["output", "checks.answer"]
    released = columns[: columns.index("faults.crashes")]
    assert released[-1].startswith("usage.")
    assert not {"input", "expected"} & set(released)
