import json
from contextlib import nullcontext
from decimal import Decimal

import pytest
from msgspec import UNSET

import calibrant
from calibrant.shared.rows import NO_FAULTS, Faults
from tests.support.episodes import (
    PRICE,
    adder,
    call,
    calling,
    counter_suite,
    events,
    played,
    roles,
)
from tests.support.providers import HANG, completion, error

ALL_RIGHT = {"checks": {"contains": {"min_rate": 1}}}


def test_calls_are_run_and_answered_until_the_model_replies(tmp_path, stub):
    stub.script = adder
    cases = ["add 2 3", {"input": "add 1", "metadata": {"start": 10}}]
    first, second = played(tmp_path, stub.target(price=PRICE), cases, system="Count.").rows()

    assert roles(first) == "user assistant tool assistant tool assistant"
    assert [m.content for m in first.messages if m.role == "tool"] == ['{"total":2}', '{"total":5}']
    assert [c.arguments for c in first.tool_calls] == [{"n": 2}, {"n": 3}]
    assert (first.state, second.state) == ({"total": 5}, {"total": 11})
    assert (first.output, first.status, first.attempts) == ("done", "ok", 1)
    assert (first.cost_usd, first.usage.input) == (Decimal("0.03"), 30)
    assert sorted(events(tmp_path, "close")) == ["c0", "c1"]
    assert [tool["function"]["name"] for tool in stub.requests[0].body["tools"]] == ["add", "echo"]


def test_a_bad_call_is_an_error_that_the_model_sees_beside_the_good_ones(tmp_path, stub):
    broken, listed = call(), call()
    broken["function"]["arguments"], listed["function"]["arguments"] = '{"n": ', "[1]"
    stub.script = [calling(call("drop"), broken, listed, call(m=1), call(n=4)), "done"]
    [row] = played(tmp_path, stub.target()).rows()

    results = [message for message in row.messages if message.role == "tool"]
    assert [result.is_error for result in results] == [True, True, True, True, False]
    assert "no tool 'drop'" in results[0].text.replace("`", "'").replace('"', "'")
    assert "KeyError" in results[3].text
    seen = [m["content"] for m in stub.requests[1].body["messages"] if m["role"] == "tool"]
    assert seen == [result.text for result in results]
    assert (row.state, events(tmp_path).count("add")) == ({"total": 4}, 2)


def test_running_out_of_steps_fails_every_check_with_that_reason(tmp_path, stub):
    stub.script = [completion("done", tool_calls=[call(n=1)])]
    checks = [{"kind": "contains"}, {"kind": "forbidden_phrases", "phrases": ["oops"]}]
    with pytest.warns(UserWarning, match="1 episodes ran out of steps"):
        result = played(tmp_path, stub.target(), max_steps=3, checks=checks, gate=ALL_RIGHT)

    [row] = result.rows()
    assert (row.ended_by, len(stub.requests), row.state) == ("max_steps", 3, {"total": 2})
    assert [(c.outcome, "ran out of steps" in c.reason) for c in row.checks.values()] == [
        ("fail", True)
    ] * 2
    assert result.verdict.verdict == "blocked"


def test_a_reply_at_the_last_step_is_in_time(tmp_path, stub):
    stub.script = adder
    [row] = played(tmp_path, stub.target(), max_steps=3).rows()
    assert row.checks["contains"].outcome == "pass"


def test_a_failed_step_is_retried_without_running_tools_again(tmp_path, stub):
    stub.script = [calling(call(n=2)), error(500, headers={"retry-after": "0"}), "done"]
    [row] = played(tmp_path, stub.target()).rows()

    assert (row.status, row.attempts, row.faults) == ("ok", 2, Faults(provider_errors=1))
    assert events(tmp_path) == ["make", "add", "close"]


def test_a_step_that_times_out_keeps_what_went_before_and_closes_the_world(tmp_path, stub):
    stub.script = [calling(call(n=2)), HANG]
    [row] = played(tmp_path, stub.target(timeout_s=0.5, retries=0, price=PRICE)).rows()

    assert (row.status, roles(row), row.state) == ("timeout", "user assistant tool", {"total": 2})
    assert (row.cost_usd, row.latency_ms) == (Decimal("0.01"), None)
    assert events(tmp_path)[-1] == "close"


def test_a_world_that_does_not_start_is_nobodys_fault_and_no_pass(tmp_path, stub):
    cases = [{"input": "add 1", "metadata": {"start": "ten"}}]
    result = played(tmp_path, stub.target(), cases, gate=ALL_RIGHT)

    [row] = result.rows()
    assert (row.status, row.ended_by, row.faults) == ("error", "environment", NO_FAULTS)
    assert "TypeError" in row.error
    assert (result.verdict.verdict, stub.requests) == ("inconclusive", [])


def test_a_budget_stops_an_episode_between_steps(tmp_path, stub):
    stub.script = [calling(call(n=1))]
    [row] = played(tmp_path, stub.target(price=PRICE), budget_usd=0.035).rows()

    assert (row.status, row.cost_usd, len(stub.requests)) == ("cancelled", Decimal("0.04"), 4)
    assert events(tmp_path)[-1] == "close"


