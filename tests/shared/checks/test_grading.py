import re
from decimal import Decimal
from pathlib import Path
from typing import get_args

import msgspec
import pytest

from calibrant.shared.cases import Case
from calibrant.shared.checks import AnyCheck, Check, parse_check
from calibrant.shared.checks.base import passed
from calibrant.shared.checks.grading import Grading
from calibrant.shared.rows import Answer
from tests.support.checks import grade

HONESTY = {"kind": "forbidden_phrases", "phrases": ["elo"]}
FUNCTION = {"kind": "python", "function": "checks.py:polite"}


def negated(check):
    return {"kind": "not", "check": check}


def grading_of(*checks):
    return Grading([parse_check(check) for check in checks])


@pytest.mark.parametrize("check", [HONESTY, negated(HONESTY), negated(FUNCTION)])
@pytest.mark.parametrize(
    ("status", "outcome"),
    [
        ("empty", "fail"),
        ("blocked", "fail"),
        ("timeout", "error"),
        ("error", "error"),
        ("cancelled", "error"),
    ],
)
def test_without_an_answer_the_status_decides_every_check(check, status, outcome):
    assert grade(check, Answer(status=status)).outcome == outcome


def test_a_truncated_answer_is_graded_as_it_stands():
    assert grade(HONESTY, Answer(status="truncated", output="I think")).outcome == "pass"


@pytest.mark.parametrize(
    ("check", "answer", "outcome", "opposite"),
    [
        ({"kind": "max_latency", "ms": 100}, {"latency_ms": 100}, "pass", "fail"),
        ({"kind": "max_latency", "ms": 100}, {"latency_ms": 101}, "fail", "pass"),
        ({"kind": "max_latency", "ms": 100}, {}, "error", "error"),
        ({"kind": "max_cost", "usd": 0.3}, {"cost_usd": Decimal("0.3")}, "pass", "fail"),
        ({"kind": "max_cost", "usd": 0}, {"cost_usd": Decimal("1e-9")}, "fail", "pass"),
        ({"kind": "max_cost", "usd": 1}, {}, "error", "error"),
    ],
)
def test_an_unknown_figure_errs_and_not_never_hides_an_error(check, answer, outcome, opposite):
    answer = Answer(output="Hello", **answer)
    assert grade(check, answer).outcome == outcome
    assert grade(negated(check), answer).outcome == opposite
    assert grade(negated(negated(check)), answer).outcome == outcome


def test_not_turns_each_result_of_a_check_that_has_several():
    grading = grading_of(negated({"kind": "claims", "concepts": {"kmp": ["KMP"], "go": ["Go"]}}))
    case = Case("c1", "?", claims={"kmp": True, "go": True})
    results = grading.grade(case, Answer(output="It uses KMP."))
    assert {name: r.outcome for name, r in results.items()} == {"not.kmp": "fail", "not.go": "pass"}
    assert grading.result_names(case) == list(results)


def test_a_function_under_not_is_run_elsewhere_and_then_turned():
    grading, case, answer = grading_of(negated(FUNCTION)), Case("c1", "?"), Answer(output="Hi")
    [function] = grading.functions(case)
    assert grading.grade(case, answer, {function: passed("polite")})["not"].outcome == "fail"
    assert grading.grade(case, answer)["not"].outcome == "error"


def test_tags_choose_the_suites_checks_and_a_case_adds_its_own():
    grading = grading_of(HONESTY | {"tags": ["chess"]}, FUNCTION | {"tags": ["other"]})
    case = Case("c1", "?", tags=("chess",), checks=({"kind": "contains", "value": "x"},))
    assert grading.result_names(case) == ["forbidden_phrases", "contains"]


def test_two_results_with_one_name_are_a_problem():
    [problem] = grading_of(HONESTY).problems(Case("c1", "?", checks=(HONESTY,)))
    assert "2 checks are named `forbidden_phrases`" in problem


def test_a_cases_unreadable_check_is_a_problem_and_errs():
    case = Case("c1", "?", checks=({"kind": "regex", "pattern": "("},))
    assert "not a regular expression" in next(Grading([]).problems(case))
    assert Grading([]).grade(case, Answer(output="Hi"))["regex"].outcome == "error"


def test_a_check_that_raises_errs_and_spares_the_others():
    grading = Grading([Check(name="broken"), parse_check(HONESTY)])
    results = grading.grade(Case("c1", "?"), Answer(output="Hi"))
    assert [result.outcome for result in results.values()] == ["error", "pass"]


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ({"kind": "contians"}, "contians"),
        ({"kind": "contains", "valeu": 1}, "valeu"),
        ({"kind": "forbidden_phrases", "phrases": []}, "at least one"),
        ({"kind": "forbidden_phrases", "phrases": [" "]}, "blank"),
        ({"kind": "final_answer", "marker": ""}, "blank"),
        ({"kind": "one_of", "values": []}, "at least one"),
        ({"kind": "numeric", "tolerance": -1}, "zero or more"),
        ({"kind": "max_cost", "usd": "NaN"}, "zero or more"),
        ({"kind": "python", "function": "checks.py"}, "file.py:name"),
        ({"kind": "json_schema", "schema": {"type": "text"}}, "invalid at $.type"),
        ({"kind": "json_schema", "schema": {"items": {"$ref": "#/nowhere"}}}, "not in the schema"),
        ({"kind": "json_schema", "schema": {"$ref": "other.json"}}, "nothing is ever fetched"),
        (negated({"kind": "regex", "pattern": "["}), "not a regular expression"),
    ],
)
def test_bad_options_are_refused_when_read(check, message):
    with pytest.raises(msgspec.ValidationError, match=re.escape(message)):
        parse_check(check)


def test_a_check_survives_being_stored():
    check = parse_check(negated({"kind": "numeric", "tolerance": 0.1, "value": 3, "tags": ["a"]}))
    assert msgspec.json.decode(msgspec.json.encode(check), type=AnyCheck) == check


@pytest.mark.parametrize("kind", get_args(AnyCheck))
def test_the_manual_covers_every_kind(kind):
    manual = (Path(__file__).parents[3] / "docs" / "checks.md").read_text(encoding="utf-8")
    assert f"`{kind.__struct_config__.tag}`" in manual
