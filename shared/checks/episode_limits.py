"""Ceilings on an episode's steps, tool errors and repeated calls. What is unknown is an error."""

from collections import Counter
from collections.abc import Hashable
from typing import Annotated, ClassVar

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import (
    Check,
    at_step,
    erred,
    failed,
    passed,
    quote,
    unreported,
    was_skipped,
)
from calibrant.shared.checks.calls_made import every_call, shown_calls
from calibrant.shared.conversation import last_said
from calibrant.shared.episodes import counts_of, own_messages
from calibrant.shared.phrasing import counted
from calibrant.shared.rows import Answer, CheckResult, Count

_Positive = Annotated[int, msgspec.Meta(ge=1)]
_PARTIAL = erred("not graded: `messages` lacks some of what the agent did")


class MaxSteps(Check, frozen=True, kw_only=True, tag="max_steps"):
    guard: ClassVar[bool] = True

    steps: _Positive

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        if (counts := counts_of(answer)) is None:
            return unreported(answer, "messages")
        steps = counts.steps + _replied_apart(answer)
        took = f"took {counted(steps, 'step')}"
        if steps > self.steps:
            over = self.steps + 1 if counts.steps > self.steps else None
            return at_step(failed(f"{took}, over the limit of {self.steps}"), over)
        if not counts.steps or any(call.step is None for call in every_call(answer)):
            return _PARTIAL
        return passed(f"{took}, within {self.steps}")


def _replied_apart(answer: Answer) -> bool:
    """Whether `messages` stop at a tool's result, and the reply to that is only in `output`."""
    own, reply = own_messages(answer), answer.output.strip()
    return bool(own and reply) and own[-1].role == "tool" and reply != last_said(own).strip()


class MaxToolErrors(Check, frozen=True, kw_only=True, tag="max_tool_errors"):
    guard: ClassVar[bool] = True

    errors: Count

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        if (counts := counts_of(answer)) is None:
            return unreported(answer, "messages")
        calls = every_call(answer)
        had = f"had {counted(counts.tool_errors, 'tool error')}"
        if counts.tool_errors > self.errors:
            result = [m for m in own_messages(answer) if m.role == "tool" and m.failed][self.errors]
            step = next((call.step for call in calls if call.result is result), None)
            reason = f"{had}, over the limit of {self.errors}: {quote(result.text)}"
            return at_step(failed(reason), step)
        unanswered = [call for call in calls if call.result is None]
        if counts.tool_errors + len(unanswered) > self.errors:
            return erred(f"not graded: no result was reported for {shown_calls(unanswered)}")
        return passed(f"{had}, within {self.errors}") if counts.steps else _PARTIAL


class MaxRepeatedCalls(Check, frozen=True, kw_only=True, tag="max_repeated_calls"):
    guard: ClassVar[bool] = True

    times: _Positive
    """How often one tool may be called with the same arguments, in a row or not."""

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        calls = every_call(answer)
        if not calls and not ((counts := counts_of(answer)) and counts.steps):
            return _PARTIAL if counts else unreported(answer, "messages")
        keys = [call.identity() for call in calls]
        so_far: Counter[Hashable] = Counter()
        for call, key in zip(calls, keys, strict=True):
            so_far[key] += 1
            if so_far[key] > self.times:
                made = f"called {shown_calls([call])} {keys.count(key):,} times"
                return at_step(failed(f"{made}, over the limit of {self.times}"), call.step)
        if answer.messages and was_skipped(answer, "messages"):
            return unreported(answer, "messages")
        return passed(f"made no call more than {counted(self.times, 'time')}")
