from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibrant.shared.rows import Answer, ToolCall
from tests.support.checks import grade, problems


def outcome(made, expected=None, **options):
    calls = tuple(ToolCall(call, {}) if isinstance(call, str) else call for call in made)
    return grade({"kind": "tool_calls", **options}, Answer(tool_calls=calls), expected).outcome


@pytest.mark.parametrize(
    ("expected", "made", "passing"),
    [
        ("aa", "aa", ["exact", "in_order", "any_order"]),
        ("aa", "a", []),
        ("a", "aa", ["in_order", "any_order"]),
        ("ab", "acb", ["in_order", "any_order"]),
        ("ab", "ba", ["any_order"]),
        ("", "", ["exact", "in_order", "any_order"]),
        ("", "a", []),
    ],
)
def test_each_expected_call_needs_a_call_of_its_own(expected, made, passing):
    modes = ["exact", "in_order", "any_order"]
    assert [m for m in modes if outcome(made, list(expected), match=m) == "pass"] == passing


@pytest.mark.parametrize(
    ("given", "mode", "result"),
    [
        ({"n": 1.0}, "exact", "pass"),
        ({"n": True}, "exact", "fail"),
        ({"n": "1"}, "exact", "fail"),
        ({"n": 1, "m": 2}, "exact", "fail"),
        ({"n": 1, "m": 2}, "subset", "pass"),
        ('{"n": 1', "subset", "fail"),
    ],
)
def test_arguments_are_compared_as_json(given, mode, result):
    calls = [{"name": "a", "arguments": {"n": 1}}]
    assert outcome([ToolCall("a", given)], calls=calls, arguments=mode) == result


@pytest.mark.parametrize(
    ("given", "result"),
    [('{"n":', "fail"), (" [1,", "fail"), ('{"n": 1}', "pass"), ("", "pass"), ("ls -l", "pass")],
)
def test_a_bare_name_takes_any_arguments_but_broken_json(given, result):
    assert outcome([ToolCall("a", given)], calls=["a"]) == result


def test_a_forbidden_tool_fails_with_or_without_expected_calls():
    assert outcome("ab", "Some text", forbidden=["b"]) == "fail"
    assert outcome("a", "Some text", forbidden=["b"]) == "pass"
    assert outcome("ab", ["a"], forbidden=["b"], match="in_order") == "fail"
    assert outcome("c", ["a"], forbidden=["b"]) == "fail"


def test_expected_calls_can_be_json_text_from_a_spreadsheet():
    assert outcome("a", '[{"name": "a"}]') == "pass"


def test_expectations_that_cannot_be_met_are_problems():
    assert "not a list of tool calls" in problems({"kind": "tool_calls"})
    assert "args" in problems({"kind": "tool_calls"}, [{"name": "a", "args": {}}])
    assert "both" in problems({"kind": "tool_calls", "forbidden": ["a"]}, ["a"])


arguments = st.lists(st.dictionaries(st.sampled_from("xyz"), st.just(1)), min_size=1, max_size=4)


@settings(derandomize=True, deadline=None, database=None)
@given(arguments, arguments)
def test_any_order_passes_exactly_when_some_pairing_fits(wanted, made):
    fits = any(
        all(w.keys() <= m.keys() for w, m in zip(wanted, pairing, strict=True))
        for pairing in permutations(made, len(wanted))
    )
    expected = [{"name": "a", "arguments": w} for w in wanted]
    calls = [ToolCall("a", m) for m in made]
    assert (outcome(calls, expected, match="any_order", arguments="subset") == "pass") == fits
