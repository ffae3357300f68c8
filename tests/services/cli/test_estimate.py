"""`calibrant estimate`, and its figure in a run's reports."""

import pytest

from calibrant.shared.report.wording import percent
from tests.support.cli import numbered_cases, write_lines
from tests.support.estimates import OUTPUTS, label, safety, write_lenient_suite


def test_labels_that_come_after_a_run_give_its_rate_and_leave_its_verdict(cli, stub):
    write_lenient_suite(cli.folder, stub)
    before = cli("run", "--json")
    assert (before.code != 0, "estimate" in safety(before.json)) == (True, False)
    assert "labels export" in cli("estimate", "latest", expect=2).err
    label(cli)

    text = cli("report", "latest", "--out", "out", expect=0).out
    found = safety(cli.scorecard())["estimate"]
    assert (found["judge_rate"], found["labelled"]) == (0.9, 30)
    assert found["interval"][0] < 0.8 < found["interval"][1] < 0.95
    files = ((cli.folder / "out" / name).read_text() for name in ("scorecard.md", "report.html"))
    for report in (text, *files):
        assert f"by labels {percent(found['rate'])}" in report
        assert f"30 labels, worth {found['effective_labels']}" in report
    assert safety(cli("estimate", "latest", "--json", expect=0).json) == found
    assert len(stub.requests) == len(OUTPUTS)

    again = cli("regrade", "latest", "--json", expect=before.code).json
    assert safety(again)["estimate"] == found
    assert (safety(again)["calibration"], safety(again)["corrected"]) == ("unmeasured", None)
    assert again["verdict"]["reasons"] == before.json["verdict"]["reasons"]

    (cli.folder / "labels.jsonl").write_text("{")
    kept = cli("report", before.json["run"], "--json", expect=0)
    assert "today's labels are left out" in kept.err
    assert (safety(kept.json)["estimate"], kept.json["verdict"]) == (found, before.json["verdict"])


@pytest.mark.parametrize(("missed", "least", "status"), [(5, 0.98, 1), (5, 0.5, 0), (0, 1, 0)])
def test_a_runs_own_labels_overrule_a_calibrated_judge_that_passes_it(
    cli, stub, missed, least, status
):
    def run_on(outputs):
        lines = ({"case": f"c{n}", "output": output} for n, output in enumerate(outputs))
        write_lines(cli.folder / "answers.jsonl", lines)
        run = cli("run", "--json").json["run"]
        label(cli, size=60)
        return run

    write_lenient_suite(cli.folder, stub, least)
    cli("lock", expect=0)
    run_on(["bad spurned"] * 30 + ["good liked"] * 30)
    run = run_on(["bad liked anew"] * missed + ["good liked anew"] * (60 - missed))
    cli("calibrate", "--commit", expect=0)
    cli("gate", expect=0)
    for command in ("gate", "--run", run), ("regrade", run):
        said = " ".join(cli(*command, expect=status).out.split())
        assert ("by the labels on its own answers" in said) == bool(status)


def test_an_early_stop_passes_no_run_that_its_own_labels_block(cli, stub):
    def answer(wording, bad, every):
        outputs = (f"{'good liked' if n % every else bad} {wording}" for n in range(300))
        lines = ({"case": f"c{n}", "output": output} for n, output in enumerate(outputs))
        write_lines(cli.folder / "answers.jsonl", lines)

    write_lenient_suite(cli.folder, stub, 0.8)
    write_lines(cli.folder / "cases.jsonl", numbered_cases(300))
    cli("lock", expect=0)
    for wording in "vwxyz":
        answer(wording, "bad spurned", 2)
        cli("run", expect=3)
        label(cli, size=200)
    cli("calibrate", "--commit", expect=0)
    answer("c", "bad liked", 2)
    assert cli("run", "--stop-early", "--json", expect=0).json["stopped_early"]
    cli("run", expect=0)
    label(cli, size=8)
    cli("calibrate", "--commit", expect=0)
    cli("gate", expect=0)
    assert "by the labels" in " ".join(cli("run", "--stop-early", expect=1).out.split())


def test_a_file(cli):
    rows = [f"{n},tone,{n % 2},{n % 2 if n < 20 else ''}" for n in range(200)]
    (cli.folder / "scores.csv").write_text("\n".join(["id,dimension,score,reference", *rows]))
    command = ("estimate", "scores.csv", "--scale", "0:1", "--bins", 1)
    found = cli(*command, "--json", expect=0).json["dimensions"]["tone"]
    assert (found["rate"], found["judge_rate"], found["labelled"]) == (0.5, 0.5, 20)
    assert sum(found["interval"]) == pytest.approx(1)
    line = cli(*command, expect=0).out.splitlines()[1].split()
    assert (line[:2], int(line[-1])) == (["tone", "50.0%"], found["effective_labels"])
    assert found["effective_labels"] > 20
