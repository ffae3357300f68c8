from contextlib import nullcontext
from decimal import Decimal

import pytest

import calibrant
from calibrant.shared.errors import BadInput
from calibrant.shared.rows import NO_FAULTS
from tests.support.episodes import PRICE, adder, call, calling, counter_suite, played, roles
from tests.support.providers import StubServer, completion, error

GOAL = {"input": "add 1", "metadata": {"goal": "reach seven, secretly"}}


@pytest.fixture
def user():
    with StubServer() as server:
        yield server


def simulated(server, **settings):
    return {"model": server.target(**settings), "instructions": "Your goal: {{ goal }}"}


def test_a_scripted_turn_follows_each_reply_and_the_last_reply_ends_it(tmp_path, stub):
    stub.script = adder
    [row] = played(tmp_path, stub.target(), [{"input": "add 1", "turns": ["hi", "add 5"]}]).rows()

    said = "user assistant tool assistant user assistant user assistant tool assistant"
    assert (roles(row), row.state) == (said, {"total": 6})


@pytest.mark.parametrize(
    ("reply", "why"), [(calling(call(n=1)), "no `environment` answers"), ("", "said nothing")]
)
def test_an_episode_that_breaks_off_before_its_last_turn_fails(tmp_path, stub, reply, why):
    stub.script = ["done", reply]
    cases = [{"input": "hi", "turns": ["and?", "well?"]}]
    checks = [{"kind": "forbidden_phrases", "phrases": ["oops"]}]
    with pytest.warns(UserWarning, match="1 episodes ended with no reply to the user"):
        [row] = played(tmp_path, stub.target(), cases, environment=None, checks=checks).rows()

    [result] = row.checks.values()
    assert (result.outcome, why in result.reason, "turn 2" in result.reason) == ("fail", True, True)


def test_the_cache_tells_scripts_apart(tmp_path, stub):
    stub.script = lambda request: request.prompt

    def row(turn):
        cases = [{"input": "hi", "turns": [turn]}]
        [row] = played(tmp_path, stub.target(), cases, environment=None, cache=True).rows()
        return row.output, row.replayed, len(row.messages)

    assert [row("a"), row("b"), row("a")] == [("a", False, 4), ("b", False, 4), ("a", True, 4)]


def test_a_simulated_user_keeps_its_goal_and_its_cost_to_itself(tmp_path, stub, user):
    stub.script, user.script = adder, ["add 6", "###STOP###"]
    playing = simulated(user, price={"input": 10000, "output": 0})
    [row] = played(
        tmp_path, stub.target(price=PRICE), [GOAL], user=playing, system="Policy."
    ).rows()

    assert (row.state, row.output, row.cost_usd) == ({"total": 7}, "done", Decimal("0.04"))
    assert (row.user.calls, row.user.cost_usd) == (2, Decimal("0.2"))
    assert "secretly" not in str([request.body for request in stub.requests]) + str(row)
    heard = user.requests[1].body["messages"]
    assert heard[0]["content"].endswith("Your goal: reach seven, secretly")
    assert [m["content"] for m in heard[2:]] == ["add 1", "done", "add 6", "done"]
    assert [m["role"] for m in heard[1:]] == ["user", "assistant"] * 2 + ["user"]


def test_words_that_come_with_the_stop_are_still_acted_on(tmp_path, stub, user):
    stub.script, user.script = adder, ["add 6 ###STOP###"]
    [row] = played(tmp_path, stub.target(), [GOAL], user=simulated(user)).rows()
    assert (row.state, len(user.requests)) == ({"total": 7}, 1)


@pytest.mark.parametrize(("last", "outcome"), [("add 1", "fail"), ("Bye. ###STOP###", "pass")])
def test_a_user_who_still_wants_more_at_the_last_turn_fails_it(tmp_path, stub, user, last, outcome):
    stub.script, user.script = adder, ["add 1", last]
    warned = pytest.warns(UserWarning, match="1 episodes ran out of turns")
    with warned if outcome == "fail" else nullcontext():
        [row] = played(tmp_path, stub.target(), [GOAL], user=simulated(user), max_turns=2).rows()

    result = row.checks["contains"]
    assert (result.outcome, "ran out of turns" in result.reason) == (outcome, outcome == "fail")


