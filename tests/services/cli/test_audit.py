"""`calibrant audit` from end to end, with planted faults and on the bundled skills."""

import pytest

from calibrant.shared.suite.skills import skills
from tests.support.cli import write_suite
from tests.support.judging import block, reply

GRADERS = """
def by_claims(case, answer):
    return all((name in answer["output"]) == true for name, true in case["claims"].items())

def by_expected(case, answer):
    return case["expected"].lower() in answer["output"].lower()

def brief(case, answer):
    return len(answer["output"].split()) <= 50
"""
REPLIES = [
    {"id": f"c{n}", "input": f"Question {n}?", "expected": f"The city that you want is {city}."}
    for n, city in enumerate(["Paris", "Lima", "Accra"])
]


def python(function, **fields):
    return {"name": function, "kind": "python", "function": f"graders.py:{function}", **fields}


def judged_suite(cli, stub, **member):
    rubric = {"right": {"description": "Right?"}}
    judge = {"chain": [stub.target(**member)], "dimensions": rubric}
    write_suite(cli.folder, REPLIES, checks=[], judge=judge)


def codes_of(findings):
    return {each["code"] for each in findings}


def sound(request):
    same = block(request.prompt, "answer") == block(request.prompt, "expected_answer")
    return reply(right=5 if same else 1)


@pytest.mark.parametrize("skill", skills(()))
def test_the_bundled_skills_pass(cli, skill):
    audit = cli("audit", "--skill", skill, "--json", expect=0).json
    passed = {name: each["passed_checks"] for name, each in audit["controls"].items()}
    assert passed.pop("right") == audit["suite_cases"]
    assert len(passed) == 9
    assert not codes_of(audit["notes"]) & {"no_right_answer", "untested"}
    assert cli("runs").out.split()[-1] == "finished"


def test_planted_keyword_graders_are_caught_and_no_target_is_called(cli, stub):
    claimed = {"id": "k", "input": "Stack?", "claims": {"compose": True}}
    cases = [claimed | {"tags": ["k"]}, *(case | {"tags": ["e"]} for case in REPLIES)]
    checks = [
        python("by_claims", tags=["k"], name="uses.compose"),
        python("by_expected", tags=["e"]),
        python("brief"),
    ]
    write_suite(cli.folder, cases, checks=checks, targets={"paid": stub.target()})
    (cli.folder / "graders.py").write_text(GRADERS)
    audit = cli("audit", "--limit", 3, "--json", expect=1).json
    assert [(each["code"], each["check"], each["cases"]) for each in audit["faults"]] == [
        ("keyword_grader", "uses.compose", ["k"]),
        ("keyword_grader", "by_expected", ["c0", "c1"]),
    ]
    assert not stub.requests


def test_a_sound_judge_passes_and_an_always_5_judge_is_caught(cli, stub):
    judged_suite(cli, stub)
    stub.script = sound
    audit = cli("audit", "--json", expect=0).json
    assert audit["controls"]["right"]["scores"] == {"right": 5}
    sent = [each["cases"] for name, each in audit["controls"].items() if name != "blank"]
    assert len(stub.requests) == sum(sent)

    stub.script = [reply(right=5)]
    shown = cli("audit", expect=1).out
    assert "never_varies  `right` gives every control 5" in shown
    assert "3 cases: c0, c1, c2" in shown


def test_a_spent_budget_is_inconclusive(cli, stub):
    judged_suite(cli, stub, price={"input": 0, "output": 2000}, concurrency=1)
    stub.script = sound
    audit = cli("audit", "--budget-usd", "0.02", "--json", expect=3).json
    assert "budget" in audit["unscored"][0]["example"]
    assert len(stub.requests) < 5


def test_no_judge_costs_nothing_and_text_stays_text(cli, stub):
    judge = {"chain": [stub.target()], "dimensions": {"right": {"description": "Right?"}}}
    case = {"id": "[/b]", "input": "Where?", "expected": "[red]\x1b[2JParis"}
    write_suite(cli.folder, [case], judge=judge)
    shown = cli("audit", "--no-judge", expect=1).out
    assert "[/b]: “It is not [red]\ufffd[2JParis.”" in shown
    assert not stub.requests
