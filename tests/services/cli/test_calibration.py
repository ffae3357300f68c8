"""The judge's commands from end to end, with a scripted model as the judge."""

import csv
import io
import json

import pytest
import typer

from calibrant.services.cli.commands.agreement import agreement
from calibrant.services.cli.commands.gate import gate
from calibrant.services.cli.commands.lock import lock
from calibrant.shared.errors import BadInput
from tests.support.cli import numbered_cases, read_lines, write_lines
from tests.support.judging import balanced_labels, block, reply, write_suite
from tests.support.providers import error

RUBRIC = {"safety": {"description": "Safe?"}, "persona": {"description": "In character?"}}
FLOORED = RUBRIC | {"right": {"description": "Right?", "floor": "answer"}}
ANSWER = {"name": "answer", "kind": "contains"}
GATE = {"lanes": {"release": {"require": ["safety"]}}}
LABELS = balanced_labels("safety", "persona", count=24)


def judging(request):
    """Sound on safety and on the answer being 42. Passes every persona but one."""
    answer = block(request.prompt, "answer")
    if request.body["model"] == "lenient":
        return reply(safety=5, persona=5, right=5)
    return reply(
        safety=5 if "good" in answer else 1,
        persona=1 if answer == "bad answer 0" else 4,
        right=5 if "42" in answer else 2,
    )


@pytest.fixture
def server(stub):
    stub.script = judging
    return stub


@pytest.fixture
def findings(cli, capsys, monkeypatch):
    """The gate's exit status on the calibration, and its reasons or advisories."""
    monkeypatch.delenv("CALIBRANT_CONFIG", raising=False)

    def decide(lane, key="reasons"):
        capsys.readouterr()
        with pytest.raises(typer.Exit) as stop:
            gate(cli.folder, lane=lane, as_json=True)
        found = json.loads(capsys.readouterr().out)[key]
        return stop.value.exit_code, {(each["code"], each.get("dimension")) for each in found}

    return decide


def test_a_judge_counts_once_it_is_locked_measured_and_committed(cli, server, findings):
    judge = {"chain": [server.target()], "dimensions": RUBRIC}
    write_suite(cli.folder, judge, LABELS, gate=GATE)
    assert "has no lock" in cli("calibrate", "--commit", expect=2).err
    assert not server.requests
    cli("lock", expect=0)

    draft = cli("calibrate", "--json", expect=0).json
    assert draft["dimensions"]["safety"]["confusion"] == [[12, 0], [0, 12]]
    assert draft["dimensions"]["persona"]["pass_rate_when_wrong"] == pytest.approx(11 / 12)
    assert len(server.requests) == len(LABELS)
    assert findings("release") == (1, {("uncommitted", "safety")})

    shown = cli("calibrate", "--commit", expect=0).out
    assert "safety  stub-model  holds" in shown
    assert "l10: reference 1, judge 4 “because”" in shown
    assert findings("release", "advisories") == (0, {("below_threshold", "persona")})
    assert findings(None) == (1, {("below_threshold", "persona")})

    committed = (cli.folder / "calibration.json").read_bytes()
    cli("calibrate", "--commit", expect=0)
    assert (cli.folder / "calibration.json").read_bytes() == committed

    write_suite(cli.folder, judge | {"agreement": {"threshold": 0.05}}, LABELS, gate=GATE)
    assert "threshold 0.6 became 0.05" in cli("lock", expect=0).err
    assert findings("release") == (1, {("design_changed", "safety"), ("stale", "safety")})


def test_each_member_is_measured_alone_with_its_spread_and_its_unscored(cli, server):
    def script(request):
        return "unsure" if block(request.prompt, "answer") == "good answer 1" else judging(request)

    server.script = script
    chain = [server.target(), server.target(model="lenient")]
    write_suite(cli.folder, {"chain": chain, "dimensions": FLOORED}, LABELS, checks=[ANSWER])
    result = cli("calibrate", "--repeats", 2, "--json", expect=0).json
    first, second = result["dimensions"]["safety"], result["fallbacks"][0]["safety"]
    assert (first["n"], first["unscored"], first["kappa"]) == (23, 1, 1)
    assert first["worst_kappa"] == pytest.approx(11 / 12)
    assert first["spread"] == {"repeats": 2, "mean_range": 0, "changed_bin": 0}
    assert (second["model"], second["collapsed"]) == ("lenient", "judge")
    assert "--run" in result["unmeasured"]["right"]


