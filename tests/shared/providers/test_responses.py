import msgspec
import openai
import pytest
from openai.types.responses import Response, ResponseInputItem
from pydantic import TypeAdapter

from calibrant.shared.cases import Tool
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.hashing import digest
from calibrant.shared.providers.base import CallFailed, to_keep
from calibrant.shared.rows import Answer, ToolCall, Usage
from calibrant.shared.suite.targets import AnyTarget
from tests.support.providers import RecordingPacer, ask_once, asker, call_of, error
from tests.support.streams import as_asked, output_message, response

SCHEMA = {"type": "object", "properties": {}, "additionalProperties": False}
THOUGHT = {
    "type": "reasoning",
    "id": "rs_1",
    "summary": [{"type": "summary_text", "text": "41?"}],
    "encrypted_content": "sealed",
}
ASIDE = output_message("Is it 41?", phase="commentary")
REFUSAL = output_message("", content=[{"type": "refusal", "refusal": "I can't."}])


def function(n, arguments='{"a": 1}'):
    ids = {"id": f"fc_{n}", "call_id": f"call_{n}"}
    return {"type": "function_call", "name": "f", "arguments": arguments, **ids}


def incomplete(reason, *output):
    return response(*output, status="incomplete", incomplete_details={"reason": reason})


def failed(code):
    return response("4", status="failed", error={"code": code, "message": "it went wrong"})


def target(server, **settings):
    return server.target(api="responses", **settings)


async def test_the_request_is_the_one_the_sdk_sends(server, monkeypatch):
    monkeypatch.setenv("KEY", "sk-for-the-stub")
    server.script = [response("42")]
    turns = [("system", "Be brief."), ("user", "Olá"), ("assistant", "Oi"), ("user", "x^{{2}}")]
    call = call_of(
        messages=tuple(ChatMessage(*turn) for turn in turns),
        tools=(Tool("f", "Finds.", SCHEMA), Tool("g")),
        reply_schema=SCHEMA,
    )
    params = {"reasoning": {"effort": "low"}, "text": {"verbosity": "low"}}
    settings = {"temperature": 0, "top_p": 0.5}
    await ask_once(target(server, api_key_env="KEY", max_tokens=9, params=params, **settings), call)
    tool = {"type": "function", "strict": False}
    with openai.OpenAI(base_url=server.base_url, api_key="sk-for-the-stub") as sdk:
        sdk.responses.create(
            model="stub-model",
            input=[{"role": role, "content": content} for role, content in turns],
            tools=[
                tool | {"name": "f", "description": "Finds.", "parameters": SCHEMA},
                tool | {"name": "g", "parameters": {"type": "object", "properties": {}}},
            ],
            text={
                "format": {
                    "type": "json_schema",
                    "name": "reply",
                    "schema": SCHEMA,
                    "strict": True,
                },
                "verbosity": "low",
            },
            include=["reasoning.encrypted_content"],
            reasoning={"effort": "low"},
            max_output_tokens=9,
            store=False,
            **settings,
        )
    ours, theirs = server.requests
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert ours.headers["authorization"] == theirs.headers["authorization"]


async def test_nothing_is_stored_unless_params_say_so(server):
    server.script = [response("42")]
    await ask_once(target(server))
    await ask_once(target(server, params={"store": True}))
    assert set(server.requests[0].body) == {"model", "input", "store"}
    assert [request.body["store"] for request in server.requests] == [False, True]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("reply", "status", "output", "reason"),
    [
        (response(THOUGHT, "42"), "ok", "42", "completed"),
        (response(ASIDE, output_message("42", phase="final_answer")), "ok", "42", "completed"),
        (response(ASIDE, function(1)), "ok", "Is it 41?", "completed"),
        (response(ASIDE), "empty", "", "completed"),
        (response(REFUSAL), "blocked", "I can't.", "completed"),
        (incomplete("max_output_tokens", "4"), "truncated", "4", "max_output_tokens"),
        (incomplete("max_output_tokens", THOUGHT), "empty", "", "max_output_tokens"),
        (incomplete("content_filter", "Ho"), "blocked", "Ho", "content_filter"),
        (incomplete(None, "4"), "truncated", "4", "incomplete"),
        (failed("bio_policy"), "blocked", "", "bio_policy"),
        (failed("server_error"), "error", "", "failed"),
    ],
)
async def test_replies(server, stream, reply, status, output, reason):
    Response.model_validate(reply, strict=True)
    server.script = lambda request: as_asked(request, reply)
    answer = await ask_once(target(server, retries=0, stream=stream))
    assert (answer.status, answer.output, answer.finish_reason) == (status, output, reason)
    assert answer.usage == Usage(20, 80, 0, 50)


