"""A retry, a resume or a regrade never wipes what went wrong before it."""

import csv

import pytest

from tests.support.gated import RELEASE, Project, codes
from tests.support.providers import HANG, error
from tests.support.servers import eventually

ALL_RIGHT = {"checks": {"answer": {"min_rate": 1}}}
RESUME = ("run", "--resume", "latest")


def faults(card, target="agent"):
    return tuple(card["targets"][target]["faults"].values())


def test_a_crash_stays_uncovered_whatever_a_resume_or_a_regrade_brings(cli):
    project = Project(cli, ALL_RIGHT)
    project.behave("crash", range(4))
    assert faults(project.scorecard("run", expect=3)) == (4, 0, 0)
    assert faults(project.scorecard(*RESUME, expect=3)) == (8, 0, 0)
    project.behave("42", ())
    for command in (RESUME, RESUME, ("regrade", "latest")):
        card = project.scorecard(*command, expect=3)
        assert (faults(card), card["targets"]["agent"]["statuses"]["ok"]) == ((8, 0, 0), 40)
        assert card["targets"]["agent"]["attempts"] == 48
        assert "crashed on 4 rows" in card["verdict"]["reasons"][0]["detail"]


def test_a_resume_turns_no_crash_that_min_coverage_forgives_into_a_pass(cli):
    project = Project(cli, RELEASE | {"min_coverage": 0.9})
    project.release()
    project.behave("crash once", range(4))
    in_release = ("--lane", "release")
    for command in ("run", *in_release), RESUME, ("gate", "--run", "latest", *in_release):
        assert "may have regressed" in project.verdict(*command, expect=3)["reasons"][0]["detail"]
    project.edit(gate=RELEASE | {"max_crashes": 4})
    project.verdict("gate", "--run", "latest", *in_release, expect=0)


def test_a_regrade_that_lacks_answers_names_the_run_to_resume(cli):
    project = Project(cli, ALL_RIGHT | {"max_crashes": 1}, count=2)
    project.behave("crash once", [0])
    first = project.scorecard("run", expect=3)["run"]
    (reason,) = project.verdict("regrade", first, expect=3)["reasons"]
    assert f"resume {first} and regrade that" in reason["remedy"]


@pytest.mark.parametrize(("allowed", "before", "after"), [(4, 3, 0), (3, 1, 1)])
def test_max_crashes_says_how_many_a_resume_may_make_good(cli, allowed, before, after):
    project = Project(cli, ALL_RIGHT | {"max_crashes": allowed})
    project.behave("crash once", range(4))
    project.verdict("run", expect=before)
    assert codes(project.verdict(*RESUME, expect=after)) == ({"over_limit"} if after else set())


def test_every_report_shows_the_faults_and_a_recording_keeps_them(cli):
    project = Project(cli, None, count=5)
    project.behave("crash once", [1, 2])
    cli("run", expect=3)
    assert "crashes" in cli(*RESUME, "--out", "out", expect=0).out
    assert [row.get("faults", {}).get("crashes") for row in cli.rows()] == [None, 1, 1, None, None]
    assert "| crashes | **2** in all attempts |" in (cli.folder / "out/scorecard.md").read_text()
    assert (cli.folder / "out/report.html").read_text().count("crashes: 1") == 2
    cli("report", "latest", "--csv", "rows.csv", expect=0)
    with (cli.folder / "rows.csv").open(encoding="utf-8-sig") as sheet:
        assert [row["faults.crashes"] for row in csv.DictReader(sheet)] == list("01100")
    for path in ("out/rows.jsonl", "rows.csv"):
        project.edit(gate=ALL_RIGHT, targets={"agent": {"kind": "recorded", "path": path}})
        assert faults(project.scorecard("run", expect=3)) == (2, 0, 0)


def test_a_recordings_errors_are_not_counted_again_by_a_resume(cli):
    (cli.folder / "answers.jsonl").write_text('{"case": "c0", "error": "it fell over"}\n')
    recorded = {"agent": {"kind": "recorded", "path": "answers.jsonl"}}
    project = Project(cli, ALL_RIGHT, count=2, targets=recorded)
    assert faults(project.scorecard("run", expect=3)) == (1, 0, 0)
    assert faults(project.scorecard(*RESUME, expect=3)) == (1, 0, 0)


def test_a_call_that_times_out_and_then_answers_counts_against_max_timeouts(cli):
    project = Project(cli, ALL_RIGHT | {"max_timeouts": 0}, count=2, timeout_s=2)
    project.behave("hang once", [0])
    card = project.scorecard("run", expect=1)
    assert (faults(card), card["targets"]["agent"]["statuses"]["ok"]) == ((0, 1, 0), 2)
    assert codes(card["verdict"]) == {"over_limit"}
    project.edit(gate=ALL_RIGHT)
    project.verdict("gate", "--run", "latest", expect=0)


def test_a_providers_outage_is_shown_and_forgiven(cli, stub):
    stub.script = [error(503)]
    project = Project(
        cli, ALL_RIGHT | {"max_timeouts": 0}, 3, targets={"agent": stub.target(retries=0)}
    )
    project.verdict("run", expect=3)
    stub.script = ["42"]
    assert faults(project.scorecard(*RESUME, expect=0)) == (0, 0, 3)


async def test_a_kill_between_two_attempts_does_not_wipe_the_first(cli, stub):
    stub.script = [error(500), HANG]
    project = Project(cli, ALL_RIGHT, 1, targets={"agent": {"kind": "http", "url": stub.url}})
    with cli.killed("run"):
        await eventually(lambda: len(stub.requests) == 2)
    stub.script = [{"output": "42"}]
    assert faults(project.scorecard(*RESUME, expect=3)) == (1, 0, 0)


def test_an_error_row_keeps_its_calls_and_never_passes_on_them(cli):
    booked = {"name": "answer", "kind": "tool_calls", "calls": ["book"]}
    project = Project(cli, ALL_RIGHT, count=2, checks=[booked])
    report = "{'tool_calls': [{'name': 'book'}], 'error': request['id'] == 'c1' and 'no seats'}"
    (cli.folder / "agent.py").write_text(f"def answer(request): return {report}")

    def outcomes(*command):
        assert "no seats" in cli(*command, "--out", "out", expect=3).out
        return [(len(row["tool_calls"]), row["checks"]["answer"]["outcome"]) for row in cli.rows()]

    assert outcomes("run") == outcomes("regrade", "latest") == [(1, "pass"), (1, "error")]
    project.edit(targets={"agent": {"kind": "recorded", "path": "out/rows.jsonl"}})
    assert outcomes("run") == [(1, "pass"), (1, "error")]
