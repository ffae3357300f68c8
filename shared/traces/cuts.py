"""Finds what an SDK's limits took from a trace.

A limit cuts every longer value to one length and leaves no mark. So a text is whole if its service
recorded a longer one, and cut if it has a length that is known to be the limit.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from calibrant.shared.hashing import digest
from calibrant.shared.traces import doubts
from calibrant.shared.traces.spans import Span
from calibrant.shared.traces.values import data_or_text, decoded, is_json

_OURS = ("gen_ai.", "llm.", "tool.", "retrieval.", "openinference.", "input.", "output.")
_READ = (
    *(".content", ".text", ".arguments", "_json", ".result", "final_result"),
    *("gen_ai.prompt", "gen_ai.completion", "tool_arguments", "tool_response"),
)
_READ_IF_STRUCTURED = (".messages", ".documents")
_POWERS = [2**n for n in range(7, 25)]
_USUAL_LIMITS = {
    *(250, *_POWERS, *(power - 1 for power in _POWERS[1:])),
    *(digit * 10**n for digit in range(1, 10) for n in range(2, 7)),
    *range(500, 32_001, 500),
}
_LEAST_LIMIT = 32


class _Text(NamedTuple):
    span: Span
    key: str
    text: str
    sizes: tuple[int, int]
    """As it was sent."""
    is_read: bool


def refuse_cuts(spans: Sequence[Span]) -> None:
    services: dict[str, list[Span]] = {}
    for span in spans:
        # A dropped attribute may have been the one that said that the span is a tool's.
        if span.dropped or (
            span.dropped_events and any(key.startswith(_OURS) for key in span.attributes)
        ):
            raise doubts.dropped(span)
        services.setdefault(str(span.resource.get("service.name")), []).append(span)
    known = {size for span in spans for size in (*span.length_limits, *_of_broken_json(span))}
    for alike in services.values():
        # An SDK may have one limit for spans, and another for their events.
        of_spans = [text for span in alike for text in _of_span(span)]
        of_events = [text for span in alike for text in _of_events(span)]
        ceilings = {*_ceilings(of_spans), *_ceilings(of_events)}
        for texts in of_spans, of_events:
            longest = max((min(each.sizes) for each in texts), default=0)
            limits = known.union(size for size in ceilings if size >= longest)
            for each in texts:
                if each.is_read and not limits.isdisjoint(each.sizes):
                    raise doubts.cut(each.span, each.key)


def sizes_of(text: str) -> tuple[int, int]:
    """SDKs count characters or bytes."""
    return len(text), len(text.encode(errors="replace"))


def size_key(text: str) -> str:
    """Under which `Span.sizes_before_masks` has a text."""
    return digest(text)[:16]


def _sent_sizes(span: Span, text: str) -> tuple[int, int]:
    before = span.sizes_before_masks
    return (before and before.get(size_key(text))) or sizes_of(text)


def _of_span(span: Span) -> Iterator[_Text]:
    plain = [f"{side}.value" for side in ("input", "output") if not is_json(span, side)]
    for key, value in span.attributes.items():
        is_read = key.endswith(_READ) or key in plain
        is_read |= key.endswith(_READ_IF_STRUCTURED) and not isinstance(value, str)
        for text in strings_in(value):
            yield _Text(span, key, text, _sent_sizes(span, text), is_read)


def _of_events(span: Span) -> Iterator[_Text]:
    for event in span.events:
        for key, value in event.attributes.items():
            for text in strings_in(value):
                is_read = event.name.startswith("gen_ai.")
                yield _Text(span, key, text, _sent_sizes(span, text), is_read)


def strings_in(value: Any) -> Iterator[str]:
    """In a structured value, each is cut by itself."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)


def _ceilings(texts: Sequence[_Text]) -> Iterator[int]:
    """The size of the longest, if it is a usual limit or unlike texts end just there."""
    for unit in range(2):
        most = max((each.sizes[unit] for each in texts), default=0)
        longest = [each for each in texts if each.sizes[unit] == most]
        unlike = len({e.key for e in longest}) > 1 and len({e.text for e in longest}) > 1
        if most < _LEAST_LIMIT or not (unlike or most in _USUAL_LIMITS):
            continue
        if not any(isinstance(data_or_text(each.text), dict | list) for each in longest):
            yield most


def _of_broken_json(span: Span) -> Iterator[int]:
    keys = [f"{side}.value" for side in ("input", "output") if is_json(span, side)]
    for key in (*keys, "llm.invocation_parameters", "gen_ai.tool.definitions"):
        if isinstance(text := span.attributes.get(key), str) and text.startswith(("{", "[")):
            try:
                decoded(text)
            except ValueError:
                yield from _sent_sizes(span, text)
