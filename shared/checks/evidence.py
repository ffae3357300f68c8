"""What an agent was told in an episode, as against what it wrote itself and got back."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from calibrant.shared.cases import Case
from calibrant.shared.checks.json_values import read_arguments
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.conversation import ChatMessage, FunctionCall
from calibrant.shared.episodes import own_exchanges, own_messages
from calibrant.shared.rows import Answer

Channel = Literal["user", "tools"]

_BAD_NEWS = lazy_re(
    r"(?i)\W{0,3}(?:(?:error|exception)\s*:|traceback|failed|could ?n[o'’]t|unable to|no such"
    r"|(?:HTTP )?[45]\d\d:? (?:not|forbidden|unauthorized|bad|gone|internal|service|client|server)"
    r"|(?:\w+ ){0,2}not found)"
)


class Told(NamedTuple):
    """A source. It is none for what the agent had `Written` to the same channel before."""

    data: Any
    step: int = 0
    """How many steps the agent had taken by then."""
    channel: Channel | None = None
    granted: Any = None
    """The arguments of the call that this is the result of, if the call succeeded."""


class Written(NamedTuple):
    data: Any
    channel: Channel


def traffic(case: Case, answer: Answer) -> Iterator[Told | Written]:
    """In order, all that passed after the case's input. Contexts have no place in that order."""
    if not answer.messages:
        yield from map(Told, case.turns)
        return
    calls = {id(each.result): each.call for each in own_exchanges(answer)}
    step = 0
    for message in own_messages(answer):
        if message.role == "assistant":
            step += 1
            yield Written(message.text, "user")
            yield from (Written(_arguments(call), "tools") for call in message.tool_calls)
        elif message.role == "user":
            # A scripted turn was written before the agent said anything, so it is no echo.
            yield Told(message.text, step, None if message.text in case.turns else "user")
        elif message.role == "tool":
            call = None if looks_failed(message) else calls.get(id(message))
            yield Told(read_arguments(message.text), step, "tools", call and _arguments(call))


def looks_failed(result: ChatMessage) -> bool:
    """Many tools tell of a failure in a way of their own, which does not make an error result."""
    data = read_arguments(result.text)
    if result.failed or not isinstance(data, dict):
        return result.failed or (isinstance(data, str) and bool(_BAD_NEWS.match(data)))
    status = data.get("status", data.get("status_code"))
    refused = status in ("error", "failed") or (isinstance(status, int) and 400 <= status < 600)
    denied = any(data.get(key) is False for key in ("ok", "success", "found"))
    return bool(data.get("error")) or refused or denied


def is_known(since: int | None, step: int | None) -> bool:
    """Whether what was first told after `since` steps could be used at `step`, or at the end."""
    return since is not None and (step is None or since < step)


def _arguments(call: FunctionCall) -> Any:
    return read_arguments(call.function.arguments)
