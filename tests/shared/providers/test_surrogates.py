"""A reply cut in the middle of an emoji has been paid for. It is kept, with � for the half."""

import json
import sys

import msgspec
import pytest

from calibrant.shared.providers.base import CallFailed
from calibrant.shared.rows import ToolCall
from tests.support.cli import numbered_cases, write_lines, write_suite
from tests.support.providers import Reply, ask_once, completion, error

CUT = "42 \ud83d, \ude00, 😀 and the letters \\ud83d"
MENDED = "42 �, �, 😀 and the letters \\ud83d"
ARGUMENTS = {CUT: [CUT]}
REPORT = {"output": CUT, "model": CUT, "tool_calls": [{"name": CUT, "arguments": ARGUMENTS}]}
REPLIES = {
    "openai": completion(
        CUT, model=CUT, tool_calls=[{"function": {"name": CUT, "arguments": json.dumps(ARGUMENTS)}}]
    ),
    "anthropic": {
        "model": CUT,
        "content": [
            {"type": "text", "text": CUT},
            {"type": "tool_use", "name": CUT, "input": ARGUMENTS},
        ],
        "stop_reason": "tool_use",
    },
    "gemini": {
        "modelVersion": CUT,
        "candidates": [
            {
                "finishReason": "STOP",
                "content": {
                    "parts": [{"text": CUT}, {"functionCall": {"name": CUT, "args": ARGUMENTS}}]
                },
            }
        ],
    },
    "http": REPORT,
}


def web_target(server, kind, reply):
    server.script = [reply]
    if kind == "http":
        return {"kind": kind, "url": server.url}
    return {"kind": kind, "base_url": server.url, "model": "m"}


def python_agent(folder, body):
    (folder / "agent.py").write_text(f"def answer(request):\n    {body}\n")
    return {"kind": "python", "function": "agent.py:answer"}


def command_agent(report):
    return {"kind": "command", "argv": [sys.executable, "-c", f"print({json.dumps(report)!a})"]}


@pytest.mark.parametrize("kind", [*REPLIES, "command", "python"])
async def test_a_reply_is_bought_once_and_kept(server, tmp_path, kind):
    if kind == "command":
        target = command_agent({"_meta": REPORT})
    elif kind == "python":
        target = python_agent(tmp_path, f"return {REPORT!a}")
    else:
        target = web_target(server, kind, REPLIES[kind])
    answer = await ask_once(target, folder=tmp_path)
    assert (answer.status, answer.attempts) == ("ok", 1)
    assert (answer.output, answer.model) == (MENDED, MENDED)
    assert answer.tool_calls == (ToolCall(MENDED, {MENDED: [MENDED]}),)


@pytest.mark.parametrize("half", [b"\xed\xa0\xbd", b"\xf0\x9f"], ids=["surrogate", "utf-8"])
async def test_so_is_one_cut_in_its_bytes(server, half):
    server.script = [Reply(json.dumps(completion("42 HALF")).encode().replace(b"HALF", half))]
    answer = await ask_once(server.target())
    assert (set(answer.output.removeprefix("42 ")), answer.attempts) == ({"�"}, 1)


async def test_a_reply_that_is_taken_whole_is_not_rewritten(server):
    target = web_target(server, "http", {"text": CUT}) | {"paths": {"output": "$"}}
    assert (await ask_once(target)).output == json.dumps({"text": CUT})


@pytest.mark.parametrize("kind", REPLIES)
async def test_a_servers_error_keeps_its_words(server, kind):
    answer = await ask_once(web_target(server, kind, error(400, CUT)))
    assert answer.error == f"HTTP 400: {MENDED}"


@pytest.mark.parametrize("body", [f"raise ValueError({CUT!a})", f"return {{'error': {CUT!a}}}"])
async def test_an_agents_error_keeps_its_words(tmp_path, body):
    assert MENDED in (await ask_once(python_agent(tmp_path, body), folder=tmp_path)).error


async def test_the_reason_why_an_agent_cannot_load_can_be_stored(tmp_path):
    target = python_agent(tmp_path, f"pass\nraise ValueError({CUT!a})")
    with pytest.raises(CallFailed) as caught:
        await ask_once(target, folder=tmp_path)
    assert MENDED.encode()[:10] in msgspec.json.encode(str(caught.value))


def test_a_run_stores_such_answers_scores_and_recordings(cli, server):
    scores = json.dumps({"scores": {"tone": {"reason": CUT, "score": 4}}}, ensure_ascii=False)
    server.script = lambda request: scores if request.body["model"] == "judge" else CUT
    write_lines(cli.folder / "recorded.jsonl", [{"case": "c0", **REPORT}])
    write_suite(
        cli.folder,
        numbered_cases(1),
        targets={"t": server.target(), "r": {"kind": "recorded", "path": "recorded.jsonl"}},
        judge={
            "chain": [server.target(model="judge")],
            "dimensions": {"tone": {"description": "Is it polite?"}},
        },
    )
    cli("run", "--out", "out", expect=0)
    kept = [(row["output"], row["judge"]["tone"]["reason"]) for row in cli.rows()]
    assert (kept, len(server.requests)) == ([(MENDED, MENDED)] * 2, 3)
