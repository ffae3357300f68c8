"""What the replies of every kind of target have in common."""

from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.checks.json_values import read_arguments
from calibrant.shared.finish_reasons import meaning_of
from calibrant.shared.providers.base import CallFailed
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
    reason: str | None = None,
) -> Answer:
    output = answer_part(text)
    status = status_of(output, tool_calls, cut=cut)
    return Answer(
        status=status,
        output=output,
        tool_calls=tool_calls,
        model=model,
        usage=counted.usage,
        unpriced=counted.off_list,
        unknown_fields=counted.unread or UNSET,
        finish_reason=reason or UNSET,
    )


def finished(
    reason: str | None,
    text: str,
    tool_calls: tuple[ToolCall, ...],
    model: str | None,
    counted: Counted,
    cap: str,
) -> Answer:
    """A model's reply, by the reason that it ended for. `cap` names the limit on its output."""
    meaning = meaning_of(reason)
    if not reason or meaning == "whole":
        return answer_of(text, tool_calls, model, counted, reason=reason)
    if meaning == "blocked":
        return blocked(reason, text, model, counted)
    if meaning == "failed":
        message = f"the model failed partway through, with the finish reason {reason}"
        reported = Answer(finish_reason=reason)
        raise CallFailed("transient", message, usage=counted.usage, reported=reported)
    answer = answer_of(text, tool_calls, model, counted, cut=True, reason=reason)
    if meaning == "unknown":
        return replace(answer, error=f"the reply ended with the unknown finish reason {reason}")
    if answer.status != "empty":
        return answer
    if meaning == "capped":
        error = f"the output cap ran out before the answer began, as thinking counts too: {cap}"
        return replace(answer, error=error)
    return replace(answer, error=f"the reply was stopped before the answer began: {reason}")


def blocked(
    reason: str | None,
    text: str = "",
    model: str | None = None,
    counted: Counted = NOT_COUNTED,
    *,
    refused: bool = False,
) -> Answer:
    """The answer when a provider's filter stepped in. `text` is whatever got through."""
    error = f"blocked by the provider: {'refusal' if refused else reason}"
    answer = answer_of(text, (), model, counted, reason=reason)
    return replace(answer, status="blocked", error=error)


def tool_call(name: str, arguments: Any) -> ToolCall:
    """Arguments that came as JSON text are decoded. Invalid JSON is kept for checks to fail."""
    return ToolCall(name, read_arguments(arguments))
