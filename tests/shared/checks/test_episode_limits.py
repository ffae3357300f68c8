import pytest

from calibrant.shared.rows import Answer, ToolCall
from tests.support.checks import calling, episode, grade, user

STEPS, ERRORS = {"kind": "max_steps", "steps": 4}, {"kind": "max_tool_errors", "errors": 2}
REPEATS = {"kind": "max_repeated_calls", "times": 2}
TRIES = (
    calling("pay", '{"usd": 1, "to": "A"}', "Error: busy"),
    calling("look", result="No", is_error=True),
    calling("pay", '{"to":"A","usd":1.0}'),
)


@pytest.mark.parametrize(
    ("check", "lower", "step", "reason"),
    [
        (STEPS, {"steps": 3}, 4, "took 4 steps, over the limit of 3"),
        (ERRORS, {"errors": 1}, 2, "had 2 tool errors, over the limit of 1: “No”"),
        (REPEATS, {"times": 1}, 3, "2 times, over the limit of 1"),
    ],
)
def test_a_limit_may_be_reached_and_names_the_step_that_passes_it(check, lower, step, reason):
    answer = episode(user("Hi"), *TRIES, user("Again"), *TRIES, "Done.", given_messages=8)
    assert grade(check, answer).outcome == "pass"
    result = grade(check | lower, answer)
    assert (result.outcome, result.step) == ("fail", step)
    assert reason in result.reason


@pytest.mark.parametrize("check", [STEPS, ERRORS, REPEATS])
def test_what_was_not_reported_is_an_error(check):
    for answer in (
        Answer(output="Done."),
        Answer(output="Done.", unknown_fields=("messages",)),
        episode(user("Hi"), output="Done."),
    ):
        assert grade(check, answer).outcome == "error"
    assert grade(check, episode(user("Hi"), "Done.")).outcome == "pass"


def test_calls_that_the_messages_lack_leave_steps_and_errors_unknown():
    answer = episode("Done.", tool_calls=(ToolCall("pay"),) * 3)
    assert [grade(check, answer).outcome for check in (STEPS, ERRORS, REPEATS)] == [
        *("error", "error", "fail")
    ]


def test_a_call_with_no_result_matters_only_if_it_could_break_the_limit():
    answer = episode(calling("pay", result=None), "Done.")
    assert [grade(ERRORS | {"errors": n}, answer).outcome for n in (0, 1)] == ["error", "pass"]


def test_calls_with_other_arguments_are_no_repeats():
    calls = tuple(ToolCall("pay", {"usd": usd}) for usd in (1, True, "1", [1], 2))
    assert grade(REPEATS | {"times": 1}, Answer(tool_calls=calls)).outcome == "pass"


def test_a_reply_that_is_only_in_the_output_is_a_step():
    answer = episode(calling("look"), output="Found it.")
    outcomes = [grade({"kind": "max_steps", "steps": n}, answer).outcome for n in (1, 2)]
    assert outcomes == ["fail", "pass"]
