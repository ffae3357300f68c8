import msgspec
import openai
import pytest
from openai.types.chat import ChatCompletion

from calibrant.shared.cases import Tool
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.providers.base import CallFailed
from calibrant.shared.providers.openai import OpenAI
from calibrant.shared.rows import ToolCall, Usage
from calibrant.shared.suite.targets import OpenAITarget
from tests.support.providers import (
    RecordingPacer,
    Reply,
    ask_once,
    asker,
    call_of,
    completion,
    error,
)

SCHEMA = {"type": "object", "properties": {}, "additionalProperties": False}
COUNTS = {"prompt_tokens": 100, "completion_tokens": 100, "total_tokens": 200}


def function(arguments):
    return {"id": "1", "type": "function", "function": {"name": "f", "arguments": arguments}}


async def official(server, reply):
    ChatCompletion.model_validate(reply, strict=True)
    server.script = [reply]
    return await ask_once(server.target())


async def test_the_request_is_the_one_the_sdk_sends(server, monkeypatch):
    monkeypatch.setenv("KEY", "sk-for-the-stub")
    settings = {"temperature": 0, "top_p": 0.5, "max_tokens": 9, "seed": 0, "stop": ["END"]}
    turns = [("system", "Be brief."), ("user", "Olá"), ("assistant", "Oi"), ("user", "x^{{2}}")]
    call = call_of(
        messages=tuple(ChatMessage(*turn) for turn in turns),
        tools=(Tool("f", "Finds.", SCHEMA), Tool("g")),
        reply_schema=SCHEMA,
    )
    target = server.target(api_key_env="KEY", params={"reasoning_effort": "low"}, **settings)
    await ask_once(target, call)
    with openai.OpenAI(base_url=server.base_url, api_key="sk-for-the-stub") as sdk:
        sdk.chat.completions.create(
            model="stub-model",
            messages=[{"role": role, "content": content} for role, content in turns],
            tools=[
                {
                    "type": "function",
                    "function": {"name": "f", "description": "Finds.", "parameters": SCHEMA},
                },
                {"type": "function", "function": {"name": "g"}},
            ],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": SCHEMA, "strict": True},
            },
            reasoning_effort="low",
            **settings,
        )
    ours, theirs = server.requests
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    for header in ("authorization", "content-type"):
        assert ours.headers[header] == theirs.headers[header]


async def test_unset_parameters_are_not_sent(server):
    await ask_once(server.target())
    assert set(server.requests[0].body) == {"model", "messages"}


def test_openai_itself_gets_the_newer_name_for_the_cap():
    body = OpenAI(OpenAITarget(model="m", max_tokens=9)).request(call_of(), None)
    assert msgspec.to_builtins(body).keys() == {"model", "messages", "max_completion_tokens"}


@pytest.mark.parametrize(
    ("base", "path"),
    [
        ("", "/chat/completions"),
        ("/v1/", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/openai?api-version=1", "/openai/chat/completions?api-version=1"),
    ],
)
async def test_a_base_url_is_read_as_people_write_it(server, base, path):
    await ask_once(server.target(base_url=server.url + base))
    assert server.requests[0].path == path


@pytest.mark.parametrize(
    ("reply", "status", "output"),
    [
        (completion("42"), "ok", "42"),
        (completion("4", finish="length"), "truncated", "4"),
        (completion(None), "empty", ""),
        (completion(" \n"), "empty", " \n"),
        (completion("Ho", finish="content_filter"), "blocked", "Ho"),
        (completion(None, refusal="I can't."), "blocked", "I can't."),
        (completion("42", reasoning="41?"), "ok", "42"),
        (completion("", reasoning_content="41?", finish="length"), "empty", ""),
        (completion("\n<think>41?</think>\n\n42"), "ok", "42"),
        (completion("<think>41? or", finish="length"), "empty", ""),
        (completion("41?\n</think>\n\n42"), "ok", "42"),
        (completion("Close it with </think>."), "ok", "Close it with </think>."),
        (completion("So:\n<think>\na\n</think>\nb"), "ok", "So:\nb"),
    ],
)
async def test_replies(server, reply, status, output):
    answer = await official(server, reply)
    assert (answer.status, answer.output, answer.usage) == (status, output, Usage(10, 0, 0, 5))


async def test_tool_calls_are_kept_with_invalid_json_as_text(server):
    calls = [function('{"a": 1}'), function('{"a": 1}'), function('{"a'), function("")]
    answer = await official(server, completion(None, finish="tool_calls", tool_calls=calls))
    assert answer.status == "ok"
    assert answer.tool_calls == tuple(ToolCall("f", a) for a in ({"a": 1}, {"a": 1}, '{"a', {}))


@pytest.mark.parametrize(
    ("more", "usage"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 80}}, Usage(20, 80, 0, 100)),
        (
            {"prompt_tokens_details": {"cached_tokens": 70, "cache_write_tokens": 10}},
            Usage(20, 70, 10, 100),
        ),
        ({"completion_tokens_details": {"reasoning_tokens": 90}}, Usage(100, 0, 0, 100)),
        ({"prompt_tokens_details": None}, Usage(100, 0, 0, 100)),
        pytest.param({"completion_tokens": 10}, Usage(100, 0, 0, 100), id="gemini-compatible"),
        (dict.fromkeys(COUNTS, 0), None),
    ],
)
async def test_usage_is_disjoint(server, more, usage):
    assert (await official(server, completion(usage=COUNTS | more))).usage == usage


