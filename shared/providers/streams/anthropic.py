"""The events of one of Anthropic's messages."""

from typing import Any

from calibrant.shared.providers.streams.base import Stream, growing


class MessageStream(Stream):
    def __init__(self, *, keeps_reasoning: bool = False) -> None:
        super().__init__(keeps_reasoning=keeps_reasoning)
        self._blocks: dict[int, dict[str, Any]] = {}
        self._model = None

    def add(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._add_delta(self._blocks[event["index"]], event["delta"])
            case "content_block_start":
                block = self._blocks[event["index"]] = event["content_block"]
                self.generated(block.get("text") or block.get("name"))
            case "message_start":
                self._model = event["message"].get("model")
                self.count(event["message"].get("usage"))
            case "message_delta":
                self.ended(event["delta"].get("stop_reason"))
                self.count(event.get("usage"))
            case "message_stop":
                self.closed = True

    def reply(self) -> dict[str, Any] | None:
        if not (self.closed and self.reason):
            return None
        return {
            "content": list(self._blocks.values()),
            "model": self._model,
            "stop_reason": self.reason,
            "usage": self.final_usage,
        }

    def _add_delta(self, block: dict[str, Any], delta: dict[str, Any]) -> None:
        if piece := delta.get("text"):
            self.generated(piece, growing(block, "text"))
        elif piece := delta.get("partial_json"):
            self.generated(piece, growing(block, "input"))
        elif piece := delta.get("thinking"):
            self.generated(piece, growing(block, "thinking") if self.keeps_reasoning else None)
        elif self.keeps_reasoning and "citation" in delta:
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
        elif self.keeps_reasoning:  # A signature, for one, comes whole.
            block |= {key: value for key, value in delta.items() if value and key != "type"}
