"""The `contents` of Gemini's API."""

from collections.abc import Iterator

from calibrant.shared.cases import Call, ModelTurn
from calibrant.shared.checks.json_values import read_arguments
from calibrant.shared.conversation import ChatMessage, Part
from calibrant.shared.providers.history.media import media_of
from calibrant.shared.providers.history.turns import (
    CallMender,
    Item,
    attachments_of,
    is_plain,
    parts_of,
    turns_of,
    unsendable,
)

NO_SIGNATURE = "skip_thought_signature_validator"
"""What Google asks for in place of a signature, on a call that the model did not make."""


def contents_of(call: Call) -> list[Item]:
    if is_plain(call):
        return [
            {"role": "user" if turn.role == "user" else "model", "parts": [{"text": turn.content}]}
            for turn in call.messages
            if turn.role != "system"
        ]
    contents: list[Item] = []
    for role, parts in _contents(call):
        # A call may follow only the user or a result.
        if role == "model" and contents and contents[-1]["role"] == role:
            contents[-1]["parts"] += parts
        elif parts:
            contents.append({"role": role, "parts": parts})
    return contents


def turn_of(reply: Item, mender: CallMender) -> ModelTurn:
    """An id that the model did not make stays out of the parts, as older models refuse any."""
    parts = [part for part in reply["candidates"][0]["content"]["parts"] if part != {"text": ""}]
    return ModelTurn(tuple(parts), tuple(mender.new_id(call.get("id")) for call in _calls(parts)))


def _contents(call: Call) -> Iterator[tuple[str, list[Item]]]:
    for said, results in turns_of(call):
        if isinstance(said, ChatMessage) and said.role == "user":
            if not (parts := _parts(said)):
                raise unsendable("Gemini's API takes no empty message from the user")
            yield "user", parts
        elif isinstance(said, ModelTurn) or said.role == "assistant":
            parts = list(said.items) if isinstance(said, ModelTurn) else _parts(said)
            answers = list(map(_response, _calls(parts), results))
            yield from [("model", parts), ("user", answers)]
            # Only the newest models take them inside a result.
            yield from (("user", _parts(message)) for message in attachments_of(results))


def _calls(parts: list[Item]) -> list[Item]:
    return [p["functionCall"] for p in parts if p.get("functionCall") and not p.get("thought")]


def _parts(message: ChatMessage) -> list[Item]:
    calls: list[Item] = [
        {"functionCall": {"name": function.name, "args": read_arguments(function.arguments)}}
        for function in (call.function for call in message.tool_calls)
    ]
    if calls:
        calls[0]["thoughtSignature"] = NO_SIGNATURE
    return [*map(_part, parts_of(message)), *calls]


def _response(call: Item, result: ChatMessage) -> Item:
    named = {key: call[key] for key in ("id", "name") if call.get(key)}
    response = {"error" if result.is_error else "output": result.text}
    return {"functionResponse": named | {"response": response}}


def _part(part: Part) -> Item:
    if part["type"] == "text":
        return {"text": part["text"]}
    media = media_of(part)
    if media.url:  # A type is required, though an address may not tell it.
        return {"fileData": {"mimeType": media.type or "image/jpeg", "fileUri": media.url}}
    return {"inlineData": {"mimeType": media.type, "data": media.data}}
