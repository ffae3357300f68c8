"""What every kind of agent is told, and how its report becomes an answer."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.cases import Call
from calibrant.shared.chat_reader import call_parts
from calibrant.shared.providers.base import CallFailed
from calibrant.shared.providers.replies import answer_of, tool_call
from calibrant.shared.providers.templates import as_text
from calibrant.shared.rows import REPORTED_FIELDS, Answer, ToolCall
from calibrant.shared.usage import read_usage


def agent_request(call: Call) -> dict[str, Any]:
    """A fresh copy in plain types, so that an agent which edits it changes no later repeat."""
    request: dict[str, Any] = {"id": call.id, "input": call.input, "prompt": call.prompt}
    extras = {
        "system": call.system,
        "messages": call.messages if [m.role for m in call.messages] != ["user"] else None,
        "tools": call.tools,
        "reply_schema": call.reply_schema,
    }
    request |= {name: value for name, value in extras.items() if value}
    return msgspec.json.decode(msgspec.json.encode(request), type=dict)


def agent_answer(report: Mapping[str, Any]) -> Answer:
    """Read `output`, `model`, `usage`, `tool_calls` and `error`, and name any other field.

    An agent's own failure is not retried: it may have had effects, and a retry would hide it.
    """
    counted, calls = read_usage(report.get("usage")), _tool_calls(report)
    if error := report.get("error"):
        message = f"the agent reported an error: {as_text(error)}"
        raise with_report(CallFailed("permanent", message, usage=counted.usage), report)
    if calls is None:
        message = "`tool_calls` must be a list of objects with `name` and `arguments`"
        raise with_report(CallFailed("permanent", message, usage=counted.usage), report)
    model = as_text(report.get("model")) or None
    answer = answer_of(as_text(report.get("output")), calls, model, counted)
    unknown = (*counted.unread, *_unknown_fields(report))
    return replace(answer, unknown_fields=unknown) if unknown else answer


def with_report(failure: CallFailed, report: Mapping[str, Any]) -> CallFailed:
    """The failure, with what the agent did before it: its calls may have had effects."""
    unknown = (*read_usage(report.get("usage")).unread, *_unknown_fields(report))
    failure.reported = Answer(tool_calls=_tool_calls(report) or (), unknown_fields=unknown or UNSET)
    return failure


def _unknown_fields(report: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(k for k, value in report.items() if k not in REPORTED_FIELDS and value is not None)


def _tool_calls(report: Mapping[str, Any]) -> tuple[ToolCall, ...] | None:
    """None if they cannot be read."""
    try:
        return tuple(_tool_call(call) for call in report.get("tool_calls") or ())
    except (LookupError, TypeError, AttributeError):
        return None


def _tool_call(call: dict[str, Any]) -> ToolCall:
    name, arguments = call_parts(call)
    return tool_call(as_text(name), arguments)
