"""Turns one trace's spans into an episode. Where that cannot be known, it says why."""

import datetime
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.agent_reports import calls_in
from calibrant.shared.cases import Case
from calibrant.shared.conversation import ChatMessage, last_said
from calibrant.shared.finish_reasons import meaning_of
from calibrant.shared.phrasing import shortened
from calibrant.shared.rows import (
    CRASH,
    LONGEST_ERROR,
    LONGEST_REASON,
    Answer,
    few_fields,
    status_of,
)
from calibrant.shared.times import DAY_S
from calibrant.shared.traces import doubts
from calibrant.shared.traces.calls import ModelCall, model_calls
from calibrant.shared.traces.contexts import contexts_of
from calibrant.shared.traces.cuts import refuse_cuts
from calibrant.shared.traces.guardrails import refuse_guardrail
from calibrant.shared.traces.masked import masked_parts
from calibrant.shared.traces.spans import Span
from calibrant.shared.traces.stated import around, stated_answer, stated_question
from calibrant.shared.traces.threads import last_call, link, thread_to
from calibrant.shared.traces.tokens import used_by
from calibrant.shared.traces.tools import NOT_RECORDED, failure_of, tool_runs
from calibrant.shared.traces.traced import Traced, Unread
from calibrant.shared.traces.transcript import own_messages
from calibrant.shared.traces.tree import Node, tree_of
from calibrant.shared.usage import NOT_COUNTED

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_YEAR_NS = 365 * DAY_S * 10**9

_Input = str | list[dict[str, Any]]


