"""What every API's stream shares: its limits, its clock, and what counts as a failure."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from io import StringIO
from time import perf_counter
from typing import Any

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from calibrant.shared.files.surrogates import mend_surrogates
from calibrant.shared.finish_reasons import severity_of
from calibrant.shared.providers.base import LARGEST_REPLY, CallFailed, describe, too_large
from calibrant.shared.providers.failures import late_error
from calibrant.shared.providers.http_endpoint import Response
from calibrant.shared.providers.streams.events import Event, EventParser

LARGEST_STREAM = 16 * LARGEST_REPLY
"""Bytes with their wrapping, which is a few hundred for each token."""


class Stream(ABC):
    """The events of one attempt.

    They are read with `json`, since msgspec refuses the half of a character that one may end with.
    """

    def __init__(self, *, keeps_reasoning: bool = False) -> None:
        self.keeps_reasoning = keeps_reasoning
        """The reply will be sent back, so it needs more than its answer."""
        self.first_token_ms: int | UnsetType = UNSET
        self.usage: dict[str, Any] = {}
        """As reported so far, so that a stream which breaks is still paid for."""
        self.reason: str | None = None
        self.counted = False
        """Usage came with the finish reason or after it. Earlier counts are provisional."""
        self.closed = False
        """The closing event has come, and nothing after it is read."""
        self._started = perf_counter()
        self._parser = EventParser()
        self._error: Any = None
        self._received = self._generated = self._events = 0

    @abstractmethod
    def add(self, event: dict[str, Any]) -> None: ...

    @abstractmethod
    def reply(self) -> dict[str, Any] | None:
        """The plain reply, in which text may be a `StringIO`. None unless the stream is whole."""

    def done(self) -> None:  # noqa: B027 (only chat completions end this way)
        """The event `[DONE]` has come."""

    def generated(self, piece: str | None, into: StringIO | None = None) -> None:
        """Note a piece of the model's output, and keep it if it is of the answer."""
        if not piece:
            return
        if self.first_token_ms is UNSET:
            self.first_token_ms = round((perf_counter() - self._started) * 1000)
        self._generated += len(piece.encode(errors="replace"))
        if self._generated > LARGEST_REPLY:
            raise too_large()
        if into:
            into.write(piece)

    def ended(self, reason: str | None) -> None:
        """A gateway may add a `stop` of its own, so the worst reason stands."""
        if reason:
            self.reason = max(reason, self.reason or reason, key=severity_of)

    def count(self, usage: dict[str, Any] | None) -> None:
        """Counts are running totals. An event may leave out the unchanged, or give them as 0."""
        if usage:
            self.counted = self.reason is not None
            for name, count in usage.items():
                if count or (count is not None and name not in self.usage):
                    self.usage[name] = count

    @property
    def final_usage(self) -> dict[str, Any] | None:
        return self.usage if self.counted else None

    def feed(self, chunk: bytes) -> bool:
        self._received += len(chunk)
        if self._received > LARGEST_STREAM:
            raise CallFailed("permanent", f"the stream is over {LARGEST_STREAM >> 20} MiB")
        return self._read(self._parser.feed(chunk))

    def folded(self, response: Response) -> Response:
        """The response as it would have been without streaming, once its body has been fed."""
        if not (self.closed or self._error):
            self._read(self._parser.finish())
        stray = bytes(self._parser.stray)
        if stray and not self._events:  # The server does not stream, or it sent a gateway's page.
            return replace(response, body=stray)
        if b'"error"' in stray and not self._error:
            self._error = _error_in(stray)  # Gemini's errors come outside its events.
        if self._error:
            return late_error(response, self._error)
        if (reply := self.reply()) is None:
            raise CallFailed("transient", "the stream ended without its closing event")
        text = json.dumps(reply, ensure_ascii=False, default=StringIO.getvalue)
        if len(body := mend_surrogates(text).encode()) > LARGEST_REPLY:
            raise too_large()
        return replace(response, body=body)

    def _read(self, events: Iterable[Event]) -> bool:
        for event in events:
            self._events += 1
            try:
                self._take(event)
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                # The event is not quoted: it may end in the middle of a secret.
                message = f"the stream has an unreadable event ({describe(error)})"
                raise CallFailed("transient", message) from None
            if self.closed or self._error:
                return False
        return True

    def _take(self, event: Event) -> None:
        if event.name == b"error":
            self._error = _error_in(event.data)
        elif event.data == b"[DONE]":
            self.done()
        elif event.name != b"ping":
            data = json.loads(event.data.decode(errors="replace"))
            if data.get("error") or "error" in (data.get("type"), data.get("object")):
                self.count(data.get("usage"))
                self._error = data.get("error") or data
            else:
                self.add(data)


def growing(holder: dict[str, Any], key: str) -> StringIO:
    """The text under that key, to which more can be written."""
    if isinstance(so_far := holder.get(key), StringIO):
        return so_far
    text = holder[key] = StringIO()
    text.write(so_far if isinstance(so_far, str) else "")
    return text


def _error_in(body: bytes) -> Any:
    error: Any = body.decode(errors="replace").strip()
    with suppress(ValueError, LookupError, TypeError):
        error = json.loads(error)
        error = error["error"]
    return error or "the stream reported an error"
