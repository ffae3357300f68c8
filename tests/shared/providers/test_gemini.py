import json

import pytest
from google import genai
from google.genai import types

from calibrant.shared.cases import Tool
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.providers.base import CallFailed
from calibrant.shared.rows import ToolCall, Usage
from tests.support.providers import RecordingPacer, Reply, ask_once, call_of, error

SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}}}
TEXT = {"text": "42"}
THOUGHT = {"text": "41?", "thought": True}
RETRY = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "45.8s"}


def official(reply):
    types.GenerateContentResponse.model_validate_json(json.dumps(reply))
    return reply


def generated(*parts, finish="STOP", **usage):
    content = {"content": {"role": "model", "parts": list(parts)}} if parts else {}
    return official(
        {
            "candidates": [{"finishReason": finish, **content}],
            "usageMetadata": {"promptTokenCount": 100, **usage},
            "modelVersion": "gemini-dated",
        }
    )


def quota(name):
    return error(429, details=[{"violations": [{"quotaId": name}]}, RETRY])


def target(server, **settings):
    return {"kind": "gemini", "base_url": server.url, "model": "gemini", **settings}


def spelled_alike(value):
    """The API reads `a_b` as `aB`, and the SDK sends some of each."""
    if isinstance(value, dict):
        return {k.replace("_", "").lower(): spelled_alike(v) for k, v in value.items()}
    return [spelled_alike(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize(("path", "version"), [("", "v1beta"), ("/v1", "v1")])
async def test_the_request_is_the_one_the_sdk_sends(server, monkeypatch, path, version):
    monkeypatch.setenv("KEY", "key-for-the-stub")
    server.script = [generated(TEXT)]
    turns = [("system", "Be brief."), ("user", "Olá"), ("assistant", "Oi"), ("user", "x^{{2}}")]
    call = call_of(
        messages=tuple(ChatMessage(*turn) for turn in turns),
        tools=(Tool("f", "Finds.", SCHEMA),),
        reply_schema=SCHEMA,
    )
    sampling = {"temperature": 0, "top_p": 0.5, "seed": 0}
    params = {"generationConfig": {"thinkingConfig": {"thinkingBudget": 0}}}
    settings = target(server, api_key_env="KEY", max_tokens=9, stop=["END"], params=params)
    await ask_once(settings | sampling | {"base_url": server.url + path}, call)
    declaration = {"name": "f", "description": "Finds.", "parameters_json_schema": SCHEMA}
    options = {"base_url": server.url, "api_version": version}
    with genai.Client(api_key="key-for-the-stub", http_options=options) as sdk:
        sdk.models.generate_content(
            model="gemini",
            contents=[
                {"role": role, "parts": [{"text": text}]}
                for role, text in [("user", "Olá"), ("model", "Oi"), ("user", "x^{{2}}")]
            ],
            config=types.GenerateContentConfig(
                system_instruction=types.Content(parts=[{"text": "Be brief."}]),
                tools=[{"function_declarations": [declaration]}],
                max_output_tokens=9,
                stop_sequences=["END"],
                response_mime_type="application/json",
                response_json_schema=SCHEMA,
                thinking_config={"thinking_budget": 0},
                **sampling,
            ),
        )
    ours, theirs = server.requests
    assert (ours.path, spelled_alike(ours.body)) == (theirs.path, spelled_alike(theirs.body))
    for header in ("x-goog-api-key", "content-type"):
        assert ours.headers[header] == theirs.headers[header]


@pytest.mark.parametrize(
    ("given", "root"),
    [
        ("/", "/v1beta"),
        ("/v1/", "/v1"),
        ("/v1alpha", "/v1alpha"),
        ("/v1beta/models/", "/v1beta"),
        ("/gateway/google", "/gateway/google/v1beta"),
    ],
)
async def test_a_base_url_works_with_or_without_a_version(server, given, root):
    server.script = [generated(TEXT)]
    await ask_once(target(server, base_url=server.url + given))
    assert server.requests[0].path == f"{root}/models/gemini:generateContent"


async def test_unset_parameters_are_not_sent(server):
    server.script = [generated(TEXT)]
    await ask_once(target(server, base_url=f"{server.url}/v1beta", model="models/gemini"))
    [request] = server.requests
    assert request.path == "/v1beta/models/gemini:generateContent"
    assert set(request.body) == {"contents"}


@pytest.mark.parametrize(
    ("reply", "status", "output"),
    [
        (generated(THOUGHT, TEXT, TEXT), "ok", "4242"),
        (generated(TEXT, finish="MAX_TOKENS"), "truncated", "42"),
        (generated(THOUGHT, finish="MAX_TOKENS"), "empty", ""),
        (generated(finish="MALFORMED_FUNCTION_CALL"), "error", ""),
        (generated(finish="SAFETY"), "blocked", ""),
        (generated(TEXT, finish="RECITATION"), "blocked", "42"),
        (generated(TEXT, finish="OTHER"), "error", ""),
        (official({"promptFeedback": {"blockReason": "OTHER"}}), "blocked", ""),
        (official({}), "error", ""),
    ],
)
async def test_replies(server, reply, status, output):
    server.script = [reply]
    answer = await ask_once(target(server))
    assert (answer.status, answer.output) == (status, output)


async def test_tool_calls_are_kept_and_thoughts_count_as_output(server):
    counts = {"candidatesTokenCount": 10, "thoughtsTokenCount": 90, "cachedContentTokenCount": 80}
    part = {"functionCall": {"name": "f", "args": {"a": 1}}}
    server.script = [generated(part, toolUsePromptTokenCount=3, **counts)]
    answer = await ask_once(target(server))
    assert (answer.status, answer.model) == ("ok", "gemini-dated")
    assert (answer.tool_calls, answer.usage) == ((ToolCall("f", {"a": 1}),), Usage(23, 80, 0, 100))


async def test_the_wait_in_the_body_is_honoured(server):
    server.script, pacer = [quota("RequestsPerMinute"), generated(TEXT)], RecordingPacer()
    assert (await ask_once(target(server), pacer=pacer)).output == "42"
    assert pacer.pauses == [45.8]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (quota("RequestsPerDayPerProject"), "quota"),
        (Reply([quota("RequestsPerDay").body], 429), "quota"),
        (error(400, details=[{"reason": "API_KEY_INVALID"}]), "key"),
    ],
)
async def test_a_daily_quota_or_a_bad_key_stops_the_target(server, reply, words):
    server.script = [reply]
    with pytest.raises(CallFailed, match=f"{words}.*it went wrong"):
        await ask_once(target(server))
    assert len(server.requests) == 1
