"""What a case wants of an episode besides words: calls, a state, and what is retrieved."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from msgspec import UNSET

from calibrant.shared.audit.states import WantedState, with_wanted
from calibrant.shared.cases import Case
from calibrant.shared.checks import Check
from calibrant.shared.checks.episode_limits import MaxRepeatedCalls, MaxSteps, MaxToolErrors
from calibrant.shared.checks.expected import ExpectsValue
from calibrant.shared.checks.grading import Grading, innermost
from calibrant.shared.checks.json_values import same_json
from calibrant.shared.checks.retrieval import Retrieval
from calibrant.shared.checks.scope import TextCheck
from calibrant.shared.checks.state import State
from calibrant.shared.checks.tool_calls import ExpectedCall, ToolCalls
from calibrant.shared.rows import Answer, ToolCall
from calibrant.shared.suite.loading import LoadedSuite

EpisodeLimit = MaxSteps | MaxToolErrors | MaxRepeatedCalls


class Goal(NamedTuple):
    expected_calls: tuple[ExpectedCall, ...] | None
    """None if no check says which tools to call."""
    states: tuple[WantedState, ...]
    passages: tuple[str, ...]
    """The ids of those that are relevant, best first."""

    @classmethod
    def of(cls, case: Case, checks: Sequence[Check]) -> Self:
        lists = (check.expected_calls(case) for check in checks if isinstance(check, ToolCalls))
        given = [calls for calls in lists if calls is not None]
        states = (
            WantedState(check.steps, check.wanted(case), check.subset)
            for check in checks
            if isinstance(check, State)
        )
        gains = [check.relevant(case) for check in checks if isinstance(check, Retrieval)]
        ids = sorted(
            dict.fromkeys(name for each in gains for name in each),
            key=lambda name: -sum(each.get(name, 0) for each in gains),
        )
        return cls(_united(given) if given else None, tuple(states), tuple(ids))

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(ToolCall(c.name, c.arguments or {}) for c in self.expected_calls or ())

    @property
    def checks_actions(self) -> bool:
        return self.expected_calls is not None or bool(self.states)

    def changes(self, fresh: Any) -> bool:
        """Whether the untouched state is known not to be the right one."""
        return fresh is not UNSET and not same_json(with_wanted(fresh, self.states), fresh)

    @property
    def is_set(self) -> bool:
        return self.checks_actions or bool(self.passages)


def has_episodes(suite: LoadedSuite) -> bool:
    """Whether it plays, records or checks more than a reply and a list of calls."""
    grading = Grading(suite.spec.checks)
    return any(
        suite.spec.plays_episode(case)
        or any(_is_for_episodes(innermost(check)) for check in grading.checks_for(case))
        for case in suite.cases
    ) or any(_used_a_world(line.answer) for each in suite.recordings.values() for line in each)


def expects_words(checks: Sequence[Check]) -> bool:
    """False where the case's `expected` is its calls, its state or its passages."""
    inner = [innermost(check) for check in checks]
    if any(isinstance(c, ExpectsValue) and c.value is None for c in inner):
        return True
    return not any(map(_takes_expected, inner))


def _takes_expected(check: Check) -> bool:
    match check:
        case State():
            return check.value is UNSET
        case Retrieval():
            return check.value is None
        case ToolCalls():
            return check.calls is None and not check.guard
    return False


def _is_for_episodes(check: Check) -> bool:
    match check:
        case ToolCalls():
            return check.is_for_episodes
        case TextCheck():
            return check.scope == "conversation"
    return isinstance(check, State | Retrieval | EpisodeLimit)


def _used_a_world(answer: Answer) -> bool:
    reported = answer.state is not UNSET or answer.contexts is not UNSET
    return reported or any(message.role == "tool" for message in answer.messages or ())


def _united(lists: Iterable[list[ExpectedCall]]) -> tuple[ExpectedCall, ...]:
    """The longest list, with what the others add to it: each may look at other tools."""
    calls: list[ExpectedCall] = []
    for others in sorted(lists, key=len, reverse=True):
        free = list(range(len(calls)))
        for call in others:
            same = (i for i in free if _narrows(calls[i], call) or _narrows(call, calls[i]))
            if (place := next(same, None)) is None:
                calls.append(call)
                continue
            free.remove(place)
            if _narrows(call, calls[place]):
                calls[place] = call
    return tuple(calls)


def _narrows(call: ExpectedCall, looser: ExpectedCall) -> bool:
    arguments = looser.arguments or {}, call.arguments or {}
    return call.name == looser.name and same_json(*arguments, extra_keys=True)
