import datetime

import pytest

from calibrant.shared.suite.approval import Approval, content_hash, write_approval
from calibrant.shared.suite.loading import load_suite
from tests.support.suite_files import CHECKED, write, write_suite

CASE = {"id": "a", "input": {"q": "one\ntwo", "n": 2}, "expected": 4, "tags": ["t"]}


@pytest.fixture
def approved(tmp_path):
    suite = load_suite(write_suite(tmp_path, CHECKED, [CASE]))
    at = datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC)
    content = content_hash(suite.spec, suite.cases)
    write_approval(tmp_path, Approval(by="Reviewer", at=at, content=content))
    return tmp_path


@pytest.mark.parametrize(
    ("body", "cases", "file"),
    [
        (CHECKED, [dict(reversed(CASE.items())) | {"input": {"n": 2, "q": "one\ntwo"}}], "c.jsonl"),
        (CHECKED, 'id;n;q;expected;tags\r\na;2;"one\r\ntwo";4;t\r\n', "c.csv"),
        (CHECKED, '- {id: a, input: {q: "one\\ntwo", n: 2}, expected: 4, tags: [t]}', "c.yaml"),
        ("# A note.\r\nchecks:\r\n  - kind: contains\r\n", [CASE], "c.jsonl"),
        (CHECKED + "targets: {m: {kind: openai, model: m}}\ngate: {}", [CASE], "c.jsonl"),
    ],
)
def test_an_approval_outlasts_what_is_no_change_of_content(approved, body, cases, file):
    suite = load_suite(write_suite(approved, body, cases, file))
    assert (suite.approval.by, suite.warnings) == ("Reviewer", ())


@pytest.mark.parametrize(
    ("body", "cases"),
    [
        (CHECKED, [{**CASE, "expected": 5}]),
        (CHECKED, [{**CASE, "input": {"q": "one two", "n": 2}}]),
        (CHECKED, [{**CASE, "tags": []}]),
        (CHECKED, [CASE, {**CASE, "id": "b"}]),
        (CHECKED + "prompt: '{{ q }}'", [CASE]),
        (CHECKED + "system: Be brief.", [CASE]),
        (CHECKED + "tools: [{name: search}]", [CASE]),
        ("checks: [{kind: equals}]", [CASE]),
    ],
)
def test_a_change_of_content_voids_the_approval(approved, body, cases):
    suite = load_suite(write_suite(approved, body, cases))
    assert suite.approval is None
    assert "changed since Reviewer approved it on 2026-01-02" in suite.warnings[0].message


@pytest.mark.parametrize("content", ["<<<<<<< HEAD", '{"format_version": 2}', ""])
def test_an_unreadable_approval_approves_nothing_and_can_be_replaced(approved, content):
    write(approved / "approval.json", content)
    suite = load_suite(approved)
    assert suite.approval is None
    assert "void" in suite.warnings[-1].message
