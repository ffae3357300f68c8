"""The events of one of Anthropic's messages."""

from io import StringIO
from typing import Any

from calibrant.shared.providers.streams.base import Stream


class MessageStream(Stream):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, tuple[dict[str, Any], StringIO]] = {}
        self._model = None

    def add(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "content_block_delta":
                delta, (_, written) = event["delta"], self._blocks[event["index"]]
                self.generated(delta.get("text") or delta.get("partial_json"), written)
                self.generated(delta.get("thinking"))
            case "content_block_start":
                block, written = self._blocks[event["index"]] = event["content_block"], StringIO()
                self.generated(block.get("text"), written)
                self.generated(block.get("name"))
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
        content = [
            block | {"text" if block.get("type") == "text" else "input": written}
            if written.tell()
            else block
            for block, written in self._blocks.values()
        ]
        return {
            "content": content,
            "model": self._model,
            "stop_reason": self.reason,
            "usage": self.final_usage,
        }
