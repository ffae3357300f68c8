import asyncio
import ctypes
import time
from types import SimpleNamespace

import pytest

from calibrant.shared.providers import retries
from calibrant.shared.rows import NO_FAULTS, Answer
from calibrant.shared.suite.targets import OpenAITarget
from tests.support.providers import RecordingPacer, call_of


async def ask(attempt, **settings):
    target = OpenAITarget(model="m", retries=0, **settings)
    return await retries.ask(SimpleNamespace(attempt=attempt), target, call_of(), RecordingPacer())


@pytest.fixture
def sleep_an_hour(monkeypatch):
    """What a process sees of its machine's sleep: only the time of day has moved."""
    now = time.time
    return lambda: monkeypatch.setattr(time, "time", lambda: now() + 3600)


@pytest.mark.parametrize(
    "block", [lambda: time.sleep(1), lambda: ctypes.PyDLL(None).sleep(1)], ids=["loop", "GIL"]
)
async def test_an_agent_that_blocks_the_process_is_slow_and_not_suspended(block):
    async def attempt(call):
        block()
        return Answer(output="42")

    assert (await ask(attempt)).latency_ms >= 1000


async def test_a_call_that_the_machine_slept_through_has_no_latency(sleep_an_hour):
    async def attempt(call):
        sleep_an_hour()
        return Answer(output="42")

    answer = await ask(attempt)
    assert (answer.status, answer.latency_ms) == ("ok", None)


async def test_a_connection_lost_in_sleep_is_not_the_targets_timeout(sleep_an_hour):
    async def attempt(call):
        sleep_an_hour()
        await asyncio.Event().wait()

    answer = await ask(attempt, timeout_s=0.01)
    assert (answer.status, answer.faults) == ("error", NO_FAULTS)
    assert "slept" in answer.error
