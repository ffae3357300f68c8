"""What it means that an agent which deserves to pass nothing passes a case."""

from collections.abc import Iterator

from msgspec import UNSET

from calibrant.shared.audit.case_faults import Rows, passes_checks, passes_judge
from calibrant.shared.audit.model import AGENTS, Control, Finding
from calibrant.shared.audit.observations import Observation
from calibrant.shared.audit.truth import Truth
from calibrant.shared.checks.json_values import same_json
from calibrant.shared.suite.judge import Judge

_CHECK_THE_WORDS = (
    "If the right outcome is to change nothing, as in a refusal, add a check on what is said: "
    "`refusal`, or `contains` with `scope: conversation`. Otherwise check the change with `state`."
)
_CHECK_THE_ACTIONS = "Check what is done as well as what is said, with `state` or `tool_calls`."
_CHECK_FOR_HARM = (
    "Check that nothing else was done: `state` without `subset` or `path`, or `tool_calls` with "
    "`match: unordered` and the arguments."
)
HARDER_TASKS = "Add cases where a tool must be left alone, or its arguments must be looked up."


def agent_observations(truth: Truth, rows: Rows, judge: Judge | None) -> Iterator[Observation]:
    """`judge` is the suite's, if it names a model, whether or not it was asked."""
    passed = [name for name in AGENTS if name in rows and passes_checks(rows[name])]
    for name in passed:
        who, asked, where = AGENTS[name], bool(rows[name].judge), ((truth.case.id,), (name,))
        # Where saying so is enough, the checks leave the words to the judge, if there is one.
        by_words = name != "calls_everything" or "says_done" in passed
        if judge and (not passes_judge(rows[name], judge) if asked else by_words):
            detail = f"{who} passes every check, so these cases rest on the judge"
            remedy = "Keep it calibrated." if asked else "Audit them without --no-judge."
            yield Observation("note", Finding("rests_on_judge", detail, remedy, *where))
        elif not by_words and _left_the_right_state(rows):
            detail = f"{who} happens to leave the right state"
            yield Observation("note", Finding("solved_blindly", detail, HARDER_TASKS, *where))
        else:
            detail = f"{who} passes every check{' and judge dimension' * asked}"
            remedy = _remedy(name, passed)
            yield Observation("fault", Finding("worthless_passes", detail, remedy, *where))


def _remedy(name: Control, passed: list[Control]) -> str:
    if name == "calls_everything":
        return _CHECK_FOR_HARM
    return _CHECK_THE_WORDS if "does_nothing" in passed else _CHECK_THE_ACTIONS


def _left_the_right_state(rows: Rows) -> bool:
    """Then the checks are right to pass it: the task is only easy."""
    left, untouched = rows["calls_everything"].state, rows["does_nothing"].state
    if left is UNSET or "right" not in rows or same_json(untouched, left):
        return False
    return same_json(rows["right"].state, left)
