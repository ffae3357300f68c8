import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import UNSET
from msgspec.structs import replace
from opentelemetry.sdk.trace import SpanLimits

from calibrant.shared.rows import ToolCall, Usage
from calibrant.shared.traces.episode import episode_of
from calibrant.shared.traces.spans import Event
from calibrant.shared.traces.traced import Traced, Unread
from calibrant.shared.usage import SEVERAL_MODELS
from tests.support.otlp import Tracing
from tests.support.spans import ASK, call, llm, root, span, tool
from tests.support.traces import calling, chat, result, taken, text

CHAT = {"gen_ai.operation.name": "chat"}
STEP = calling(("c", "price", {"item": "tea"}))
STRUCTURED = {"gen_ai.input.messages": [ASK], "gen_ai.output.messages": [STEP]}
ARGUMENTS = '{"item": "tea"}'
CALLS = json.dumps([{"id": "c", "function": {"name": "price", "arguments": ARGUMENTS}}])
BLOCKS = json.dumps([{"toolUse": {"toolUseId": "c", "name": "price", "input": {"item": "tea"}}}])
ASKED = Event("gen_ai.user.message", {"content": "Price?"})
OUT = "llm.output_messages.0.message"
SHAPES = {
    "structured": (CHAT | STRUCTURED, ()),
    "details event": (CHAT, (Event("gen_ai.client.inference.operation.details", STRUCTURED),)),
    "events": (CHAT, (ASKED, Event("gen_ai.choice", {"message": f'{{"tool_calls": {CALLS}}}'}))),
    "events with blocks": (CHAT, (ASKED, Event("gen_ai.choice", {"message": BLOCKS}))),
    "indexed": (
        {
            "gen_ai.request.model": "m",
            "gen_ai.prompt.0.role": "user",
            "gen_ai.prompt.0.content": "Price?",
            "gen_ai.completion.0.tool_calls.0.name": "price",
            "gen_ai.completion.0.tool_calls.0.arguments": ARGUMENTS,
        },
        (),
    ),
    "OpenInference": (
        llm("Price?", None)
        | {f"{OUT}.tool_calls.0.tool_call.function.name": "price"}
        | {f"{OUT}.tool_calls.0.tool_call.function.arguments": ARGUMENTS},
        (),
    ),
}


def read(*spans):
    return episode_of([root(), *spans])


@pytest.mark.parametrize(("attributes", "events"), SHAPES.values(), ids=SHAPES)
def test_each_convention_gives_the_same_episode(attributes, events):
    traced = read(span("a", 10, attributes, events=events))
    assert traced.case.input == "Price?"
    assert traced.answer.tool_calls == (ToolCall("price", {"item": "tea"}),)


def thinking(*kinds):
    parts = [{"type": kind, "content": "4" if kind == "text" else "5?"} for kind in kinds]
    return chat([ASK], {"role": "assistant", "parts": parts})


def contents(*blocks):
    return {
        f"{OUT}.contents.{n}.message_content.{key}": value
        for n, block in enumerate(blocks)
        for key, value in zip(("type", "text"), block, strict=True)
    }


@pytest.mark.parametrize(
    ("attributes", "output"),
    [
        (thinking("reasoning", "text", "thinking"), "4"),
        (thinking("reasoning"), ""),
        (llm("Price?", "<think>5?</think>4"), "4"),
        (llm("Price?", None) | contents(("reasoning", "5?"), ("text", "4")), "4"),
        (
            llm(
                "Price?", '[{"type": "thinking", "thinking": "5?"}, {"type": "text", "text": "4"}]'
            ),
            "4",
        ),
        (llm("Price?", '[{"reasoning": "cheap"}]'), '[{"reasoning": "cheap"}]'),
        (llm("Price?", '[{"text": "tea", "euros": 4}]'), '[{"text": "tea", "euros": 4}]'),
    ],
)
def test_reasoning_is_not_the_answer(attributes, output):
    answer = read(span("a", 10, attributes)).answer
    assert answer.output == answer.messages[-1].text == output


