"""Plug-ins through the command and the library."""

import calibrant
from tests.support.cli import numbered_cases, write_suite
from tests.support.plugins import EXAMPLE
from tests.support.providers import error

BRIEF = {"kind": "word_count", "most": 2}
TARGETS = {"t": {"kind": "faq", "answers": {"q0": "42"}, "otherwise": "it is 42"}}


def outcomes(cli):
    return [{name: got["outcome"] for name, got in row["checks"].items()} for row in cli.rows()]


def test_the_example_runs_and_its_reports_show_the_kind_as_written(cli):
    shown = cli("run", EXAMPLE / "suite", "--out", "out", expect=0).out
    assert [row["output"] for row in cli.rows()] == [
        *("We open at 9.", "You have 30 days.", "No idea.")
    ]
    assert cli.rows()[0]["checks"]["word_count"]["reason"] == "4 words, where 1 to 20 are allowed"
    files = (cli.folder / "out" / name for name in ("report.html", "scorecard.md"))
    for report in (shown, *(file.read_text().replace("\\", "") for file in files)):
        assert "word_count" in report
        assert "calibrant.checks" not in report


def test_a_check_works_with_other_options_under_not_and_as_a_cases_own(site, cli):
    source = "async def share(case, answer, of: int):\n    return len(answer['output']) / of\n"
    site.add("more", source + "def raises(case, answer): 1 / 0", checks=["share", "raises"])
    cases = numbered_cases(2)
    cases[1]["checks"] = [BRIEF | {"name": "own", "most": 3}, {"kind": "raises"}]
    checks = [BRIEF, {"kind": "not", "check": BRIEF}, {"kind": "share", "of": 8, "min_score": 0.5}]
    write_suite(cli.folder, cases, targets=TARGETS, checks=checks)
    cli("run", "--out", "out", expect=3)
    assert outcomes(cli) == [
        {"word_count": "pass", "not": "fail", "share": "fail"},
        {"word_count": "fail", "not": "pass", "share": "pass", "own": "pass", "raises": "error"},
    ]
    assert cli.rows()[0]["checks"]["share"]["score"] == 0.25
    assert cli.rows()[1]["checks"]["raises"]["reason"].startswith("`raises` raised ZeroDivision")


def test_an_upgrade_regrades_the_baseline_and_empties_the_cache_but_keeps_pairs_and_approval(
    site, cli
):
    gate = {"checks": {"word_count": {"max_new_failures": 0}}}
    cases = numbered_cases(2, checks=[BRIEF])
    write_suite(cli.folder, cases, targets=TARGETS, checks=[], gate=gate, cache=True)
    cli("approve", "--by", "A test", expect=0)
    cli("run", "--out", "baseline", expect=0)

    def replayed():
        cli("run", "--out", "out", expect=0)
        return {row["replayed"] for row in cli.rows()}

    def notes():
        verdict = cli("run", "--baseline", "baseline", "--json", expect=0).json["verdict"]
        return [note["code"] for note in verdict["notes"]]

    assert (replayed(), notes()) == ({True}, [])
    site.upgrade("calibrant_example", "1.1")
    assert (replayed(), notes()) == ({False}, ["checks_changed"])
    assert cli("validate", "--json").json["approved_by"] == "A test"


def test_a_looser_check_under_the_same_version_cannot_hide_a_regression(site, cli):
    module = site.add("git", "def fine(case, answer): return False", checks=["fine"])
    suite = {"checks": [{"kind": "fine"}], "gate": {"checks": {"fine": {"max_new_failures": 0}}}}
    write_suite(cli.folder, numbered_cases(1), targets=TARGETS, **suite)
    cli("run", "--out", "baseline", expect=0)
    module.write_text("def fine(case, answer): return answer['output'] == '42'")
    write_suite(
        cli.folder, numbered_cases(1), targets={"t": {"kind": "faq", "answers": {}}}, **suite
    )
    verdict = cli("run", "--baseline", "baseline", "--json", expect=1).json["verdict"]
    assert [found["code"] for found in (*verdict["reasons"], *verdict["notes"])] == [
        *("regression", "checks_changed")
    ]


def test_a_run_is_not_resumed_with_another_release_of_its_target(site, cli):
    site.add("flaky", "def flaky(request): raise OSError", targets=["flaky"])
    write_suite(cli.folder, numbered_cases(1), targets={"t": {"kind": "flaky"}})
    cli("run", expect=3)
    site.upgrade("flaky", "2.0")
    assert "start a new run" in cli("run", "--resume", "latest", expect=2).err


def test_a_check_that_was_upgraded_under_a_run_grades_no_more_of_it(site, cli, stub):
    stub.script = [error(503), "42"]
    write_suite(
        cli.folder, numbered_cases(1), targets={"t": stub.target(retries=0)}, checks=[BRIEF]
    )
    cli("run", expect=3)
    site.upgrade("calibrant_example", "1.1")
    cli("run", "--resume", "latest", "--out", "out", expect=3)
    assert (cli.rows()[0]["output"], outcomes(cli)) == ("42", [{"word_count": "error"}])


def test_the_library_takes_plugins_beside_functions(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suite = calibrant.Suite(name="s", cases=numbered_cases(1), checks=[BRIEF])
    result = calibrant.evaluate(suite, targets=TARGETS | {"mine": lambda _: "it is 42"})
    found = {row.target: row.checks["word_count"].outcome for row in result.rows()}
    assert found == {"t": "pass", "mine": "fail"}


def test_the_audit_finds_that_a_plugins_check_passes_worthless_answers(cli):
    write_suite(cli.folder, numbered_cases(2), checks=[BRIEF | {"most": 500}])
    faults = cli("audit", "--json", expect=1).json["faults"]
    assert [fault["code"] for fault in faults] == ["worthless_passes"]
