"""What the agent itself did in an answer's conversation. A single reply is the shortest episode."""

from typing import NamedTuple

from msgspec import UNSET

from calibrant.shared.conversation import ChatMessage, Exchange, exchanges
from calibrant.shared.rows import Answer, Row


class Counts(NamedTuple):
    steps: int
    """The agent's messages, each of which is a reply or some tool calls."""
    turns: int
    """The times that the user had to be answered."""
    tool_errors: int


def is_episode(answer: Answer) -> bool:
    """Whether there is more to it than a reply and a list of calls."""
    return not (answer.messages is UNSET and answer.contexts is UNSET and answer.state is UNSET)


def own_messages(answer: Answer) -> tuple[ChatMessage, ...]:
    """What followed the case's own messages, for which the agent gets neither credit nor blame."""
    return (answer.messages or ())[answer.given_messages or 0 :]


def own_exchanges(answer: Answer) -> list[Exchange]:
    return exchanges(own_messages(answer))


def took_a_step(answer: Answer) -> bool:
    return any(message.role == "assistant" for message in own_messages(answer))


def counts_of(answer: Answer) -> Counts | None:
    """None if the conversation was not reported, or if one step's could not be read."""
    if answer.messages is UNSET or "messages" in (answer.unknown_fields or ()):
        return None
    own = own_messages(answer)
    steps = turns = 0
    asked = True
    for message in own:
        if message.role == "assistant":
            steps, turns, asked = steps + 1, turns + asked, False
        asked = asked or message.role == "user"
    return Counts(steps, turns, sum(m.role == "tool" and m.failed for m in own))


def blamed_steps(row: Row) -> dict[int, list[str]]:
    """The checks that failed at each step, the earliest step first."""
    blamed: dict[int, list[str]] = {}
    for name, result in row.checks.items():
        if result.step is not None and result.outcome == "fail":
            blamed.setdefault(result.step, []).append(name)
    return dict(sorted(blamed.items()))


def context_id(context: str | dict[str, object]) -> str:
    """A context with no `id` goes by its text."""
    if isinstance(context, str):
        return context
    return str(context["text"] if context.get("id") is None else context["id"])


def context_text(context: str | dict[str, object]) -> str:
    return context if isinstance(context, str) else str(context.get("text") or "")
