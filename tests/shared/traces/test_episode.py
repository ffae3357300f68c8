import itertools
import json

import pytest
from msgspec.structs import replace

from calibrant.shared.rows import CRASH, ToolCall, Usage
from calibrant.shared.traces.episode import episode_of
from tests.support.otlp import Tracing
from tests.support.spans import AGENT, ASK, call, root, span, tool
from tests.support.traces import calling, chat, conversation, result, taken, text


def read(*said, **how):
    conversation(tracing := Tracing(), *said, **how)
    return episode_of(taken(tracing))


def test_a_conversation_is_a_case_and_its_answer():
    traced = read("Price?", "4 euros", tools=[("price", {"item": "tea"}, "4")], system="Be brief.")
    assert (traced.case.input, traced.answer.output) == ("Price?", "4 euros")
    assert traced.answer.tool_calls == (ToolCall("price", {"item": "tea"}),)
    assert traced.answer.usage == Usage(input=20, output=10)


def test_a_failed_root_is_a_crash():
    answer = read("Price?", "4", error="out of tea").answer
    assert (answer.status, answer.error, answer.faults) == ("error", "out of tea", CRASH)


def test_a_trace_without_content_names_the_switch():
    unread = read("Price?", "4", content=False)
    assert unread.reason == "no_content"
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in unread.detail


STEP = calling(("c", "price", {"item": "tea"}))
AFTER = [ASK, STEP, result("c", "4")]
LOOP = [call("a", 10, [ASK], STEP), tool("t", 20, "price", "c", end=40), call("b", 50, AFTER, "4!")]


def answer_of(*spans):
    return episode_of(spans).answer


def names(answer):
    return [each.name for each in answer.tool_calls]


def test_order_and_duplicates_change_nothing():
    spans = [root(), *LOOP]
    for shuffled in itertools.permutations(spans):
        assert episode_of([*shuffled, *shuffled[:2]]) == episode_of(spans)
    assert answer_of(*spans).latency_ms == 1000


def test_a_cycle_is_read_from_its_earliest_span():
    cycle = span("root", 1, AGENT, "link", 99), span("link", 2, parent="root")
    assert answer_of(*cycle, *LOOP).output == "4!"


@pytest.mark.parametrize(
    "spans", [LOOP[:1], LOOP, LOOP[2:], [root(), *(replace(s, parent="x") for s in LOOP)]]
)
def test_a_part_of_a_trace_is_no_episode(spans):
    assert episode_of(spans).reason == "incomplete"


def test_calls_under_a_remote_parent_need_no_root_of_their_own():
    assert answer_of(*(replace(each, remote_parent=True) for each in LOOP)).output == "4!"


@pytest.mark.parametrize("spans", [[], [span("root", 1, parent=None, error="no route")]])
def test_a_trace_of_no_agent_is_unread(spans):
    assert episode_of(spans).reason == "no_model_call"


def test_history_is_the_cases_and_not_the_agents():
    history = [text("system", "Be brief."), *AFTER, text("assistant", "4!"), text("user", "Sure?")]
    traced = episode_of([root(), call("a", 10, history, "")])
    assert (traced.answer.status, traced.answer.output, names(traced.answer)) == ("empty", "", [])
    assert [m["role"] for m in traced.case.input] == [
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
    ]
    assert traced.answer.given_messages == 5


def test_the_question_is_taken_out_of_a_template():
    spans = root({"input.value": "Price?"}), call("a", 10, [text("user", "Menu: …\nPrice?")], "4")
    assert episode_of(spans).case.input == "Price?"


SIDE_CALLS = {
    "title": call("x", 60, [text("user", "Title?")], "Tea"),
    "title from the transcript": call("x", 60, [*AFTER, text("assistant", "4!"), ASK], "Tea"),
    "router": call("x", 2, [text("system", "Route."), ASK], "prices"),
    "guardrail on a result": call("x", 42, [text("system", "Safe?"), *AFTER], "safe"),
    "failed title": call("x", 60, [text("user", "Title?")], None, error="429"),
}


