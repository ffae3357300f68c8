import json
from typing import NamedTuple

import anthropic
import msgspec
import openai
import pytest
from anthropic.types import RawMessageStreamEvent
from google import genai
from google.genai.types import GenerateContentResponse
from msgspec import UNSET
from msgspec.structs import replace
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from calibrant.shared.providers.anthropic import Anthropic
from calibrant.shared.providers.base import CallFailed
from calibrant.shared.providers.gemini import Gemini
from calibrant.shared.providers.openai import OpenAI
from calibrant.shared.providers.responses import Responses
from calibrant.shared.providers.stopwatch import Stopwatch
from calibrant.shared.providers.streams import base, events
from calibrant.shared.providers.streams.events import EventParser
from calibrant.shared.rows import Faults, ToolCall, Usage
from calibrant.shared.suite.targets import AnyTarget
from tests.support.providers import RecordingPacer, Reply, ask_once, asker, completion, error
from tests.support.streams import DONE, as_asked, chunk, events_of, response, sse, streamed

TEXT = 'Olá, "42" 🙂\r\n\ndata: [DONE]\u2028'
ARGUMENTS = [{"city": "São Paulo", "days": [1, 2]}, {}]
CALLS = tuple(ToolCall("f", arguments) for arguments in ARGUMENTS)


def chat(text, calls=()):
    functions = [{"name": "f", "arguments": json.dumps(arguments)} for arguments in calls]
    made = [{"id": f"c{n}", "type": "function", "function": f} for n, f in enumerate(functions)]
    return completion(text, reasoning_content="41?", tool_calls=made)


def responses(text, calls=()):
    made = [
        {"type": "function_call", "id": f"f{n}", "call_id": f"c{n}", "name": "f"}
        | {"arguments": json.dumps(arguments)}
        for n, arguments in enumerate(calls)
    ]
    return response({"type": "reasoning", "id": "r", "summary": []}, text, *made)


def messages(text, calls=()):
    content = [
        {"type": "thinking", "thinking": "41?", "signature": "s"},
        {"type": "text", "text": text},
        *({"type": "tool_use", "id": "c", "name": "f", "input": given} for given in calls),
    ]
    usage = {"input_tokens": 20, "cache_read_input_tokens": 80, "output_tokens": 5}
    head = {"id": "m", "type": "message", "role": "assistant", "model": "claude-dated"}
    return head | {"content": content, "stop_reason": "end_turn", "usage": usage}


def contents(text, calls=()):
    parts = [{"text": "41?", "thought": True}, {"text": text}]
    parts += [{"functionCall": {"name": "f", "args": given}} for given in calls]
    return {
        "candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": 9,
            "candidatesTokenCount": 4,
            "thoughtsTokenCount": 2,
        },
        "modelVersion": "gemini-dated",
    }


ASKED = [{"role": "user", "content": "What is 6 x 7?"}]


def chat_by_sdk(server):
    options = {"stream_options": {"include_usage": True}}
    with (
        openai.OpenAI(base_url=server.base_url, api_key="k") as sdk,
        sdk.chat.completions.stream(model="stub-model", messages=ASKED, **options) as stream,
    ):
        return stream.get_final_completion().choices[0].message.content


def responses_by_sdk(server):
    with (
        openai.OpenAI(base_url=server.base_url, api_key="k") as sdk,
        sdk.responses.stream(model="stub-model", input=ASKED, store=False) as stream,
    ):
        return stream.get_final_response().output_text


def messages_by_sdk(server):
    with (
        anthropic.Anthropic(base_url=server.url, api_key="k") as sdk,
        sdk.messages.stream(model="stub-model", max_tokens=4096, messages=ASKED) as stream,
    ):
        return stream.get_final_text()


def contents_by_sdk(server):
    options = {"base_url": server.url, "api_version": "v1"}
    with genai.Client(api_key="k", http_options=options) as sdk:
        stream = sdk.models.generate_content_stream(model="stub-model", contents="What is 6 x 7?")
        parts = [part for each in stream for part in each.parts or ()]
    return "".join(part.text or "" for part in parts if not part.thought)


class Api(NamedTuple):
    settings: dict
    adapter: type
    reply: object
    event_type: object
    by_sdk: object
    preamble: int
    """How many of its events come before the first token."""
    overloaded: object

    def target(self, server, **settings):
        return server.target(**{"stream": True, **self.settings, **settings})


