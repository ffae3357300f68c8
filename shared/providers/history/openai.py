"""The `messages` of chat completions."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from calibrant.shared.cases import Call, ModelTurn
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.providers.history.gemini import NO_SIGNATURE
from calibrant.shared.providers.history.media import image_url
from calibrant.shared.providers.history.turns import (
    CallMender,
    Item,
    attachments_of,
    is_plain,
    result_text,
    spare_ids,
    turns_of,
)

REASONING = ("reasoning_content", "reasoning", "reasoning_details")
"""The fields in which servers give a model's reasoning, and take it back."""


def messages_of(call: Call) -> Sequence[object]:
    return call.messages if is_plain(call) else list(_messages(call))


def turn_of(reply: Item, mender: CallMender) -> ModelTurn:
    """Strict servers refuse the other fields of their own message."""
    message = reply["choices"][0]["message"]
    calls = []
    for given in message.get("tool_calls") or ():
        if function := given.get("function"):
            mended = mender.mend(given.get("id"), function["name"], function.get("arguments"))
            calls.append(msgspec.to_builtins(mended) | _only(given, "extra_content"))
    item = {"role": "assistant", "content": message.get("content") or None}
    item |= _only(message, *REASONING, "extra_content") | ({"tool_calls": calls} if calls else {})
    return ModelTurn((item,), tuple(call["id"] for call in calls))


def without_reasoning(body: Item) -> Item:
    """Groq has models whose reasoning it gives, and refuses to take back."""
    return _changed(body, lambda m: {key: m[key] for key in m if key not in REASONING})


def with_blank_reasoning(body: Item) -> Item:
    """DeepSeek wants reasoning even in the replies that a case brings."""

    def reasoned(message: Item) -> Item:
        lacks = message["role"] == "assistant" and not message.get("reasoning_content")
        return message | {"reasoning_content": " "} if lacks else message

    return _changed(body, reasoned)


def with_signatures(body: Item) -> Item:
    """Gemini wants a signature even on the calls that a case brings."""

    def signed(message: Item) -> Item:
        first, *others = message["tool_calls"]
        signature = {"extra_content": {"google": {"thought_signature": NO_SIGNATURE}}}
        return message | {"tool_calls": [signature | first, *others]}

    return _changed(body, signed, "tool_calls")


def with_short_ids(body: Item) -> Item:
    """Mistral refuses the ids that other models make."""
    spare, short = spare_ids(), dict[str, str]()

    def shortened(message: Item) -> Item:
        if calls := message.get("tool_calls"):
            short.update((call["id"], next(spare)) for call in calls)
            return message | {"tool_calls": [call | {"id": short[call["id"]]} for call in calls]}
        if message["role"] == "tool":
            return message | {"tool_call_id": short[message["tool_call_id"]]}
        return message

    return _changed(body, shortened)


def _changed(body: Item, change: Callable[[Item], Item], having: str = "role") -> Item:
    messages = body["messages"]
    if not isinstance(messages, list):  # They are plain text.
        return body
    return body | {"messages": [change(m) if having in m else m for m in messages]}


def _messages(call: Call) -> Iterator[Item]:
    for said, results in turns_of(call):
        yield from said.items if isinstance(said, ModelTurn) else [_message(said)]
        for each in results:
            yield {"role": "tool", "tool_call_id": each.tool_call_id, "content": result_text(each)}
        yield from map(_message, attachments_of(results))


def _message(message: ChatMessage) -> Item:
    for part in message.attachments:
        if part["type"] == "image_url":
            image_url(part)
    # Not every server takes parts from the assistant.
    content = message.text if message.role == "assistant" else message.content or ""
    item: Item = {"role": message.role, "content": content}
    if message.tool_calls:
        calls = [msgspec.to_builtins(call) for call in message.tool_calls]
        item |= {"content": content or None, "tool_calls": calls}
    return item | ({"name": message.name} if message.name else {})


def _only(given: Item, *keys: str) -> dict[str, Any]:
    return {key: given[key] for key in keys if given.get(key) is not None}
