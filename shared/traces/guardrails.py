"""Keeps the reply of a guardrail that no span marks as one from being taken for the answer."""

import re
from collections.abc import Sequence
from typing import Any

from calibrant.shared.traces import doubts
from calibrant.shared.traces.calls import ModelCall
from calibrant.shared.traces.stated import Stated, stated_answer, value_of
from calibrant.shared.traces.tree import Node
from calibrant.shared.traces.values import canonical, data_or_text, nested

_NAME = re.compile(r"guard(?!ian)|moderat(ion|or)|jailbreak|injection|safety|shield", re.IGNORECASE)
_JSON_BLOCK = re.compile(r"```(?:json)?\s*+([{\[][^`]*+)```")
_NAMED_IN = ("gen_ai.agent.name", "agent.name")
_WORDS = (
    r"(un|not.)?safe|(dis)?allow(ed)?|block(ed)?|den(y|ied)|reject(ed)?|flagged|pass|fail"
    r"|(on|off).topic|(ir)?relevant|harmful|toxic|violation|jailbreak|(prompt.)?injection"
)
# A verdict may be followed by its category or its reason.
_VERDICT = re.compile(rf"\W*({_WORDS})(\W*$|\s*[:\n])", re.IGNORECASE)
_FIELD = re.compile(rf"(is.?)?({_WORDS}|tripwire.*)", re.IGNORECASE)


def refuse_guardrail(call: ModelCall, holding: Sequence[Node], stated: Stated | None) -> None:
    """A guardrail may be an agent with an output of its own, so only the root can vouch for one."""
    if stated_answer(holding[:1]) or (
        stated and not (call.awaits_tools or stated.is_from(call.text))
    ):
        return
    outputs = [value_of(node.span, "output") for node in holding]
    if outputs and outputs[0] is not None and canonical(outputs[0]) == canonical(call.text):
        return
    # A parser may have returned only the data in the reply's code block.
    ways = [*call.ways_to_answer, *filter(None, map(canonical, _JSON_BLOCK.findall(call.text)))]
    if ways and not all(_holds(each, ways) for each in outputs if each):
        raise doubts.ambiguous("The last reply is not in what the agent returned")
    if _may_be_a_guardrail(call):
        raise doubts.ambiguous("The reply may be a guardrail's verdict")


def _holds(output: Any, ways: Sequence[str]) -> bool:
    return any(
        canonical(each) in ways or (isinstance(each, str) and any(way in each for way in ways))
        for each in nested(output)
    )


def _may_be_a_guardrail(call: ModelCall) -> bool:
    """By the names of its model and of the spans below the root, or by what it replied."""
    names = [call.model]
    for node in call.node.upwards():
        if node.parent or node is call.node:
            names += node.span.name, *map(node.span.attributes.get, _NAMED_IN)
    if any(_NAME.search(str(name)) for name in names):
        return True
    replies = [call.text, *(each.function.arguments for m in call.reply for each in m.tool_calls)]
    return any(map(_is_verdict, replies))


def _is_verdict(reply: str) -> bool:
    if not isinstance(data := data_or_text(_JSON_BLOCK.sub(r"\1", reply).strip()), dict):
        return bool(_VERDICT.match(reply))
    return any(
        _FIELD.fullmatch(key) if isinstance(value, bool) else _VERDICT.fullmatch(str(value))
        for key, value in data.items()
    )