def episode_of(
    spans: Sequence[Span], *, output_is_known: bool = False, mid_turn: bool = False
) -> Traced | Unread:
    """The spans may come in any order, and more than once.

    With `output_is_known`, the caller has the agent's answer, and wants only its steps. With
    `mid_turn`, it knows that the agent was handed steps that follow the user's last message.
    """
    nodes = tree_of(spans)
    calls: list[ModelCall] = []
    twins: set[Node] = set()
    try:
        try:
            calls, twins = model_calls(nodes)
            asked, answer = _read(nodes, calls, output_is_known, mid_turn)
        except RecursionError:
            raise doubts.Doubt("malformed", "A value is nested too deep to be read.") from None
    except doubts.Doubt as doubt:
        if (failed := _failed(nodes, calls, doubt)) is None:
            trace = spans[0].trace if spans else ""
            return Unread(trace=trace, reason=doubt.reason, detail=doubt.detail)
        asked, answer = _asked_before_failing(nodes, calls), _crashed(Answer(), failure_of(failed))
    # A reply that only a later prompt has was paid for in a span that is lost.
    lacks_a_call = any(message.role == "assistant" for call in calls for message in call.since)
    used = NOT_COUNTED if lacks_a_call else used_by(nodes, twins)
    start, end = min(n.span.start for n in nodes), max(n.span.end for n in nodes if not n.parent)
    answer = replace(
        answer,
        usage=used.usage,
        unpriced=used.off_list,
        unknown_fields=few_fields(used.unread),
        latency_ms=round((end - start) / 1e6)
        if start > 0 and 0 <= end - start <= _YEAR_NS
        else None,
        replayed=True,
    )
    at = _EPOCH + datetime.timedelta(microseconds=min(max(start, 0), 2**63) // 1000)
    agent = next((call.node for call in calls if call.is_own), nodes[0]).span
    service = agent.resource.get("service.name")
    origin = {"id": agent.trace, "service": service and str(service), "at": at.isoformat()}
    case = Case(agent.trace, asked, metadata={"trace": origin})
    return Traced(case=case, answer=answer, started_at=at)


def _read(
    nodes: list[Node], calls: list[ModelCall], output_is_known: bool, mid_turn: bool
) -> tuple[_Input, Answer]:
    own = [call for call in calls if call.is_own]
    spans = [node.span for node in nodes]
    refuse_cuts(spans)
    if not own:
        raise doubts.no_model_call()
    _refuse_doubts(calls)
    link(calls)
    holding = around(nodes, [call.node for call in own])
    stated = stated_answer(holding)
    last = last_call(own, stated)
    thread = thread_to(last)
    if not thread[0].prompt and thread[0].doubt:
        raise thread[0].doubt
    _refuse_gaps(nodes, thread, is_over=bool(stated) or not last.awaits_tools)
    leading = (*last.node.upwards(), *_tops(nodes))
    failed = next((node.span for node in leading if node.span.error is not None), None)
    runs = tool_runs(nodes)
    if not (output_is_known or failed):
        refuse_guardrail(last, holding, stated)
        if last.awaits_tools and not stated and runs and runs[-1].start >= last.node.span.start:
            raise doubts.no_last_reply()

    first = thread[0]
    if not mid_turn:
        first.since = first.opening_steps
    given = first.prompt[: len(first.prompt) - len(first.since)]
    said = own_messages(thread, calls, runs)
    output = last_said(said) if last.awaits_tools else last.text
    if stated and not stated.is_from(last.text):
        said.append(ChatMessage("assistant", output := stated.text))
    made, ending = calls_in(said), meaning_of(last.finish_reason)
    status = status_of(output, made, cut=ending in ("capped", "cut"))
    contexts = contexts_of(nodes)
    answer = Answer(
        status="blocked" if ending == "blocked" else status,
        output=output,
        tool_calls=made,
        model=last.model,
        finish_reason=shortened(last.finish_reason or "", LONGEST_REASON) or UNSET,
        messages=(*given, *said),
        given_messages=len(given),
        contexts=UNSET if contexts is None else contexts,
    )
    answer = replace(answer, masked_parts=masked_parts(spans, answer))
    if failed:
        answer = _crashed(answer, failure_of(failed))
    elif ending == "failed":
        answer = _crashed(answer, f"the model's reply ended in {answer.finish_reason}")
    return _input(given, stated_question(holding)), answer


def _refuse_doubts(calls: list[ModelCall]) -> None:
    """Any call that is not known may have asked for a tool."""
    needed = [call for call in calls if not (call.failed or call.node.is_aside)]
    if doubt := next((call.doubt for call in needed if call.doubt), None):
        if doubt.reason == "no_content" and not all(call.doubt for call in needed):
            raise doubts.Doubt("partial_content", doubt.detail)
        raise doubt


def _refuse_gaps(nodes: list[Node], thread: list[ModelCall], *, is_over: bool) -> None:
    """A missing parent may have been a tool. Only above all else may it be a caller's span."""
    top, *others = tops = [node for node in nodes if node.parent is None]
    if all(each.span.is_root for each in tops):
        return
    if others or top.span.local_parent or top is thread[-1].node or not is_over:
        raise doubts.incomplete()


def _tops(nodes: list[Node]) -> list[Node]:
    """Those whose failure is the agent's. A call or a tool may be tried again."""
    leaders = {node.parent for node in nodes}
    tops = (node for node in nodes if node.parent is None and node.kind in ("agent", "plain"))
    return [top for top in tops if top.kind == "agent" or top in leaders or not top.span.parent]


def _failed(nodes: list[Node], calls: list[ModelCall], doubt: doubts.Doubt) -> Span | None:
    """A failure is known without any content, and to leave it out would flatter the agent."""
    if all(node.kind in ("plain", "embedding") for node in nodes):
        return None
    agents = [node for node in nodes if node.kind == "agent" and node.lead is None]
    ending = [call.node for call in calls if call.is_own and doubt.reason != "ambiguous"]
    suspects = (*ending[-1:], *agents, *_tops(nodes))
    return next((node.span for node in suspects if node.span.error is not None), None)


def _crashed(answer: Answer, why: str) -> Answer:
    return replace(answer, status="error", error=shortened(why, LONGEST_ERROR), faults=CRASH)


def _asked_before_failing(nodes: list[Node], calls: list[ModelCall]) -> _Input:
    question = stated_question(
        [node for node in nodes if node.lead is None and node.kind != "model"]
    )
    prompts = [call.prompt for call in calls if call.is_own and not call.previous]
    return _input(prompts[0] if len(prompts) == 1 else (), question)


def _input(given: Sequence[ChatMessage], question: str | None) -> _Input:
    """The user's words are taken out of the agent's template, if the trace has them apart."""
    if not given:
        return question or NOT_RECORDED
    *earlier, last = given
    if question and last.role == "user" and not last.attachments and question in last.text:
        last = replace(last, content=question)
    if not earlier and last.role == "user" and not last.attachments and last.text.strip():
        return last.text
    messages: list[dict[str, Any]] = msgspec.json.decode(msgspec.json.encode([*earlier, last]))
    return messages