def test_an_image_is_kept_and_a_path_is_not():
    parts = [{"type": "uri", "modality": "image", "uri": uri} for uri in ("https://x/a", "a.png")]
    [message] = read(call("a", 10, [{"role": "user", "parts": parts}], "4")).case.input
    assert [part.get("text") for part in message["content"]] == [None, "[image]"]


CUT_BY_LENGTH = {"input.mime_type": "application/json", "input.value": '{"messages": [{'}
UNREADABLE = {
    "no_content": [
        llm("Price?", "__REDACTED__"),
        llm("__REDACTED__", "4"),
        chat([ASK], None),
        chat([ASK], {"role": "assistant", "parts": [{"type": "text"}]}),
    ],
    "truncated": [
        chat([ASK], STEP) | {"gen_ai.output.messages": json.dumps([STEP])[:30]},
        llm("Price?", "Tea costs 4 and") | CUT_BY_LENGTH,
        llm("Price?", "4") | {f"{OUT}.tool_calls.1.tool_call.function.name": "price"},
    ],
    "malformed": [
        chat([ASK], {"role": "critic", "parts": []}),
        chat([ASK], {"role": "assistant", "parts": [{"type": "mcp_call"}]}),
        llm("Price?", "4") | {"llm.finish_reason": "tool_calls"},
        CHAT | {"gen_ai.input.messages": "[" * 100_000},
    ],
}


@pytest.mark.parametrize(
    ("reason", "attributes"), [(why, each) for why, every in UNREADABLE.items() for each in every]
)
def test_what_cannot_be_known_is_not_guessed(reason, attributes):
    assert read(span("a", 10, attributes)).reason == reason


def test_a_cut_that_spared_the_messages_does_no_harm():
    assert read(span("a", 10, llm("Price?", "4") | CUT_BY_LENGTH)).answer.output == "4"


def test_dropped_events_matter_only_on_the_agents_spans():
    assert read(call("a", 10, [ASK], "4", dropped_events=1)).reason == "truncated"
    assert read(call("a", 10, [ASK], "4"), span("db", 20, dropped_events=1)).answer.output == "4"


def test_content_on_some_calls_only_is_not_enough():
    unread = read(span("x", 5, chat([], None, content=False)), call("a", 10, [ASK], "4"))
    assert unread.reason == "partial_content"


def counts(prompt, output, **more):
    named = {"input_tokens": prompt, "output_tokens": output, **more}
    return {f"gen_ai.usage.{name}": count for name, count in named.items()}


@pytest.mark.parametrize(
    ("first", "second", "parent", "usage"),
    [
        ((10, 5), (20, 5), counts(30, 10), Usage(input=30, output=10)),
        (None, None, counts(30, 10), Usage(input=30, output=10)),
        ((10, 5), None, counts(30, 10), Usage(input=30, output=10)),
        ((10, 5), None, counts(10, 5), None),
        ((10, 5), None, {}, None),
        ((10, 5), (0, 0), {}, None),
        ((10, 5), (-1, 5), {}, None),
    ],
)
def test_usage_counts_once_and_unknown_is_not_zero(first, second, parent, usage):
    last = call("b", 20, [ASK, STEP, result("c", "4")], "4", usage=second)
    spans = root(parent), call("a", 10, [ASK], STEP, usage=first), last
    assert episode_of(spans).answer.usage == usage


CACHED = {"cache_read.input_tokens": 60, "cache_creation.input_tokens": 30}


@pytest.mark.parametrize(
    ("reported", "usage"),
    [
        (counts(100, 5, **CACHED), Usage(10, 60, 30, 5)),
        (counts(10, 5, total_tokens=105, **CACHED), Usage(10, 60, 30, 5)),
        (counts(10, 5, **CACHED), None),
    ],
)
def test_cached_tokens_are_counted_apart(reported, usage):
    assert read(call("a", 10, [ASK], "4", more=reported)).answer.usage == usage


