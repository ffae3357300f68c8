"""The `input` of the Responses API."""

from collections.abc import Iterator, Sequence

from calibrant.shared.cases import Call, ModelTurn
from calibrant.shared.conversation import ChatMessage, Part
from calibrant.shared.providers.history.media import image_url
from calibrant.shared.providers.history.turns import (
    CallMender,
    Item,
    is_plain,
    parts_of,
    result_text,
    turns_of,
    unsendable,
)


def input_of(call: Call) -> Sequence[object]:
    return call.messages if is_plain(call) else list(_items(call))


def turn_of(reply: Item, mender: CallMender, *, stored: bool) -> ModelTurn:
    items = reply["output"]
    if not stored and any(map(_is_only_a_reference, items)):
        # The API would look for that reasoning in vain, also by the ids of what it led to.
        kept = (item for item in items if not _is_only_a_reference(item))
        items = [{key: item[key] for key in item if key != "id"} for item in kept]
    calls = [item for item in items if item.get("type") == "function_call"]
    for item in calls:
        mended = mender.mend(item.get("call_id"), item["name"], item.get("arguments"))
        item.update(call_id=mended.id, name=mended.function.name)
        item.update(arguments=mended.function.arguments)
    return ModelTurn(tuple(items), tuple(item["call_id"] for item in calls))


def _is_only_a_reference(item: Item) -> bool:
    held = item.get("encrypted_content") or item.get("content")
    return item.get("type") == "reasoning" and not held


def _items(call: Call) -> Iterator[Item]:
    for said, results in turns_of(call):
        yield from said.items if isinstance(said, ModelTurn) else _said(said)
        for result in results:
            output = _output(result)
            yield {"type": "function_call_output", "call_id": result.tool_call_id, "output": output}


def _said(message: ChatMessage) -> Iterator[Item]:
    if message.attachments:
        yield {"role": message.role, "content": list(map(_part, parts_of(message)))}
    elif message.text or not message.tool_calls:
        yield {"role": message.role, "content": message.text}
    for call in message.tool_calls:
        function = {"name": call.function.name, "arguments": call.function.arguments}
        yield {"type": "function_call", "call_id": call.id, **function}


def _output(result: ChatMessage) -> str | list[Item]:
    if not result.attachments:
        return result_text(result)
    mark = [{"type": "text", "text": "Error"}] if result_text(result) != result.text else []
    return [_part(part) for part in (*mark, *parts_of(result))]


def _part(part: Part) -> Item:
    match part["type"]:
        case "text":
            return {"type": "input_text", "text": part["text"]}
        case "image_url":
            detail = part["image_url"].get("detail", "auto")
            return {"type": "input_image", "image_url": image_url(part), "detail": detail}
        case "file":
            return {**part["file"], "type": "input_file"}
    raise unsendable(f"the Responses API takes no part `{part['type']}`: use `api: chat`")
