"""Reads an OTLP export request, in protobuf or in JSON."""

import base64
import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from calibrant.shared.errors import BadInput
from calibrant.shared.traces.spans import Attributes, Event, Span

_ERROR = trace_pb2.Status.STATUS_CODE_ERROR
_REMOTE = trace_pb2.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK
_SAYS_IF_REMOTE = trace_pb2.SPAN_FLAGS_CONTEXT_HAS_IS_REMOTE_MASK
_TRACE_ID = re.compile(r"(?!0+$)[0-9a-f]{32}")
_SPAN_ID = re.compile(r"(?!0+$)[0-9a-f]{16}")


class Export(NamedTuple):
    spans: list[Span]
    invalid: int
    """How many more had no usable id."""


def from_protobuf(body: bytes) -> Export:
    try:
        request = ExportTraceServiceRequest.FromString(body)
    except DecodeError as error:
        raise BadInput(f"This is no OTLP export of traces in protobuf: {error}") from None
    return _export(
        _of_protobuf(span, resource)
        for group in request.resource_spans
        for resource in [_protobuf_attributes(group.resource.attributes)]
        for scope in group.scope_spans
        for span in scope.spans
    )


def from_json(body: bytes | str) -> Export:
    """OTLP's JSON has ids in hex, so protobuf's own reader would take them for base64."""
    try:
        request = _decode_request(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadInput(f"This is no OTLP export of traces in JSON: {error}") from None
    return _export(
        _of_json(span, resource)
        for group in request.resource_spans or ()
        for resource in [_json_attributes((group.resource or _Attributed()).attributes)]
        for scope in group.scope_spans or ()
        for span in scope.spans or ()
    )


def _export(spans: Iterable[Span]) -> Export:
    every = list(spans)
    valid = [s for s in every if _TRACE_ID.fullmatch(s.trace) and _SPAN_ID.fullmatch(s.id)]
    return Export(valid, len(every) - len(valid))


def _parent(text: str) -> str | None:
    return text.lower() if text.strip("0") else None


def _is_local(flags: int) -> bool:
    return bool(flags & _SAYS_IF_REMOTE) and not flags & _REMOTE


def _number(value: float) -> float | str:
    return value if math.isfinite(value) else str(value)


def _of_protobuf(span: trace_pb2.Span, resource: Attributes) -> Span:
    return Span(
        trace=span.trace_id.hex(),
        id=span.span_id.hex(),
        parent=_parent(span.parent_span_id.hex()),
        remote_parent=bool(span.flags & _REMOTE),
        local_parent=_is_local(span.flags),
        name=span.name,
        start=span.start_time_unix_nano,
        end=span.end_time_unix_nano,
        error=span.status.message if span.status.code == _ERROR else None,
        attributes=_protobuf_attributes(span.attributes),
        events=tuple(Event(e.name, _protobuf_attributes(e.attributes)) for e in span.events),
        dropped=span.dropped_attributes_count,
        dropped_events=span.dropped_events_count
        + sum(e.dropped_attributes_count for e in span.events),
        resource=resource,
    )


def _protobuf_attributes(pairs: Iterable[KeyValue]) -> Attributes:
    return {pair.key: _protobuf_value(pair.value) for pair in pairs}


def _protobuf_value(value: AnyValue) -> Any:
    match kind := value.WhichOneof("value"):
        case "array_value":
            return [_protobuf_value(each) for each in value.array_value.values]
        case "kvlist_value":
            return _protobuf_attributes(value.kvlist_value.values)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case "double_value":
            return _number(value.double_value)
    return kind and getattr(value, kind)


class _Json(msgspec.Struct, rename="camel"):
    """Unknown fields are passed over and null is the default, as the specification asks."""


class _Values(_Json):
    values: "list[_Value] | None" = None


class _Pairs(_Json):
    values: "list[_Pair] | None" = None


class _Value(_Json):
    string_value: str | None = None
    bool_value: bool | None = None
    int_value: int | None = None
    double_value: float | None = None
    bytes_value: str | None = None
    array_value: _Values | None = None
    kvlist_value: _Pairs | None = None


class _Pair(_Json):
    key: str = ""
    value: _Value | None = None


class _Attributed(_Json):
    name: str | None = None
    attributes: list[_Pair] | None = None
    dropped_attributes_count: int | None = None


class _Status(_Json):
    code: int | str | None = None
    message: str | None = None


class _Span(_Attributed):
    trace_id: str | None = None
    span_id: str | None = None
    parent_span_id: str | None = None
    flags: int | None = None
    start_time_unix_nano: int | None = None
    end_time_unix_nano: int | None = None
    status: _Status | None = None
    events: list[_Attributed] | None = None
    dropped_events_count: int | None = None


class _Scope(_Json):
    spans: list[_Span] | None = None


class _Resource(_Json):
    resource: _Attributed | None = None
    scope_spans: list[_Scope] | None = None


class _Request(_Json):
    resource_spans: list[_Resource] | None = None


# Not strict, since 64-bit numbers come as strings.
_decode_request = msgspec.json.Decoder(_Request, strict=False).decode


def _of_json(span: _Span, resource: Attributes) -> Span:
    status = span.status or _Status()
    failed = status.code in (_ERROR, str(_ERROR), "STATUS_CODE_ERROR")
    return Span(
        trace=(span.trace_id or "").lower(),
        id=(span.span_id or "").lower(),
        parent=_parent(span.parent_span_id or ""),
        remote_parent=bool((span.flags or 0) & _REMOTE),
        local_parent=_is_local(span.flags or 0),
        name=span.name or "",
        start=span.start_time_unix_nano or 0,
        end=span.end_time_unix_nano or 0,
        error=(status.message or "") if failed else None,
        attributes=_json_attributes(span.attributes),
        events=tuple(
            Event(e.name or "", _json_attributes(e.attributes)) for e in span.events or ()
        ),
        dropped=span.dropped_attributes_count or 0,
        dropped_events=(span.dropped_events_count or 0)
        + sum(e.dropped_attributes_count or 0 for e in span.events or ()),
        resource=resource,
    )


def _json_attributes(pairs: list[_Pair] | None) -> Attributes:
    return {pair.key: _json_value(pair.value) for pair in pairs or ()}


def _json_value(value: _Value | None) -> Any:
    if value is None:
        return None
    if value.array_value:
        return [_json_value(each) for each in value.array_value.values or ()]
    if value.kvlist_value:
        return _json_attributes(value.kvlist_value.values)
    if value.double_value is not None:
        return _number(value.double_value)
    scalars = value.string_value, value.int_value, value.bool_value, value.bytes_value
    return next((each for each in scalars if each is not None), None)