@pytest.mark.parametrize(("cap", "status"), [(50, "truncated"), (51, "ok")])
async def test_a_completed_reply_that_used_its_whole_cap_is_truncated(server, cap, status):
    server.script = [response("4")]
    assert (await ask_once(target(server, max_tokens=cap))).status == status


async def test_a_reply_that_thought_up_to_its_cap_names_the_setting(server):
    server.script = [incomplete("max_output_tokens", THOUGHT)]
    assert "`max_tokens` from 64" in (await ask_once(target(server, max_tokens=64))).error


@pytest.mark.parametrize(
    "reply", [{}, {"choices": []}, response("4", status="cancelled"), response(status="queued")]
)
async def test_what_is_no_finished_response_is_no_answer(server, reply):
    server.script = [reply]
    assert (await ask_once(target(server))).status == "error"


async def test_a_rate_limit_inside_a_reply_throttles_and_a_spent_quota_stops(server):
    server.script, pacer = [failed("rate_limit_exceeded"), response("42")], RecordingPacer()
    assert (await ask_once(target(server), pacer=pacer)).output == "42"
    assert pacer.settled[0][1].kind == "throttled"
    server.script = [error(429, type="insufficient_quota")]
    with pytest.raises(CallFailed, match="quota"):
        await ask_once(target(server))


@pytest.mark.parametrize("stream", [False, True])
async def test_reasoning_and_calls_go_back_with_their_results(server, stream, monkeypatch):
    monkeypatch.setenv("KEY", "sk-for-the-stub")
    items = [THOUGHT, ASIDE, function(1), function(2, '{"a')]
    replies = [response(*items), response("42")]
    server.script = lambda request: as_asked(request, replies[request.number])
    async with asker(target(server, stream=stream, api_key_env="KEY")) as put:
        first = await put(call_of(tools=(Tool("f"),), later=()))
        assert first.tool_calls == (ToolCall("f", {"a": 1}), ToolCall("f", '{"a'))
        texts = zip(first.turn.call_ids, ["6", "Error: broken JSON"], strict=True)
        results = [ChatMessage("tool", text, tool_call_id=call) for call, text in texts]
        later = (first.turn, *results, ChatMessage("user", "Well?"))
        assert (await put(call_of(tools=(Tool("f"),), later=later))).output == "42"
    sent = server.requests[1].body["input"]
    assert sent == [
        {"role": "user", "content": "What is 6 x 7?"},
        *items[:3],
        function(2, r'{"invalid_arguments":"{\"a"}'),
        {"type": "function_call_output", "call_id": "call_1", "output": "6"},
        {"type": "function_call_output", "call_id": "call_2", "output": "Error: broken JSON"},
        {"role": "user", "content": "Well?"},
    ]
    TypeAdapter(list[ResponseInputItem]).validate_python(sent, strict=True)
    assert type(to_keep(first)) is Answer
    assert b"sealed" not in msgspec.json.encode(to_keep(first))


async def test_a_model_that_does_not_reason_is_no_longer_asked_for_its_reasoning(server):
    refusal = error(400, "Encrypted content is not supported with this model.", param="include")
    server.script = lambda request: refusal if "include" in request.body else response("42")
    async with asker(target(server, retries=0)) as put:
        answers = [await put(call_of(tools=(Tool("f"),))) for _ in range(2)]
    assert [answer.output for answer in answers] == ["42", "42"]
    assert ["include" in request.body for request in server.requests] == [True, False, False]
    own = target(server, params={"include": ["reasoning.encrypted_content"]})
    assert (await ask_once(own)).status == "error"


async def test_a_server_that_refuses_schemas_can_still_judge(server):
    server.script = lambda request: error(400) if "text" in request.body else response("{}")
    assert (await ask_once(target(server), call_of(reply_schema=SCHEMA))).output == "{}"


@pytest.mark.parametrize("setting", [{"seed": 0}, {"stop": ["END"]}])
def test_a_setting_that_the_api_lacks_is_refused(server, setting):
    with pytest.raises(msgspec.ValidationError, match=f"takes no `{next(iter(setting))}`"):
        msgspec.convert(target(server, **setting), AnyTarget)


def test_only_a_change_of_api_changes_a_cache_key():
    def key(**settings):
        model = msgspec.convert({"kind": "openai", "model": "m", **settings}, AnyTarget)
        return digest([model.identity(), call_of()])

    question = "What is 6 x 7?"
    messages = [{"role": "user", "content": question}]
    call = {"id": "c1", "input": question, "messages": messages, "tools": [], "reply_schema": None}
    assert key() == key(api="chat", stream=True) == digest([{"kind": "openai", "model": "m"}, call])
    assert key(api="responses") != key()
