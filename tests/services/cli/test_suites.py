import json

import pytest

from calibrant.services.cli.commands.approve import approve
from calibrant.services.cli.commands.init import init
from calibrant.services.cli.commands.validate import validate
from calibrant.shared.errors import BadInput
from calibrant.shared.suite.loading import load_suite
from calibrant.shared.suite.skills import skills
from tests.support.cli import numbered_cases, read_lines, write_lines, write_suite

CASES = numbered_cases(2)


@pytest.fixture(autouse=True)
def no_operator(monkeypatch):
    monkeypatch.delenv("CALIBRANT_CONFIG", raising=False)


@pytest.mark.parametrize("skill", skills())
def test_init_gives_a_copy_that_loads_and_is_not_approved(tmp_path, skill):
    init(tmp_path / "new" / "suite", skill)
    copy = load_suite(tmp_path / "new" / "suite")
    assert (copy.spec.name, copy.approval) == (skill, None)
    assert copy.cases.hash == load_suite(skills()[skill]).cases.hash


def test_init_overwrites_nothing(cli, tmp_path):
    (tmp_path / "suite.yaml").write_text("mine")
    assert "already exists" in cli("init", ".", expect=2).err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_validate_lists_every_problem(cli, tmp_path):
    write_suite(tmp_path, [*CASES, CASES[0]], gate={"targets": ["gone"]})
    result = cli("validate", expect=2)
    assert "gate.targets[0]: no target is named `gone`" in result.err
    assert "cases.jsonl:3: id: `c0` is also the id on line 1" in result.err
    report = cli("validate", "--json", expect=2).json
    assert (report["valid"], [p["field"] for p in report["problems"]]) == (
        False,
        ["gate.targets[0]", "id"],
    )


def test_validate_warns_of_what_would_spoil_a_run_and_calls_nothing(cli, tmp_path):
    targets = {
        "agent": {"kind": "command", "argv": ["touch", "called"]},
        "hosted": {"kind": "openai", "model": "m", "api_key_env": "CALIBRANT_UNSET_KEY"},
    }
    write_suite(tmp_path, CASES, targets=targets, gate={"checks": {"contains": {"max_drop": 0.01}}})
    report = cli("validate", ".", "--json", expect=0).json
    assert (report["valid"], report["cases"], report["targets"]) == (True, 2, ["agent", "hosted"])
    margin, key = report["warnings"]
    assert "max_drop" in str(margin)
    assert "CALIBRANT_UNSET_KEY" in key["message"]
    assert not (tmp_path / "called").exists()


def test_validate_reads_the_judges_labels(tmp_path, capsys):
    judge = {"dimensions": {"tone": {"description": "d"}}, "labels": "labels.jsonl"}
    write_suite(tmp_path, CASES, judge=judge)
    label = {"id": "l1", "input": "Hello", "output": "Hi"}
    for line in ("not json", json.dumps(label | {"labels": {"tone": 9}})):
        (tmp_path / "labels.jsonl").write_text(line)
        with pytest.raises(BadInput, match=r"labels\.jsonl:1"):
            validate(tmp_path)
    write_lines(tmp_path / "labels.jsonl", [label | {"labels": {"tone": 4, "tnoe": 4}}])
    validate(tmp_path, as_json=True)
    assert "tnoe" in str(json.loads(capsys.readouterr().out)["warnings"])


def test_an_approval_holds_until_a_case_changes(cli, tmp_path, capsys):
    write_suite(tmp_path, CASES)
    cli("approve", ".", "--by", "The Reviewer", expect=0)
    validate(tmp_path)
    assert "2 cases, 0 targets, approved by The Reviewer" in capsys.readouterr().out
    validate(write_suite(tmp_path, numbered_cases(3)))
    result = capsys.readouterr()
    assert "not approved" in result.out
    assert "the approval is void" in result.err


def test_an_approval_needs_a_name(tmp_path):
    with pytest.raises(BadInput, match="--by"):
        approve(" ", write_suite(tmp_path, CASES))
    assert not (tmp_path / "approval.json").exists()


def test_a_bundled_suite_is_not_approved_in_place(cli):
    assert "calibrant init" in cli("approve", "--by", "The Reviewer", expect=2).err


def test_import_writes_a_sample_of_cases_and_overwrites_nothing(cli, tmp_path):
    task = {"task_type": "fork", "task_category": "Short Tactics", "correct_answer": "e2e4"}
    write_lines(tmp_path / "t.jsonl", [{"task_id": n, "input": "8/8", **task} for n in range(5)])
    command = ("import", "chessqa", "t.jsonl", "--out", "cases.jsonl")
    cli(*command, "--sample", 3, expect=0)
    assert "already exists" in cli(*command, expect=2).err
    cases = read_lines(tmp_path / "cases.jsonl")
    found = [(case["input"]["fen"], case["expected"], case["tags"]) for case in cases]
    assert found == [("8/8", "e2e4", ["tactics"])] * 3
