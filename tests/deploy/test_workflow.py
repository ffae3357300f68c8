"""The GitHub Actions recipe's own script, run as Actions would run it."""

import os
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support.cli import COMMAND, clean_environment, numbered_cases, write_suite
from tests.support.providers import error

WORKFLOW = Path(__file__).parents[2] / "deploy" / "github" / "calibrant.yml"
STEPS = YAML().load(WORKFLOW)["jobs"]["gate"]["steps"]


@pytest.fixture
def evaluate(tmp_path, stub):
    write_suite(
        tmp_path / "evals",
        numbered_cases(3),
        targets={"agent": stub.target(retries=0)},
        gate={"checks": {"contains": {"max_new_failures": 0}}},
    )
    [script] = [step["run"] for step in STEPS if step.get("name") == "Evaluate"]
    env = clean_environment(
        PATH=os.pathsep.join([str(Path(COMMAND).parent), os.environ["PATH"]]),
        SUITE="evals",
        LANE="default",
        GITHUB_SHA="4f2c1e9",
        RUNNER_TEMP=str(tmp_path),
        GITHUB_STEP_SUMMARY=str(tmp_path / "summary.md"),
    )
    return lambda event="pull_request": subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=tmp_path,
        env=env | {"GITHUB_EVENT_NAME": event},
        text=True,
        capture_output=True,
    )


def test_a_hiccup_is_retried_and_a_regression_from_that_run_blocks(evaluate, stub, tmp_path):
    stub.script = [error(503), "42"]
    assert evaluate().returncode == 0
    assert len(stub.requests) == 4

    (tmp_path / "out").rename(tmp_path / "baseline")
    stub.script = ["\n::warning::no"]
    blocked = evaluate()
    assert blocked.returncode == 1
    assert blocked.stdout == "::error title=Blocked::The job summary has the reasons.\n"
    assert "::warning" not in blocked.stderr
    assert "regression" in (tmp_path / "summary.md").read_text()


def test_only_a_pull_request_stops_early_so_the_baseline_is_whole(evaluate, stub, tmp_path):
    gate = {"early_stop": True, "checks": {"contains": {"min_rate": 0.5}}}
    write_suite(tmp_path / "evals", numbered_cases(60), targets={"agent": stub.target()}, gate=gate)
    stub.script = ["42"]
    assert (evaluate("push").returncode, len(stub.requests)) == (0, 60)
    assert (evaluate().returncode, len(stub.requests)) == (0, 60 + 32)


def test_an_outage_fails_the_job_as_inconclusive(evaluate, stub):
    stub.script = [error(503)]
    result = evaluate()
    assert result.returncode == 3
    assert result.stdout.startswith("::error title=Inconclusive::")


def test_no_expression_is_pasted_into_a_script():
    assert [step for step in STEPS if "${{" in step.get("run", "")] == []


def test_no_action_runs_on_a_retired_node():
    first_on_node_24 = {"checkout": 5, "setup-python": 6, "upload-artifact": 6}
    used = dict(s["uses"].removeprefix("actions/").split("@v") for s in STEPS if "uses" in s)
    assert used.keys() == first_on_node_24.keys()
    assert all(int(used[action]) >= major for action, major in first_on_node_24.items())
