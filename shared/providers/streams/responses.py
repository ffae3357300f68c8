"""The events of the Responses API, whose closing event holds the whole reply."""

from typing import Any

from calibrant.shared.providers.streams.base import Stream

_CLOSING = ("response.completed", "response.incomplete", "response.failed")


class ResponseStream(Stream):
    def __init__(self, *, keeps_reasoning: bool = False) -> None:
        super().__init__(keeps_reasoning=keeps_reasoning)
        self._items: list[dict[str, Any]] = []
        self._response: dict[str, Any] | None = None

    def add(self, event: dict[str, Any]) -> None:
        kind = event.get("type", "")
        if kind.endswith(".delta") and isinstance(event.get("delta"), str):
            self.generated(event["delta"])
        elif kind == "response.output_item.added":
            self.generated((event.get("item") or {}).get("name"))
        elif kind == "response.output_item.done":
            self._items.append(event["item"])
        elif kind in _CLOSING:
            response = event["response"]
            self.count(response.get("usage"))
            self._response = response | {
                "status": response.get("status") or kind.removeprefix("response."),
                # Some servers do not repeat the items here.
                "output": response.get("output") or self._items,
            }
            self.closed = True

    def reply(self) -> dict[str, Any] | None:
        return self._response
