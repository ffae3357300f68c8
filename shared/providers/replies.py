"""What the replies of every kind of target have in common."""

import re
from typing import Any

import msgspec

from calibrant.shared.files.surrogates import mend_json
from calibrant.shared.rows import Answer, ToolCall, Usage, status_of

_THINKING = re.compile(r"(?:\s*<(think|thinking)>.*?(?:</\1>|\Z))+\s*", re.DOTALL)
# Some chat templates open the block in the prompt, so that the reply only closes it.
_LONE_CLOSE = re.compile(r"^</think>\s*(?:\n|\Z)", re.MULTILINE)


def answer_of(
    text: str,
    tool_calls: tuple[ToolCall, ...],
    model: str | None,
    usage: Usage | None,
    *,
    cut: bool = False,
) -> Answer:
    output = without_thinking(text)
    status = status_of(output, tool_calls, cut=cut)
    return Answer(status=status, output=output, tool_calls=tool_calls, model=model, usage=usage)


def blocked(
    reason: str, text: str = "", model: str | None = None, usage: Usage | None = None
) -> Answer:
    """The answer when a provider's filter stepped in. `text` is whatever got through."""
    error = f"blocked by the provider: {reason}"
    output = without_thinking(text)
    return Answer(status="blocked", output=output, error=error, model=model, usage=usage)


def without_thinking(text: str) -> str:
    """The text after any leading reasoning. A block that never closes leaves nothing."""
    if opened := _THINKING.match(text):
        return text[opened.end() :]
    closed = "</think>" in text and _LONE_CLOSE.search(text)
    if closed and "<think>" not in text[: closed.start()]:
        return text[closed.end() :]
    return text


def tool_call(name: str, arguments: Any) -> ToolCall:
    """Arguments that came as JSON text are decoded. Invalid JSON is kept for checks to fail."""
    if arguments is None or arguments == "":
        return ToolCall(name, {})
    if not isinstance(arguments, str):
        return ToolCall(name, arguments)
    try:
        return ToolCall(name, msgspec.json.decode(mend_json(arguments)))
    except msgspec.DecodeError:
        return ToolCall(name, arguments)
