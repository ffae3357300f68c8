"""Takes a Python function's spans from this process's tracer provider, with no exporter."""

import base64
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from weakref import WeakSet, WeakValueDictionary

from opentelemetry import context, trace
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor

from calibrant.shared.providers.base import describe
from calibrant.shared.providers.traced.inbox import OPEN, Inbox
from calibrant.shared.providers.traced.watch import WATCH
from calibrant.shared.traces.spans import Event, Span
from calibrant.shared.traces.tree import kind_of

_tapped: WeakSet[trace.TracerProvider] = WeakSet()
_tapping = threading.Lock()
_current: ContextVar[Inbox | None] = ContextVar("inbox", default=None)
_running: set[Inbox] = set()
_begun: WeakValueDictionary[int, Inbox] = WeakValueDictionary()
_STRAY = (
    "a tool ran outside every attempt's trace, and may have been this one's. "
    "Pass the context on to threads, with `contextvars.copy_context().run`"
)


@contextmanager
def continuing(inbox: Inbox) -> Iterator[None]:
    """Spans that start in here, or in a copy of this context, belong to the inbox's trace."""
    provider = trace.get_tracer_provider()
    with _tapping:
        if hasattr(provider, "add_span_processor") and provider not in _tapped:
            _tapped.add(provider)
            # Some vendors' providers drop their own exporter when they are given a processor.
            getattr(provider, "_active_span_processor", provider).add_span_processor(_Tap())
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    parent = trace.SpanContext(int(inbox.trace, 16), int(inbox.parent, 16), True, sampled)
    token = context.attach(trace.set_span_in_context(trace.NonRecordingSpan(parent)))
    outer = _current.set(inbox)
    _running.add(inbox)
    try:
        yield
    finally:
        _running.discard(inbox)
        _current.reset(outer)
        context.detach(token)


class _Tap(SpanProcessor):
    def on_start(self, span: ReadableSpan, parent_context: context.Context | None = None) -> None:
        if inbox := _inbox_of(span):
            _begun[span_id := span.context.span_id] = inbox
            inbox.expect(f"{span_id:016x}")

    def on_end(self, span: ReadableSpan) -> None:
        # It may end in another context than it began in.
        if inbox := _begun.pop(span.context.span_id, None) or _inbox_of(span):
            try:
                inbox.add(_span(span, inbox.trace))
            except Exception as error:  # Raised from here, it would be the agent's crash.
                inbox.lost = f"a span cannot be read: {describe(error)}"
        elif _running and WATCH.get() is None:  # With a watch, it is another target's.
            attributes = dict(span.attributes or {})
            if kind_of(Span(trace="", id="", attributes=attributes)) == "tool":
                for each in _running.copy():
                    each.lost = _STRAY

    def force_flush(self, timeout_millis: int = 0) -> bool:
        return True


def _inbox_of(span: ReadableSpan) -> Inbox | None:
    current = _current.get()
    return OPEN.get(f"{span.context.trace_id:032x}") or (current and OPEN.get(current.trace))


def _span(span: ReadableSpan, trace_id: str) -> Span:
    failed = span.status.status_code is trace.StatusCode.ERROR
    return Span(
        trace=trace_id,
        id=f"{span.context.span_id:016x}",
        parent=f"{span.parent.span_id:016x}" if span.parent else None,
        name=span.name,
        start=span.start_time or 0,
        end=span.end_time or 0,
        error=(span.status.description or "") if failed else None,
        attributes=_plain(span.attributes or {}),
        events=tuple(Event(event.name, _plain(event.attributes or {})) for event in span.events),
        dropped=span.dropped_attributes,
        dropped_events=span.dropped_events + sum(event.dropped_attributes for event in span.events),
        length_limits=_length_limits(span),
        resource=_plain(span.resource.attributes),
    )


def _length_limits(span: Any) -> tuple[int, ...]:
    """The SDK has no public way to ask."""
    limits = {getattr(each._attributes, "max_value_len", None) for each in (span, *span.events)}
    return tuple(limit for limit in limits if limit is not None)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value
