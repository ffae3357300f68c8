import asyncio
import os
import time

import pytest

from calibrant.shared.cases import Case
from calibrant.shared.checks.python import PythonCheck
from calibrant.shared.pipeline.sandbox import Sandbox
from calibrant.shared.rows import Answer

FUNCTIONS = """
import os, signal, sys

def right(case, answer): return answer["output"] == case["expected"] and case["tags"] == []
def explained(case, answer): return False, "too curt"
def as_dict(case, answer): return {"pass": True, "reason": "fine"}
async def later(case, answer): return True, "awaited"
def pid(case, answer): return True, str(os.getpid())
def verbose(case, answer): return True, "é" * 10**6
def noisy(case, answer):
    print("x" * 10**6)
    os.write(2, b"y" * 10**6)
    return sys.stdin.read() == ""
def score(case, answer): return 0.1
def forgetful(case, answer): pass
def raises(case, answer): return case["nope"]
def exits(case, answer): sys.exit(0)
def vanishes(case, answer): os._exit(3)
def crashes(case, answer): os.kill(os.getpid(), signal.SIGKILL)
def spins(case, answer):
    while True: pass
"""


@pytest.fixture
async def sandbox():
    sandbox = Sandbox(size=2)
    yield sandbox
    await sandbox.close()


@pytest.fixture
def call(sandbox, tmp_path):
    (tmp_path / "checks.py").write_text(FUNCTIONS, encoding="utf-8")

    async def call(name, folder=tmp_path, timeout_s=30, since=0):
        check = PythonCheck(function=f"checks.py:{name}", timeout_s=timeout_s)
        case, answer = Case("c1", "?", "Hi"), Answer(output="Hi")
        return (await sandbox.run(str(folder), [check], case, answer, since))[check]

    return call


async def test_one_worker_serves_every_function_that_returns_or_raises(call):
    before = await call("pid")
    for name, outcome, reason in [
        ("right", "pass", "returned True"),
        ("explained", "fail", "too curt"),
        ("as_dict", "pass", "fine"),
        ("later", "pass", "awaited"),
        ("verbose", "pass", "ééé"),
        ("noisy", "pass", "returned True"),
        ("score", "error", "returned 0.1, not a bool"),
        ("forgetful", "error", "returned None"),
        ("raises", "error", "KeyError('nope') at checks.py:16"),
        ("exits", "error", "SystemExit"),
        ("absent", "error", "no function `absent`"),
    ]:
        result = await call(name)
        assert (name, result.outcome) == (name, outcome)
        assert reason in result.reason
    assert await call("pid") == before


@pytest.mark.parametrize(
    ("name", "timeout_s", "reason"),
    [("vanishes", 30, "status 3"), ("crashes", 30, "status -9"), ("spins", 0.1, "within 0.1 s")],
)
async def test_a_function_that_dies_or_hangs_errs_and_the_next_runs(call, name, timeout_s, reason):
    result = await call(name, timeout_s=timeout_s)
    assert result.outcome == "error"
    assert reason in result.reason
    assert (await call("right")).outcome == "pass"


async def test_a_hanging_function_holds_nothing_back_and_dies_when_cancelled(call):
    pid = int((await call("pid")).reason)
    hanging = asyncio.create_task(call("spins"))
    assert (await asyncio.create_task(call("right"))).outcome == "pass"
    assert not hanging.done()
    hanging.cancel()
    await asyncio.wait([hanging])
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_a_score_comes_back_from_the_worker(call, sandbox, tmp_path):
    check = PythonCheck(function="checks.py:score", min_score=0.5)
    called = await sandbox.run(str(tmp_path), [check], Case("c1", "?"), Answer(output="Hi"))
    assert (called[check].outcome, called[check].score) == ("fail", 0.1)


async def test_the_pool_is_bounded_and_closing_ends_it(call, sandbox):
    pids = {int(r.reason) for r in await asyncio.gather(*(call("pid") for _ in range(20)))}
    assert len(pids) == 2
    await sandbox.close()
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


async def test_suites_do_not_share_the_modules_they_import(call, tmp_path):
    for name in "abc":
        folder = tmp_path / name
        folder.mkdir()
        (folder / "facts.py").write_text(f"NAME = '{name}'")
        (folder / "checks.py").write_text("import facts\ndef f(c, a): return True, facts.NAME")
        assert (await call("f", folder)).reason == name


async def test_an_edited_function_is_loaded_again_for_a_later_run(call, tmp_path):
    assert (await call("right")).outcome == "pass"
    (tmp_path / "checks.py").write_text("def right(case, answer): return False")
    assert (await call("right", since=time.monotonic())).outcome == "fail"


async def test_a_missing_folder_is_an_error_outcome(call, tmp_path):
    assert (await call("right", tmp_path / "gone")).outcome == "error"
