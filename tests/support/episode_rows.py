"""Rows that hold episodes, made without running anything."""

import json

import msgspec

from calibrant.shared.conversation import ChatMessage, Function, FunctionCall
from calibrant.shared.rows import NO_FAULTS, CheckResult, ToolCall
from tests.support.scoring import row


def user(text):
    return ChatMessage("user", text)


def said(text):
    return ChatMessage("assistant", text)


def calls(*made, text=None):
    """Each call is a name and its arguments. They all have the same id, as a real model's may."""
    functions = (Function(name, json.dumps(arguments)) for name, arguments in made)
    return ChatMessage(
        "assistant", text, tuple(FunctionCall(id="1", function=f) for f in functions)
    )


def result(text, **fields):
    return ChatMessage("tool", text, tool_call_id="1", **fields)


REFUND = (
    user("Refund order 7."),
    calls(("order", {"id": 7}), ("policy", {})),
    result("7: a lamp"),
    result("no such page", is_error=True),
    said("Shall I refund the lamp?"),
    user("Yes."),
    calls(("refund", {"id": 8})),
    result("refunded 8"),
    said("Done."),
)


def episode(case="c1", mark="+", messages=REFUND, step=None, **fields):
    """One whose first message is the case's own. With `step`, its check blames that step."""
    made = [call.function for message in messages for call in message.tool_calls]
    defaults = {
        "messages": tuple(messages),
        "given_messages": 1,
        "output": messages[-1].text,
        "tool_calls": tuple(ToolCall(f.name, json.loads(f.arguments)) for f in made),
    }
    if step:
        defaults["checks"] = {"answer": CheckResult("fail", "the wrong order", step=step)}
    return row(case, mark, **defaults | fields)


def recorded(case, messages=REFUND, **fields):
    """A line of a recording."""
    return {"case": case, "messages": msgspec.json.decode(msgspec.json.encode(messages)), **fields}


def cut_short(case, ended_by, **fields):
    own = ended_by in ("max_steps", "max_turns", "no_reply")
    ending = {"status": "empty"} if own else {"status": "error", "faults": NO_FAULTS}
    ending |= {"ended_by": ended_by, "error": "it could not go on", "output": ""}
    return episode(case, "-" if own else "!", REFUND[:4], **ending | fields)