APIS = {
    "chat": Api(
        *({}, OpenAI, chat, ChatCompletionChunk, chat_by_sdk, 1),
        {"error": {"code": 429, "message": "too busy"}},
    ),
    "responses": Api(
        *({"api": "responses"}, Responses, responses, ResponseStreamEvent, responses_by_sdk, 5),
        {"type": "error", "code": "rate_limit_exceeded", "message": "too busy"},
    ),
    "anthropic": Api(
        *({"kind": "anthropic"}, Anthropic, messages, RawMessageStreamEvent, messages_by_sdk, 4),
        {"type": "error", "error": {"type": "rate_limit_error", "message": "too busy"}},
    ),
    "gemini": Api(
        *({"kind": "gemini"}, Gemini, contents, GenerateContentResponse, contents_by_sdk, 0),
        json.dumps({"error": {"code": 429, "message": "too busy"}}, indent=2).encode(),
    ),
}


@pytest.fixture(params=APIS)
def api(request):
    return APIS[request.param]


def untimed(answer):
    return replace(answer, latency_ms=None, first_token_ms=UNSET)


async def test_the_sdk_sends_the_same_request_and_reads_the_same_text(server, api):
    sent, official = events_of(api.reply(TEXT, ARGUMENTS)), TypeAdapter(api.event_type)
    for event in sent:
        if event not in (DONE, {"type": "ping"}):
            official.validate_json(json.dumps(event))
    server.script = [streamed(sent)]
    assert (await ask_once(api.target(server))).output == api.by_sdk(server) == TEXT
    ours, theirs = server.requests
    assert (ours.path, ours.body) == (theirs.path, theirs.body)


async def test_a_stream_gives_the_answer_that_the_plain_call_does(server, api):
    server.script = lambda request: as_asked(request, api.reply(TEXT, ARGUMENTS))
    plain = await ask_once(api.target(server, stream=False))
    answer = await ask_once(api.target(server))
    assert (plain.status, plain.output, plain.tool_calls) == ("ok", TEXT, CALLS)
    assert plain.usage.output
    assert untimed(answer) == untimed(plain)
    assert plain.first_token_ms is UNSET
    assert 0 <= answer.first_token_ms <= answer.latency_ms


def test_the_clock_stops_at_the_first_token_and_not_at_the_first_event(api, monkeypatch):
    now = 0
    monkeypatch.setattr(base, "perf_counter", lambda: now)
    stream = api.adapter.stream()
    for event in events_of(api.reply(TEXT)):
        now += 1
        stream.feed(sse(event))
    assert stream.first_token_ms == 1000 * (api.preamble + 1)


async def test_a_call_that_was_suspended_has_no_time_to_its_first_token(server, monkeypatch):
    monkeypatch.setattr(Stopwatch, "slept", lambda _: True)
    server.script = [streamed(events_of(chat("42")))]
    answer = await ask_once(server.target(stream=True))
    assert (answer.output, answer.latency_ms, answer.first_token_ms) == ("42", None, UNSET)


@pytest.mark.parametrize("then", ["end", "reset"])
async def test_a_stream_that_stops_anywhere_short_of_its_close_is_no_answer(server, api, then):
    wire = [sse(event) for event in events_of(api.reply("42 or so")) if event != DONE]
    async with asker(api.target(server, retries=0)) as put:
        for count, following in enumerate(wire):
            for rest in (b"", following[:3], following[:-4]):
                server.script = [streamed([*wire[:count], rest], then)]
                answer = await put()
                assert (answer.status, answer.output) == ("error", ""), (count, rest)
                assert (answer.faults, answer.first_token_ms) == (Faults(provider_errors=1), UNSET)


async def test_a_retry_starts_afresh_and_the_broken_attempts_tokens_count(server):
    sent = events_of(messages("42"))
    server.script = [streamed(sent[:-2]), streamed(sent)]
    answer = await ask_once(server.target(kind="anthropic", stream=True))
    assert (answer.output, answer.attempts, answer.usage) == ("42", 2, Usage(40, 160, 0, 6))


async def test_an_error_event_is_the_failure_that_it_names(server, api):
    *body, last = events_of(api.reply("41"))
    server.script = [
        streamed([*body, api.overloaded, b"\n", last]),
        streamed(events_of(api.reply("42"))),
    ]
    pacer = RecordingPacer()
    assert (await ask_once(api.target(server), pacer=pacer)).output == "42"
    failure = pacer.settled[0][1]
    assert (failure.kind, str(failure)) == ("throttled", "HTTP 429: too busy")


