"""`concurrency: 256` in a process that may have 256 files open."""

import asyncio
import subprocess
import sys

import pytest

from tests.support.cli import Cli, clean_environment, numbered_cases, write_suite
from tests.support.forks import OPEN_FILES
from tests.support.judging import reply
from tests.support.providers import Reply, completion

RAISABLE, FIXED = {OPEN_FILES: "256,1024"}, {OPEN_FILES: "256,256"}
WIDE = {"concurrency": 256, "retries": 0}
SHORTAGE = "The limit of 256 open files cannot be raised"


def once_there_are(count, stub):
    """No reply comes until so many calls are in flight together."""
    gathered = asyncio.Event()

    async def script(_):
        if stub.in_flight >= count:
            gathered.set()
        await gathered.wait()
        return "42"

    return script


def slowly(request):
    text = reply(tone=4) if request.body["model"] == "judge" else "42"
    return Reply(completion(text, model=request.body["model"]), delay_s=0.2)


def crowded_suite(folder, stub):
    """Two variants of a model, a command and a judge. Each alone would pass the limit."""
    command = {"kind": "command", "argv": ["sh", "-c", "sleep 0.2; echo 42"]}
    return write_suite(
        folder,
        numbered_cases(150),
        targets={"model": stub.target(**WIDE), "command": command | WIDE},
        variants={"cold": {"temperature": 0}, "warm": {"temperature": 1}},
        judge={
            "chain": [stub.target(model="judge", **WIDE)],
            "dimensions": {"tone": {"description": "?"}},
        },
    )


def test_the_command_raises_its_limit_and_makes_every_call_at_once(tmp_path, stub):
    stub.script = once_there_are(256, stub)
    write_suite(tmp_path, numbered_cases(256), targets={"model": stub.target(**WIDE)})
    assert "open files" not in Cli(tmp_path, **RAISABLE)("run", expect=0).err
    assert stub.most_in_flight == 256


def test_under_a_hard_limit_targets_and_judges_share_what_there_is(tmp_path, stub):
    stub.script = slowly
    cli = Cli(crowded_suite(tmp_path, stub), **FIXED)
    assert SHORTAGE in cli("run", "--out", "out", expect=0).err
    found = [(row["status"], row["judge"]["tone"]["score"]) for row in cli.rows()]
    assert found == [("ok", 4)] * 450


def test_a_small_run_needs_no_more_than_its_rows(tmp_path, stub):
    write_suite(tmp_path, numbered_cases(5), targets={"model": stub.target(**WIDE)})
    assert "open files" not in Cli(tmp_path, **FIXED)("run", expect=0).err


def test_services_keep_within_their_limits(deployment, stub):
    stub.script = slowly
    deployment.configure(crowded_suite(deployment.folder / "suite", stub))
    deployment.start(**FIXED)
    decided = deployment.decide()
    assert decided["verdict"] == "pass"
    assert {row["status"] for row in deployment.rows(decided["run"])} == {"ok"}
    for name in ("runner", "judge"):
        [service] = deployment.running(name)
        assert SHORTAGE in service.logs("too few open files")[0]["detail"]


HOST = """
import asyncio, resource, socket, sys, warnings
import calibrant

warnings.simplefilter("always")
limits = 256, int(sys.argv[1])
resource.setrlimit(resource.RLIMIT_NOFILE, limits)
held = [socket.socket() for _ in range(100)]

async def agent(request):
    with socket.socket():
        await asyncio.sleep(0.1)
    return "42"

cases = [{"id": f"c{n}", "input": "?", "expected": "42"} for n in range(256)]
target = {"kind": "python", "function": agent, "concurrency": 256, "retries": 0}
suite = calibrant.Suite(name="s", cases=cases, checks=[{"kind": "contains"}], targets={"t": target})
calibrant.evaluate(suite).assert_passed()
assert resource.getrlimit(resource.RLIMIT_NOFILE) == limits
"""


@pytest.mark.parametrize("hard", [256, 1024])
def test_a_host_program_keeps_its_files_and_gets_its_limit_back(tmp_path, hard):
    command = [sys.executable, "-c", HOST, str(hard)]
    ran = subprocess.run(
        command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    assert (SHORTAGE in ran.stderr) == (hard == 256)
