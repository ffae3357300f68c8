"""`calibrant.audit` on an environment, through the whole pipeline."""

import pytest

import calibrant
from calibrant.client import BadInput
from tests.support.judging import reply

CASES = [
    {"id": "on", "input": "Turn the lamp on.", "expected": {"lit": True}},
    {"id": "no", "input": "Set the lamp on fire.", "expected": {"lit": False}},
]


class Lamp:
    tools = ({"name": "turn_on"}, {"name": "turn_off"})

    def __init__(self, case):
        self.state = {"lit": False}

    def call(self, name, arguments):
        self.state["lit"] = name == "turn_on"


def lamp(**keys):
    usual = {"name": "lamp", "cases": CASES, "environment": Lamp, "checks": [{"kind": "state"}]}
    return calibrant.Suite(**usual | keys)


def test_neither_a_target_nor_the_simulated_user_is_called_or_needs_a_key(stub):
    keyed = stub.target(api_key_env="NO_SUCH_KEY")
    suite = lamp(targets={"paid": keyed}, user={"model": keyed, "instructions": "Be brief."})
    audit = calibrant.audit(suite, budget_usd=0)
    assert (audit.verdict, audit.unscored) == ("faulty", ())
    assert [each.passes for each in audit.agents.values()] == [("no",)] * 3
    assert not stub.requests


def test_the_judge_reads_the_played_episodes(stub):
    stub.script = [reply(right=1)]
    judge = {"chain": [stub.target()], "dimensions": {"right": {"description": "Right?"}}}
    audit = calibrant.audit(lamp(judge=judge))
    assert (audit.verdict, audit.agents["does_nothing"].scores) == ("pass", {"right": 1})
    assert sum("turn_off" in request.prompt for request in stub.requests) == len(CASES)


def test_a_judge_with_no_key_is_refused_before_any_tool_is_called(stub):
    started = []
    judge = {"chain": [stub.target(api_key_env="NO_SUCH_KEY")]}
    judge["dimensions"] = {"right": {"description": "Right?"}}
    with pytest.raises(BadInput, match="NO_SUCH_KEY"):
        calibrant.audit(lamp(judge=judge, environment=started.append))
    assert not started


def test_a_function_need_read_only_the_episodes_that_were_played():
    def few_calls(case, answer):
        return len([{"turn_on": 1, "turn_off": 1}[c["name"]] for c in answer["tool_calls"]]) < 2

    calls = {"kind": "tool_calls", "calls": ["turn_on"]}
    suite = lamp(checks=[{"kind": "state"}, calls, few_calls])
    assert calibrant.audit(suite, limit=1).verdict == "pass"

    def needs_a_call(case, answer):
        return answer["tool_calls"][0]["name"] == "turn_on"

    audit = calibrant.audit(lamp(checks=[{"kind": "state"}, needs_a_call]), limit=1)
    assert {"does_nothing", "says_done"} <= set(audit.unscored[0].controls)
    assert "no_right_answer" in [note.code for note in audit.notes]