@pytest.mark.parametrize(
    ("event", "words"),
    [
        (b"data: {broken\n\n", "unreadable event"),
        (b"data: [1]\n\n", "unreadable event"),
        (chunk({"content": 4}), "unreadable event"),
        (b"event: error\ndata: out of memory\n\n", "out of memory"),
        (chunk(choices=[{"error": {"code": 502, "message": "upstream"}}]), "upstream"),
        (DONE, "without its closing event"),
    ],
)
async def test_an_event_that_is_wrong_is_not_passed_over(server, event, words):
    server.script = [streamed([chunk({"content": "4"}), event, chunk(finish="stop"), DONE])]
    answer = await ask_once(server.target(stream=True))
    assert (answer.status, answer.output, answer.attempts) == ("error", "", 3)
    assert words in answer.error


async def test_a_stream_that_stalls_times_out(server):
    server.script = [streamed([chunk({"content": "4"})], "hang")]
    answer = await ask_once(server.target(stream=True, timeout_s=0.1, retries=0))
    assert (answer.status, answer.output) == ("timeout", "")


async def test_a_connection_left_open_after_the_close_does_not_hold_the_answer(server):
    server.script = [streamed(events_of(chat("42")), "hang")]
    assert (await ask_once(server.target(stream=True, retries=0))).output == "42"


async def test_one_connection_serves_stream_after_stream(server, api):
    server.script = [streamed([*events_of(api.reply("42")), 0.001])]
    async with asker(api.target(server)) as put:
        assert [(await put()).output for _ in range(5)] == ["42"] * 5
    assert len({request.port for request in server.requests}) < 5


@pytest.mark.parametrize(
    ("reason", "status"),
    [("length", "truncated"), ("content_filter", "blocked"), ("abort", "error")],
)
async def test_a_streams_finish_reason_is_read_like_any_other(server, reason, status):
    server.script = [streamed(events_of(completion("4", finish=reason)))]
    answer = await ask_once(server.target(stream=True, retries=0))
    assert (answer.status, answer.finish_reason) == (status, reason)
    assert answer.usage == Usage(10, 0, 0, 5)


async def test_a_streamed_refusal_and_a_blocked_prompt_are_blocked(server):
    server.script = [streamed(events_of(completion(None, refusal="I can't.")))]
    answer = await ask_once(server.target(stream=True))
    assert (answer.status, answer.output) == ("blocked", "I can't.")
    server.script = [streamed([{"promptFeedback": {"blockReason": "MODEL_ARMOR"}}])]
    answer = await ask_once(server.target(kind="gemini", stream=True))
    assert (answer.status, answer.finish_reason) == ("blocked", "MODEL_ARMOR")


async def test_an_error_before_the_stream_is_read_as_ever(server, api):
    server.script = [error(401)]
    with pytest.raises(CallFailed, match=r"key.*it went wrong"):
        await ask_once(api.target(server))


async def test_a_server_that_does_not_stream_answers_without_a_first_token(server, api):
    server.script = [Reply(json.dumps(api.reply(TEXT), indent=1).encode())]
    answer = await ask_once(api.target(server))
    assert (answer.status, answer.output, answer.first_token_ms) == ("ok", TEXT, UNSET)


async def test_a_secret_that_comes_in_pieces_is_redacted(server, api, monkeypatch):
    monkeypatch.setenv("KEY", "sk-for-the-stub")
    server.script = [
        streamed(events_of(api.reply("It is sk-for-the-stub.", [{"key": "sk-for-the-stub"}]))),
        streamed([{"error": {"message": "sk-for-the-stub is unwell"}}]),
    ]
    async with asker(api.target(server, api_key_env="KEY")) as put:
        answer, failure = await put(), await put()
    assert (answer.output, failure.error) == ("It is [redacted].", "HTTP 502: [redacted] is unwell")
    assert answer.tool_calls == (ToolCall("f", {"key": "[redacted]"}),)


async def test_the_size_limit_is_on_the_reply_and_not_on_its_wrapping(server, api, monkeypatch):
    monkeypatch.setattr(base, "LARGEST_REPLY", 1500)
    fitting = streamed(events_of(api.reply("x" * 300)))
    assert sum(map(len, fitting.parts)) > 1500
    server.script = [fitting, streamed(events_of(api.reply("x" * 1600))[:-1], "hang")]
    async with asker(api.target(server)) as put:
        assert (await put()).output == "x" * 300
        answer = await put()
    assert (answer.status, answer.attempts) == ("error", 1)
    assert "the reply is over" in answer.error


