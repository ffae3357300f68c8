"""Decides whether a quiet trace is whole, and reads it if so."""

from calibrant.services.api.traces.jobs import Read, Readings
from calibrant.services.api.traces.reasons import unread
from calibrant.shared.store.spans import Claimed
from calibrant.shared.traces.episode import episode_of
from calibrant.shared.traces.spans import Span, decode_span
from calibrant.shared.traces.traced import Traced, Unread


def read(job: Read) -> Readings:
    readings: Readings = {}
    for each in job.traces:
        if not each.spoiled and not any(each.spans):
            readings[each.trace] = None
            continue
        try:
            if outcome := _outcome(each, job.entry):
                readings[each.trace] = outcome
        except Exception as error:
            readings[each.trace] = unread(each.trace, "reader_failed", repr(error)[:200])
    return readings


def _outcome(claimed: Claimed, entry: str | None) -> Traced | Unread | None:
    if claimed.spoiled:
        return unread(claimed.trace, claimed.spoiled)
    spans = [decode_span(body) for body in claimed.spans if body]
    ids = {span.id for span in spans}
    tops = [span for span in spans if span.parent not in ids]
    if None in claimed.spans:
        lack = "lost_spans"
    elif not any(span.is_root for span in tops):
        lack = "no_root"
    elif not all(span.is_root for span in tops):
        lack = "lost_spans"
    elif any(span.parent is None or _is_of(span, entry) for span in tops):
        return episode_of(spans)
    else:
        # Under a remote parent, this may be the part of a service that the agent has called.
        lack = "remote_root"
    return unread(claimed.trace, lack) if claimed.overdue else None


def _is_of(span: Span, service: str | None) -> bool:
    return service is not None and span.resource.get("service.name") == service