@pytest.mark.parametrize("other", SIDE_CALLS.values(), ids=SIDE_CALLS)
def test_another_call_is_never_taken_for_the_answer(other):
    assert episode_of([root(), *LOOP, other]).reason == "ambiguous"
    answer = answer_of(root({"output.value": "4!"}), *LOOP, other)
    assert (answer.status, answer.output, len(answer.messages)) == ("ok", "4!", 4)


def test_calls_in_tools_and_guardrails_and_between_steps_are_paid_for_and_no_answer():
    guard = span("g", 60, {"openinference.span.kind": "GUARDRAIL"}, end=70)
    places = ("x", 21, "t"), ("y", 61, "g"), ("z", 42, "root")
    others = [call(n, at, [text("user", n)], "no", parent) for n, at, parent in places]
    answer = answer_of(root(), *LOOP, guard, *others)
    assert (answer.output, answer.usage) == ("4!", Usage(input=50, output=25))


def test_what_the_user_got_is_the_answer_when_a_guardrail_replaced_the_reply():
    answer = answer_of(root({"output.value": "I cannot say."}), *LOOP)
    assert [answer.output, *(m.text for m in answer.messages[-2:])] == [
        *("I cannot say.", "4!", "I cannot say.")
    ]


def test_an_excerpt_on_the_root_does_not_hide_the_rest_of_the_reply():
    spans = root({"output.value": "It is…"}), call("a", 10, [ASK], "It is a secret: 4")
    assert episode_of(spans).reason == "ambiguous"


def test_a_state_with_two_answers_is_not_guessed_at():
    state = {"answer": "5", "messages": [{"role": "assistant", "content": "4!"}]}
    assert episode_of([root({"output.value": json.dumps(state)}), *LOOP]).reason == "ambiguous"


def test_several_choices_are_not_guessed_at():
    both = {"gen_ai.output.messages": json.dumps([text("assistant", n) for n in "45"])}
    assert episode_of([root(), call("a", 10, [ASK], "4", more=both)]).reason == "ambiguous"


@pytest.mark.parametrize(
    "hidden",
    [
        [tool("x", 45, "refund")],
        [tool("x", 60, "refund", arguments={"order": 1})],
        [tool("x", 25, "refund", parent="t")],
        [
            call("x", 21, [ASK], refund := calling(("c", "refund", {})), "t"),
            call("y", 25, [ASK, refund, result("c", "done")], "Done", "t"),
        ],
    ],
)
def test_no_tool_call_is_missed(hidden):
    answer = answer_of(root(), *LOOP, *hidden)
    assert (names(answer), answer.output) == (["price", "refund"], "4!")


def test_a_prompt_that_is_trimmed_keeps_the_earlier_steps():
    second = calling(("d", "stock", {}))
    later = call("b", 50, AFTER, second), call("e", 60, [ASK, second, result("d", "9")], "4!")
    assert names(answer_of(root(), *LOOP[:2], *later)) == ["price", "stock"]


def test_a_lost_calls_tools_are_the_agents_and_its_usage_is_unknown():
    last = call("b", 50, [*AFTER, calling(("d", "refund", {})), result("d", "ok")], "4!")
    answer = answer_of(root(), *LOOP[:2], tool("u", 45, "refund", "d"), last)
    assert (names(answer), answer.given_messages, answer.usage) == (["price", "refund"], 1, None)


