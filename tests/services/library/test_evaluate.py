"""What can be a suite, a target, a check and an option."""

import asyncio
import dataclasses
import functools
from decimal import Decimal
from pathlib import Path

import numpy
import pytest

import calibrant
from calibrant.client import BadInput, Row, Scorecard, Verdict
from calibrant.services.cli.commands.run import run as run_command
from calibrant.services.library.evaluation import RunOptions
from calibrant.shared.suite.spec import Suite as SuiteFile
from tests.support.api import serving
from tests.support.cli import numbered_cases, write_suite
from tests.support.library import ALL_RIGHT, add, outputs, sums, wrong_on


class Agent:
    def __init__(self, suffix):
        self.suffix = suffix

    def answer(self, request):
        return add(request) + self.suffix

    async def __call__(self, request):
        return self.answer(request)


def test_any_callable_is_a_target():
    async def later(request):
        await asyncio.sleep(0)
        return {"output": add(request), "usage": {"input": 1_000_000}}

    targets = {
        "function": add,
        "closure": wrong_on("c1"),
        "method": Agent("!").answer,
        "object": Agent("?"),
        "partial": functools.partial(Agent.answer, Agent(".")),
        "priced": {"function": later, "price": {"input": Decimal("0.5"), "output": 0}},
    }
    result = calibrant.evaluate(sums(2), targets=targets)

    assert outputs(result)[6:] == ["101", "no idea", "101!", "101?", "101.", "101"]
    assert result.scorecard.targets["priced"].cost.usd == 1
    kinds = map(type, (result.verdict, result.scorecard, result.rows()[0]))
    assert list(kinds) == [Verdict, Scorecard, Row]


def test_a_run_hears_of_its_verdict_without_asking_the_store(monkeypatch):
    monkeypatch.setattr("calibrant.services.engine.runs._LOOK_S", 3600)
    assert outputs(calibrant.evaluate(sums(2), targets={"function": add}))[1] == "101"


def test_a_check_is_named_after_its_function_and_called_as_a_python_check_is():
    def is_even(case, answer):
        return int(answer["output"]) % 2 == 0, f"{case['id']} says {answer['output']}"

    async def slowly(case, answer):
        await asyncio.sleep(0)
        return True

    def broken(case, answer):
        pytest.fail("no")

    checks = [
        *(is_even, slowly, broken, lambda case, answer: True, lambda case, answer: "yes"),
        {"name": "odd", "kind": "not", "check": is_even},
        {"name": "size", "function": lambda case, answer: 0.25, "min_score": 0.5},
    ]
    cases = [{"id": "c1", "input": "1 + 100", "checks": [functools.partial(Agent.__ne__)]}]
    [row] = calibrant.evaluate(sums(cases=cases, checks=checks), {"mine": add}).rows()

    assert {name: result.outcome for name, result in row.checks.items()} == {
        "is_even": "fail",
        "slowly": "pass",
        "broken": "error",
        "<lambda>": "pass",
        "<lambda 2>": "error",
        "odd": "pass",
        "size": "fail",
        "__ne__": "pass",
    }
    assert (row.checks["is_even"].reason, row.checks["size"].score) == ("c1 says 101", 0.25)


def test_checks_of_one_name_are_never_taken_for_each_other():
    def says(text):
        return lambda case, answer: answer["output"] == text

    cases = [{"id": f"c{n}", "input": "1 + 1", "checks": [says(str(n))]} for n in range(4)]
    suite = sums(cases=cases, checks=[{"kind": "not", "name": "not_3", "check": says("3")}])
    rows = calibrant.evaluate(suite, {"mine": add}).rows()
    assert [row.checks["<lambda>"].outcome for row in rows] == ["fail", "fail", "pass", "fail"]
    assert {row.checks["not_3"].outcome for row in rows} == {"pass"}


def test_a_check_that_hangs_errs_and_is_no_pass():
    async def hangs(case, answer):
        await asyncio.Event().wait()

    result = calibrant.evaluate(
        sums(1, checks=[{"function": hangs, "timeout_s": 0.05}]), {"a": add}
    )
    assert result.verdict.verdict == "inconclusive"
    assert "did not return within 0.05 s" in result.rows()[0].checks["hangs"].reason