def test_a_step_is_charged_once(tmp_path, stub):
    stub.script = adder
    target = stub.target(price=PRICE, concurrency=1)
    rows = played(tmp_path, target, ["add 2 3"] * 3, budget_usd=0.091).rows()
    assert [row.status for row in rows] == ["ok"] * 3


def test_a_rate_limit_holds_at_each_step(tmp_path, stub, monkeypatch):
    from calibrant.shared.store.coordination import Paces

    turns, take = [], Paces.take

    async def noted(self, *arguments):
        turns.append(wait_s := await take(self, *arguments))
        return wait_s

    monkeypatch.setattr(Paces, "take", noted)
    stub.script = adder
    played(tmp_path, stub.target(requests_per_minute=6000))
    assert turns.count(0) == len(stub.requests) == 3


def test_one_step_of_unknown_cost_leaves_the_episodes_unknown(tmp_path, stub):
    stub.script = [calling(call(n=1)) | {"usage": None}, "done"]
    [row] = played(tmp_path, stub.target(price=PRICE)).rows()
    assert (row.status, row.cost_usd, row.usage) == ("ok", None, None)


def test_past_its_size_an_episode_ends_with_an_error(tmp_path, stub):
    stub.script = [calling(call("echo", size=3 * 2**20))]
    [row] = played(tmp_path, stub.target()).rows()

    assert (row.status, row.ended_by, row.state) == ("error", "size", UNSET)
    assert row.error == "the result of `echo` takes the episode past its limit of 8 MiB"
    assert roles(row).count("tool") == 2


def test_a_secret_in_a_result_reaches_neither_the_model_nor_the_row(tmp_path, stub, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := "sk-0123456789abcdefghij")
    stub.script = [calling(call("echo", env="SHOP_API_KEY")), "done"]
    [row] = played(tmp_path, stub.target()).rows()

    assert row.messages[2].content == "[redacted]"
    assert secret not in str(stub.requests[1].body)


@pytest.mark.parametrize(("text", "status"), [("", "ok"), (None, "empty")])
def test_a_silent_last_step_does_not_borrow_an_earlier_text(tmp_path, stub, text, status):
    last = completion(text, finish="stop" if text == "" else "length")
    stub.script = [completion("done", tool_calls=[call(n=1)]), last]
    warned = pytest.warns(UserWarning, match="the output cap ran out")
    with warned if status == "empty" else nullcontext():
        [row] = played(tmp_path, stub.target()).rows()
    assert (row.status, row.output, row.checks["contains"].outcome) == (status, "", "fail")


def test_the_calls_that_a_case_starts_with_are_neither_run_nor_the_agents(tmp_path, stub):
    chat = [
        {"role": "user", "content": "add 7"},
        {"role": "assistant", "content": None, "tool_calls": [call(n=7)]},
        {"role": "tool", "tool_call_id": "call_1", "content": "7"},
    ]
    stub.script = adder
    [row] = played(tmp_path, stub.target(), [{"input": chat}]).rows()
    assert (row.given_messages, row.tool_calls, row.state) == (3, (), {"total": 0})


def test_the_cache_never_answers_for_an_environment(tmp_path, stub):
    stub.script = adder
    suite = counter_suite(tmp_path, stub.target(), cache=True)
    rows = [row for _ in range(2) for row in calibrant.evaluate(suite).rows()]
    assert ([row.replayed for row in rows], len(stub.requests)) == ([False, False], 6)


def test_reasoning_that_is_held_for_the_model_counts_towards_the_size(tmp_path, stub):
    thought = {"reasoning_content": "x" * 3 * 2**20, "tool_calls": [call(n=1)]}
    stub.script = [completion(None, finish="tool_calls", **thought)]
    [row] = played(tmp_path, stub.target(), max_steps=5).rows()
    assert (row.ended_by, len(stub.requests)) == ("size", 3)


def test_a_step_that_was_cut_off_is_not_hidden_by_a_whole_last_one(tmp_path, stub):
    stub.script = [completion(None, finish="length", tool_calls=[call(n=1)]), "done"]
    [row] = played(tmp_path, stub.target()).rows()
    assert (row.status, row.finish_reason, row.output) == ("truncated", "length", "done")


@pytest.mark.parametrize("wraps", [1, 2])
def test_a_secret_is_found_in_json_within_json(monkeypatch, wraps):
    monkeypatch.setenv("SHOP_SECRET", secret := 'první "řádek"\nsecond-line')

    class Shop:
        tools = [{"name": "settings"}]

        def __init__(self, case): ...

        def call(self, name, arguments):
            return {"key": secret if wraps == 1 else json.dumps(secret)}

    def agent(request):
        last = request["messages"][-1]
        return last["content"] if last["role"] == "tool" else {"tool_calls": Shop.tools}

    cases = [{"input": "go", "checks": [{"kind": "contains", "value": "[redacted]"}]}]
    suite = calibrant.Suite(name="s", cases=cases, environment=Shop)
    [row] = calibrant.evaluate(suite, {"agent": agent}).rows()
    assert "[redacted]" in row.output
    assert "second-line" not in str(row)
