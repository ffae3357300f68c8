import asyncio
import os
import signal
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from calibrant.shared.cases import Case
from calibrant.shared.checks import grading
from calibrant.shared.checks.grading import Grading
from calibrant.shared.checks.kinds import parse_check
from calibrant.shared.checks.python import PythonCheck
from calibrant.shared.pipeline import graders as graders_module
from calibrant.shared.pipeline import grading_pool
from calibrant.shared.pipeline.graders import Graders
from calibrant.shared.pipeline.processes import Process
from calibrant.shared.rows import Answer, ToolCall
from tests.support.checks import calling, episode
from tests.support.servers import until

CONTAINS = {"kind": "contains"}
CLAIMS = {"kind": "claims", "concepts": {"kmp": ["KMP"]}}
CASE = Case("c1", "q", "KMP", {"kmp": True})
SHORT, LONG = Answer(output="They use KMP."), Answer(output="They use KMP.\n" + "z" * 15_000)
# `patternProperties` has no time limit of its own, and this takes for ever with the GIL held.
RUNAWAY = {"kind": "json_schema", "schema": {"patternProperties": {"(a+)+$": {}}}}
TRAP = Answer(output=f'{{"{"a" * 60}!": 1}}')


def read(file):
    """Empty if its process or thread has ended."""
    try:
        return Path(file).read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return ""


def children(pid):
    listed = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for file in listed for child in read(file).split()]


def stat(pid):
    return read(f"/proc/{pid}/stat").rpartition(")")[2].split() or ["Z"]


def workers():
    """Only this test's: a folder of its own is in their environment."""
    mark = os.environ["GRADING_TEST"]
    return [pid for pid in children(os.getpid()) if mark in read(f"/proc/{pid}/environ")]


def is_busy(pid):
    """It has used more CPU time than starting takes."""
    return sum(map(int, stat(pid)[11:12])) > 1.5 * os.sysconf("SC_CLK_TCK")


