"""A run that is stopped and continued in the middle of a call or a check."""

import signal
import time

from tests.support.cli import Cli, numbered_cases, write_suite
from tests.support.servers import until

LIMIT_S = 3
CODE = """
import time
from pathlib import Path

def wait_for_the_test():
    Path("waiting").touch()
    while not Path("continued").exists():
        time.sleep(0.01)

def agent(request):
    if request["id"] == "c0":
        wait_for_the_test()
    return "42"

def hangs(request):
    Path("waiting").touch()
    time.sleep(600)

def quick(request): return "42"

def check(case, answer):
    wait_for_the_test()
    return True
"""


def suspended_run(folder, function, cases, **sections):
    target = {"kind": "python", "function": f"mine.py:{function}", "concurrency": 1}
    targets = {"mine": target | {"timeout_s": LIMIT_S, "retries": 0}}
    write_suite(folder, numbered_cases(cases), targets=targets, **sections)
    (folder / "mine.py").write_text(CODE)
    cli = Cli(folder)
    with cli.start("run", "--out", "out") as process:
        try:
            until((folder / "waiting").exists)
            process.send_signal(signal.SIGSTOP)
            time.sleep(LIMIT_S + 0.2)
            process.send_signal(signal.SIGCONT)
            (folder / "continued").touch()
            out, _ = process.communicate(timeout=60)
        finally:
            process.kill()
    return process.returncode, out, cli.rows()


def test_a_suspended_call_has_no_latency_and_no_timeout_and_passes_no_ceiling(tmp_path):
    gate = {"max_p95_latency_ms": 60_000, "max_timeouts": 0}
    code, out, rows = suspended_run(tmp_path, "agent", 4, gate=gate, cache=True)
    assert [row["status"] for row in rows] == ["ok"] * 4
    assert [row["latency_ms"] is None for row in rows] == [True, False, False, False]
    assert code == 3
    assert "1 not timed" in out
    assert "unknown for 1 of 4 answers" in " ".join(out.split())

    cli = Cli(tmp_path)
    cli("run", "--out", "again", expect=0)
    assert [row["replayed"] for row in cli.rows("again")] == [False, True, True, True]


def test_an_agent_that_hangs_still_times_out(tmp_path):
    _, _, [row] = suspended_run(tmp_path, "hangs", 1)
    assert row["status"] == "timeout"


def test_a_python_check_is_not_charged_for_it_either(tmp_path):
    checks = [{"kind": "python", "function": "mine.py:check", "timeout_s": LIMIT_S}]
    _, _, [row] = suspended_run(tmp_path, "quick", 1, checks=checks)
    assert row["checks"]["python"]["outcome"] == "pass"