@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": 3}])
async def test_missing_usage_is_unknown_and_so_is_cost(server, usage):
    server.script = [completion() | {"usage": usage}]
    answer = await ask_once(server.target(price={"input": 1, "output": 1}))
    assert (answer.status, answer.usage, answer.cost_usd) == ("ok", None, None)


async def test_mistrals_thinking_parts_are_skipped(server):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "41?"}]}
    server.script = [completion([thinking, {"type": "text", "text": "42"}])]
    assert (await ask_once(server.target())).output == "42"


@pytest.mark.parametrize(
    ("reply", "status", "attempts"),
    [
        ({"error": {"code": 502, "message": "upstream"}}, "error", 3),
        ({"error": {"code": 400, "message": "too long"}}, "error", 1),
        ({"error": "model is loading"}, "error", 3),
        ({"choices": [{"message": {"content": "4"}, "error": {"code": 502}}]}, "error", 3),
        (completion("4", finish="error"), "error", 3),
        ({"choices": []}, "error", 3),
        (error(500, type="exceed_context_size_error"), "error", 1),
        (error(400, code="content_filter"), "blocked", 1),
        (error(403, metadata={"flagged_input": "…"}), "blocked", 1),
    ],
)
async def test_the_failures_of_compatible_servers(server, reply, status, attempts):
    server.script = [reply]
    answer = await ask_once(server.target())
    assert (answer.status, answer.output, answer.attempts) == (status, "", attempts)


async def test_a_rate_limit_inside_a_200_throttles(server):
    server.script, pacer = (
        [{"error": {"code": 429, "message": "slow down"}}, "42"],
        RecordingPacer(),
    )
    assert (await ask_once(server.target(), pacer=pacer)).output == "42"
    assert pacer.settled[0][1].kind == "throttled"


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (error(401), "key"),
        (error(402), "credit"),
        (error(404), "model"),
        (error(429, type="insufficient_quota"), "quota"),
        (error(429, code="project_spend_limit_exceeded"), "quota"),
        ({"error": {"code": 402, "message": "no credit"}}, "credit"),
        (Reply([{"error": {"message": "Please pass a valid API key"}}], 400), "key"),
    ],
)
async def test_what_no_call_can_survive_stops_the_target_at_once(server, reply, words):
    server.script = [reply]
    with pytest.raises(CallFailed, match=f"{words}.* \\(HTTP") as raised:
        await ask_once(server.target())
    assert (raised.value.kind, len(server.requests)) == ("fatal", 1)


@pytest.mark.parametrize("refusal", [error(400), error(422), error(500, "bad response_format")])
async def test_a_server_that_refuses_schemas_can_still_judge(server, refusal):
    server.script = lambda request: refusal if "response_format" in request.body else "{}"
    async with asker(server.target(retries=0)) as put:
        answers = [await put(call_of(reply_schema=SCHEMA)) for _ in range(2)]
    assert [answer.output for answer in answers] == ["{}", "{}"]
    assert ["response_format" in r.body for r in server.requests] == [True, False, False]


async def test_another_bad_request_does_not_turn_schemas_off(server):
    server.script = [error(400), error(400), "{}"]
    async with asker(server.target()) as put:
        statuses = [(await put(call_of(reply_schema=SCHEMA))).status for _ in range(2)]
    assert statuses == ["error", "ok"]
    assert "response_format" in server.requests[-1].body