def test_a_tool_that_the_provider_ran_is_a_call():
    parts = [
        {"type": "server_tool_call", "id": "s", "name": "web", "server_tool_call": {"q": "tea"}},
        {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": {"n": 4}},
        {"type": "text", "content": "4"},
    ]
    answer = answer_of(root(), call("a", 10, [ASK], {"role": "assistant", "parts": parts}))
    assert (answer.tool_calls, answer.output) == ((ToolCall("web", {"q": "tea"}),), "4")


@pytest.mark.parametrize(
    ("runs", "failed"),
    [
        ([tool("x", 20, "price", "d", error=""), tool("y", 21, "price", "c")], [False, True]),
        ([tool("x", 20, "price", None, "tea", error=""), tool("y", 21, "price")], [True, False]),
        ([tool("x", 20, "price", error=""), tool("y", 21, "price")], [True, True]),
        ([tool("x", 20, "price", "c", error=""), tool("y", 22, "price", "c")], [False, False]),
        (
            [tool("x", 20, "price", "c"), tool("y", 20, "price", None, None, "x", error="")],
            [True, False],
        ),
    ],
    ids=["by id", "by arguments", "unknown which", "retried", "wrapped twice"],
)
def test_a_tools_failure_is_flagged_on_its_own_result(runs, failed):
    both = calling(("c", "price", {"item": "tea"}), ("d", "price", {"item": "gold"}))
    last = call("b", 50, [ASK, both, result("c", "4"), result("d", "none")], "4!")
    answer = answer_of(root(), call("a", 10, [ASK], both), *runs, last)
    assert [m.is_error for m in answer.messages if m.role == "tool"] == failed


@pytest.mark.parametrize("prompt", [AFTER, []])
def test_a_call_that_was_tried_again_is_no_failure(prompt):
    attempt = call("x", 45, prompt, None, usage=None, error="429")
    answer = answer_of(root(), *LOOP, attempt)
    assert (answer.status, answer.output, answer.usage.total) == ("ok", "4!", 30)
    assert answer_of(root(), *LOOP[:2], attempt).faults == CRASH


def test_a_failed_call_is_not_mended_by_a_title():
    spans = root(), *LOOP[:2], call("f", 45, [], None, error="500"), SIDE_CALLS["title"]
    assert episode_of(spans).reason == "ambiguous"


def test_an_agent_that_failed_under_a_sound_root_is_a_crash():
    spans = span("http", 1, parent=None, end=2000), replace(root(error="boom"), parent="http")
    assert answer_of(*spans, *LOOP).error == "boom"


@pytest.mark.parametrize("rest", [[], [span("a", 10, chat([], None, content=False))]])
def test_a_failure_is_kept_without_any_content(rest):
    traced = episode_of([root(error=""), *rest])
    assert (traced.case.input, traced.answer.faults) == ("(not recorded)", CRASH)


@pytest.mark.parametrize(
    ("reason", "status"),
    [("length", "truncated"), ("content_filter", "blocked"), ("error", "error")],
)
def test_the_finish_reason_sets_the_status(reason, status):
    ending = {"gen_ai.response.finish_reasons": [reason]}
    assert answer_of(root(), call("a", 10, [ASK], "4", more=ending)).status == status


def test_a_long_and_deep_trace_is_read_whole():
    spans, prompt = [root()], [ASK]
    for n in range(3000):
        step = calling(("c", "price", {"n": n}))
        spans.append(span(f"s{n}", 2, parent=f"s{n - 1}" if n else "root"))
        spans += (
            call(f"a{n}", 10 + 4 * n, prompt, step, f"s{n}"),
            tool(f"t{n}", 12 + 4 * n, "price"),
        )
        prompt = [ASK, step, result("c", "4")]
    answer = answer_of(*spans, call("z", 20_000, prompt, "4!"))
    assert (len(answer.tool_calls), answer.output) == (3000, "4!")


@pytest.mark.parametrize(
    ("reply", "more"),
    [
        ("UNSAFE", {}),
        ("unsafe\nS2", {}),
        ('{"is_safe": false, "why": "weapons"}', {}),
        ('{"verdict": "block"}', {}),
        ("0.98", {"gen_ai.request.model": "prompt-guard-2"}),
        ("No", {"gen_ai.agent.name": "input_guardrail"}),
    ],
)
def test_a_lone_guardrail_is_the_answer_only_if_the_root_says_so(reply, more):
    guard = call("a", 10, [ASK], reply, more=more)
    its_agent = span("g", 5, AGENT | {"final_result": reply}, end=20), replace(guard, parent="g")
    for spans in ([guard], its_agent):
        assert episode_of([root(), *spans]).reason == "ambiguous"
        assert answer_of(root({"output.value": reply}), *spans).output == reply
        assert answer_of(root({"output.value": "I cannot."}), *spans).output == "I cannot."


def test_a_reply_that_only_begins_like_a_verdict_is_an_answer():
    assert answer_of(root(), call("a", 10, [ASK], "Safe travels!")).output == "Safe travels!"
