import asyncio
import json
import os
from decimal import Decimal

import pytest
import uvloop

from calibrant.shared.providers.base import CallFailed
from calibrant.shared.providers.command import read_report
from calibrant.shared.rows import ToolCall, Usage
from tests.support.providers import ask_once, call_of

META = json.dumps({"_meta": {"model": "m", "usage": {"input": 10, "output": 5}}})


def shell(script, **settings):
    return {"kind": "command", "argv": ["sh", "-c", script], "retries": 0, **settings}


async def test_a_banner_before_the_meta_line_leaves_model_tokens_and_cost_intact():
    script = f"echo '[INFO] starting'; echo '{META}'; echo 42; echo noise >&2"
    answer = await ask_once(shell(script, price={"input": 1, "output": 2}))
    assert (answer.output, answer.model) == ("[INFO] starting\n42", "m")
    assert (answer.usage, answer.cost_usd) == (Usage(10, 0, 0, 5), Decimal("0.00002"))


@pytest.mark.parametrize(
    ("stdout", "output", "model"),
    [
        (f"  42\r\n{META}\r\n", "  42", "m"),
        ('log\n{"_meta": {"output": "42"}}\n {"_meta": {"model": "m"}}', "42", "m"),
        ('log\n{"_meta": true, "model": "m", "output": "42"}', "42", "m"),
        ('log\n{"_meta": {"output": ""}}', "", None),
        ('42\n{"_meta": {"output": null}}', "42", None),
        ('{"key": "_meta"}', '{"key": "_meta"}', None),
        ('Write "_meta"\u2028there', 'Write "_meta"\u2028there', None),
    ],
)
def test_meta_lines_are_found_among_other_output(stdout, output, model):
    report = read_report(stdout)
    assert (report["output"], report.get("model")) == (output, model)


async def test_tool_calls_are_kept():
    meta = json.dumps({"_meta": {"tool_calls": [{"name": "f", "arguments": {"a": 1}}]}})
    answer = await ask_once(shell(f"echo '{meta}'"))
    assert (answer.status, answer.tool_calls) == ("ok", (ToolCall("f", {"a": 1}),))


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo 42; echo broke >&2; exit 3", "status 3: broke"),
        ("echo 42; kill -9 $$", "signal 9"),
        ("yes log | head -c 300000 >&2; echo broke >&2; exit 1", "log\nbroke"),
        ("""echo 42; echo '{"_meta": {"error": "tool limit"}}'""", "tool limit"),
        ("""echo 42; echo '{"_meta": {"model": '""", "unreadable"),
        ("""echo '{"_meta": {"tool_calls": ["f"]}}'""", "`tool_calls` must be"),
        ("yes", "over 16 MiB"),
    ],
)
async def test_an_agents_own_failure_is_one_error_and_never_an_answer(script, words):
    answer = await ask_once(shell(script, retries=2))
    assert (answer.status, answer.output, answer.attempts) == ("error", "", 1)
    assert words in answer.error


async def test_a_failed_commands_tokens_still_count():
    assert (await ask_once(shell(f"echo '{META}'; exit 1"))).usage == Usage(10, 0, 0, 5)


async def test_it_runs_in_the_suites_folder_without_a_shell(tmp_path, monkeypatch):
    monkeypatch.setenv("CALIBRANT_DATABASE_URL", "sqlite:///x")
    (tmp_path / "agent").write_text('#!/bin/sh\necho "$1$CALIBRANT_DATABASE_URL"; ls; cat')
    (tmp_path / "agent").chmod(0o755)
    answer = await ask_once({"kind": "command", "argv": ["./agent", "$HOME *"]}, folder=tmp_path)
    argument, listing, request = answer.output.split("\n")
    assert (argument, listing) == ("$HOME *", "agent")
    assert json.loads(request) == {"id": "c1", "input": call_of().input, "prompt": call_of().prompt}


@pytest.mark.parametrize(("program", "words"), [("./missing", "not found"), ("./junk", "start")])
async def test_a_program_that_cannot_start_stops_the_target(tmp_path, program, words):
    (tmp_path / "junk").write_text("no interpreter line")
    (tmp_path / "junk").chmod(0o755)
    with pytest.raises(CallFailed, match=words):
        await ask_once({"kind": "command", "argv": [program]}, folder=tmp_path)


async def test_input_that_is_never_read_and_bytes_that_are_not_text_do_no_harm():
    answer = await ask_once(shell(r"printf '4\3772'"), call_of("x" * 2**20))
    assert answer.output == "4\ufffd2"


def test_the_standard_streams_can_be_opened_by_name_under_uvloop():
    answer = uvloop.run(ask_once(shell("echo log >/dev/stderr && cat /dev/stdin >/dev/stdout")))
    assert json.loads(answer.output)["id"] == "c1"


@pytest.mark.parametrize(
    ("then", "timeout_s", "status"),
    [("echo 42", 60, "ok"), ("wait", 1, "timeout"), ("wait", 60, None)],
    ids=["exit", "timeout", "cancel"],
)
async def test_no_grandchild_outlives_the_call(tmp_path, then, timeout_s, status):
    # The grandchild holds a named pipe open, so the pipe ends exactly when the grandchild does.
    os.mkfifo(tmp_path / "alive")
    settings = shell(f"sleep 100 3>alive & {then}", timeout_s=timeout_s)
    asked = asyncio.create_task(ask_once(settings, folder=tmp_path))
    with await asyncio.to_thread((tmp_path / "alive").open) as alive:
        if status is None:
            asked.cancel()
        assert await asyncio.wait_for(asyncio.to_thread(alive.read), 30) == ""
    await asyncio.wait([asked])
    assert status == (None if asked.cancelled() else asked.result().status)
