"""Scores from a suite's file to every report, and against a baseline."""

import csv
import io
from xml.etree import ElementTree

import pytest

from tests.support.api import serving
from tests.support.cli import numbered_cases, read_lines, write_lines, write_suite
from tests.support.gated import Project, codes

OVERLAP = {"name": "answer", "kind": "similarity"}
NO_DROP = {"checks": {"answer": {"max_mean_drop": 0.1}}}
BREVITY = """
def brevity(case, answer):
    return {"pass": True, "score": 1 / len(answer["output"].split())}
"""


def test_a_fall_in_scores_that_fails_no_row_blocks_and_shows_in_every_report(cli):
    project = Project(cli, NO_DROP, checks=[OVERLAP])
    project.edit_cases(
        range(40), lambda case: {"tags": ["even" if case["id"][-1] in "02468" else "odd"]}
    )
    cli("run", "--out", "base", expect=0)
    project.behave("is 42", range(39))
    terminal = cli("run", "--baseline", "base", "--out", "out", expect=1).out
    rate, out = cli.scorecard()["targets"]["agent"]["checks"]["answer"], cli.folder / "out"
    assert (rate["rate"], rate["mean"]) == (1, pytest.approx(0.675))
    assert rate["mean_interval"][0] < 0.675 < rate["mean_interval"][1]
    assert cli.rows()[0]["checks"]["answer"]["score"] == pytest.approx(2 / 3)

    markdown, html = ((out / name).read_text() for name in ("scorecard.md", "report.html"))
    for report in (terminal, markdown, html):
        assert all(said in report for said in ("Means", "0.675", "-0.325", "39 cases lower"))
    assert all(said in html for said in ("answer: 0.667", "mean 0.667", "scored lower than"))

    suite = ElementTree.parse(out / "junit.xml").find("testsuite[@name='example.agent']")
    assert (
        float(suite.find("properties/property[@name='answer.mean']").get("value")) == rate["mean"]
    )
    assert suite.find("testcase/system-out").text.startswith("answer: score 0.666")
    assert (suite.get("tests"), suite.find("system-out")) == ("40", None)

    cli("report", "latest", "--csv", "rows.csv", expect=0)
    sheet = (cli.folder / "rows.csv").read_text()
    assert [float(line["checks.answer.score"]) for line in csv.DictReader(io.StringIO(sheet))][
        -2:
    ] == pytest.approx([2 / 3, 1])

    compared = cli("compare", "base", "out", expect=0).out
    assert "answer (mean score)  B is worse" in compared
    assert "A scored higher on 39 cases" in compared


def test_silence_on_hard_cases_does_not_raise_a_mean(cli):
    (cli.folder / "checks.py").write_text(BREVITY)
    check = {"name": "answer", "kind": "python", "function": "checks.py:brevity"}
    project = Project(cli, {"checks": {"answer": {"min_mean": 0.8}}}, count=4, checks=[check])
    project.behave("", [0, 1])
    assert codes(project.verdict("run", expect=3)) == {"coverage"}
    project.edit(checks=[check | {"scale": [0, 1]}])
    card = project.scorecard("run", expect=1)
    assert card["targets"]["agent"]["checks"]["answer"]["mean"] == 0.5


def test_a_baseline_from_before_scores_is_graded_again_if_it_has_its_answers(cli):
    (cli.folder / "checks.py").write_text(BREVITY)
    check = {"name": "answer", "kind": "python", "function": "checks.py:brevity"}
    project = Project(cli, NO_DROP, checks=[check])
    cli("run", "--out", "base", expect=0)
    rows = read_lines(cli.folder / "base/rows.jsonl")
    for row in rows:
        del row["checks"]["answer"]["score"], row["graded_by"]
    write_lines(cli.folder / "base/rows.jsonl", rows)
    project.behave("it is 42", range(40))
    assert codes(project.verdict("run", "--baseline", "base", expect=1)) == {"regression"}
    assert "has scores on one side only" in cli("compare", "base", "latest").out

    write_lines(cli.folder / "base/rows.jsonl", (row | {"output": ""} for row in rows))
    verdict = project.verdict("gate", "--run", "latest", "--baseline", "base", expect=3)
    assert codes(verdict) == {"insufficient_evidence"}


async def test_a_server_compares_means_with_a_named_baseline(tmp_path):
    gate = NO_DROP | {"lanes": {"release": {"baseline": "main"}}}
    suite = write_suite(tmp_path / "suite", numbered_cases(40), checks=[OVERLAP], gate=gate)

    def brought(output):
        return {"agent": [{"case": f"c{n}", "output": output} for n in range(40)]}

    async with serving(tmp_path, suite) as api, api.client() as client:
        released = await api.decide(answers=brought("42"))
        await api.call("PUT", "/v1/suites/example/baselines/main", {"run": released.run})
        verdict = await api.decide(answers=brought("is 42"), lane="release")
        assert [reason.code for reason in verdict.reasons] == ["regression"]
        card = await client.scorecard(verdict.run)
        assert card.comparison.targets["agent"].means["answer"].after == pytest.approx(2 / 3)
        _, page = await api.call("GET", f"/v1/runs/{verdict.run}/files/rows.csv")
        assert "checks.answer.score" in page


def test_the_audit_finds_a_gated_score_that_runs_backwards(cli):
    backwards = 'lambda case, a: {"pass": (same := a["output"] == "42"), "score": 1 - same}'
    (cli.folder / "checks.py").write_text(f"distance = {backwards}")
    check = {"name": "answer", "kind": "python", "function": "checks.py:distance"}
    Project(cli, NO_DROP, count=2, checks=[check])
    [fault] = cli("audit", "--json", expect=1).json["faults"]
    assert (fault["code"], fault["check"]) == ("cannot_tell", "answer")
