"""A process that was silent for longer than its lease pays for no row that is not still its own."""

import asyncio
import os
import signal
import sqlite3
import time
from contextlib import ExitStack, closing, contextmanager

import pytest

from tests.faults.trial import SCORES
from tests.support.cli import Cli, numbered_cases, write_suite
from tests.support.providers import StubServer
from tests.support.servers import until

CONCURRENCY = 8
NOT_HELD = "SELECT 1 FROM work WHERE holder IS NULL"
soak = pytest.mark.soak


class Paid(StubServer):
    """The model that one stage calls. After `allowed` calls it holds its replies back."""

    def __init__(self, stage, allowed):
        super().__init__(self._answer)
        self.stage, self.allowed = stage, allowed

    async def _answer(self, request):
        await asyncio.sleep(0.05)
        while request.number >= self.allowed:
            await asyncio.sleep(0.02)
        return SCORES if self.stage == "judge" else "42"

    def write_suite(self, folder, rows, other):
        target = self.target(model="paid", concurrency=CONCURRENCY)
        if self.stage == "runner":
            return write_suite(folder, numbered_cases(rows), targets={"t": target})
        judge = {"chain": [target], "dimensions": {"tone": {"description": "Is it polite?"}}}
        return write_suite(folder, numbered_cases(rows), targets={"t": other.target()}, judge=judge)

    def until_every_slot_waits(self):
        until(lambda: len(self.requests) == self.allowed + CONCURRENCY)

    def answer_all(self):
        self.allowed = float("inf")


@contextmanager
def suspended(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@contextmanager
def local_run(cli, *options):
    with cli.start("run", *options) as process:
        try:
            yield process
        finally:
            process.kill()


@soak
@pytest.mark.parametrize("stage", ["runner", "judge"])
@pytest.mark.parametrize("replicas", [1, 2])
def test_a_suspended_service_repeats_only_its_calls_in_flight(deployment, stub, stage, replicas):
    deployment.cli.env["CALIBRANT_LEASE_S"] = "2"
    with Paid(stage, allowed=40) as paid:
        deployment.configure(paid.write_suite(deployment.folder / "suite", 400, stub))
        deployment.start()
        [sleeper] = deployment.running(stage)
        [aggregator] = deployment.running("aggregator")
        request = deployment.request()
        paid.until_every_slot_waits()
        node = sleeper.logs("started")[0]["node"]
        with suspended(int(node.split("/")[1])):
            paid.answer_all()
            if replicas == 2:
                deployment.start(stage)
            until(lambda: any(node in log["workers"] for log in aggregator.logs("workers died")))
            if replicas == 2:
                until(lambda: len(paid.requests) >= 200, 180)
        assert deployment.event("run.decided", request)["verdict"] == "pass"
        assert sleeper.stop() == 0
    print(f"{len(paid.requests)} calls for 400 rows")
    assert 400 <= len(paid.requests) <= 400 + CONCURRENCY


@pytest.mark.parametrize(
    ("stage", "lease_s", "lock_s"),
    [
        ("runner", 1, 4),
        pytest.param("runner", 15, 20, marks=soak),
        pytest.param("judge", 15, 20, marks=soak),
    ],
)
def test_a_local_run_repeats_no_call_while_sqlite_is_locked(tmp_path, stub, stage, lease_s, lock_s):
    cli = Cli(tmp_path, CALIBRANT_LEASE_S=str(lease_s))
    with Paid(stage, allowed=0) as paid:
        paid.write_suite(tmp_path, 80, stub)
        with local_run(cli) as process:
            paid.until_every_slot_waits()
            with closing(sqlite3.connect(tmp_path / ".calibrant/calibrant.db", 30)) as other:
                until(lambda: not other.execute(NOT_HELD).fetchall())
                other.execute("BEGIN IMMEDIATE")
                paid.answer_all()
                time.sleep(lock_s)
            assert process.wait(120) == 0
    print(f"{len(paid.requests)} calls for 80 rows")
    assert len(paid.requests) == 80


def test_a_suspended_local_run_gives_way_to_the_process_that_resumed_it(tmp_path, stub):
    cli = Cli(tmp_path, CALIBRANT_LEASE_S="2")
    with Paid("runner", allowed=0) as paid:
        paid.write_suite(tmp_path, 80, stub)
        with local_run(cli) as first, ExitStack() as asleep:
            paid.until_every_slot_waits()
            with closing(sqlite3.connect(tmp_path / ".calibrant/calibrant.db", 30)) as other:
                # Held meanwhile, so that the process is not suspended in the middle of a write.
                other.execute("BEGIN IMMEDIATE")
                asleep.enter_context(suspended(first.pid))
                os.waitpid(first.pid, os.WUNTRACED)
            with local_run(cli, "--resume", "latest") as second:
                until(lambda: len(paid.requests) == 2 * CONCURRENCY)
                asleep.close()
                paid.allowed = CONCURRENCY
                assert "Another process has taken over the run." in first.communicate(timeout=60)[1]
                paid.answer_all()
                assert (first.returncode, second.wait(60)) == (4, 0)
    assert 80 <= len(paid.requests) <= 80 + CONCURRENCY
