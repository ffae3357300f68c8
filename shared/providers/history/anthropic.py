"""The `messages` of Anthropic's API."""

from base64 import b64decode
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from calibrant.shared.cases import Call, ModelTurn
from calibrant.shared.checks.json_values import read_arguments
from calibrant.shared.conversation import ChatMessage, FunctionCall, Part
from calibrant.shared.providers.history.media import Media, media_of
from calibrant.shared.providers.history.turns import (
    CallMender,
    Item,
    is_plain,
    parts_of,
    turns_of,
    unsendable,
)

_IMAGES = ("image/jpeg", "image/png", "image/gif", "image/webp")


def messages_of(call: Call) -> Sequence[object]:
    if is_plain(call):
        return [message for message in call.messages if message.role != "system"]
    return [
        {"role": role, "content": _content([block for _, block in blocks])}
        for role, blocks in groupby(_blocks(call), itemgetter(0))
    ]


def tools_called(messages: Sequence[object]) -> list[str]:
    contents = (message["content"] for message in messages if isinstance(message, dict))
    blocks = (block for content in contents if isinstance(content, list) for block in content)
    return list(dict.fromkeys(block["name"] for block in blocks if block["type"] == "tool_use"))


def turn_of(reply: Item, mender: CallMender) -> ModelTurn:
    # The API writes blank text, which it refuses to read.
    blocks = [b for b in reply["content"] if b["type"] != "text" or b.get("text", "").strip()]
    for block in blocks:
        if block["type"] == "tool_use":
            block |= _use(mender.mend(block.get("id"), block.get("name", ""), block.get("input")))
        elif "input" in block:  # Of a tool that the provider runs, and as text if it was streamed.
            block["input"] = read_arguments(block["input"])
    return ModelTurn(tuple(blocks), tuple(b["id"] for b in blocks if b["type"] == "tool_use"))


def _content(blocks: list[Item]) -> str | list[Item]:
    """Text alone stays text, so that each step begins with what the last one sent."""
    only_text = len(blocks) == 1 and blocks[0].keys() == {"type", "text"}
    return blocks[0]["text"] if only_text else blocks


def _blocks(call: Call) -> Iterator[tuple[str, Item]]:
    for said, results in turns_of(call):
        if isinstance(said, ModelTurn):
            yield from (("assistant", block) for block in said.items)
        elif said.role != "system":
            blocks = [*map(_block, parts_of(said)), *map(_use, said.tool_calls)]
            if said.role == "user" and not blocks:
                raise unsendable("Anthropic's API takes no empty message from the user")
            yield from ((said.role, block) for block in blocks)
        yield from (("user", _result(result)) for result in results)


def _use(call: FunctionCall) -> Item:
    arguments = read_arguments(call.function.arguments)
    return {"type": "tool_use", "id": call.id, "name": call.function.name, "input": arguments}


def _result(result: ChatMessage) -> Item:
    block: Item = {"type": "tool_result", "tool_use_id": result.tool_call_id}
    if parts := parts_of(result):
        block["content"] = list(map(_block, parts)) if result.attachments else result.text
    # An error must have content.
    return {"content": "Error"} | block | {"is_error": True} if result.is_error else block


def _block(part: Part) -> Item:
    if part["type"] == "text":
        return {"type": "text", "text": part["text"]}
    media = media_of(part)
    if media.url.startswith(("https://", "http://")):
        return {"type": "image", "source": {"type": "url", "url": media.url}}
    if media.url:
        raise unsendable("Anthropic's API fetches images only over HTTP")
    source = {"type": "base64", "media_type": media.type, "data": media.data}
    if media.type in _IMAGES:
        return {"type": "image", "source": source}
    if media.type == "text/plain":
        return {"type": "document", "source": source | {"type": "text", "data": _text(media)}}
    if media.type == "application/pdf":
        return {"type": "document", "source": source}
    raise unsendable(f"Anthropic's API takes JPEG, PNG, GIF, WebP, PDF and text, not {media.type}")


def _text(media: Media) -> str:
    try:
        return b64decode(media.data).decode()
    except ValueError:
        raise unsendable("a file of text is not UTF-8 in base64") from None
