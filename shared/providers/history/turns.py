"""What every API asks of a conversation: each call has an id of its own, and its result follows."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from msgspec.structs import replace

from calibrant.shared.cases import Call, ModelTurn
from calibrant.shared.chat_reader import function_call
from calibrant.shared.checks.json_values import read_arguments
from calibrant.shared.conversation import (
    ChatMessage,
    Function,
    FunctionCall,
    Part,
    as_error,
    exchanges,
)
from calibrant.shared.providers.base import CallFailed
from calibrant.shared.rows import NO_FAULTS

Item = dict[str, Any]
"""A message, block or part, in one API's own shape."""

# OpenAI limits the length, and Anthropic the characters.
_PORTABLE_ID = re.compile(r"[\w-]{1,40}", re.ASCII)
_UNNAMED = Function("", "")


class Turn(NamedTuple):
    said: ChatMessage | ModelTurn
    results: tuple[ChatMessage, ...] = ()
    """One for each of its calls, in their order, with the call's id."""


class CallMender:
    """Makes the tool calls of one conversation fit to be sent. Rows keep them as they were."""

    def __init__(self, call: Call) -> None:
        self._offered = {tool.name for tool in call.tools}
        self._taken: set[str] = set()
        self._spare = spare_ids()

    @classmethod
    def after(cls, call: Call) -> "CallMender":
        """For the calls of the reply to `call`."""
        mender = cls(call)
        # In the order of `turns_of`, so that each call is given the id that it was sent with.
        ids: list[str] = []
        for said in (*call.messages, *(call.later or ())):
            if isinstance(said, ModelTurn):
                ids += said.call_ids
            else:
                ids += (mender.new_id(_portable(each.id)) for each in said.tool_calls)
        mender._taken.update(ids)
        return mender

    def new_id(self, given: object) -> str:
        call_id = given if isinstance(given, str) else ""
        while not call_id or call_id in self._taken:
            call_id = next(self._spare)
        self._taken.add(call_id)
        return call_id

    def mend(self, call_id: object, name: str, arguments: Any) -> FunctionCall:
        """Servers refuse a conversation with a name or arguments that their model itself wrote."""
        if name not in self._offered:
            name = re.sub(r"[^\w-]", "_", name[:64], flags=re.ASCII) or "_"
        if not isinstance(read_arguments(arguments), dict):
            arguments = {"invalid_arguments": arguments}
        return function_call(self.new_id(call_id), name, arguments or {})


def spare_ids() -> Iterator[str]:
    """Mistral takes nine letters and digits, and nothing else."""
    return (f"call{number:05}" for number in count(1))


def is_plain(call: Call) -> bool:
    """Whether its messages are only roles and text, which need no translating."""
    for m in call.messages:
        if (
            not isinstance(m.content, str)
            or m.role == "tool"
            or m != ChatMessage(m.role, m.content)
        ):
            return False
    return not call.later


def turns_of(call: Call) -> list[Turn]:
    """Raises `CallFailed` for a conversation that no API takes."""
    said = (*call.messages, *(call.later or ()))
    messages = [_outline(each) if isinstance(each, ModelTurn) else each for each in said]
    paired = exchanges(messages)
    if unanswered := next((each.call for each in paired if each.result is None), None):
        raise unsendable(f"the call of `{unanswered.function.name or unanswered.id}` has no result")
    if len(paired) != sum(message.role == "tool" for message in messages):
        raise unsendable("a tool's result answers no call")
    results = (each.result for each in paired if each.result)
    mender, turns = CallMender(call), []
    for each, message in zip(said, messages, strict=True):
        if message.attachments and message.role not in ("user", "tool"):
            kind = message.attachments[0]["type"]
            raise unsendable(f"only a user's message or a tool's result may have a part `{kind}`")
        if message.role == "tool":
            continue
        calls = message.tool_calls
        if isinstance(each, ChatMessage):
            calls = tuple(
                mender.mend(_portable(c.id), c.function.name, c.function.arguments) for c in calls
            )
            each = replace(each, tool_calls=calls)
        turns.append(Turn(each, tuple(_result_of(c, next(results)) for c in calls)))
    return turns


def unsendable(why: str) -> CallFailed:
    """The case is at fault, so it is neither an outage nor a crash."""
    return CallFailed("permanent", f"the conversation cannot be sent: {why}", faults=NO_FAULTS)


def parts_of(message: ChatMessage) -> list[Part]:
    """Without blank text, which Anthropic and Gemini refuse."""
    content = message.content
    parts = content if isinstance(content, tuple) else ({"type": "text", "text": message.text},)
    return [part for part in parts if part["type"] != "text" or part["text"].strip()]


def result_text(result: ChatMessage) -> str:
    """For an API that has no field to mark an error with."""
    return as_error(result.text) if result.is_error else result.text


def attachments_of(results: tuple[ChatMessage, ...]) -> Iterator[ChatMessage]:
    """For an API whose results are text: a user's message with the rest of them, if any is left."""
    parts: list[Part] = []
    for number, result in enumerate(results, 1):
        if result.attachments:
            label = f"Attached to the result of tool call {number} ({result.name or 'above'}):"
            parts += [{"type": "text", "text": label}, *result.attachments]
    if parts:
        yield ChatMessage("user", tuple(parts))


def _outline(turn: ModelTurn) -> ChatMessage:
    return ChatMessage(
        "assistant", None, tuple(FunctionCall(id=i, function=_UNNAMED) for i in turn.call_ids)
    )


def _portable(call_id: str) -> str:
    return call_id if _PORTABLE_ID.fullmatch(call_id) else ""


def _result_of(call: FunctionCall, result: ChatMessage) -> ChatMessage:
    return replace(result, tool_call_id=call.id, name=call.function.name or result.name)
