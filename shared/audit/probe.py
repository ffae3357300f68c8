"""What came of playing the audit's agents in one case's environment."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import UNSET

from calibrant.shared.audit.agents import Agent
from calibrant.shared.audit.model import Control
from calibrant.shared.audit.states import went_astray, with_wanted
from calibrant.shared.audit.truth import Truth
from calibrant.shared.cases import Tool
from calibrant.shared.checks.calls_made import MadeCall, calls_made
from calibrant.shared.checks.episode_limits import MaxSteps
from calibrant.shared.checks.json_values import same_json
from calibrant.shared.checks.tool_calls import ToolCalls
from calibrant.shared.rows import Answer, ToolCall


class Probe(msgspec.Struct, frozen=True, kw_only=True):
    failure: str | None = None
    """Why the environment did not start. Nothing else is then known."""
    tried: bool = True
    tools: tuple[str, ...] = ()
    fresh: Any = UNSET
    """The state before any call."""
    answers: dict[Control, Answer] = {}
    """`right` is among them if the expected calls were played."""
    unsteady: str | None = None
    """How the state differed between two starts, with no call between them."""
    shared: str | None = None
    """How the state of one that was left alone changed while others were used."""
    inherited: str | None = None
    """How the state differed at a start that followed calls."""

    @property
    def changed_state(self) -> bool:
        left = (answer.state for answer in self.answers.values() if answer.state is not UNSET)
        return not all(same_json(self.fresh, state) for state in left)


def right_agent(truth: Truth, tools: Sequence[Tool], fresh: Any, max_steps: int) -> Agent | None:
    """None unless the case gives the calls, with all the arguments that the tools require."""
    if not (truth.right and truth.goal) or truth.goal.expected_calls is None:
        return None
    schemas, calls = _schemas(tools), truth.goal.calls
    for call in calls:
        if call.name not in schemas:
            return None
        if not _takes_exactly(truth, call.name) and _lacks(call, schemas, "required"):
            return None
    most = min([max_steps, *(c.steps for c in truth.checks if isinstance(c, MaxSteps))])
    has_room = 2 * len(calls) + len(truth.case.turns) < most
    listing = _listing(truth)
    must_work = truth.goal.changes(fresh) or any(check.succeeded for check in listing)
    retries = must_work and all(c.succeeded for c in listing if c.allows_no_others)
    return Agent(truth.right.output, calls, one_by_one=has_room, retries=retries)


def tests_the_case(truth: Truth, tools: Sequence[Tool], fresh: Any, played: Answer) -> bool:
    """False if the expected calls fell short, but the case may leave out what they lacked."""
    assert truth.goal
    right = with_wanted(played.state, truth.goal.states)
    reached = played.state is UNSET or same_json(right, played.state)
    if reached and not refused(played):
        return True
    schemas = _schemas(tools)
    for call in truth.goal.calls:
        if not _takes_exactly(truth, call.name) and _lacks(call, schemas, "properties"):
            return False
    allows_no_others = any(
        check.allows_no_others and not (check.guard and check.only) for check in _listing(truth)
    )
    return allows_no_others or bool(refused(played)) or went_astray(fresh, played.state, right)


def refused(answer: Answer) -> list[MadeCall]:
    """The calls that never succeeded."""
    made = calls_made(answer)
    worked = {call.identity() for call in made if not call.failed}
    return [call for call in made if call.identity() not in worked]


def _listing(truth: Truth) -> list[ToolCalls]:
    """The checks that say which calls to make."""
    return [
        check
        for check in truth.checks
        if isinstance(check, ToolCalls) and not (check.guard and check.calls is None)
    ]


def _takes_exactly(truth: Truth, tool: str) -> bool:
    """Whether the expected arguments are all that a right call of the tool may have."""
    assert truth.goal
    calls = (call for call in truth.goal.expected_calls or () if call.name == tool)
    looking = (check for check in _listing(truth) if tool in (check.only or [tool]))
    return all(call.arguments is not None for call in calls) and all(
        check.arguments == "exact" for check in looking
    )


def _schemas(tools: Sequence[Tool]) -> dict[str, dict[str, Any] | None]:
    return {tool.name: tool.parameters for tool in tools}


def _lacks(call: ToolCall, schemas: dict[str, dict[str, Any] | None], part: str) -> bool:
    if (schema := schemas[call.name]) is None:
        return part == "properties"  # Nothing says what else it may take.
    names = schema.get(part)
    return isinstance(names, list | dict) and any(str(n) not in call.arguments for n in names)