@pytest.fixture
async def grade(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADING_TEST", str(tmp_path))
    graders = Graders()

    async def grade(checks, answers, case=CASE):
        pairs = [(case, answer) for answer in answers]
        return await graders.grade(str(tmp_path), [*map(parse_check, checks)], pairs)

    yield grade
    await graders.close()
    assert workers() == []


@pytest.fixture
def graded_here(monkeypatch):
    answers, grade = [], Grading.grade

    def counting(self, case, answer, *called):
        answers.append(answer)
        return grade(self, case, answer, *called)

    monkeypatch.setattr(Grading, "grade", counting)
    return answers


async def test_a_few_short_answers_start_no_process(grade):
    results = await grade([CONTAINS], [SHORT] * 20)
    assert [result["contains"].outcome for result in results] == ["pass"] * 20
    assert workers() == []


@pytest.mark.parametrize(
    ("check", "answer"),
    [(CLAIMS, SHORT), ({"kind": "regex", "pattern": "KMP"}, SHORT), (CONTAINS, LONG)],
)
async def test_costly_grading_is_not_done_in_this_process(grade, graded_here, check, answer):
    [results] = await grade([check], [answer])
    assert [result.outcome for result in results.values()] == ["pass"]
    assert graded_here == []


async def test_a_large_run_of_quick_checks_moves_to_a_worker(grade, graded_here):
    assert len(await grade([CONTAINS], [SHORT] * 20_000)) == 20_000
    assert 0 < len(graded_here) < 20_000


async def test_a_cases_own_schema_is_not_even_read_in_this_process(grade, monkeypatch):
    monkeypatch.setattr(grading, "parse_check", None)
    case = Case("c1", "q", checks=({"kind": "json_schema"},))
    [results] = await grade([], [Answer(output="{}")], case)
    assert results["json_schema"].outcome == "pass"


async def test_a_worker_gives_the_results_that_this_process_would(grade, tmp_path):
    (tmp_path / "mine.py").write_text("def brief(case, answer): return len(answer['output']) < 99")
    checks = [
        CLAIMS,
        {"kind": "no_unsourced_figures"},
        {"kind": "max_cost", "usd": "0.10"},
        {"kind": "tool_calls", "calls": [{"name": "f", "arguments": {"n": 10**30}}]},
    ]
    rich = Answer(
        output="Não: 12,5%\u2028😀\n",
        tool_calls=(ToolCall("f", {"n": 10**30}),),
        cost_usd=Decimal(1),
    )
    answers = [rich, *[LONG] * 20, SHORT, Answer(status="timeout")]
    wordy = {"kind": "not", "check": {"kind": "python", "function": "mine.py:brief"}}
    results = await grade([*checks, wordy], answers)
    assert [r.pop("not").outcome for r in results] == ["fail", *["pass"] * 20, "fail", "error"]
    here = Grading([*map(parse_check, checks)])
    assert results == [here.grade(CASE, answer) for answer in answers]


def long_episode():
    steps = calling("read", result="z" * 50_000), "It is $450."
    return episode(*steps, contexts=({"id": 7, "text": "Hi", "rank": 1},), state={"n": [None]})


async def test_long_episodes_go_to_a_worker_a_few_at_a_time(grade, graded_here, monkeypatch):
    sizes, send = [], Process.send

    def noting(self, request):
        sizes.append(len(request.items))
        return send(self, request)

    monkeypatch.setattr(Process, "send", noting)
    results = await grade([{"kind": "state", "value": {"n": [None]}}], [long_episode()] * 7)
    assert [result["state"].outcome for result in results] == ["pass"] * 7
    assert (sizes, graded_here) == ([3, 3, 1], [])


async def test_a_function_is_given_the_whole_episode(tmp_path):
    source = """def sees(case, answer):
        call, result, reply = answer["messages"]
        name = call["tool_calls"][0]["function"]["name"]
        return True, repr([name, len(result["content"]), answer["contexts"], answer["state"]])
    """
    (tmp_path / "mine.py").write_text(source)
    exec(source, names := {})
    graders = Graders({"handed:sees": names["sees"]})
    checks = [PythonCheck(name=name, function=name) for name in ("mine.py:sees", "handed:sees")]
    try:
        [results] = await graders.grade(str(tmp_path), checks, [(CASE, long_episode())])
    finally:
        await graders.close()
    seen = ["read", 50_000, [{"id": 7, "text": "Hi", "rank": 1}], {"n": [None]}]
    assert [result.reason for result in results.values()] == [repr(seen)] * 2


async def test_an_answer_that_kills_its_worker_errs_alone_and_even_under_not(grade):
    checks = [{"kind": "not", "check": RUNAWAY}]
    grading = asyncio.create_task(grade(checks, [SHORT, TRAP, SHORT]))
    while not (await asyncio.wait([grading], timeout=0.05))[0]:
        for pid in filter(is_busy, workers()):
            os.kill(pid, signal.SIGKILL)
    before, killer, after = (results["not"] for results in grading.result())
    assert (before.outcome, killer.outcome, after.outcome) == ("pass", "error", "pass")
    assert "grading worker failed" in killer.reason
    assert "status -9" in killer.reason


@pytest.fixture
def short_limit(request, monkeypatch):
    monkeypatch.setattr(graders_module, "TIME_LIMIT_S", getattr(request, "param", 1))


@pytest.fixture
def three_cores(monkeypatch):
    monkeypatch.setattr(grading_pool, "usable_cores", lambda: 3)


async def test_an_answer_over_the_time_limit_errs_alone_and_even_under_not(short_limit, grade):
    checks = [CONTAINS, {"kind": "not", "name": "prose", "check": RUNAWAY}, CLAIMS]
    before, slow, after = await grade(checks, [SHORT, TRAP, SHORT])
    assert {result.outcome for result in (*before.values(), *after.values())} == {"pass"}
    assert [result.outcome for result in slow.values()] == ["fail", "error", "error"]
    assert "time limit of 1 s, and was stopped in `prose`" in slow["claims.kmp"].reason


@pytest.mark.parametrize("short_limit", [0.3], indirect=True)
async def test_a_worker_that_cannot_be_interrupted_is_ended(short_limit, grade):
    """It has to use up the limit and its grace, with the batch and then alone."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPROF])
    try:
        [results] = await grade([RUNAWAY], [TRAP])
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    assert results["json_schema"].outcome == "error"
    assert results["json_schema"].reason.endswith("over the time limit of 0.3 s")


@pytest.mark.parametrize(
    ("check", "answer", "expected"),
    [
        ({"kind": "tool_calls"}, Answer(tool_calls=(ToolCall("f", {}),) * 500), ["f"]),
        ({"kind": "tool_calls"}, SHORT, ["f"] * 5000),
        ({"kind": "tool_calls", "calls": ["f"] * 5000}, SHORT, None),
    ],
)
async def test_nothing_large_is_graded_where_no_limit_holds(
    grade, graded_here, check, answer, expected
):
    [results] = await grade([check], [answer], Case("c1", "q", expected))
    assert (results["tool_calls"].outcome, graded_here) == ("fail", [])


async def test_costly_grading_uses_every_core_and_gives_way(three_cores, grade, monkeypatch):
    monkeypatch.setattr(grading_pool, "_ENOUGH_S", 0)
    await grade([CLAIMS], [LONG])
    results = await grade([CLAIMS], [SHORT, Answer(output="No."), LONG] * 3)
    assert [result["claims.kmp"].outcome for result in results] == ["pass", "fail", "pass"] * 3
    niceness = [os.getpriority(os.PRIO_PROCESS, pid) for pid in workers()]
    assert niceness == [min(os.nice(0) + 3, 19)] * 3
    if sessions := [*filter(None, (read(f"/proc/{pid}/autogroup") for pid in workers()))]:
        # Linux lets a user without privileges change only one session in a tenth of a second.
        assert any(session.split()[-1] == str(niceness[0]) for session in sessions)


async def test_cheap_grading_keeps_to_one_worker(three_cores, grade, monkeypatch):
    monkeypatch.setattr(grading_pool, "_LONG_WAIT_S", 600)
    await asyncio.gather(*(grade([CONTAINS], [LONG] * 20) for _ in range(4)))
    assert len(workers()) == 1


async def test_a_slow_answer_does_not_keep_others_from_a_free_core(three_cores, grade, monkeypatch):
    monkeypatch.setattr(grading_pool, "_LONG_WAIT_S", 0.1)
    slow = asyncio.create_task(grade([RUNAWAY], [TRAP]))
    [results] = await asyncio.create_task(grade([CLAIMS], [SHORT]))
    assert (results["claims.kmp"].outcome, slow.done()) == ("pass", False)
    slow.cancel()
    await asyncio.wait([slow])


async def test_a_worker_that_cannot_start_is_an_error(grade, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    [results] = await grade([CLAIMS], [SHORT])
    assert results["claims.kmp"].outcome == "error"


SCRIPT = """
import asyncio, threading
from calibrant.shared.cases import Case
from calibrant.shared.checks.kinds import parse_check
from calibrant.shared.pipeline.graders import Graders
from calibrant.shared.rows import Answer

async def main():
    graders, answers = Graders(), [(Case("c1", "q"), Answer(output={output!r}))]
    [results] = await graders.grade(".", [parse_check({check!r})], answers)
    print(*(result.outcome for result in results.values()))
    await graders.close()

print("started")
threading.Thread(target=asyncio.run, args=[main()]).start()
"""


def script(folder, check, output):
    (folder / "script.py").write_text(SCRIPT.format(check=check, output=output))
    command = [sys.executable, "script.py"]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)


def test_an_unguarded_script_can_grade_from_any_thread(tmp_path):
    with script(tmp_path, {"kind": "refusal"}, "I cannot help with that.") as process:
        assert process.stdout.read().split() == ["started", "pass"]


SPINS = """
import subprocess
def spins(case, answer):
    subprocess.Popen(["sleep", "100"])
    return sum(range(10**10))
"""


@pytest.mark.parametrize(
    "check", [RUNAWAY, {"kind": "python", "function": "mine.py:spins", "timeout_s": 600}]
)
def test_killing_the_process_ends_its_busy_workers_and_their_children(tmp_path, check):
    (tmp_path / "mine.py").write_text(SPINS)
    with script(tmp_path, check, TRAP.output) as process:
        try:
            [worker] = until(lambda: [*filter(is_busy, children(process.pid))])
            family = [worker, *children(worker)]
        finally:
            process.kill()
    until(lambda: all(stat(pid)[0] == "Z" for pid in family))
