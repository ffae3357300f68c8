from itertools import permutations

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibrant.shared.agent_reports import episode_fields
from calibrant.shared.checks import parse_check
from calibrant.shared.rows import Answer, ToolCall
from tests.support.checks import calling, episode, grade, problems, user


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


def of_episode(answer, expected, **options):
    return grade({"kind": "tool_calls", **options}, answer, expected)


def book(seats):
    return {"name": "book", "arguments": {"seats": seats}}


@pytest.mark.parametrize(
    ("made", "result"), [("aba", "pass"), ("aab", "pass"), ("ab", "fail"), ("abac", "fail")]
)
def test_unordered_is_the_same_calls_and_no_others(made, result):
    assert outcome(made, list("baa"), match="unordered") == result


def test_only_looks_at_those_tools_alone():
    assert outcome("xaxb", ["a"], only=["a"]) == "pass"
    assert outcome("xaxb", ["a"], only=["a", "b"]) == "fail"
    assert outcome("x", [], only=["a"], match="any_order") == "pass"
    assert outcome("xa", [], only=["a"], match="any_order") == "fail"
    assert outcome("xa", ["a"], only=["a"], forbidden=["x"]) == "fail"
    assert "`only` leaves it out" in problems({"kind": "tool_calls", "only": ["a"]}, ["b"])
    assert "not a list" in problems({"kind": "tool_calls", "only": ["a"], "forbidden": ["b"]})
    with pytest.raises(msgspec.ValidationError, match="at least one"):
        parse_check({"kind": "tool_calls", "only": []})


@pytest.mark.parametrize("error", [{"result": "Error: full"}, {"result": "Full", "is_error": True}])
def test_succeeded_pairs_results_by_position_when_ids_recur(error):
    answer = episode(calling("book", {"seats": 3}, **error), calling("book", {"seats": 2}), "Done.")
    assert of_episode(answer, [book(2)], succeeded=True).outcome == "pass"
    assert of_episode(answer, [book(2)]).outcome == "fail"
    result = of_episode(answer, [book(3)], succeeded=True)
    assert result.outcome == "fail"
    assert "the result is an error" in result.reason


def test_results_find_calls_that_were_listed_in_another_order():
    listed = (ToolCall("book", {"seats": 2.0}), ToolCall("book", {"seats": 3}))
    steps = calling("book", {"seats": 3}, "Error"), calling("book", {"seats": 2})
    answer = episode(*steps, tool_calls=listed)
    assert of_episode(answer, [book(2)], succeeded=True).outcome == "pass"


def test_a_call_with_no_result_is_kept_and_said_to_be():
    for answer in (episode(calling("book", result=None)), Answer(tool_calls=(ToolCall("book"),))):
        result = of_episode(answer, ["book"], succeeded=True)
        assert result.outcome == "pass"
        assert "no result was reported" in result.reason
        assert of_episode(answer, [], succeeded=True).outcome == "fail"


def test_skipped_messages_hide_results_and_perhaps_calls():
    skipped = {"output": "Done.", "unknown_fields": ("messages",)}
    listed = Answer(tool_calls=(ToolCall("book"),), **skipped)
    assert of_episode(listed, ["book"], succeeded=True).outcome == "error"
    assert of_episode(listed, ["book"], only=["book"]).outcome == "pass"
    assert of_episode(Answer(**skipped), [], only=["book"]).outcome == "error"
    assert of_episode(Answer(**skipped), []).outcome == "pass"


def test_forbidden_sees_failed_calls_and_unlisted_ones_but_not_the_cases_own():
    steps = calling("look"), calling("refund", result="Error: no")
    options = {"forbidden": ["refund"], "succeeded": True, "only": ["look"]}
    for answer in (episode(*steps), episode(*steps, tool_calls=(ToolCall("look"),))):
        result = of_episode(answer, ["look"], **options)
        assert (result.outcome, result.step) == ("fail", 2)
    given = episode(user("Hi"), steps[1], user("So?"), steps[0], given_messages=4)
    assert of_episode(given, ["look"], **options).outcome == "pass"


@pytest.mark.parametrize(
    ("expected", "match", "step", "reason"),
    [
        (["look", book(2), "mail"], "unordered", 3, "book differs at $.seats expected 2, got 3"),
        ([book(2)], "any_order", 3, "book differs"),
        ([book(2)], "unordered", 2, "did not expect “look()”"),
        (["look", "book"], "exact", 4, "did not expect “mail()”"),
        (["mail", "book"], "in_order", 3, "expected the order"),
        (["look", "book", "mail", "pay"], "unordered", None, "missing “pay()”"),
    ],
)
def test_a_failure_names_the_step_at_fault(expected, match, step, reason):
    steps = calling("look"), calling("book", {"seats": 3}), calling("mail")
    result = of_episode(episode("Who are you?", user("Ana"), *steps), expected, match=match)
    assert (result.outcome, result.step) == ("fail", step)
    assert reason in result.reason
    assert result.reason.startswith(f"step {step}: " if step else "missing")


@pytest.mark.parametrize(
    ("message", "outcome"),
    [
        ({"role": "assistant", "content": [{"type": "tool_use", "name": "refund"}]}, "error"),
        ({"role": "assistant", "function_call": {"name": "refund"}}, "error"),
        ({"role": "model", "parts": [{"functionCall": {"name": "refund"}}]}, "error"),
        ({"type": "function_call", "name": "refund"}, "error"),
        ("a line of the agent's log", "pass"),
    ],
)
def test_calls_in_messages_that_were_skipped_are_not_taken_for_none(message, outcome):
    skipped = []
    assert episode_fields({"messages": [message]}, skipped) == {}
    answer = Answer(output="Done.", unknown_fields=tuple(skipped))
    assert grade({"kind": "tool_calls", "forbidden": ["refund"]}, answer).outcome == outcome


def test_other_ways_to_tell_of_a_failure():
    check = {"kind": "tool_calls", "calls": ["refund"], "succeeded": True}
    assert grade(check, episode(calling("refund", status="error"), "Done.")).outcome == "fail"
    result = grade(check, episode(calling("refund", result={"error": "denied"}), "Done."))
    assert (result.outcome, "reads like an error" in result.reason) == ("error", True)
    twice = episode(calling("refund", result={"error": "denied"}), calling("refund"), "Done.")
    assert "counted, though the result reads like an error" in grade(check, twice).reason
