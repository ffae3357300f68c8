"""The spans of the attempts that this process has under way. Any thread may deliver them."""

import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec

from calibrant.shared.traces.spans import Span
from calibrant.shared.traces.tree import may_be_a_step

MOST_SPANS = 10_000
MOST_BYTES = 64 * 2**20


class Inbox:
    def __init__(self) -> None:
        self.trace = secrets.token_hex(16)
        self.parent = secrets.token_hex(8)
        self.last_at = 0.0
        self.lost: str | None = None
        """Why some of its spans are known to be missing."""
        self._spans: dict[str, Span] = {}
        self._ids: set[str] = set()
        self._expected: set[str] = set()
        self._bytes = 0
        self._read = 0
        self._missed: Callable[[], None] | None = None
        self._lock = threading.Lock()

    def expect(self, span_id: str) -> None:
        """That span has begun."""
        with self._lock:
            self._expected.add(span_id)

    @property
    def awaited(self) -> int:
        """How many spans are known to exist, as begun or as a parent, and have not come."""
        with self._lock:
            return len(self._expected - self._ids - {self.parent})

    def add(self, span: Span) -> None:
        with self._lock:
            if span.id in self._ids:
                return
            if span.parent:
                self._expected.add(span.parent)
            if self._missed:
                self._ids.add(span.id)
                self._came_late(span)
                return
            self._bytes += len(msgspec.json.encode(span))
            if len(self._spans) < MOST_SPANS and self._bytes <= MOST_BYTES:
                self._spans[span.id] = span
                self._ids.add(span.id)
                self.last_at = time.monotonic()
            else:
                self.lost = f"it is over {MOST_SPANS:,} spans or {MOST_BYTES >> 20} MiB"

    def spans(self) -> list[Span]:
        with self._lock:
            self._read = len(self._spans)
            return list(self._spans.values())

    @property
    def is_sealed(self) -> bool:
        return self._missed is not None

    def seal(self, missed: Callable[[], None]) -> None:
        """Lets go of its spans, and stays open only to tell of a step that was not read."""
        with self._lock:
            self._missed = missed
            self._expected -= self._ids
            for span in list(self._spans.values())[self._read :]:
                self._came_late(span)
            self._spans.clear()

    def _came_late(self, span: Span) -> None:
        if self._missed and may_be_a_step(span):
            self._missed()


OPEN: dict[str, Inbox] = {}
"""By the trace id that each was handed."""
os.register_at_fork(after_in_child=OPEN.clear)


@contextmanager
def open_inbox() -> Iterator[Inbox]:
    inbox = Inbox()
    OPEN[inbox.trace] = inbox
    try:
        yield inbox
    finally:
        if not inbox.is_sealed:
            OPEN.pop(inbox.trace, None)
