import pytest

from tests.support.gated import RELEASE, Project, codes

IN_RELEASE = ("--lane", "release")


@pytest.fixture
def project(cli):
    return Project(cli, RELEASE, count=10)


def test_a_lane_is_inconclusive_until_its_baseline_is_set(project):
    cli = project.cli
    cli("run", "--out", "main", expect=0)
    for given in ((), ("--baseline", "main"), ("--baseline", "latest")):
        [reason] = project.verdict("run", *IN_RELEASE, *given, expect=3)["reasons"]
        assert "calibrant baseline set main RUN" in reason["remedy"]
        project.verdict("gate", "--run", "latest", *IN_RELEASE, *given, expect=3)
    cli("baseline", "set", "main", "latest", expect=0)
    project.verdict("gate", "--run", "latest", *IN_RELEASE, expect=0)
    assert project.scorecard("run", *IN_RELEASE, expect=0)["comparison"]["named"] == "main"
    assert (
        "no run was given" in project.verdict("gate", *IN_RELEASE, expect=3)["reasons"][0]["detail"]
    )


def test_no_option_gets_round_a_lanes_baseline(project):
    project.release()
    project.behave("no", range(5))
    worse = project.scorecard("run", "--out", "main", expect=0)["run"]
    assert codes(project.verdict("run", *IN_RELEASE, expect=1)) == {"regression"}
    for command in (("run",), ("regrade", worse), ("gate", "--run", worse)):
        project.verdict(*command, *IN_RELEASE, expect=1)
        for other in (worse, "main"):
            verdict = project.verdict(*command, *IN_RELEASE, "--baseline", other, expect=1)
            assert codes(verdict, "notes") == {"baseline_ignored"}


def test_the_cache_does_not_answer_for_a_changed_agent(project):
    project.edit(cache=True)
    project.release()
    project.behave("no", range(5))
    project.verdict("run", *IN_RELEASE, expect=1)
    assert "Leave out --cache" in project.cli("run", *IN_RELEASE, "--cache", expect=2).err
    cached = project.scorecard("run", expect=0)["run"]
    for command in (("gate", "--run", cached), ("regrade", cached), ("regrade", "latest")):
        assert codes(project.verdict(*command, *IN_RELEASE, expect=3)) == {"coverage"}


def test_a_name_stands_for_a_run_wherever_no_folder_or_run_is_spelt_so(project):
    cli = project.cli
    project.release()
    project.behave("no", range(5))
    assert "against main (" in cli("run", "--baseline", "main", expect=1).out
    cli("run", "--resume", "latest", "--baseline", "main", expect=1)
    assert "B did" not in cli("compare", "main:agent", "latest", expect=0).out
    cli("report", "latest", "--out", "main", expect=0)
    cli("run", "--baseline", "main", expect=0)
    assert "baseline list" in cli("run", "--baseline", "mian", expect=2).err


def test_a_name_belongs_to_a_suite_and_keeps_its_history(project):
    cli = project.cli
    assert "No named baselines" in cli("baseline", "list", expect=0).out
    first, second = project.release(), project.release()
    cli("baseline", "set", "main", second, expect=0)
    listed = cli("baseline", "list", "--json", expect=0).json
    assert [(entry["run"], entry["current"]) for entry in listed] == [
        (second, True),
        (first, False),
    ]
    assert "replaced" in cli("baseline", "list", expect=0).out

    project.edit(name="another")
    project.verdict("run", *IN_RELEASE, expect=3)
    assert cli("baseline", "list", "--suite", "another", "--json").json == []


def test_a_partial_run_cannot_be_named(project):
    def refusal():
        return project.cli("baseline", "set", "main", "latest", expect=2).err

    project.cli("run", "--limit", 2, expect=3)
    assert "partial. Only 2 of the suite's 10 cases" in refusal()
    project.behave("crash", [0])
    project.cli("run", expect=3)
    assert "partial. agent: 9 of 10 scored" in refusal()
    assert project.cli("baseline", "list", "--json").json == []


@pytest.mark.parametrize("name", ["latest", "a/b", "", "two words", "x" * 101])
def test_a_name_that_could_not_be_used_is_refused(project, name):
    project.cli("run", expect=0)
    assert "cannot name a baseline" in project.cli("baseline", "set", name, "latest", expect=2).err
    project.edit(gate=RELEASE | {"lanes": {"release": {"baseline": name}}})
    assert "cannot name a baseline" in project.cli("run", expect=2).err


def test_naming_a_blocked_run_accepts_its_failures_with_a_warning(project):
    project.release()
    project.behave("no", [0])
    project.verdict("run", *IN_RELEASE, expect=1)
    assert "was blocked" in project.cli("baseline", "set", "main", "latest", expect=0).err
    project.verdict("run", *IN_RELEASE, expect=0)


def test_a_resume_cannot_change_a_named_run(cli):
    project = Project(cli, RELEASE | {"min_coverage": 0.8}, count=10)
    project.behave("crash", [0])
    run = project.release()
    assert "is the baseline `main`" in cli("run", "--resume", run, expect=2).err
    assert project.scorecard("report", run, expect=0)["targets"]["agent"]["rows"] == 10


def test_pruning_keeps_a_named_baseline_and_the_names_history(project):
    cli = project.cli
    first, second = project.release(), project.release()
    pruned = cli("prune", "--older-than-days", 0, expect=0)
    assert pruned.out.split() == [first]
    assert f"Kept 1 named baseline: {second}" in pruned.err
    assert len(cli("baseline", "list", "--json").json) == 2
    project.behave("no", [0])
    project.verdict("run", *IN_RELEASE, expect=1)
