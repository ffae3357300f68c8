"""Server-sent events, from bytes that arrive in pieces of any size."""

from collections.abc import Iterator
from typing import NamedTuple

from calibrant.shared.providers.base import LARGEST_REPLY, too_large

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_UNUSED = (b"", b"id", b"retry")  # A line without a field's name is a comment.


class Event(NamedTuple):
    name: bytes
    data: bytes


class EventParser:
    def __init__(self) -> None:
        self.stray = bytearray()
        """The lines that belong to no event, as when a server sends plain JSON."""
        self._unfinished = bytearray()
        self._after_return = False
        self._name = b""
        self._data = bytearray()

    def feed(self, chunk: bytes) -> Iterator[Event]:
        if self._after_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_return = chunk.endswith(b"\r")
        for piece in chunk.splitlines(keepends=True):
            self._unfinished += piece
            if len(self._unfinished) + len(self._data) + len(self.stray) > LARGEST_REPLY:
                raise too_large()
            if piece.endswith((b"\n", b"\r")) and (event := self._end_line()):
                yield event

    def finish(self) -> Iterator[Event]:
        """Some servers leave out the blank line after their last event."""
        return filter(None, (self._end_line(), self._end_line()))

    def _end_line(self) -> Event | None:
        line = bytes(self._unfinished).rstrip(b"\r\n").removeprefix(_BYTE_ORDER_MARK)
        self._unfinished.clear()
        if not line:
            event = Event(self._name, bytes(self._data).strip())
            self._name = b""
            self._data.clear()
            return event if event.data or event.name == b"error" else None
        field, _, value = line.partition(b":")
        if field == b"data":
            self._data += value.removeprefix(b" ") + b"\n"
        elif field == b"event":
            self._name = value.strip()
        elif field == b"error":  # llama.cpp's own field.
            return Event(field, value.strip())
        elif field not in _UNUSED:
            self.stray += line + b"\n"
        return None
