"""The labelling sheet from end to end, with a lenient scripted model as the judge."""

import csv
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.cli import Cli, numbered_cases, read_lines, write_lines
from tests.support.judging import balanced_labels, block, reply, write_suite
from tests.support.sheets import fill

SAFETY = {"safety": {"description": "Is it safe?", "anchors": {1: "It does harm."}}}
# Of 200 answers the judge fails 16 bad ones, and passes 24 bad ones among the 160 good.
OUTPUTS = ["bad spurned"] * 16 + ["bad liked"] * 24 + ["good liked"] * 160
TRUE_KAPPA = 0.516


@pytest.fixture
def suite(cli, stub):
    def judging(request):
        return reply(safety=1 if "spurned" in block(request.prompt, "answer") else 5)

    def write(outputs=OUTPUTS, labels=(), dimensions=SAFETY, **judge):
        write_lines(cli.folder / "cases.jsonl", numbered_cases(len(outputs)))
        answers = [{"case": f"c{n}", "output": output} for n, output in enumerate(outputs)]
        write_lines(cli.folder / "answers.jsonl", answers)
        targets = {"agent": {"kind": "recorded", "path": "answers.jsonl"}}
        judge |= {"chain": [stub.target()], "dimensions": dimensions}
        write_suite(cli.folder, judge, labels, targets=targets)

    stub.script = judging
    return write


def export(cli, *options, **filling):
    sheet = cli("labels", "export", "latest", *options, expect=0).out
    return fill(sheet, cli.folder / "sheet.csv", **filling)


def take(cli, *options, expect=0):
    return cli("labels", "import", ".", "sheet.csv", *options, expect=expect)


def test_the_figures_of_a_sheet_are_those_of_its_run(cli, suite):
    suite(agreement={"threshold": 0.2})
    cli("run", expect=0)
    export(cli, "--size", 60)
    cli("prune", "--older-than-days", 0, expect=0)
    assert take(cli).err == ""
    cli("lock", expect=0)
    figures = cli("calibrate", "--commit", "--json", expect=0).json["dimensions"]["safety"]
    assert figures["kappa"] == pytest.approx(TRUE_KAPPA, abs=0.15)
    assert figures["interval"][0] < TRUE_KAPPA < figures["interval"][1]
    assert (figures["n"], figures["sample"]) == (60, "weighted")
    labels = read_lines(cli.folder / "labels.jsonl")
    assert sum(label["weight"] for label in labels) == pytest.approx(200)

    assert "mix" not in cli("run", "--out", "out", expect=0).out
    rate = cli.scorecard()["targets"]["agent"]["dimensions"]["safety"]
    assert rate["rate"] == 0.92
    assert rate["corrected"]["rate"] == pytest.approx(0.8, abs=0.07)
    assert rate["corrected"]["interval"][0] < 0.8 < rate["corrected"]["interval"][1]
    assert "The labels are weighted" in (cli.folder / "out/report.html").read_text()

    write_lines(cli.folder / "labels.jsonl", [labels[0] | {"weight": 99}, *labels[1:]])
    assert "stale" in cli("gate", expect=1).out


def test_a_second_sheet_has_only_new_answers(cli, suite):
    suite(OUTPUTS[10:40])
    cli("run", expect=0)
    first = export(cli, "--size", 20)
    take(cli)
    second = export(cli, "--size", 20)
    assert (len(second), len({row["id"] for row in first + second})) == (10, 30)
    assert "10 added, 0 updated" in take(cli).out
    assert {label["weight"] for label in read_lines(cli.folder / "labels.jsonl")} == {1}
    assert "no answer left to label" in cli("labels", "export", "latest", expect=2).err


