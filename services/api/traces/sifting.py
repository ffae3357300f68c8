"""From a request's body to the masked spans that each monitor keeps."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from calibrant.services.api.traces.jobs import Sift, Sifted
from calibrant.services.api.traces.masking import Masker
from calibrant.shared.errors import BadInput
from calibrant.shared.operator.monitors import Monitor
from calibrant.shared.store.spans import Part
from calibrant.shared.times import DAY_S
from calibrant.shared.traces.otlp import from_json, from_protobuf
from calibrant.shared.traces.spans import Attributes, Span
from calibrant.shared.traces.tree import bears_on_episode

# OpenTelemetry's namespaces for machines and wires. Naming what no episode is made from, and not
# what one is, leaves the reader free to learn further conventions.
_PLUMBING = (
    *("http.", "url.", "user_agent.", "net.", "network.", "client.", "db.", "code.", "thread."),
    *("host.", "os.", "process.", "container.", "k8s.", "cloud.", "telemetry.", "enduser."),
)
_MASK_FAILURES_BORNE = 3


def sift(job: Sift) -> Sifted:
    try:
        export = (from_json if job.is_json else from_protobuf)(job.body)
    except BadInput as error:
        return Sifted(undecodable=str(error))
    except RecursionError:
        return Sifted(undecodable="An attribute is nested too deeply.")
    sifted, packer, matched = Sifted(invalid=export.invalid), _Packer(job), set()
    for name, monitor in job.monitors.items():
        by_trace = defaultdict(list)
        for index, span in enumerate(export.spans):
            if _matches(monitor, span.resource):
                matched.add(index)
                by_trace[span.trace].append(span)
        if by_trace:
            sifted.parts[name] = []
        room = job.most_bytes
        for trace, spans in by_trace.items():
            if is_sampled(trace, monitor.sample):
                sifted.parts[name].append(packer.pack(spans, monitor))
                if (room := room - packer.size) < 0:
                    return Sifted(too_large=True)
    sifted.unmatched = len(export.spans) - len(matched)
    return sifted


def is_sampled(trace: str, share: float) -> bool:
    """By a hash, since a sampler upstream has chosen by the id's own bits."""
    return int.from_bytes(hashlib.sha256(trace.encode()).digest()[:6]) < share * 2**48


def _matches(monitor: Monitor, resource: Attributes) -> bool:
    return all(
        _as_written(resource.get(key)) in ((wanted,) if isinstance(wanted, str) else wanted)
        for key, wanted in monitor.match.items()
    )


def _as_written(value: object) -> object:
    return str(value).lower() if isinstance(value, int | float) else value


class _Packer:
    def __init__(self, job: Sift) -> None:
        self._job = job
        self._masker = Masker(job.settings.masks, job.settings.mask_timeout_s)
        self._failures = 0
        self.size = 0
        """Of the last part."""

    def pack(self, spans: Sequence[Span], monitor: Monitor) -> Part:
        plain = frozenset(span.id for span in spans if not bears_on_episode(span))

        def spoiled(reason: str) -> Part:
            return Part(spans[0].trace, {span.id: b"" for span in spans}, reason, plain)

        bodies, self.size = {}, 0
        # Its marker may be gone by now, and it would be read again.
        if min(span.end for span in spans) < (self._job.now - monitor.keep_days * DAY_S) * 1e9:
            return spoiled("too_old")
        if self._failures >= _MASK_FAILURES_BORNE:
            return spoiled("mask_failed")
        for span in {span.id: span for span in spans}.values():
            try:
                bodies[span.id] = msgspec.json.encode(self._masker.span(_trimmed(span)))
            except (TimeoutError, RecursionError) as error:
                self._failures += isinstance(error, TimeoutError)
                return spoiled("mask_failed")
            self.size += len(bodies[span.id])
            if self.size > self._job.settings.trace_bytes:
                return spoiled("too_large")
        return Part(spans[0].trace, bodies, plain=plain)


def _trimmed(span: Span) -> Span:
    def needed(attributes: Attributes) -> Attributes:
        return {key: value for key, value in attributes.items() if not key.startswith(_PLUMBING)}

    return replace(span, attributes=needed(span.attributes), resource=needed(span.resource))
