import anthropic
import pytest
from anthropic.types import Message

from calibrant.shared.cases import Tool
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.providers.anthropic import Anthropic
from calibrant.shared.providers.base import CallFailed
from calibrant.shared.providers.http_endpoint import Response
from calibrant.shared.rows import ToolCall, Usage
from calibrant.shared.suite.targets import AnthropicTarget
from tests.support.providers import RecordingPacer, ask_once, call_of, error

TEXT = {"type": "text", "text": "42"}
THINKING = {"type": "thinking", "thinking": "41?", "signature": "s"}


def message(*content, stop="end_turn", **usage):
    reply = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-dated",
        "content": list(content),
        "stop_reason": stop,
        "usage": {"input_tokens": 20, "output_tokens": 5, **usage},
    }
    Message.model_validate(reply, strict=True)
    return reply


def target(server, **settings):
    return {"kind": "anthropic", "base_url": server.url, "model": "claude", **settings}


def schema(**more):
    properties = {"minimum": {"type": "integer", **more}}
    return {"type": "object", "properties": properties, "additionalProperties": False}


async def test_the_request_is_the_one_the_sdk_sends(server, monkeypatch):
    monkeypatch.setenv("KEY", "sk-for-the-stub")
    server.script = [message(TEXT)]
    turns = [("user", "Olá"), ("assistant", "Oi"), ("user", "x^{{2}}")]
    call = call_of(
        messages=tuple(ChatMessage(*turn) for turn in [("system", "Be brief."), *turns]),
        tools=(Tool("f", "Finds.", schema()), Tool("g")),
        reply_schema=schema(minimum=1, maximum=5),
    )
    params = {"output_config": {"effort": "low"}}
    await ask_once(
        target(server, api_key_env="KEY", max_tokens=9, stop=["END"], params=params), call
    )
    with anthropic.Anthropic(base_url=server.url, api_key="sk-for-the-stub") as sdk:
        sdk.messages.create(
            model="claude",
            max_tokens=9,
            stop_sequences=["END"],
            system="Be brief.",
            messages=[{"role": role, "content": content} for role, content in turns],
            tools=[
                {"name": "f", "description": "Finds.", "input_schema": schema()},
                {"name": "g", "input_schema": {"type": "object"}},
            ],
            output_config={"effort": "low", "format": {"type": "json_schema", "schema": schema()}},
        )
    ours, theirs = server.requests
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    for header in ("anthropic-version", "content-type"):
        assert ours.headers[header] == theirs.headers[header]
    # The API takes a key in either header. Compatible servers know the documented one.
    assert ours.headers["x-api-key"] == theirs.headers["authorization"].removeprefix("Bearer ")


async def test_only_the_required_cap_is_sent_unasked(server):
    server.script = [message(TEXT)]
    await ask_once(target(server, base_url=server.base_url))
    [request] = server.requests
    assert (request.path, set(request.body)) == (
        "/v1/messages",
        {"model", "max_tokens", "messages"},
    )


@pytest.mark.parametrize("settings", [{"temperature": 0}, {"params": {"top_k": 1}}])
async def test_sampling_is_sent_under_the_last_version_that_takes_it(server, settings):
    server.script = [message(TEXT)]
    await ask_once(target(server, **settings))
    assert server.requests[0].headers["anthropic-version"] == "2023-06-01"


@pytest.mark.parametrize(
    ("reply", "status", "output"),
    [
        (message(THINKING, TEXT, {"type": "redacted_thinking", "data": "x"}, TEXT), "ok", "4242"),
        (message(TEXT, stop="max_tokens"), "truncated", "42"),
        (message(THINKING, stop="max_tokens"), "empty", ""),
        (message(stop="refusal"), "blocked", ""),
        (message(TEXT, stop="schema_enforcement_failed"), "error", ""),
    ],
)
async def test_replies(server, reply, status, output):
    server.script = [reply]
    answer = await ask_once(target(server, retries=0))
    assert (answer.status, answer.output, answer.usage) == (status, output, Usage(20, 0, 0, 5))


async def test_tool_calls_model_and_cache_counts_are_kept(server):
    use = {"type": "tool_use", "id": "1", "name": "f", "input": {"a": 1}}
    server.script = [message(use, cache_read_input_tokens=80, cache_creation_input_tokens=7)]
    answer = await ask_once(target(server))
    assert (answer.status, answer.model) == ("ok", "claude-dated")
    assert (answer.tool_calls, answer.usage) == ((ToolCall("f", {"a": 1}),), Usage(20, 80, 7, 5))


async def test_overload_and_a_gateways_bare_429_throttle(server):
    server.script, pacer = [error(529), error(429), message(TEXT)], RecordingPacer()
    assert (await ask_once(target(server), pacer=pacer)).attempts == 3
    assert [failure.kind for _, failure in pacer.settled[:2]] == ["throttled", "throttled"]


async def test_the_monthly_cap_stops_the_target_behind_a_gateway_too(server):
    server.script = [error(429, type="rate_limit_error")]
    with pytest.raises(CallFailed, match="quota"):
        await ask_once(target(server))
    assert len(server.requests) == 1


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/messages"])
async def test_a_base_url_works_with_or_without_a_version(server, path):
    server.script = [message(TEXT)]
    await ask_once(target(server) | {"base_url": server.url + path})
    assert server.requests[0].path == "/v1/messages"


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (Response(429, {}, b"{}"), "fatal"),
        (Response(429, {"retry-after": "3"}, b"{}"), "throttled"),
        (Response(429, {"retry-after-ms": "30"}, b"{}"), "throttled"),
        (Response(400, {}, b"You have reached your specified API usage limits"), "fatal"),
        (Response(400, {}, b"prompt is too long"), "permanent"),
        (Response(404, {}, b"model: claud"), "fatal"),
    ],
)
def test_anthropics_own_errors(response, kind):
    with pytest.raises(CallFailed) as raised:
        Anthropic(AnthropicTarget(model="claude")).read_error(response)
    assert raised.value.kind == kind
