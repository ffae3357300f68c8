"""The episode in what an agent or a recording reports. A part of another shape is skipped."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.chat_reader import read_contexts, read_messages
from calibrant.shared.checks.json_values import read_arguments
from calibrant.shared.conversation import ChatMessage, echoed, last_said
from calibrant.shared.reasoning import answer_part
from calibrant.shared.rows import ANSWERED, UNREAD_CALLS, Answer, ToolCall, status_of

EPISODE_FIELDS = ("messages", "contexts", "state")
_CALLS = (
    "tool_calls",
    "tool_call",
    "tool-call",
    "tool_use",
    "toolUse",
    "function_call",
    "functionCall",
)


def episode_fields(report: Mapping[str, Any], skipped: list[str]) -> dict[str, Any]:
    """`messages`, `contexts` and `state` as an `Answer` has them. Null is not reported."""
    fields: dict[str, Any] = {}
    if (state := report.get("state")) is not None:
        fields["state"] = state
    if (messages := report.get("messages")) is not None:
        try:
            fields["messages"] = _messages(messages, skipped)
        except ValueError:
            skipped += ["messages", UNREAD_CALLS] if _holds_calls(messages) else ["messages"]
    if (contexts := report.get("contexts")) is not None:
        try:
            fields["contexts"] = read_contexts(contexts)
        except ValueError:
            skipped.append("contexts")
    return fields


def calls_in(messages: Sequence[ChatMessage]) -> tuple[ToolCall, ...]:
    functions = (call.function for message in messages for call in message.tool_calls)
    return tuple(ToolCall(each.name, read_arguments(each.arguments)) for each in functions)


def with_given_messages(given: Sequence[ChatMessage], recorded: Answer) -> Answer:
    """Sets the case's own messages apart, which a recording read alone takes for the agent's."""
    if recorded.messages is UNSET or recorded.given_messages is not UNSET:
        return recorded
    messages, output, calls = recorded.messages, recorded.output, recorded.tool_calls
    first = echoed(given, messages)
    if any(message.role == "assistant" for message in messages[:first]):
        output = last_said(messages[first:]) if output == last_said(messages) else output
        calls = calls_in(messages[first:]) if calls == calls_in(messages) else calls
    status = recorded.status
    if status in ANSWERED:
        status = status_of(output, calls, cut=status == "truncated")
    return replace(recorded, status=status, output=output, tool_calls=calls, given_messages=first)


def _messages(given: Any, skipped: list[str]) -> tuple[ChatMessage, ...]:
    messages = read_messages(given, unread := list[str]())
    skipped += (f"messages.{key}" for key in dict.fromkeys(unread))
    return tuple(map(_without_reasoning, messages))


def _holds_calls(messages: Any) -> bool:
    """In any provider's shape: as a message's key, or as a block, an item or a part."""
    for message in messages if isinstance(messages, list) else ():
        if isinstance(message, dict):
            inner = message.get("content") or message.get("parts")
            for each in (message, *(inner if isinstance(inner, list) else ())):
                keys = [*filter(each.get, each), each.get("type")] if isinstance(each, dict) else []
                if any(key in _CALLS for key in keys):
                    return True
    return False


def _without_reasoning(message: ChatMessage) -> ChatMessage:
    if message.role != "assistant" or (said := answer_part(message.text)) == message.text:
        return message
    parts = ({"type": "text", "text": said}, *message.attachments)
    return replace(message, content=parts if message.attachments else said)
