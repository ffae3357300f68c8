import asyncio
import ctypes
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest

from calibrant.shared.providers import retries
from calibrant.shared.providers.stopwatch import Stopwatch, _Alarm, stop_the_clock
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


async def test_calls_under_one_limit_each_have_all_of_it_whichever_end_first():
    async def call(after_s, limit_s, work):
        await asyncio.sleep(after_s)
        started = time.perf_counter()
        with suppress(TimeoutError), Stopwatch(limit_s):
            await work()
            return None
        return time.perf_counter() - started

    def hang():
        return asyncio.Event().wait()

    quick, longer, *hung = await asyncio.gather(
        call(0, 0.2, lambda: asyncio.sleep(0)),
        call(0, 0.4, hang),
        *(call(after_s, 0.2, hang) for after_s in (0, 0, 0.1, 0.15, 0.5)),
    )

    assert quick is None
    assert longer >= 0.4
    assert min(hung) >= 0.2
    assert asyncio.get_running_loop() not in {loop for loop, _ in _Alarm._set}


async def test_a_stopped_clock_does_not_run_out_beside_one_that_does():
    async def answered():
        with Stopwatch(0.05) as stopwatch:
            stop_the_clock()
            await asyncio.sleep(0.2)
        return stopwatch.expired()

    async def hung():
        with Stopwatch(0.05):
            await asyncio.Event().wait()

    expired, error = await asyncio.gather(answered(), hung(), return_exceptions=True)

    assert expired is False
    assert isinstance(error, TimeoutError)
