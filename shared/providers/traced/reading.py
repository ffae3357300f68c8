"""Whether an attempt's spans are all there, and what they add to its answer."""

from collections.abc import Sequence
from functools import partial

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.agent_reports import calls_in
from calibrant.shared.cases import Call
from calibrant.shared.conversation import echoed
from calibrant.shared.phrasing import counted
from calibrant.shared.providers.traced.inbox import Inbox
from calibrant.shared.rows import Answer, status_of
from calibrant.shared.traces.episode import episode_of
from calibrant.shared.traces.spans import Span
from calibrant.shared.traces.traced import Unread
from calibrant.shared.traces.tree import kind_of


def recorded(inbox: Inbox, call: Call, output: str) -> Answer | str:
    """What the spans tell of the attempt that gave `output`, or why they cannot be relied on.

    A span is exported when it ends, so one that encloses the agent's work comes after the rest.
    With no such span, only a last reply that is the output shows that nothing is still to come.
    """
    spans = inbox.spans()
    if inbox.lost:
        return f"the trace is incomplete: {inbox.lost}"
    if not spans:
        return "no span came. Check that the agent exports to the endpoint, in the given trace"
    if awaited := inbox.awaited:
        lack = counted(awaited, "span")
        return f"the trace is incomplete: {lack} began and never came. End and flush every span"
    roots = [span for span in spans if span.parent in (None, inbox.parent)]
    if not roots:
        return "the trace is incomplete: it has no root span"
    last = max(roots, key=lambda span: span.end)
    encloses = not _is_step(last) and any(span.parent == last.id for span in spans)
    read = partial(episode_of, mid_turn=call.conversation[-1].role != "user")
    traced = read(_as_one_trace(spans, inbox), output_is_known=True)
    # An agent that failed and was replaced by another reads as a bare failure.
    if encloses and (
        traced.reason == "ambiguous" if isinstance(traced, Unread) else not traced.answer.messages
    ):
        # The output tells which of several conversations with a model gave the answer.
        traced = read(_as_one_trace(spans, inbox, **{"output.value": output}))
    if isinstance(traced, Unread):
        return f"the trace cannot be read ({traced.reason}): {traced.detail}"
    if traced.answer.messages is UNSET:
        return f"the trace cannot be read: it tells only of a failure ({traced.answer.error})"
    if not encloses and traced.answer.output.split() != output.split():
        return (
            "the trace may be incomplete: its last reply is not the agent's output, and no span "
            "encloses the agent's work. Start one around it"
        )
    return traced.answer


def completed(answer: Answer, traced: Answer, call: Call) -> Answer:
    """The agent's own answer, with the trace's account of whatever it did not report."""
    messages, first = traced.messages or (), traced.given_messages or 0
    given = tuple(message for message in call.conversation if message.role != "system")
    if given[-1].role == "tool":  # The earlier steps of this turn are in the episode already.
        first = max(first, echoed(given, messages))
    calls = answer.tool_calls or calls_in(messages[first:])
    if answer.messages is not UNSET:  # Its own account may leave out a sub-agent's calls.
        told = {
            each.name for each in (*calls, *calls_in(answer.messages[answer.given_messages or 0 :]))
        }
        calls += tuple(each for each in calls_in(messages[first:]) if each.name not in told)
    if answer.messages is UNSET and traced.messages is not UNSET:
        answer = replace(answer, messages=given + messages[first:], given_messages=len(given))
    if answer.usage is None:
        answer = replace(answer, usage=traced.usage, unpriced=traced.unpriced)
    return replace(
        answer,
        status=status_of(answer.output, calls),
        tool_calls=calls,
        contexts=traced.contexts if answer.contexts is UNSET else answer.contexts,
        model=answer.model or traced.model,
        unknown_fields=(*(answer.unknown_fields or ()), *(traced.unknown_fields or ())) or UNSET,
    )


def _is_step(span: Span) -> bool:
    return kind_of(span) not in ("agent", "plain")


def _as_one_trace(spans: Sequence[Span], inbox: Inbox, **attributes: str) -> list[Span]:
    """Under the span that was handed out. A program that ignores it may start several traces."""
    joined = [
        replace(span, trace=inbox.trace, remote_parent=False, parent=span.parent or inbox.parent)
        for span in spans
    ]
    start, end = min(span.start for span in spans), max(span.end for span in spans)
    return [
        *joined,
        Span(trace=inbox.trace, id=inbox.parent, start=start, end=end, attributes=attributes),
    ]
