"""A conversation in the shape of chat completions, as cases, calls and rows all hold it."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

Part = dict[str, Any]
"""`{type: text, text}`, `{type: image_url, image_url: {url}}`, `input_audio` or `file`."""


class Function(msgspec.Struct, frozen=True):
    name: str
    arguments: str = "{}"
    """As the model wrote them, which may be invalid JSON."""


class FunctionCall(msgspec.Struct, frozen=True, kw_only=True):
    """`id` may be empty, and another call may have the same."""

    id: str = ""
    type: Literal["function"] = "function"
    function: Function

    def __str__(self) -> str:
        return f"{self.function.name}({self.function.arguments})"


class ChatMessage(msgspec.Struct, frozen=True, omit_defaults=True):
    """An assistant's may have `tool_calls`. The last three fields are of a tool's result."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str | tuple[Part, ...] | None
    tool_calls: tuple[FunctionCall, ...] = ()
    tool_call_id: str | None = None
    name: str | None = None
    is_error: bool = False

    @property
    def text(self) -> str:
        """Without images and files."""
        if isinstance(self.content, tuple):
            return "\n".join(part["text"] for part in self.content if part["type"] == "text")
        return self.content or ""

    @property
    def attachments(self) -> tuple[Part, ...]:
        """The parts that are not text."""
        parts = self.content if isinstance(self.content, tuple) else ()
        return tuple(part for part in parts if part["type"] != "text")

    @property
    def failed(self) -> bool:
        """Whether a tool's result is an error."""
        return self.is_error or self.text.lstrip().startswith("Error")


class Exchange(msgspec.Struct, frozen=True):
    """A tool call with its result, if it got one."""

    step: int
    """Which of the assistant's messages made the call, from 1."""
    call: FunctionCall
    result: ChatMessage | None


def exchanges(messages: Sequence[ChatMessage]) -> list[Exchange]:
    """Every call, in order. Models reuse ids, so an id counts only among calls still unanswered.

    A result goes to the newest step that waits for its id. Those whose id fits no call then go to
    the calls that are left, in order.
    """
    calls: list[tuple[int, FunctionCall]] = []
    results: dict[int, ChatMessage] = {}
    waiting: dict[str, list[int]] = {}
    strays: list[tuple[int, ChatMessage]] = []
    step = 0
    for message in messages:
        step += message.role == "assistant"
        for call in message.tool_calls:
            waiting.setdefault(call.id, []).append(len(calls))
            calls.append((step, call))
        if message.role != "tool":
            continue
        if fitting := waiting.get(message.tool_call_id or ""):
            newest = [i for i in fitting if calls[i][0] == calls[fitting[-1]][0]]
            first = next((i for i in newest if calls[i][1].function.name == message.name), None)
            fitting.remove(index := newest[0] if first is None else first)
            results[index] = message
        else:
            strays.append((step, message))
    for after, message in strays:
        left = [i for i, (made, _) in enumerate(calls) if made == after and i not in results]
        named = [i for i in left if calls[i][1].function.name == message.name]
        if left:
            results[(named or left)[0]] = message
    return [Exchange(made, call, results.get(i)) for i, (made, call) in enumerate(calls)]


def last_said(messages: Sequence[ChatMessage]) -> str:
    """The assistant's last text."""
    texts = (m.text for m in reversed(messages) if m.role == "assistant")
    return next((text for text in texts if text.strip()), "")


def echoed(given: Sequence[ChatMessage], reported: Sequence[ChatMessage]) -> int:
    """How many of an agent's messages only repeat the conversation that it was given.

    An agent may report all of that, its end, or none of it. It may have put in a system prompt,
    and rewritten what the user said.
    """
    told = [_gist(message) for message in given if message.role != "system"]
    places = [i for i, message in enumerate(reported) if message.role != "system"]
    back = [_gist(reported[i]) for i in places[: len(told)]]
    for start, (role, *_) in enumerate(told):
        if (start == 0 or role == "user") and back[: len(told) - start] == told[start:]:
            return places[len(told) - start - 1] + 1
    return 0


def _gist(message: ChatMessage) -> tuple[object, ...]:
    if message.role != "assistant":
        return (message.role,)
    names = [call.function.name for call in message.tool_calls]
    return message.role, message.text.split(), names
