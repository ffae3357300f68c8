"""The cache neither hides a target's faults and changes, nor holds old ones against it."""

from tests.support.gated import NO_NEW_FAILURES, Project, codes


def test_an_answer_that_a_resume_got_after_a_crash_is_not_cached(cli):
    project = Project(cli, {"max_crashes": 0}, count=4, cache=True)
    project.behave("crash once", [1, 2])
    project.verdict("run", expect=1)
    project.verdict("run", "--resume", "latest", expect=1)
    project.meet_afresh()
    card = project.scorecard("run", expect=1)["targets"]["agent"]
    assert (card["faults"]["crashes"], card["cached"]) == (2, {"agent": 2})


def test_a_timeout_is_not_replayed_against_a_mended_agent(cli):
    project = Project(cli, {"max_timeouts": 0}, count=2, timeout_s=0.5, cache=True)
    project.behave("hang once", [1])
    assert project.scorecard("run", expect=1)["targets"]["agent"]["statuses"]["ok"] == 2
    project.verdict("run", expect=0)


def test_every_report_says_how_many_answers_came_from_the_cache(cli):
    project = Project(cli, None, count=3, cache=True)
    assert project.verdict("run", "--limit", 2, expect=0)["notes"] == []
    said = "2 of 3 answers came from the cache"
    assert said in cli("run", "--out", "out", expect=0).out
    for name in ("verdict.json", "scorecard.md", "report.html", "junit.xml"):
        assert said in (cli.folder / "out" / name).read_text(), name
    assert [row.get("cached_from") for row in cli.rows()] == ["agent", "agent", None]
    assert said in cli("regrade", "latest", expect=0).out


def test_an_agent_is_asked_afresh_for_a_regression_rule_and_old_answers_do_not_pass_one(cli):
    project = Project(cli, count=4, cache=True)
    project.release()
    project.behave("no", range(4))
    cached = project.scorecard("run", "--out", "out", expect=0)["run"]
    for options in ((), ("--cache",)):
        assert "cache is not read" in cli("run", "--baseline", "main", *options, expect=1).err
    for command in (("gate", "--run", cached), ("regrade", cached), ("regrade", "latest")):
        assert codes(project.verdict(*command, "--baseline", "main", expect=3)) == {"coverage"}
    project.edit(targets={"agent": {"kind": "recorded", "path": "out/rows.jsonl"}})
    project.verdict("run", "--baseline", "main", expect=3)


def test_a_models_cached_answers_may_pass_a_regression_rule(cli, stub):
    targets = {"model": stub.target()}
    project = Project(cli, NO_NEW_FAILURES, count=2, targets=targets, cache=True)
    project.release()
    assert codes(project.verdict("run", "--baseline", "main", expect=0), "notes") == {
        "cached_answers"
    }
