"""A span, with only what an episode is made from."""

from typing import Any

import msgspec

Attributes = dict[str, Any]
"""Plain JSON data. Bytes are in base64."""


class Event(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    attributes: Attributes = {}


class Span(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Ids are in lower-case hex, and times in nanoseconds since 1970."""

    trace: str
    id: str
    parent: str | None = None
    remote_parent: bool = False
    """Its parent is in another process, which may export elsewhere or not at all."""
    local_parent: bool = False
    """Its parent is in the same process. Older SDKs say neither."""
    name: str = ""
    start: int = 0
    end: int = 0
    error: str | None = None
    """The status's message if it failed, which may be empty."""
    attributes: Attributes = {}
    events: tuple[Event, ...] = ()
    dropped: int = 0
    """Attributes that its SDK left out, for being over a limit."""
    dropped_events: int = 0
    """Events, and attributes of events, likewise."""
    length_limits: tuple[int, ...] = ()
    """The lengths to which its SDK cuts values. Only an SDK in this process can be asked."""
    replacements: tuple[str, ...] = ()
    """What masks put in the place of text, if any of them changed this span."""
    sizes_before_masks: dict[str, tuple[int, int]] = {}
    """Of each text that they changed, since its length tells whether it was cut."""
    resource: Attributes = {}

    @property
    def is_root(self) -> bool:
        """Of its process's part of the trace."""
        return self.parent is None or self.remote_parent


decode_span = msgspec.json.Decoder(Span).decode
