"""Reads the messages and contexts that cases, agents and recordings give as plain data."""

from typing import Any

import msgspec

from calibrant.shared.conversation import ChatMessage, Function, FunctionCall, Part
from calibrant.shared.rows import Context

_ROLES = {role: role for role in ("system", "user", "assistant", "tool")} | {"developer": "system"}
_KEYS = frozenset({*ChatMessage.__struct_fields__, "refusal"})
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_ARGUMENTS = ("arguments", "input", "args", "parameters")


def read_messages(given: Any, unread: list[str]) -> tuple[ChatMessage, ...]:
    """Adds to `unread` the keys that are not kept. Raises ValueError, naming the message."""
    if not isinstance(given, list):
        raise ValueError("it is not a list")
    messages = []
    for number, message in enumerate(given, 1):
        try:
            messages.append(_message(message))
        except ValueError as error:
            raise ValueError(f"message {number} {error}") from None
        unread += (key for key, value in message.items() if value and key not in _KEYS)
    return tuple(messages)


def read_contexts(given: Any) -> tuple[Context, ...]:
    """Raises ValueError."""
    if not isinstance(given, list):
        raise ValueError("it is not a list")
    for number, context in enumerate(given, 1):
        if not (isinstance(context, str) or _is_passage(context)):
            raise ValueError(f"context {number} is neither text nor `{{id, text}}`")
    return tuple(given)


def call_parts(call: dict[str, Any]) -> tuple[Any, Any]:
    """A tool call's name and arguments, in any provider's spelling. Raises KeyError."""
    call = call.get("function") or call
    return call["name"], next((call[key] for key in _ARGUMENTS if key in call), None)


def function_call(call_id: str, name: str, arguments: Any) -> FunctionCall:
    """`arguments` are data, or the text that a model wrote."""
    if not isinstance(arguments, str):
        arguments = _json({} if arguments is None else arguments)
    return FunctionCall(id=call_id, function=Function(name, arguments))


def _is_passage(context: Any) -> bool:
    if not isinstance(context, dict):
        return False
    name, text = context.get("id"), context.get("text")
    fits = type(name) in (str, int, type(None)) and isinstance(text, str | None)
    return fits and (name, text) != (None, None)


def _message(given: Any) -> ChatMessage:
    role: Any = isinstance(given, dict) and _ROLES.get(str(given.get("role")))
    if not role:
        raise ValueError("needs a `role` of system, user, assistant or tool")
    if given.get("function_call"):
        raise ValueError("has a `function_call`, where `tool_calls` is needed")
    if "content" not in given and not (given.get("tool_calls") or given.get("refusal")):
        raise ValueError("has no `content`")
    calls = _calls(given.get("tool_calls") or [])
    if calls and role != "assistant":
        raise ValueError("has `tool_calls`, which only an assistant's may")
    content = _content(given.get("content"), role)
    if not content and isinstance(given.get("refusal"), str):
        content = given["refusal"]
    call_id, name = (given.get(key) for key in ("tool_call_id", "name"))
    return ChatMessage(
        role,
        content,
        calls,
        None if call_id is None else str(call_id),
        None if name is None else str(name),
        bool(given.get("is_error")) or (role == "tool" and given.get("status") == "error"),
    )


def _calls(given: Any) -> tuple[FunctionCall, ...]:
    try:
        parts = [(call.get("id"), *call_parts(call)) for call in given]
    except (LookupError, TypeError, AttributeError):
        raise ValueError("has a tool call with no `function.name`") from None
    return tuple(function_call("" if i is None else str(i), str(n), a) for i, n, a in parts)


def _content(given: Any, role: str) -> str | tuple[Part, ...] | None:
    if given is None and role != "assistant" and role != "tool":
        raise ValueError("has no `content`")
    if given is None or isinstance(given, str):
        return given
    try:
        if not (isinstance(given, list) and (given or role != "tool")):
            raise ValueError("has a `content` that is neither text nor a list of parts")
        return tuple(map(_part, given))
    except ValueError:
        if role == "tool":  # A tool gives data as often as text.
            return _json(given)
        raise


def _part(given: Any) -> Part:
    kind = given.get("type") if isinstance(given, dict) else None
    if kind in _TEXT_PARTS and isinstance(text := given.get("text", given.get("refusal")), str):
        return given if kind == "text" and "text" in given else {"type": "text", "text": text}
    if kind == "image_url":
        image = given.get("image_url")
        image = {"url": image} if isinstance(image, str) else image
        if isinstance(image, dict) and isinstance(image.get("url"), str):
            return {**given, "image_url": image}
    if kind in ("input_audio", "file") and isinstance(given.get(kind), dict):
        return dict(given)
    raise ValueError("has a part that is no `text`, `image_url`, `input_audio` or `file`")


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
