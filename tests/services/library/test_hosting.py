"""The library as a guest: on the host's threads and loops, with its logging and its signals."""

import asyncio
import contextvars
import logging
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import pytest

import calibrant
from tests.support.cli import clean_environment, numbered_cases, write_suite
from tests.support.library import add, outputs, sums
from tests.support.servers import eventually, until

SUMS = ["100", "101", "102", "103"]


def run_of(interruption):
    return interruption.__notes__[0].split()[1]


async def test_evaluate_async_awaits_on_the_callers_loop_so_that_its_clients_work(stub):
    loops = set()
    async with aiohttp.ClientSession() as session:

        async def agent(request):
            async with session.post(stub.url, json={}) as reply:
                return (await reply.json())["choices"][0]["message"]["content"]

        async def check(case, answer):
            loops.add(asyncio.get_running_loop())
            return True

        result = await calibrant.evaluate_async(sums(checks=[check]), {"mine": agent})
        with pytest.warns(UserWarning, match="Await `evaluate_async`"):
            calibrant.evaluate(sums(1), {"mine": agent})
    assert (outputs(result), loops) == (["42"] * 4, {asyncio.get_running_loop()})


async def test_evaluate_works_inside_a_running_loop_and_keeps_one_loop_for_its_functions():
    loops = set()

    async def agent(request):
        loops.add(asyncio.get_running_loop())
        return add(request)

    for _ in range(2):
        assert outputs(calibrant.evaluate(sums(), {"a": agent, "b": agent}))[::2] == SUMS
    assert len(loops) == 1


def test_several_threads_evaluate_at_once_on_one_new_store():
    def evaluated(n):
        return outputs(calibrant.evaluate(sums(), {"mine": lambda request: str(n)}))

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(evaluated, range(4))) == [[str(n)] * 4 for n in range(4)]


def test_the_hosts_logging_signals_and_output_are_left_alone(capfd):
    def state():
        handlers = map(signal.getsignal, (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD))
        return list(handlers), logging.root.handlers[:], logging.root.level, sys.stdout

    before, during = state(), []
    calibrant.evaluate(sums(1), {"mine": lambda request: during.append(state()) or "1" * 2000})
    assert during == [before] == [state()]
    assert capfd.readouterr() == ("", "")


def test_functions_see_the_callers_context():
    trace = contextvars.ContextVar("trace")
    trace.set("100")

    async def later(request):
        return trace.get()

    suite = sums(1, checks=[lambda case, answer: trace.get() == answer["output"]])
    calibrant.evaluate(suite, {"sync": lambda _: trace.get(), "async": later}).assert_passed()


def test_ctrl_c_stores_the_calls_in_flight_and_a_resume_repeats_none(request):
    # A job in the background starts with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    asked, main = [], threading.get_ident()

    def agent(request):
        asked.append(request["id"])
        if len(asked) == 3:
            signal.pthread_kill(main, signal.SIGINT)
        time.sleep(0.05)
        return add(request)

    targets = {"mine": {"function": agent, "concurrency": 1}}
    with pytest.raises(KeyboardInterrupt) as raised:
        calibrant.evaluate(sums(20), targets)
    assert len(asked) < 20
    targets["mine"] = lambda request: asked.append(request["id"]) or add(request)
    calibrant.evaluate(sums(20), targets, resume=run_of(raised.value)).assert_passed()
    assert len(asked) == len(set(asked)) == 20


async def test_cancelling_ends_the_calls_and_leaves_a_run_that_can_be_resumed(monkeypatch):
    monkeypatch.setattr("calibrant.services.library.background._GRACE_S", 0.3)
    waiting = set()

    async def hangs(request):
        waiting.add(request["id"])
        try:
            await asyncio.Event().wait()
        finally:
            waiting.remove(request["id"])

    suite = sums(gate={"max_crashes": 0, "max_timeouts": 0})
    task = asyncio.create_task(calibrant.evaluate_async(suite, {"mine": hangs}))
    await eventually(lambda: len(waiting) == 4)
    task.cancel()
    with pytest.raises(asyncio.CancelledError) as raised:
        await task
    await eventually(lambda: not waiting)
    resumed = await calibrant.evaluate_async(suite, {"mine": add}, resume=run_of(raised.value))
    resumed.assert_passed()


def test_a_costly_check_never_runs_while_a_call_is_being_timed():
    calls, overlaps = set(), []

    def agent(request):
        calls.add(request["id"])
        time.sleep(0.03)
        calls.remove(request["id"])
        return add(request)

    def costly(case, answer):
        started = time.thread_time()
        until(lambda: [sum(range(50_000)), time.thread_time() > started + 0.002][1])
        overlaps.append(len(calls))
        return True

    calibrant.evaluate(sums(30, checks=[costly]), {"mine": {"function": agent, "concurrency": 2}})
    assert overlaps == [0] * 30


def test_two_async_targets_of_one_module_share_a_client(cli, stub, tmp_path):
    (tmp_path / "agents.py").write_text(f"""
import functools, aiohttp
client = functools.cache(aiohttp.ClientSession)

async def one(request):
    async with client().post({stub.url!r}, json={{}}) as reply:
        return (await reply.json())["choices"][0]["message"]["content"]

async def other(request):
    return await one(request)
""")
    functions = {"one": "agents.py:one", "other": "agents:other"}
    targets = {name: {"kind": "python", "function": f} for name, f in functions.items()}
    write_suite(tmp_path, numbered_cases(3), targets=targets)
    cli("run", "--out", "out", expect=0)
    assert [row["output"] for row in cli.rows()] == ["42"] * 6


def test_importing_the_package_imports_nothing_else():
    program = "import sys; had = set(sys.modules); import calibrant; print(*set(sys.modules) - had)"
    new = subprocess.check_output([sys.executable, "-c", program], env=clean_environment())
    assert {
        name for name in new.decode().split() if name.split(".")[0] not in sys.stdlib_module_names
    } == {"calibrant"}
