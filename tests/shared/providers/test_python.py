import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from calibrant.shared.providers.base import CallFailed
from calibrant.shared.rows import ToolCall, Usage
from tests.support.providers import ask_once, asker, call_of

both_ways = pytest.mark.parametrize("define", ["def", "async def"])


def agent(folder, body, define="def", **settings):
    header = "import asyncio, sys, threading\n"
    (folder / "agent.py").write_text(f"{header}{define} answer(request):\n    {body}\n")
    return {"kind": "python", "function": "agent.py:answer", "retries": 0, **settings}


@both_ways
async def test_a_function_gets_its_own_copy_of_the_request(tmp_path, define):
    call = call_of(input={"city": "Lima"})
    settings = agent(tmp_path, "return request['input'].pop('city')", define)
    async with asker(settings, tmp_path) as put:
        assert [(await put(call)).output for _ in range(2)] == ["Lima", "Lima"]


@pytest.mark.parametrize("returned", ["'sí'.encode()", "{'output': 'sí'.encode()}"])
async def test_bytes_are_graded_as_the_text_that_they_hold(tmp_path, returned):
    assert (await ask_once(agent(tmp_path, f"return {returned}"), folder=tmp_path)).output == "sí"


async def test_a_dict_is_read_like_a_meta_line(tmp_path):
    report = {"output": "42", "model": "m", "usage": {"input": 1}, "tool_calls": [{"name": "f"}]}
    answer = await ask_once(agent(tmp_path, f"return {report}"), folder=tmp_path)
    assert (answer.output, answer.model, answer.usage) == ("42", "m", Usage(1))
    assert answer.tool_calls == (ToolCall("f", {}),)


@both_ways
@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (agent.py:3)"),
        ("sys.exit(0)", "SystemExit"),
        ("raise asyncio.CancelledError", "CancelledError"),
        ("raise TimeoutError", "TimeoutError"),
        ("return {'error': 'tool limit', 'output': 'Sorry'}", "tool limit"),
        ("return {'answer': 42}", "no `output`"),
        ("return object()", "not JSON"),
    ],
)
async def test_an_agents_own_failure_is_an_error(tmp_path, define, body, words):
    answer = await ask_once(agent(tmp_path, body, define), folder=tmp_path)
    assert (answer.status, answer.output) == ("error", "")
    assert words in answer.error


async def test_a_function_that_is_not_there_stops_the_target(tmp_path):
    with pytest.raises(CallFailed, match="has no function `other`"):
        await ask_once(agent(tmp_path, "pass", function="agent.py:other"), folder=tmp_path)


@pytest.mark.parametrize(
    ("define", "hang"),
    [("def", "threading.Event().wait(20)"), ("async def", "await asyncio.sleep(20)")],
)
async def test_hung_calls_do_not_starve_later_ones(tmp_path, caplog, define, hang):
    body = f"return '42' if request['prompt'] == 'go' else {hang}"
    async with asker(agent(tmp_path, body, define, timeout_s=0.5), tmp_path) as put:
        hung = await asyncio.gather(*(put() for _ in range(40)))
        assert {answer.status for answer in hung} == {"timeout"}
        assert (await put(call_of("go"))).output == "42"
    assert caplog.records == []


@both_ways
def test_a_blocked_function_times_out_and_lets_the_process_exit(tmp_path, define):
    settings = agent(tmp_path, "threading.Event().wait()", define, timeout_s=0.05)
    script = (
        "import asyncio, pathlib; from tests.support.providers import ask_once;"
        f"print(asyncio.run(ask_once({settings}, folder=pathlib.Path({str(tmp_path)!r}))).status)"
    )
    root = Path(__file__).parents[3]
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=root, timeout=60)
    assert (ran.stdout, ran.stderr) == (b"timeout\n", b"")