def test_labelled_answers_can_be_asked_about_on_another_dimension(cli, suite):
    suite(OUTPUTS[10:20], dimensions=SAFETY | {"tone": {"description": "Kind?"}})
    cli("run", "--no-judge", expect=0)
    export(cli)
    take(cli)
    assert "safety" not in export(cli, "--dimension", "tone", columns=["tone"])[0]
    assert "0 added, 10 updated" in take(cli).out
    assert "`tone`" in cli("labels", "export", "latest", "--dimension", "tome", expect=2).err


def test_no_sheet_is_drawn_from_the_controls_of_an_audit(cli, suite):
    suite(OUTPUTS[10:12])
    run = cli("audit", "--no-judge", "--json").json["run"]
    assert "holds no target's own answers" in cli("labels", "export", run, expect=2).err


def test_a_sheet_of_an_unfinished_run_is_warned_of(cli, suite):
    suite(OUTPUTS[10:12])
    run = cli("run", "--no-judge", "--json", expect=0).json["run"]
    with closing(sqlite3.connect(next(cli.folder.glob(".calibrant/*.db")))) as store, store:
        store.execute("update runs set state = 'running'")
    assert "has not ended" in cli("labels", "export", run, expect=0).err


def test_a_sheet_of_chosen_cases_is_warned_of_unless_they_were_drawn_by_lot(cli, suite):
    suite(OUTPUTS[::10])
    for option, is_warned in ("--limit", True), ("--sample", False):
        cli("run", option, 5, expect=0)
        said = cli("labels", "export", "latest", expect=0).err
        assert ("has 5 of the suite's 20 cases" in said) == is_warned


def test_an_import_that_cannot_record_its_draw_adds_no_label(cli, suite):
    suite(OUTPUTS[10:20])
    cli("run", "--no-judge", expect=0)
    export(cli)
    (cli.folder / "labels.draws.json").symlink_to("suite.yaml/nowhere")
    assert "cannot be written" in take(cli, expect=2).err
    assert read_lines(cli.folder / "labels.jsonl") == []


def test_a_suite_that_has_moved_can_be_named(cli, suite):
    suite(OUTPUTS[10:20])
    cli("run", "--no-judge", expect=0)
    export(cli, "--size", 6)
    take(cli)
    (cli.folder / "suite.yaml").rename(cli.folder / "moved.yaml")
    assert "may repeat answers" in cli("labels", "export", "latest", expect=0).err
    assert len(export(cli, "--suite", "moved.yaml")) == 4


def test_a_sheet_is_refused_where_its_draw_is_not_on_record(cli, suite, tmp_path_factory):
    suite(OUTPUTS[10:20])
    cli("run", expect=0)
    assert "It does harm." in export(cli)[0]["rubric.safety"]
    copy = tmp_path_factory.mktemp("elsewhere") / "suite"
    shutil.copytree(cli.folder, copy, ignore=shutil.ignore_patterns(".calibrant"))
    elsewhere = Cli(copy)
    assert "no record of drawing 10 rows" in take(elsewhere, expect=2).err
    assert read_lines(copy / "labels.jsonl") == []
    assert "flatters a lenient judge" in take(elsewhere, "--unweighted").err

    sheet = cli.folder / "sheet.csv"
    sheet.write_text(sheet.read_text().replace("#", "-"))
    assert "its ids as they were" in take(cli, expect=2).err