def test_a_suite_in_files_gives_what_the_command_gives(cli, stub, tmp_path):
    stub.script = lambda asked: "no" if asked.prompt == "q1" else "42"
    write_suite(tmp_path / "s", numbered_cases(3), targets={"model": stub.target()}, gate=ALL_RIGHT)
    by_command = cli("run", "s", "--json", expect=1).json["verdict"]
    verdict = calibrant.evaluate(Path("s")).verdict
    assert (verdict.verdict, verdict.hashes) == ("blocked", by_command["hashes"])

    only_mine = calibrant.evaluate("s/suite.yaml", {"mine": lambda request: "42"})
    assert (list(only_mine.scorecard.targets), only_mine.verdict.verdict) == (["mine"], "pass")
    assert len(stub.requests) == 6


def test_a_gated_target_cannot_be_left_out_by_giving_another(stub, tmp_path):
    gate = ALL_RIGHT | {"targets": ["model"]}
    write_suite(tmp_path, numbered_cases(2), targets={"model": stub.target()}, gate=gate)
    assert calibrant.evaluate(targets={"mine": lambda _: "42"}).verdict.verdict == "inconclusive"


def test_a_run_with_callables_is_stored_like_any_other(cli, tmp_path):
    result = calibrant.evaluate(sums(checks=[lambda case, answer: False]), {"mine": add})
    assert result.run in cli("runs", expect=0).out
    cli("report", result.run, "--out", "again", expect=0)
    assert cli.rows("again")[0]["checks"]["<lambda>"]["outcome"] == "fail"
    assert "written in Python" in cli("regrade", result.run, expect=2).err


def test_the_suite_has_the_keys_of_the_file_and_evaluate_the_options_of_the_command():
    keys = {field.name for field in dataclasses.fields(calibrant.Suite)}
    assert keys >= set(SuiteFile.__struct_fields__)
    spelled = {"case": "cases", "tag": "tags", "no_judge": "judge"}
    flags = run_command.__annotations__.keys() - {"suite", "target", "as_json", "return"}
    flags.remove(calibrant.dry_run.__name__)
    assert {spelled.get(flag, flag) for flag in flags} == RunOptions.__annotations__.keys()


def test_options_choose_what_is_run_and_what_it_is_compared_with(tmp_path):
    gate = {"checks": {"contains": {"max_new_failures": 0}}}
    suite = sums(targets={"mine": add, "other": add}, gate=gate)
    before = calibrant.evaluate(suite, ["mine"], repeats=2, subject="app@1", out=tmp_path / "out")
    card = before.scorecard
    assert (list(card.targets), card.repeats, card.subject) == (["mine"], 2, "app@1")

    for baseline in (before, tmp_path / "out"):
        after = calibrant.evaluate(suite, {"mine": wrong_on("c2")}, baseline=baseline)
        assert [reason.code for reason in after.verdict.reasons] == ["regression"]
    again = calibrant.evaluate(suite, "mine", failed=after)
    assert ([row.case for row in again.rows()], again.verdict.verdict) == (["c2"], "inconclusive")


def test_cases_may_come_from_a_generator_a_data_frame_or_a_file(tmp_path):
    made = ({"id": numpy.int64(n), "input": "1 + 1", "expected": 2, "tags": ("a",)} for n in (1, 2))
    suite = sums(cases=made, targets={"mine": add})
    assert [len(calibrant.evaluate(suite).rows()) for _ in range(2)] == [2, 2]
    (tmp_path / "cases.csv").write_text("id,input,expected\nc1,2 + 2,4\n")
    calibrant.evaluate(sums(cases=tmp_path / "cases.csv"), {"mine": add}).assert_passed()


