"""What every kind of agent is told, and how its report becomes an answer."""

from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.agent_reports import calls_in, episode_fields
from calibrant.shared.cases import Call
from calibrant.shared.chat_reader import call_parts
from calibrant.shared.conversation import echoed, last_said
from calibrant.shared.episodes import own_messages
from calibrant.shared.providers.base import CallFailed
from calibrant.shared.providers.replies import tool_call
from calibrant.shared.providers.templates import as_text
from calibrant.shared.reasoning import answer_part
from calibrant.shared.rows import REPORTED_FIELDS, Answer, ToolCall, status_of
from calibrant.shared.usage import read_usage

_MOST_USD = 1_000_000


def agent_request(call: Call) -> dict[str, Any]:
    """A fresh copy in plain types, so that an agent which edits it changes no later repeat."""
    request: dict[str, Any] = {"id": call.id, "input": call.input, "prompt": call.prompt}
    messages = call.conversation
    is_prompt = len(messages) == 1 and isinstance(messages[0].content, str) and not call.session
    extras = {
        "system": call.system,
        "messages": None if is_prompt else messages,
        "tools": call.tools,
        "reply_schema": call.reply_schema,
        "session": call.session,
    }
    request |= {name: value for name, value in extras.items() if value}
    return msgspec.json.decode(msgspec.json.encode(request), type=dict)


def agent_answer(report: Mapping[str, Any], call: Call) -> Answer:
    """Read the `REPORTED_FIELDS`, and name any other.

    An agent's own failure is not retried: it may have had effects, and a retry would hide it.
    """
    counted, calls = read_usage(report.get("usage")), _tool_calls(report)
    if error := report.get("error"):
        message = f"the agent reported an error: {as_text(error)}"
        raise with_report(CallFailed("permanent", message, usage=counted.usage), report, call)
    if calls is None:
        message = "`tool_calls` must be a list of objects with `name` and `arguments`"
        raise with_report(CallFailed("permanent", message, usage=counted.usage), report, call)
    done = _what_it_did(report, call, calls, counted.unread)
    said = as_text(report.get("output"))
    output = answer_part(said) if said else last_said(own_messages(done))
    return replace(
        done,
        status=status_of(output, done.tool_calls),
        output=output,
        model=as_text(report.get("model")) or None,
        usage=counted.usage,
        unpriced=counted.off_list,
    )


def has_answer(report: Mapping[str, Any]) -> bool:
    """Whether it has an `output`, something to take one from, or an error to say why not."""
    if "output" in report:
        return True
    return bool(report.get("error") or report.get("tool_calls") or report.get("messages"))


def with_report(failure: CallFailed, report: Mapping[str, Any], call: Call) -> CallFailed:
    """The failure, with what the agent did before it: its calls may have had effects."""
    unread = read_usage(report.get("usage")).unread
    failure.reported = _what_it_did(report, call, _tool_calls(report) or (), unread)
    return failure


def _what_it_did(
    report: Mapping[str, Any], call: Call, calls: tuple[ToolCall, ...], unread: tuple[str, ...]
) -> Answer:
    unknown = [*unread, *(k for k in report if k not in REPORTED_FIELDS and report[k] is not None)]
    fields = episode_fields(report, unknown)
    if "messages" in fields:
        messages, given = fields["messages"], call.conversation
        fields["given_messages"] = first = echoed(given, messages)
        own = calls_in(messages[first:])
        # A list of the earlier calls is history, unless it may be all that this step does.
        went_on = own or (messages[first:] and given[-1].role != "tool")
        calls = own if not calls or (went_on and calls == calls_in(messages)) else calls
    cost = _cost(report.get("cost_usd"), unknown)
    return Answer(tool_calls=calls, cost_usd=cost, unknown_fields=tuple(unknown) or UNSET, **fields)


def _cost(given: Any, skipped: list[str]) -> Decimal | None:
    if given is None:
        return None
    try:
        if 0 <= (usd := Decimal(str(given))) <= _MOST_USD:
            return round(usd, 12).normalize() + 0
    except InvalidOperation:
        pass
    skipped.append("cost_usd")
    return None


def _tool_calls(report: Mapping[str, Any]) -> tuple[ToolCall, ...] | None:
    """None if they cannot be read."""
    try:
        return tuple(_tool_call(call) for call in report.get("tool_calls") or ())
    except (LookupError, TypeError, AttributeError):
        return None


def _tool_call(call: dict[str, Any]) -> ToolCall:
    name, arguments = call_parts(call)
    return tool_call(as_text(name), arguments)
