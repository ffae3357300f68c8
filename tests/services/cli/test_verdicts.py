import json
import shutil

import pytest
import typer

from calibrant.services.cli.commands.compare import compare
from calibrant.services.cli.commands.gate import gate
from calibrant.shared.errors import BadInput
from tests.support.cli import Cli, numbered_cases, write_lines, write_suite

TARGETS = {name: {"kind": "recorded", "path": f"../{name}.jsonl"} for name in ("old", "new")}
MARKED = "[red]c\x1b[2J"


def suite(cli, name, **sections):
    return write_suite(cli.folder / name, numbered_cases(10), targets=TARGETS, **sections)


@pytest.fixture(scope="module")
def cli(tmp_path_factory):
    """One ungated run, in which `old` is always right and `new` is wrong on c0 and c1."""
    cli = Cli(tmp_path_factory.mktemp("verdicts"))
    for name, wrong in (("old", 0), ("new", 2)):
        answers = [{"case": f"c{n}", "output": "7" if n < wrong else "42"} for n in range(10)]
        write_lines(cli.folder / f"{name}.jsonl", answers)
    cli("run", suite(cli, "first"), "--out", "out", expect=0)
    return cli


@pytest.fixture
def in_process(cli, monkeypatch):
    """Lets a test call a command's function on that run, which saves starting a process."""
    monkeypatch.chdir(cli.folder)
    for name in ("CALIBRANT_CONFIG", "CALIBRANT_DATABASE_URL"):
        monkeypatch.delenv(name, raising=False)


def test_gate_holds_stored_rows_to_todays_policy(cli):
    folder = suite(cli, "strict", gate={"checks": {"contains": {"min_rate": 0.9, "max_drop": 0.5}}})
    result = cli("gate", folder, "--run", "latest", "--json", expect=1)
    assert [(r["code"], r["target"]) for r in result.json["reasons"]] == [("below_minimum", "new")]
    assert result.json["run"] == cli.scorecard()["run"]
    assert "advisory: no_baseline" in result.err


def test_gate_finds_a_regression_against_a_folder(cli):
    (cli.folder / "base").mkdir()
    write_lines(cli.folder / "base/rows.jsonl", [r for r in cli.rows() if r["target"] == "old"])
    folder = suite(cli, "regress", gate={"checks": {"contains": {"max_new_failures": 1}}})
    assert "c0, c1" in cli("gate", folder, "--run", "latest", "--baseline", "base", expect=1).out


def test_a_run_on_other_checks_does_not_pass(cli, in_process, capsys):
    folder = suite(cli, "edited", checks=[{"kind": "equals"}], gate={})
    with pytest.raises(typer.Exit) as stop:
        gate(folder, run="latest", as_json=True)
    reasons = json.loads(capsys.readouterr().out)["reasons"]
    assert (stop.value.exit_code, [reason["code"] for reason in reasons]) == (1, ["stale"])


@pytest.mark.parametrize("sides", [("old", "new"), ("latest:old", "out:new")])
def test_compare_pairs_two_targets(in_process, capsys, sides):
    compare(*sides, as_json=True)
    paired = json.loads(capsys.readouterr().out)["targets"]["new"]["checks"]["contains"]
    assert (paired["difference"], paired["lost"]["ids"]) == (-0.2, ["c0", "c1"])


def test_compare_keeps_text_as_text(cli):
    for name, outcome in (("a", "pass"), ("b", "fail")):
        (cli.folder / name).mkdir()
        checks = {"x": {"outcome": outcome, "reason": ""}}
        row = {"case": MARKED, "target": name, "checks": checks}
        write_lines(cli.folder / name / "rows.jsonl", [row])
    shown = cli("compare", "a", cli.folder / "b", expect=0).out
    assert f"{cli.folder / 'b'}:b" in shown.replace("\n", "")
    assert "cannot be told apart" in shown
    assert "[red]c" in shown
    assert "\x1b" not in shown


def test_bad_input_says_what_to_do(cli, in_process):
    with pytest.raises(BadInput, match="not a run"):
        compare("old", "nope")
    with pytest.raises(BadInput, match="It has old, new"):
        compare("out:nope", "out")
    with pytest.raises(BadInput, match="Add --run"):
        gate(cli.folder / "first", baseline="out")


def test_a_tiny_cost_is_exported_without_an_exponent(tmp_path):
    cli = Cli(tmp_path)
    write_lines(tmp_path / "old.jsonl", [{"case": "c0", "output": "42", "cost_usd": "0.0000001"}])
    folder = write_suite(tmp_path / "tiny", numbered_cases(1), targets={"old": TARGETS["old"]})
    cli("run", folder, "--out", "out", expect=0)
    assert cli.scorecard()["targets"]["old"]["cost"]["usd"] == "0.0000001"


def test_a_regrade_does_not_credit_a_new_prompt_with_the_old_ones_answers(cli):
    other = Cli(shutil.copytree(cli.folder, cli.folder.with_name("regraded")))
    folder = suite(other, "reworded", system="Be brief.", gate={})
    done = other("regrade", "latest", "--suite", folder, "--out", "regraded", expect=1)
    assert "prompt" in done.err
    for report in ("verdict.json", "scorecard.md", "report.html", "junit.xml"):
        assert "another prompt" in (other.folder / "regraded" / report).read_text()
    result = other("gate", folder, "--run", "latest", "--json", expect=1)
    assert [reason["code"] for reason in result.json["reasons"]] == ["stale"]