@pytest.mark.parametrize(
    ("keys", "options", "words"),
    [
        ({"cases": []}, {}, "there are no cases"),
        ({"cases": ["q"]}, {}, "cases[0]: should be a mapping"),
        ({"cases": [{"id": "a", "input": "q", "expect": 1}]}, {}, "cases[0].expect: unknown key"),
        ({"cases": [{"id": "a", "input": "q", "expected": 1}] * 2}, {}, "also the id of cases[0]"),
        ({"cases": [{"id": "a", "input": object()}]}, {}, "cases[0]: cannot be stored"),
        ({"checks": [add, add]}, {}, "2 checks are named `add`"),
        ({"checks": [{"function": add, "min_scor": 1}]}, {}, "Did you mean `min_score`?"),
        ({"gate": {"checks": {"contain": {"min_rate": 1}}}}, {}, "Did you mean `contains`?"),
        ({"judge": {"chain": [add]}}, {}, "Only a target or a check can be a function"),
        ({"targets": [add]}, {}, "targets: should be a mapping"),
        ({}, {"targets": {"my agent": add}}, "cannot be used as a name"),
        ({}, {"targets": ["mien"]}, "Did you mean `mine`?"),
        ({}, {"limit": 0}, ">= 1 - at `limit`"),
        ({}, {"baseline": ""}, "`baseline` is empty"),
        ({}, {"cases": []}, "`cases` is empty"),
        ({}, {"skill": "support-safety"}, "not both"),
    ],
)
def test_bad_input_is_named_before_any_call(keys, options, words):
    asked = []
    with pytest.raises(BadInput) as raised:
        calibrant.evaluate(sums(**{"targets": {"mine": asked.append}} | keys), **options)
    assert words in str(raised.value)
    assert not asked


def test_a_mistake_in_the_call_is_a_type_error():
    with pytest.raises(TypeError, match="Did you mean `baseline`"):
        calibrant.evaluate(sums(), {"mine": add}, basline="main")
    with pytest.raises(TypeError, match="gives each function a name"):
        calibrant.evaluate(sums(), add)


def test_a_file_cannot_name_a_callable(cli, tmp_path):
    target = {"kind": "python", "function": "<callable target mine>"}
    write_suite(tmp_path, numbered_cases(1), targets={"mine": target})
    assert "calibrant.evaluate" in cli("run", expect=2).err


def test_a_suites_warnings_point_at_the_call():
    with pytest.warns(UserWarning, match="every case asks the same") as caught:
        calibrant.evaluate(sums(1, prompt="1 + 1"), {"mine": add})
    assert caught[0].filename == __file__


def test_a_field_that_is_not_known_is_warned_of_once():
    with pytest.warns(UserWarning, match="tool_call") as caught:
        calibrant.evaluate(sums(), {"mine": lambda request: {"output": "1", "tool_call": []}})
    assert len(caught) == 1


async def test_a_server_grades_the_answers_of_a_callable(tmp_path):
    write_suite(tmp_path / "theirs", numbered_cases(3), gate=ALL_RIGHT)
    mine = {"mine": lambda request: "no" if request["id"] == "c1" else "42"}
    async with serving(tmp_path, tmp_path / "theirs") as api:
        result = await calibrant.evaluate_async("theirs", mine, server=api.url)
        await asyncio.to_thread(result.write, "out")
        checked = sums(name="example", cases=numbered_cases(3), checks=[add])
        with pytest.raises(BadInput, match="cannot run a check that is a callable"):
            await calibrant.evaluate_async(checked, mine, server=api.url)
    assert (result.verdict.verdict, outputs(result)) == ("blocked", ["42", "no", "42"])
    assert result.run in (tmp_path / "out/scorecard.json").read_text()


async def test_on_a_server_too_a_gate_without_rules_needs_every_check_to_pass(tmp_path):
    write_suite(tmp_path / "theirs", numbered_cases(2), gate={"max_crashes": 0})
    async with serving(tmp_path, tmp_path / "theirs") as api:
        result = await calibrant.evaluate_async("theirs", {"mine": lambda _: "no"}, server=api.url)
    assert (result.verdict.verdict, bool(result)) == ("pass", False)


def test_with_services_running_only_a_run_with_callables_stays_here(
    deployment, stub, monkeypatch, tmp_path
):
    deployment.start("all")
    for name, value in deployment.cli.env.items():
        monkeypatch.setenv(name, value)
    theirs = calibrant.evaluate(sums(), {"model": stub.target()})
    mine = calibrant.evaluate(sums(), {"mine": add})
    assert (outputs(theirs), outputs(mine)) == (["42"] * 4, ["100", "101", "102", "103"])
    assert [entry["run"] for entry in deployment.running("all")[0].logs("run scored")] == [
        theirs.run
    ]
