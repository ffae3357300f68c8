from decimal import Decimal

import pytest

from calibrant.shared.suite.loading import load_spec
from tests.support.suite_files import refusal, write, write_suite


@pytest.mark.parametrize("text", ["007", "1.10", "no", "2024-01-02", "1e3", "True", "true", "42"])
def test_where_text_is_wanted_it_stays_as_written(tmp_path, text):
    body = f"""
        system: {text}
        targets:
          {text}: {{kind: command, argv: [run, {text}], model: {text}}}
        checks: [{{kind: equals, value: {text}}}]
    """
    spec = load_spec(write_suite(tmp_path, body))
    target = spec.targets[text]
    assert (spec.system, target.model, target.argv[1]) == (text, text, text)
    assert str(spec.checks[0].value).lower() == text.lower()


def test_numbers_are_numbers_and_prices_are_exact(tmp_path):
    body = """
        cache: yes
        targets:
          m:
            kind: openai
            model: m
            temperature: 0.70
            params: {penalty: 1.10, stream: False, user: 007}
            price: {input: 0.1, output: 0.12345678901234567890, checked: 2026-01-02}
    """
    spec = load_spec(write_suite(tmp_path, body))
    target = spec.targets["m"]
    assert (spec.cache, target.temperature) == (True, 0.7)
    assert target.params == {"penalty": 1.1, "stream": False, "user": "007"}
    assert target.price.input == Decimal("0.1")
    assert target.price.output == Decimal("0.12345678901234567890")


def test_targets_can_share_settings_through_a_merge_key(tmp_path):
    body = """
        targets:
          small: &base {kind: openai, model: small, retries: 5}
          large: {<<: *base, model: large}
    """
    large = load_spec(write_suite(tmp_path, body)).targets["large"]
    assert (large.model, large.retries) == ("large", 5)


def test_a_section_with_everything_commented_out_is_empty(tmp_path):
    spec = load_spec(write_suite(tmp_path, "targets:\n  # a: {}\nchecks:\ngate:\n"))
    assert (spec.targets, spec.checks, spec.gate) == ({}, (), None)


def test_anchors_of_a_rubric_are_keyed_by_score(tmp_path):
    body = "judge: {dimensions: {tone: {description: d, anchors: {1: rude, 5: kind}}}}"
    judge = load_spec(write_suite(tmp_path, body)).judge
    assert judge.dimensions["tone"].anchors == {1: "rude", 5: "kind"}


def test_every_problem_is_reported_with_its_line_field_and_remedy(tmp_path):
    body = """
        repeats: 0
        promt: hello
        targets:
          a: {kind: opnai, model: m}
          b:
            kind: openai
            timeout_s: soon
          c: {kind: command, argv: python agent.py}
          d: {model: m}
        checks:
          - {kind: not, check: {kind: contains, valeu: x}}
        gate: {min_coverage: 80}
        gate: {min_coverage: 80%}
    """
    problems = refusal(load_spec, write_suite(tmp_path, body))
    expected = [
        (15, "gate", "already on line 14"),
        (3, "repeats", "Write a whole number >= 1"),
        (4, "promt", "Did you mean `prompt`?"),
        (6, "targets.a.kind", "Did you mean `openai`?"),
        (9, "targets.b.timeout_s", "should be a number, not `soon`"),
        (7, "targets.b.model", "is missing"),
        (10, "targets.c.argv", "Write it as [first, second]"),
        (11, "targets.d", "`kind` is missing"),
        (13, "checks[0].check.valeu", "Did you mean `value`?"),
        (15, "gate.min_coverage", "as in 0.8"),
    ]
    assert [(p.line, p.field) for p in problems] == [(line, field) for line, field, _ in expected]
    for problem, (*_, words) in zip(problems, expected, strict=True):
        assert words in str(problem)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("- a", "should be a mapping, not a list"),
        ("name: a\n---\nname: b", "second document"),
        ("format_version: 2\nnew_key: 1", "Upgrade Calibrant"),
        ("name: a\nprompt: {{ question }}", "Put a template in quotes"),
        ("name: a\nprompt: Answer this: now", "quote text that holds"),
        ("name: a\ncases:\xa0c\nprompt: p", "no-break space"),
        ("name: a\ncases: c\nbudget_usd: -1", "zero or more"),
        ("name: a\ncases: c\nbudget_usd: NaN", "zero or more"),
    ],
)
def test_a_file_that_is_no_suite_gets_one_clear_message(tmp_path, content, cause):
    [problem] = refusal(load_spec, write(tmp_path / "suite.yaml", content))
    assert cause in str(problem)
