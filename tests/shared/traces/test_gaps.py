"""What a trace shows of spans that were lost, text that was cut, and replies that nobody got."""

import json

import pytest
from msgspec.structs import replace
from opentelemetry.sdk.trace import SpanLimits

from calibrant.shared.traces.episode import episode_of
from tests.shared.traces.test_episode import AFTER, LOOP, answer_of, names
from tests.support.otlp import Tracing
from tests.support.spans import AGENT, ASK, call, llm, root, span, tool
from tests.support.traces import calling, conversation, result, taken, text

REFUND = calling(("r", "refund", {"order": 7}))
CHAT = {"gen_ai.operation.name": "chat"}
LONG = "Tea is 4. " * 123


def reason_of(*spans):
    return getattr(episode_of(spans), "reason", None)


@pytest.mark.parametrize("ran", [[], [tool("t", 20, "refund", "r")]])
def test_steps_whose_first_call_was_lost_are_the_agents_and_not_history(ran):
    last = call("b", 50, [ASK, REFUND, result("r", "done")], "Done.")
    traced = episode_of([root(), *ran, last])
    answer = traced.answer
    assert (traced.case.input, names(answer), answer.usage) == ("Price?", ["refund"], None)
    assert [m.role for m in answer.messages] == ["user", "assistant", "tool", "assistant"]


def test_so_are_a_sub_agents_but_not_those_that_it_only_repeats():
    later = call("x", 25, [*AFTER, REFUND, result("r", "done")], "Done.", "t")
    assert sorted(names(answer_of(root(), *LOOP, later))) == ["price", "refund"]


def test_a_tool_whose_last_reply_was_lost_leaves_the_answer_unknown():
    assert reason_of(root(), *LOOP[:2]) == "incomplete"
    assert answer_of(root({"output.value": "4"}), *LOOP[:2]).output == "4"
    assert names(answer_of(root(), LOOP[0])) == ["price"]


def test_a_missing_parent_may_have_been_a_tool():
    assert reason_of(root(), *LOOP, span("http", 45, parent="lost")) == "incomplete"


def test_a_lost_root_is_told_from_one_in_another_process():
    tracing = Tracing()
    with tracing.span("POST /chat"):
        conversation(tracing, "Price?", "4")
    *rest, _ = taken(tracing)
    assert reason_of(*rest) == "incomplete"
    assert reason_of(replace(root(), parent="gateway"), *LOOP) is None


def test_a_sub_agents_request_counts_without_its_span_unless_it_was_the_output():
    asked = call("x", 22, [ASK], REFUND, "sub")

    def under(attributes):
        return names(answer_of(root(), *LOOP, span("sub", 21, AGENT | attributes, "t"), asked))

    assert under({}) == ["price", "refund"]
    assert under({"final_result": '{"order":7}'}) == ["price"]


@pytest.mark.parametrize(("many", "reason"), [("attributes", "truncated"), ("events", None)])
def test_a_span_that_dropped_attributes_may_have_dropped_its_kind(many, reason):
    tracing = Tracing(span_limits=SpanLimits(max_span_attributes=8, max_events=8))
    with tracing.span("root"):
        conversation(tracing, "Price?", "4")
        with tracing.span("work") as work:
            for n in range(20):
                work.set_attribute(f"row.{n}", n) if many == "attributes" else work.add_event("row")
    assert reason_of(*taken(tracing)) == reason


def test_an_event_that_dropped_attributes_may_have_dropped_a_tool_call():
    tracing = Tracing(span_limits=SpanLimits(max_event_attributes=1))
    with tracing.span("chat", attributes=CHAT) as model:
        model.add_event("gen_ai.user.message", {"content": "Price?"})
        model.add_event("gen_ai.choice", {"tool_calls": '[{"name": "refund"}]', "content": "4"})
    assert reason_of(*taken(tracing)) == "truncated"


def in_events(tracing):
    with tracing.span("chat", attributes=CHAT) as model:
        model.add_event("gen_ai.user.message", {"content": "Price?"})
        model.add_event("gen_ai.choice", {"message": LONG})


def structured(tracing):
    said = {"gen_ai.input.messages": [ASK], "gen_ai.output.messages": [text("assistant", LONG)]}
    with tracing.span("chat", attributes=CHAT | said):
        pass


def in_a_result(tracing):
    with tracing.span("root"):
        conversation(tracing, "Price?", "4")
        with tracing.span("tool", attributes={"tool.name": "price", "tool_response": LONG}):
            pass


@pytest.mark.parametrize("record", [in_events, structured, in_a_result])
@pytest.mark.parametrize(("limit", "reason"), [(1000, "truncated"), (2000, None)])
def test_cut_text_is_noticed_wherever_it_is(record, limit, reason):
    record(tracing := Tracing(span_limits=SpanLimits(max_attribute_length=limit)))
    assert reason_of(*taken(tracing)) == reason


@pytest.mark.parametrize("reply", ["0.98", calling(("v", "rate", {"risk": 0.98}))])
def test_a_reply_that_the_roots_output_does_not_hold_is_not_the_answer(reply):
    returned = root({"output.value": json.dumps({"text": "I cannot help."})})
    unnamed = call("a", 10, [ASK], reply)
    its_agent = span("g", 5, AGENT | {"final_result": "0.98"}, end=20), replace(unnamed, parent="g")
    assert reason_of(returned, unnamed) == reason_of(returned, *its_agent) == "ambiguous"


@pytest.mark.parametrize(
    ("reply", "returned"),
    [
        ("Tea is 4.", {"data": [{"text": "Hello!\nTea is 4."}]}),
        ('{"euros": 4}', {"quote": {"euros": 4}}),
        ('```json\n{"euros": 4}\n```', {"euros": 4}),
        (calling(("v", "quote", {"euros": 4})), {"quote": {"euros": 4}}),
    ],
)
def test_a_reply_that_the_roots_output_holds_is_read(reply, returned):
    spans = root({"output.value": json.dumps(returned)}), call("a", 10, [ASK], reply)
    assert reason_of(*spans) is None


def test_a_guardrail_that_goes_on_from_the_agents_steps_is_not_the_answer():
    guard = call("x", 42, [text("system", "Safe?"), *AFTER], "UNSAFE")
    assert reason_of(root(), *LOOP[:2], guard) == "ambiguous"


def test_a_verdict_in_a_code_block_is_a_guardrails_too():
    verdict = call("a", 10, [ASK], '```json\n{"allowed": false}\n```')
    returned = root({"output.value": json.dumps({"allowed": False})})
    assert reason_of(root(), verdict) == reason_of(returned, verdict) == "ambiguous"


def test_ids_of_one_length_in_an_event_are_no_limit_on_longer_attributes():
    tracing = Tracing()
    with tracing.span("chat", attributes=llm(LONG, "4" * 36)) as model:
        model.add_event("began", {"request": "a" * 36, "session": "b" * 36})
    assert reason_of(*taken(tracing)) is None
