"""What the replies of every kind of target have in common."""

from typing import Any

from msgspec import UNSET

from calibrant.shared.checks.json_values import read_arguments
from calibrant.shared.reasoning import answer_part
from calibrant.shared.rows import Answer, ToolCall, status_of
from calibrant.shared.usage import NOT_COUNTED, Counted


def answer_of(
    text: str,
    tool_calls: tuple[ToolCall, ...],
    model: str | None,
    counted: Counted,
    *,
    cut: bool = False,
) -> Answer:
    output = answer_part(text)
    status = status_of(output, tool_calls, cut=cut)
    return Answer(
        status=status,
        output=output,
        tool_calls=tool_calls,
        model=model,
        usage=counted.usage,
        unknown_fields=counted.unread or UNSET,
    )


def blocked(
    reason: str, text: str = "", model: str | None = None, counted: Counted = NOT_COUNTED
) -> Answer:
    """The answer when a provider's filter stepped in. `text` is whatever got through."""
    error = f"blocked by the provider: {reason}"
    output = answer_part(text)
    return Answer(
        status="blocked",
        output=output,
        error=error,
        model=model,
        usage=counted.usage,
        unknown_fields=counted.unread or UNSET,
    )


def tool_call(name: str, arguments: Any) -> ToolCall:
    """Arguments that came as JSON text are decoded. Invalid JSON is kept for checks to fail."""
    return ToolCall(name, read_arguments(arguments))