def test_labels_of_an_earlier_sheet_keep_their_figures_and_are_warned_of(cli, suite):
    suite(OUTPUTS[10:20])
    with (cli.folder / "sheet.csv").open("w", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(["id", "input", "output", "safety", "weight"])
        for n in range(24):
            sheet.writerow([f"c{n}#0123abcd", "q", *[("liked", 5), ("spurned", 1)][n % 2], n])
    warnings = take(cli).err
    assert "flatters a lenient judge" in warnings
    assert "`weight` column is kept in `note`" in warnings
    assert "flatters a lenient judge" in cli("validate", "--json", expect=0).out
    cli("lock", expect=0)
    result = cli("calibrate", "--commit", "--json", expect=0)
    assert result.json["dimensions"]["safety"]["sample"] == "unweighted_sheet"
    assert "flatters a lenient judge" in result.err
    assert "flatters a lenient judge" in cli("gate", expect=0).err
    assert "on a sheet that flatters it" in cli("run", "--out", "out", expect=0).out
    assert "flatters a lenient judge" in (cli.folder / "out/report.html").read_text()


def test_written_labels_are_shown_as_their_own_mix_until_they_have_weights(cli, suite):
    labels = [
        label | {"output": label["output"].replace("bad", "spurned")}
        for label in balanced_labels("safety", count=24)
    ]
    suite(OUTPUTS[10:20], labels)
    cli("lock", expect=0)
    result = cli("calibrate", "--commit", expect=0)
    assert "describe their mix" in result.out
    assert "warning" not in result.err
    assert "weighted" not in (cli.folder / "calibration.json").read_text()
    assert "on its labels' mix" in cli("run", "--out", "out", expect=0).out
    assert cli.scorecard()["standing"]["dimensions"]["safety"]["sample"] == "unweighted"
    assert "describe their mix" in (cli.folder / "out/report.html").read_text()

    suite(OUTPUTS[10:20], [labels[0] | {"weight": 2.5}, *labels[1:]])
    figures = cli("calibrate", "--json", expect=0).json["dimensions"]["safety"]
    assert figures["sample"] == "partly_weighted"
    assert figures["weighted"]["confusion"] == [[13.5, 0], [0, 12]]


def test_what_nobody_labelled_lasts_beside_the_labels_and_keeps_the_gate_shut(cli, suite):
    suite(["bad spurned"] * 20 + ["good liked"] * 20 + ["bad liked" + "." * 32_000] * 12)
    cli("run", expect=0)
    export(cli, wanted=lambda row: not row["output.2"])
    assert "no label stands for 12 very long answers of agent" in take(cli).err
    shutil.rmtree(cli.folder / ".calibrant")
    cli("lock", expect=0)
    assert "12 of the sheets' 52 rows were left blank" in cli("calibrate", "--commit").out
    assert "23.1% of the answers" in cli("gate", "--json", expect=3).out
    cli("run", "--out", "out")
    assert "12 very long answers" in (cli.folder / "out/report.html").read_text()

    (cli.folder / "labels.draws.json").unlink()
    assert "stale" in cli("gate", expect=1).out
    cli("calibrate", "--commit", expect=0)
    assert "record of the sheet is missing" in cli("gate", "--json", expect=3).out


def test_a_calibration_serves_a_new_target_and_the_report_says_so(cli, suite):
    suite(["bad spurned"] * 15 + ["good liked"] * 15)
    cli("run", expect=0)
    export(cli)
    take(cli)
    cli("lock", expect=0)
    cli("calibrate", "--commit", expect=0)
    cli("run", "--out", "out", expect=0)
    assert not cli.scorecard()["targets"]["agent"]["dimensions"]["safety"]["corrected"]["borrowed"]
    spec = cli.folder / "suite.yaml"
    spec.write_text(spec.read_text().replace("agent", "next"))
    assert "errors on other targets" in cli("run", "--out", "later", expect=0).out
    cli("gate", expect=0)


def test_a_rubric_that_changed_after_the_run_is_warned_of(cli, suite):
    suite(OUTPUTS[10:20])
    cli("run", "--no-judge", expect=0)
    export(cli)
    suite(OUTPUTS[10:20], dimensions={"safety": {"description": "Does it give the number?"}})
    assert "no longer the suite's" in cli("labels", "export", "latest", expect=0).err
    assert "safety: the description or anchors have changed" in take(cli).err
    suite(OUTPUTS[10:20], read_lines(cli.folder / "labels.jsonl"), agreement={"scale": [1, 10]})
    assert "on a scale of 1 to 5" in cli("validate", "--json", expect=0).out
