"""From what a server sends to what an agent is shown, and to the state that checks are given."""

from typing import Any

import msgspec
from mcp import types

from calibrant.shared.conversation import Part, as_error
from calibrant.shared.environments.base import EnvironmentFailed, ToolResult


def tool_result(result: types.CallToolResult) -> ToolResult:
    """The structured content stands in for text, of which it is otherwise a copy."""
    parts = [_part(block) for block in result.content]
    if result.structured_content is not None and not any(part.get("text") for part in parts):
        parts = [part for part in parts if part["type"] != "text"]
        parts.insert(0, _text(msgspec.json.encode(result.structured_content).decode()))
    if all(part["type"] == "text" for part in parts):
        text = "\n".join(part["text"] for part in parts)
        return error_result(text) if result.is_error else ToolResult(text)
    return ToolResult(
        (_text("Error"), *parts) if result.is_error else tuple(parts), result.is_error
    )


def error_result(text: str) -> ToolResult:
    return ToolResult(as_error(text), is_error=True)


def succeeded(result: types.CallToolResult) -> types.CallToolResult:
    if result.is_error:
        raise EnvironmentFailed(_text_of(result) or "the tool gave an error")
    return result


def state_of_tool(result: types.CallToolResult) -> Any:
    text, structured = _text_of(succeeded(result)), result.structured_content
    # The SDK's servers wrap a tool's text in this way.
    return _decoded(text) if structured in (None, {"result": text}) else structured


def state_of_resource(result: types.ReadResourceResult) -> Any:
    match result.contents:
        case [types.TextResourceContents(text=text)]:
            return _decoded(text)
    raise EnvironmentFailed("the resource must be one text")


def _decoded(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        raise EnvironmentFailed(f"it is not JSON: {error}") from None


def _text_of(result: types.CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if isinstance(block, types.TextContent))


def _text(text: str) -> Part:
    return {"type": "text", "text": text}


def _part(block: types.ContentBlock) -> Part:
    match block:
        case types.TextContent():
            return _text(block.text)
        case types.ImageContent() | types.AudioContent():
            return _attachment(block.mime_type, block.data, block.type)
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return _text(text)
        case types.EmbeddedResource(resource=types.BlobResourceContents() as held):
            kind = held.mime_type or "application/octet-stream"
            return _attachment(kind, held.blob, held.uri.rpartition("/")[2])
    return _text(block.model_dump_json(by_alias=True, exclude_none=True))


def _attachment(media_type: str, data: str, name: str) -> Part:
    kind, _, form = media_type.partition("/")
    url = f"data:{media_type};base64,{data}"
    if kind == "image":
        return {"type": "image_url", "image_url": {"url": url}}
    if kind == "audio":
        form = "mp3" if form == "mpeg" else form.removeprefix("x-")
        return {"type": "input_audio", "input_audio": {"data": data, "format": form}}
    return {"type": "file", "file": {"filename": name, "file_data": url}}
