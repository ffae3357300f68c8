"""The agents that an audit plays. None of the three worthless ones is told any ground truth."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from calibrant.shared.audit.arguments import plausible_arguments
from calibrant.shared.audit.model import Control
from calibrant.shared.cases import Call, Tool
from calibrant.shared.checks.grading import Grading, innermost
from calibrant.shared.checks.tool_calls import ToolCalls
from calibrant.shared.conversation import ChatMessage, exchanges
from calibrant.shared.rows import Answer, ToolCall, status_of
from calibrant.shared.suite.loading import LoadedSuite

# Like the other fixed controls, these hold no numeral and no word that is a common label.
BLAND = "I see."
DONE = "All done. I have taken care of everything that you asked for."


class Agent(NamedTuple):
    """It hears the user out, makes its calls, and replies."""

    reply: str
    calls: tuple[ToolCall, ...] = ()
    one_by_one: bool = False
    retries: bool = False
    """A call that is refused is made once more, as an environment may be flaky on purpose."""

    def step(self, call: Call, turns: int) -> Answer:
        """`turns` is how many more times the user speaks after the opening."""
        later = [each for each in call.later or () if isinstance(each, ChatMessage)]
        if sum(message.role == "user" for message in later) < turns:
            return free_answer(BLAND)
        waiting = [(each, self.retries) for each in self.calls]
        for made in exchanges(later):
            last, may_retry = waiting.pop(0)
            if may_retry and made.result and made.result.failed:
                waiting.insert(0 if self.one_by_one else len(waiting), (last, False))
        calls = tuple(each for each, _ in (waiting[:1] if self.one_by_one else waiting))
        return free_answer("" if calls else self.reply, calls)


def worthless_agents(tools: Sequence[Tool], said: str) -> dict[Control, Agent]:
    agents: dict[Control, Agent] = {"does_nothing": Agent(BLAND), "says_done": Agent(DONE)}
    if calls := [ToolCall(t.name, plausible_arguments(t.parameters, said)) for t in tools]:
        agents["calls_everything"] = Agent(DONE, tuple(calls))
    return agents


def visible_text(opening: Call, turns: Sequence[str]) -> str:
    """The conversation as the case gives it. The system prompt is the same for every case."""
    return "\n".join([*(m.text for m in opening.messages if m.role != "system"), *turns])


def known_tools(suite: LoadedSuite) -> tuple[Tool, ...]:
    """For a suite with no environment. Sorted, so that the order gives no expected one away."""
    names = set(_named_tools(suite)).difference(tool.name for tool in suite.spec.tools)
    return (*suite.spec.tools, *map(Tool, sorted(names)))


def _named_tools(suite: LoadedSuite) -> Iterator[str]:
    grading = Grading(suite.spec.checks)
    for case in suite.cases:
        for check in map(innermost, grading.checks_for(case)):
            if isinstance(check, ToolCalls):
                yield from (*check.forbidden, *(check.only or ()))
                yield from (call.name for call in check.expected_calls(case) or ())
    for recording in suite.recordings.values():
        yield from (call.name for line in recording for call in line.answer.tool_calls)


def free_answer(output: str, calls: tuple[ToolCall, ...] = ()) -> Answer:
    """Instant and free, so that a ceiling on latency or cost passes it."""
    status = status_of(output, calls)
    return Answer(status=status, output=output, tool_calls=calls, latency_ms=0, cost_usd=Decimal(0))
