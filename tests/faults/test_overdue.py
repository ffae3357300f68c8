"""Python cannot stop an agent that has run past its time limit."""

import pytest

from tests.support.cli import numbered_cases, write_suite

AGENT = """
import asyncio, threading, time
from contextlib import contextmanager, suppress

running = []

@contextmanager
def counted():
    running.append(1)
    with open("running", "a") as log:
        log.write(f"{len(running)}\\n")
    yield
    running.pop()

def slow(call):
    with counted():
        time.sleep(1.5 * (call["id"] in ("c0", "c1")))
    return "42"

async def stubborn(call):
    with counted():
        for _ in range(2):
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(call["id"] in ("c0", "c1"))
    return "42"

def hung(call):
    with counted():
        threading.Event().wait()
"""


def run(cli, function, **settings):
    """The command's result, and how many calls were running as each one began."""
    (cli.folder / "agent.py").write_text(AGENT)
    agent = {"kind": "python", "function": f"agent.py:{function}", "concurrency": 2, **settings}
    write_suite(cli.folder, numbered_cases(6), targets={"t": agent})
    result = cli("run", "--out", "out", expect=3)
    return result, [int(count) for count in (cli.folder / "running").read_text().split()]


@pytest.mark.parametrize("function", ["slow", "stubborn"])
def test_a_call_that_timed_out_keeps_its_slot_until_it_returns(cli, function):
    _, running = run(cli, function, timeout_s=0.5, retries=0)
    assert (len(running), max(running)) == (6, 2)
    assert [row["status"] for row in cli.rows()][:2] == ["timeout"] * 2
    assert "cancelled" not in {row["status"] for row in cli.rows()}


def test_a_run_ends_though_its_agent_never_returns(cli):
    result, running = run(cli, "hung", timeout_s=0.5, retries=1)
    assert (len(running), max(running)) == (2, 2)
    assert "timed out and is still running" in result.err
    assert {row["status"] for row in cli.rows()} == {"cancelled"}
    assert [row["faults"]["timeouts"] for row in cli.rows()[:2]] == [1, 1]
