"""A rule passes only on the target's own trials, set against that target's own past."""

import json

import pytest

from tests.support.gated import NO_NEW_FAILURES, RELEASE, Project, codes

IN_RELEASE = ("--lane", "release")


def record(project, lines):
    (project.folder / "answers.jsonl").write_text("\n".join(map(json.dumps, lines)))
    project.edit(targets={"agent": {"kind": "recorded", "path": "answers.jsonl"}})


def line(number, output="42", **fields):
    return {"case": f"c{number}", "output": output, **fields}


def test_another_target_of_the_suite_is_no_baseline_but_a_renamed_one_is(cli):
    project = Project(cli, RELEASE | {"targets": ["agent"]}, count=4)
    agent = project.sections["targets"]["agent"]
    project.edit(targets={"agent": agent, "weak": agent})
    weak = project.scorecard("run", "--target", "weak", expect=3)["run"]
    assert "agent is gated but did not run" in cli("baseline", "set", "main", weak, expect=2).err
    assert codes(project.verdict("run", "--baseline", weak, expect=0), "notes") == {"other_target"}

    project.edit(gate=RELEASE)
    weak = project.scorecard("run", "--target", "weak", expect=0)["run"]
    cli("baseline", "set", "main", weak, expect=0)
    for command in (("run",), ("regrade", "latest"), ("gate", "--run", "latest")):
        (reason,) = project.verdict(*command, *IN_RELEASE, expect=3)["reasons"]
        assert (reason["code"], reason["target"]) == ("insufficient_evidence", "agent")

    project.edit(targets={"renamed": agent})
    assert codes(project.verdict("run", *IN_RELEASE, expect=0), "notes") == {"other_target"}


def test_copies_of_one_answer_show_no_reliability_however_they_are_passed_on(cli):
    gate = {"checks": {"answer": {"min_reliability": {"k": 4, "rate": 0.5}}}}
    project = Project(cli, gate, count=3, repeats=4)
    record(project, map(line, range(3)))
    card = project.scorecard("run", "--out", "out", expect=3)
    assert card["targets"]["agent"]["overall"]["trials"] is None
    assert codes(card["verdict"], "notes") == {"copied_answers"}
    assert codes(project.verdict("regrade", "latest", expect=3)) == {"insufficient_evidence"}
    cli("report", "latest", "--csv", "rows.csv", expect=0)
    for path in ("out/rows.jsonl", "rows.csv"):
        project.edit(targets={"agent": {"kind": "recorded", "path": path}})
        assert codes(project.verdict("run", expect=3)) == {"insufficient_evidence"}
    project.edit(gate={"checks": {"answer": {"min_reliability": {"k": 1, "rate": 1}}}})
    project.verdict("run", expect=0)


def test_one_failed_try_is_not_a_broken_case(cli):
    project = Project(cli, {"checks": {"answer": {"max_broken_cases": 0}}}, count=3, repeats=4)
    project.release()
    record(project, [line(0, "no"), line(1), line(2)])
    assert codes(project.verdict("run", "--baseline", "main", expect=3)) == {
        "insufficient_evidence"
    }


def test_an_answer_without_a_repeat_is_a_trial_in_the_first_repeat_that_it_serves(cli):
    project = Project(cli, None, count=1, repeats=5)
    numbered = [line(0, repeat=n) for n in (0, 2, 5, 6)]
    record(project, [line(0, "no", faults={"crashes": 1}), *numbered])
    card = project.scorecard("run", "--out", "out", expect=0)
    assert [row.get("same_as_repeat") for row in cli.rows()] == [None, None, None, 1, 1]
    agent = card["targets"]["agent"]
    assert agent["overall"]["trials"]["cases"] == [{"passed": 2, "failed": 1, "cases": 1}]
    assert agent["faults"]["crashes"] == 1
    assert "left out 2 recorded answers" in card["verdict"]["notes"][-1]["detail"]


def test_a_recorded_error_is_an_error_even_beside_the_status_ok(cli):
    project = Project(cli, count=1)
    record(project, [line(0, error="boom", status="ok")])
    assert project.scorecard("run", expect=3)["targets"]["agent"]["faults"]["crashes"] == 1


def test_a_note_says_when_the_baseline_is_of_another_suite_or_has_the_same_answers(cli):
    project = Project(cli, RELEASE, count=2)
    first = project.release()
    assert project.verdict("run", *IN_RELEASE, expect=0)["notes"] == []
    cli("regrade", first, expect=0)
    cli("regrade", "latest", "--out", "out", expect=0)
    for options in (IN_RELEASE, ("--baseline", "out")):
        for run in (first, "latest"):
            verdict = project.verdict("gate", "--run", run, *options, expect=0)
            assert codes(verdict, "notes") == {"same_answers"}
    project.edit(name="other")
    for baseline in (first, "out"):
        verdict = project.verdict("run", "--baseline", baseline, expect=0)
        assert codes(verdict, "notes") == {"other_suite"}


def test_a_case_that_passed_and_now_crashes_is_not_let_through_by_min_coverage(cli):
    project = Project(cli, NO_NEW_FAILURES | {"min_coverage": 0.9}, count=10)
    project.behave("no", [0])
    project.release()
    project.behave("crash", [0])
    verdict = project.verdict("run", "--baseline", "main", expect=0)
    assert codes(verdict, "notes") == {"cases_unscored"}
    project.behave("crash", [1])
    (reason,) = project.verdict("run", "--baseline", "main", expect=3)["reasons"]
    assert "such as c1" in reason["detail"]


@pytest.mark.parametrize("as_folder", [True, False])
def test_failures_do_not_pass_on_the_cases_that_a_baseline_left_out(cli, as_folder):
    project = Project(cli, count=10)
    run = project.scorecard("run", "--limit", 9, "--out", "out", expect=3)["run"]
    command = ("run", "--baseline", "out" if as_folder else run)
    said = cli(*command, expect=0).out
    assert "1 case not run in the baseline" in said
    assert "added" not in said
    project.behave("no", [9])
    assert "such as c9" in project.verdict(*command, expect=3)["reasons"][0]["detail"]
    project.edit(checks=[{"name": "answer", "kind": "equals"}])
    project.verdict(*command, expect=3)


def test_a_case_beyond_the_limit_is_not_said_to_be_removed(cli):
    project = Project(cli, RELEASE, count=3)
    project.release()
    assert project.verdict("run", *IN_RELEASE, "--limit", 2, expect=3)["advisories"] == []