@pytest.mark.parametrize("parent", ["outer", "root"])
@pytest.mark.parametrize("content", [True, False])
def test_a_call_that_two_instrumentations_wrap_is_one(parent, content):
    inner = span("inner", 11, chat([ASK], text("assistant", "4"), content=content), parent)
    answer = read(span("outer", 10, llm("Price?", "4"), end=20), inner).answer
    assert (len(answer.messages), answer.usage) == (2, Usage(input=10, output=5))


def test_two_calls_side_by_side_are_both_paid_for():
    spans = call("a", 10, [ASK], "4", end=20), call("b", 11, [ASK], "4")
    assert episode_of([root({"output.value": "4"}), *spans]).answer.usage.total == 30


def test_several_models_have_no_one_price():
    other = call("x", 21, [ASK], "4", "t", {"gen_ai.request.model": "large"})
    answer = read(tool("t", 20, "ask", end=30), other, call("a", 40, [ASK], "4")).answer
    assert (answer.model, answer.usage.total, answer.unpriced) == ("stub-model", 30, SEVERAL_MODELS)


def documents(name, start, kind, *texts, parent="root"):
    key = "retrieval.documents" if kind == "RETRIEVER" else "reranker.output_documents"
    found = {f"{key}.{n}.document.content": each for n, each in enumerate(texts)}
    return span(name, start, {"openinference.span.kind": kind} | found, parent)


@pytest.mark.parametrize(
    ("spans", "texts"),
    [
        (
            [documents("r", 2, "RETRIEVER", "a", "b"), documents("s", 4, "RETRIEVER", "b", "c")],
            "abc",
        ),
        ([documents("r", 2, "RETRIEVER", "a", "b"), documents("s", 4, "RERANKER", "b")], "b"),
        (
            [documents("r", 2, "RETRIEVER", "a"), documents("s", 2, "RETRIEVER", "b", parent="r")],
            "a",
        ),
        ([documents("r", 2, "RETRIEVER", "a"), documents("s", 4, "RETRIEVER")], None),
        ([documents("r", 2, "RETRIEVER", "__REDACTED__")], None),
        ([], None),
    ],
)
def test_contexts_are_what_reached_the_agent_or_unknown(spans, texts):
    contexts = read(*spans, call("a", 10, [ASK], "4")).answer.contexts
    assert contexts == (tuple({"text": each} for each in texts) if texts else UNSET)


WORDS = st.sampled_from(
    [
        *("role", "parts", "type", "content", "text", "assistant", "user", "tool", "name", "id"),
        *("tool_call", "tool_calls", "function", "arguments", "tool_call_response", "response"),
        *("data", "messages", "output", "tool_call_id", "image_url", "LLM", "TOOL"),
    ]
)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)
KEYS = st.sampled_from(
    [
        *llm("", ""),
        *chat([ASK], STEP),
        *("output.value", "input.value", "final_result", "gen_ai.prompt", f"{OUT}.tool_calls.0.x"),
        *("gen_ai.retrieval.documents", "gen_ai.tool.call.result", "llm.finish_reason"),
    ]
)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(0, 3), KEYS, DATA, st.booleans())
def test_any_value_anywhere_gives_an_episode_or_a_reason(place, key, value, as_json):
    spans = [root(), call("a", 10, [ASK], STEP), tool("t", 20, "price")]
    spans.append(span("r", 21, {"gen_ai.operation.name": "retrieval"}))
    odd = {key: json.dumps(value) if as_json else value}
    spans[place] = replace(spans[place], attributes=spans[place].attributes | odd)
    assert isinstance(episode_of(spans), Traced | Unread)


@pytest.mark.parametrize(
    ("limit", "asked", "is_cut"),
    [(256, 1, True), (1000, 1, True), (333, 200, True), (4096, 200, False)],
)
def test_text_that_a_limit_cut_is_noticed_without_any_json(limit, asked, is_cut):
    tracing = Tracing(span_limits=SpanLimits(max_attribute_length=limit))
    with tracing.span("chat", attributes=llm("Price? " * asked, "Tea is 4. " * 123)):
        pass
    assert getattr(episode_of(taken(tracing)), "reason", None) == ("truncated" if is_cut else None)