@pytest.mark.parametrize("reply", [error(400), error(401), "", completion("add", finish="length")])
def test_a_simulators_failure_is_not_the_agents(tmp_path, stub, user, reply):
    stub.script, user.script = adder, [reply]
    gate = {"checks": {"contains": {"min_rate": 0.5}}, "max_crashes": 0}
    result = played(tmp_path, stub.target(), [GOAL], user=simulated(user), gate=gate)

    [row] = result.rows()
    assert (row.status, row.ended_by, row.faults) == ("error", "user", NO_FAULTS)
    assert row.error == f"the simulated user failed: {row.user.error}"
    assert result.verdict.verdict == "inconclusive"


def test_no_agent_is_paid_once_the_simulator_cannot_work(tmp_path, stub, user):
    stub.script, user.script = adder, [error(401)]
    rows = played(tmp_path, stub.target(concurrency=1), [GOAL] * 4, user=simulated(user)).rows()
    assert ([row.ended_by for row in rows], len(stub.requests)) == (["user"] * 4, 2)


def test_the_simulator_counts_against_the_budget(tmp_path, stub, user):
    stub.script, user.script = ["done"], ["more"]
    free, paid = stub.target(price={"input": 0, "output": 0}), simulated(user, price=PRICE)
    [row] = played(tmp_path, free, [GOAL], user=paid, budget_usd=0.025).rows()
    assert (row.status, len(user.requests)) == ("cancelled", 3)

    with pytest.raises(BadInput, match=r"user\.model.*no price"):
        played(tmp_path, free, [GOAL], user=simulated(user), budget_usd=1)


@pytest.mark.parametrize(
    ("case", "sections", "said"),
    [
        ("add 1", {}, r"`user\.instructions` needs .goal."),
        ({"input": "a", "turns": ["b", " "]}, {}, "turns is blank"),
        ({"input": "a", "turns": ["b", "c"]}, {"max_turns": 2}, "Raise `max_turns` from 2"),
        (GOAL, {"tools": [{"name": "add"}]}, "remove `tools`"),
    ],
)
def test_what_could_not_be_played_is_refused_before_any_call(tmp_path, stub, case, sections, said):
    suite = counter_suite(tmp_path, stub.target(), [case], user=simulated(stub), **sections)
    with pytest.raises(BadInput, match=said):
        calibrant.evaluate(suite)
    assert stub.requests == []


@pytest.mark.parametrize("stop", ["### STOP ###", "###stop###"])
def test_a_simulator_that_misspells_the_stop_does_not_fail_the_agent(tmp_path, stub, user, stop):
    stub.script, user.script = ["done"], [stop]
    [row] = played(tmp_path, stub.target(), [GOAL], user=simulated(user), max_turns=2).rows()
    assert (row.status, roles(row)) == ("ok", "user assistant")


def from_a_table(folder, cell, **fields):
    (folder / "cases.csv").write_text(f"question,Turns\nhi,{cell}\n")
    cases = {"path": str(folder / "cases.csv"), "fields": {"input": "question", **fields}}
    suite = calibrant.Suite(name="s", cases=cases, checks=[{"kind": "contains", "value": "ok"}])
    return calibrant.evaluate(suite, {"agent": lambda request: "ok"})


def test_a_column_of_turns_that_is_not_mapped_is_warned_of(tmp_path):
    with pytest.warns(UserWarning, match="will not say what is in `Turns`"):
        from_a_table(tmp_path, '"[""more""]"')


def test_a_cell_of_turns_that_is_no_json_is_told_the_form(tmp_path):
    with pytest.raises(BadInput, match="as a JSON list"):
        from_a_table(tmp_path, "['more']", turns="Turns")


def test_the_simulator_does_not_take_an_agents_observations_for_its_own_words(user):
    steps = [("assistant", "Looking."), ("user", "Observation: private"), ("assistant", "done")]
    messages = [{"role": role, "content": text} for role, text in steps]
    user.script = ["###STOP###"]
    checks = [{"kind": "contains", "value": "done"}]
    suite = calibrant.Suite(name="s", cases=[GOAL], user=simulated(user), checks=checks)
    calibrant.evaluate(suite, {"agent": lambda request: {"messages": messages}})
    assert user.requests[0].body["messages"][-1]["content"] == "Looking.\n\ndone"


def test_an_earlier_turns_calls_do_not_excuse_silence_in_the_last(tmp_path, stub):
    stub.script = [calling(call(n=1)), "done", ""]
    checks = [{"kind": "state", "value": {"total": 1}}]
    [row] = played(tmp_path, stub.target(), [{"input": "a", "turns": ["b"]}], checks=checks).rows()
    assert (row.status, row.checks["state"].outcome) == ("empty", "fail")
