import pytest
from msgspec.structs import replace

from calibrant.shared.calibration.examples import (
    Example,
    design_of,
    judged_items,
    labelled_examples,
    represent_run,
    run_example,
)
from calibrant.shared.calibration.measure import measure
from calibrant.shared.calibration.shortfalls import shortfalls
from calibrant.shared.cases import Case
from calibrant.shared.checks.grading import Grading
from calibrant.shared.errors import BadInput
from calibrant.shared.rows import Answer, CheckResult, Row, Score
from calibrant.shared.suite.judge import Design
from calibrant.shared.suite.loading import load_suite
from calibrant.shared.suite.prompts import Prompter
from calibrant.shared.suite.targets import RecordedTarget, Target
from calibrant.shared.suite.variants import split
from tests.support.cli import write_lines
from tests.support.judging import MEMBER, items_of, make_judge, write_suite

LABEL = {"id": "a", "input": {"q": "Why?"}, "output": "So.", "labels": {"d": 4}, "expected": "So."}


def examples(tmp_path, **changes):
    write_lines(tmp_path / "cases.jsonl", [{"id": "c", "input": {"q": "How?"}, "expected": "x"}])
    judge = {"dimensions": {"d": {"description": "Right?", "needs_ground_truth": True}}}
    settings = {"prompt": "Q: {{ q }}", "checks": [{"kind": "contains"}]}
    suite = load_suite(write_suite(tmp_path, judge, [LABEL | changes], **settings))
    prompter = Prompter(suite.spec)
    return [prompter.call(each.case).prompt for each in labelled_examples(suite, suite.spec.judge)]


@pytest.mark.parametrize(
    ("changes", "asked"),
    [
        ({}, ["Q: Why?"]),
        ({"input": "As it was asked"}, ["As it was asked"]),
        ({"output": " "}, []),
        ({"labels": {"d": None, "retired": 9}}, []),
    ],
)
def test_a_label_is_put_to_the_judge_as_a_case_would_be(tmp_path, changes, asked):
    assert examples(tmp_path, **changes) == asked


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"expected": None}, "needs ground truth"),
        ({"labels": {"d": 0}}, "off the scale"),
        ({"input": {"other": "field"}}, "'q' is undefined"),
    ],
)
def test_a_label_that_cannot_be_used_is_refused_before_any_call(tmp_path, changes, message):
    with pytest.raises(BadInput, match=f"labels.jsonl:1: .*{message}"):
        examples(tmp_path, **changes)


@pytest.mark.parametrize(
    ("floor", "outcomes", "references"),
    [
        ("answer", {"answer": "pass", "answer2": "fail"}, [5]),
        ("answer", {"answer": "error"}, []),
        ("answer", {"other": "pass"}, []),
        ("claims", {"claims.a": "pass", "claims.b": "fail"}, [1]),
        ("claims.a", {"claims.a": "pass", "claims.b": "fail"}, [5]),
    ],
)
def test_a_floors_outcome_is_the_reference(floor, outcomes, references):
    dimensions = {"d": {"description": "Right?", "floor": floor}}
    judge = make_judge(dimensions=dimensions, agreement={"bins": [2, 3, 4, 5]})
    example = Example(Case("c", "Why?"), Answer(output="So."), author=Target(), source="t")
    checks = {name: CheckResult(outcome, "") for name, outcome in outcomes.items()}
    row = Row(case="c", target="t", checks=checks, judge={"d": Score(4, "")})
    assert [item.reference for _, item, _ in judged_items(judge, [example], [row])] == references
    assert design_of(judge, "d").bins == (3,)


def test_a_variants_answer_is_put_before_the_judge_with_that_variants_prompt(tmp_path):
    settings = {
        "checks": [{"kind": "contains"}],
        "targets": {"m": MEMBER | {"model": "other"}},
        "variants": {"terse": {"system": "One word."}},
    }
    judge = {"chain": [MEMBER], "dimensions": {"d": {"description": "?", "floor": "contains"}}}
    suite = load_suite(write_suite(tmp_path, judge, **settings))
    spec, [case] = suite.spec, suite.cases
    row = Row(case="c", target="m.terse", output="So.")
    example = run_example(row, case, spec, spec.judge, Grading(spec.checks))
    assert Prompter(spec, split(spec, example.source)[1]).call(case).system == "One word."


def test_a_floor_is_measured_on_each_target_of_the_run():
    tables = {"old": [[90, 0], [0, 210]], "new": [[30, 60], [0, 210]]}
    examples, items = [], []
    for target, table in tables.items():
        for item in items_of(table):
            case, author = Case(item.id, "q"), RecordedTarget(path=target)
            examples.append(Example(case, Answer(), author=author, source=target, target=target))
            items.append(replace(item, id=examples[-1].id))
    figures = measure(items, Design(), represent_run(examples, items))
    [found] = shortfalls(figures, Design(), ())
    assert (found.code, found.target) == ("below_threshold", "new")