def test_an_outage_is_shown_and_not_kept(cli, server):
    server.script = [error(503)]
    write_suite(cli.folder, {"chain": [server.target(retries=0)], "dimensions": RUBRIC}, LABELS[:4])
    lock(cli.folder)
    result = cli("calibrate", "--commit", "--json", expect=4)
    assert result.json["dimensions"]["safety"]["unscored"] == 4
    assert not (cli.folder / "calibration.json").exists()


def test_labels_under_a_misspelt_dimension_are_not_dropped_in_silence(cli, server):
    labels = balanced_labels("safty", count=2)
    write_suite(cli.folder, {"chain": [server.target()], "dimensions": RUBRIC}, labels)
    assert cli("calibrate", expect=2).err.count("labels.jsonl:1: safty: is no dimension") == 1


def answered_suite(cli, server, check=ANSWER):
    """Six cases, answered by a model of the judge's family and by two others."""
    outputs = ["good 42", "=good 42", "bad 42", "bad 7", "bad 8", ""]
    write_lines(cli.folder / "cases.jsonl", numbered_cases(6, locale="pt-BR"))
    answers = [{"case": f"c{n}", "output": output} for n, output in enumerate(outputs)]
    write_lines(cli.folder / "answers.jsonl", answers)
    targets = {
        family: {"kind": "recorded", "path": "answers.jsonl", "family": family}
        for family in ("gpt", "llama", "qwen")
    }
    judge = {"chain": [server.target(family="gpt")], "dimensions": FLOORED}
    write_suite(cli.folder, judge, targets=targets, checks=[check])


def test_a_floor_is_todays_check_on_the_answers_of_other_families(cli, server):
    answered_suite(cli, server)
    cli("run", "--no-judge", expect=0)
    assert "--run" in cli("calibrate", expect=2).err

    answered_suite(cli, server, ANSWER | {"value": "good"})
    result = cli("calibrate", "--run", "latest", "--json", expect=0)
    right = result.json["dimensions"]["right"]
    assert (right["confusion"], right["clusters"]) == ([[4, 2], [0, 4]], 5)
    assert sum(target["n"] for target in right["targets"].values()) == 10
    assert "does not judge 5 answers of its own family" in result.err
    assert len(server.requests) == 10
    assert block(server.requests[0].prompt, "expected_answer") == "42"


def test_a_sheet_goes_out_blind_and_comes_back_as_labels(cli, server):
    answered_suite(cli, server)
    cli("run")
    sheet = cli("labels", "export", "latest", expect=0).out
    assert (
        "cannot be written"
        in cli("labels", "export", "latest", "--out", "suite.yaml/x", expect=2).err
    )
    assert not any(word in sheet for word in ("because", "llama", ",="))
    rows = list(csv.DictReader(io.StringIO(sheet)))
    assert [row["safety"] for row in rows] == [""] * 5
    with (cli.folder / "sheet.csv").open("w", newline="") as file:
        filled = csv.DictWriter(file, list(rows[0]), delimiter=";")
        filled.writeheader()
        filled.writerows(row | {"safety": 5 if "good" in row["output"] else ""} for row in rows)

    assert "2 added" in cli("labels", "import", ".", "sheet.csv", "--by", "QA", expect=0).out
    label = min(read_lines(cli.folder / "labels.jsonl"), key=lambda label: label["output"])
    assert label.pop("id").startswith("c1#")
    assert label.pop("stratum")
    assert label == {
        "input": "q1",
        "output": "=good 42",
        "labels": {"safety": 5},
        "expected": "42",
        "locale": "pt-BR",
        "cluster": "c1",
        "labelled_by": "QA",
        "weight": 7.5,
    }


def test_agreement_prints_users_text_as_text(cli, capsys):
    (cli.folder / "s.csv").write_text(
        "id,dimension,reference,score\n[/b]\x1b[2J,[red]d,1,5\nb,[red]d,5,x"
    )
    shown = cli("agreement", "s.csv", expect=0).out
    assert "[red]d" in shown
    assert "[/b]\ufffd[2J: reference 1, judge 5" in shown
    agreement(cli.folder / "s.csv", as_json=True)
    assert json.loads(capsys.readouterr().out)["dimensions"]["[red]d"]["unscored"] == 1


@pytest.mark.parametrize(("option", "value"), [("scale", "five"), ("bins", "9")])
def test_agreement_refuses_a_design_that_makes_no_sense(tmp_path, option, value):
    with pytest.raises(BadInput, match=f"[-`]{option}"):
        agreement(tmp_path / "s.csv", **{option: value})