@pytest.mark.parametrize("part", [b"data: " + b"x" * 99, b"data: x\n", b"x\n", b": waiting\n\n"])
async def test_a_stream_that_runs_away_is_cut_off(server, part, monkeypatch):
    monkeypatch.setattr(events, "LARGEST_REPLY", 1000)
    monkeypatch.setattr(base, "LARGEST_STREAM", 9000)
    server.script = [streamed([part * 1000], "hang")]
    answer = await ask_once(server.target(stream=True))
    assert (answer.status, answer.attempts) == ("error", 1)
    assert "is over" in answer.error


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [1, 2, 7, 1000])
def test_events_are_the_same_however_their_bytes_arrive(end, size):
    lines = ["\ufeffdata: á", "data:🙂", "", ": waiting", "", "id: 1", "event: e", "data: b"]
    wire, parser = end.join(lines).encode(), EventParser()
    found = [e for at in range(0, len(wire), size) for e in parser.feed(wire[at : at + size])]
    assert [*found, *parser.finish()] == [(b"", "á\n🙂".encode()), (b"e", b"b")]
    assert not parser.stray


async def from_deltas(server, *deltas):
    server.script = [streamed([*map(chunk, deltas), chunk(finish="stop"), DONE])]
    return await ask_once(server.target(stream=True, price={"input": 1, "output": 1}))


async def test_the_halves_of_a_character_are_joined_and_no_usage_is_no_cost(server):
    answer = await from_deltas(server, *({"content": half} for half in "\ud83d\ude42\ud83d"))
    assert (answer.output, answer.usage, answer.cost_usd) == ("🙂\ufffd", None, None)


async def test_mistrals_thinking_parts_are_skipped(server):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "41?"}]}
    parts = [thinking, {"type": "text", "text": "4"}]
    assert (await from_deltas(server, {"content": parts}, {"content": "2"})).output == "42"


def piece(arguments, name=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


@pytest.mark.parametrize(
    "deltas",
    [
        [piece('{"a":', "f", index=0), piece("{}", "g", index=1), piece("{}}", index=0)],
        [piece('{"a":{}}', "f", index=0, id="1"), piece("", "g", index=0, id="2")],
        [piece('{"a":{}}', "f"), piece("{}", "g")],
        [piece('{"a":', "f", id="1"), piece("{}}", "f", id="1"), piece({}, "g", id="1")],
    ],
    ids=["interleaved", "one-index", "no-index", "repeated-name"],
)
async def test_parallel_calls_stay_apart(server, deltas):
    answer = await from_deltas(server, *deltas)
    assert answer.tool_calls == (ToolCall("f", {"a": {}}), ToolCall("g", {}))


async def test_only_the_first_choice_is_read(server):
    other = chunk(choices=[{"index": 1, "delta": {"content": "1"}, "finish_reason": "length"}])
    server.script = [streamed([chunk({"content": "4"}, "stop"), other, DONE])]
    answer = await ask_once(server.target(stream=True))
    assert (answer.status, answer.output) == ("ok", "4")


COUNTED = {"usage": completion()["usage"]}


@pytest.mark.parametrize(
    ("ending", "then", "output"),
    [
        ([chunk(finish="stop"), chunk(choices=[], **COUNTED)], "end", "42"),
        ([chunk(finish="stop", **COUNTED)], "end", "42"),
        ([chunk(finish="stop", **COUNTED)], "reset", ""),
        ([chunk(**COUNTED), chunk(finish="stop")], "end", ""),
    ],
)
async def test_without_done_the_final_usage_and_a_clean_end_close_it(server, ending, then, output):
    server.script = [streamed([chunk({"content": "42"}), *ending], then)]
    answer = await ask_once(server.target(stream=True, retries=0))
    assert (answer.status, answer.output) == ("ok" if output else "error", output)


async def test_a_server_that_refuses_stream_options_is_asked_without(server):
    refusal = error(422, "body.stream_options: Extra inputs are not permitted")
    whole = streamed(events_of(chat("42")))
    server.script = lambda request: refusal if "stream_options" in request.body else whole
    async with asker(server.target(stream=True, retries=0)) as put:
        assert [(await put()).output for _ in range(2)] == ["42", "42"]
    assert ["stream_options" in r.body for r in server.requests] == [True, False, False]


async def test_a_closing_event_need_not_repeat_the_items(server):
    *body, last = events_of(responses("42"))
    server.script = [streamed([*body, last | {"response": last["response"] | {"output": None}}])]
    assert (await ask_once(server.target(api="responses", stream=True))).output == "42"


@pytest.mark.parametrize("stream", [False, True])
def test_params_cannot_contradict_the_setting(server, stream):
    with pytest.raises(msgspec.ValidationError, match="remove `stream` from `params`"):
        msgspec.convert(server.target(stream=stream, params={"stream": not stream}), AnyTarget)
