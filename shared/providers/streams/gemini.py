"""Gemini's stream of partial replies. It closes with the one that has a finish reason."""

import json
from io import StringIO
from typing import Any

from calibrant.shared.providers.streams.base import Stream


class ContentStream(Stream):
    def __init__(self) -> None:
        super().__init__()
        self._text = StringIO()
        self._calls: list[dict[str, Any]] = []
        self._model = self._feedback = None

    def add(self, event: dict[str, Any]) -> None:
        self._model = event.get("modelVersion") or self._model
        if (event.get("promptFeedback") or {}).get("blockReason"):
            self._feedback = event["promptFeedback"]
            self.ended(self._feedback["blockReason"])
        for candidate in event.get("candidates") or ():
            if candidate.get("index"):
                continue
            for part in (candidate.get("content") or {}).get("parts") or ():
                self.generated(part.get("text"), None if part.get("thought") else self._text)
                if call := part.get("functionCall"):
                    self.generated(json.dumps(call))
                    self._calls.append({"functionCall": call})
            if candidate.get("finishReason") not in (None, "", "FINISH_REASON_UNSPECIFIED"):
                self.ended(candidate["finishReason"])
        self.count(event.get("usageMetadata"))

    def reply(self) -> dict[str, Any] | None:
        if not self.reason:
            return None
        content = {"parts": [{"text": self._text}, *self._calls]}
        return {
            "candidates": [{"content": content, "finishReason": self.reason}],
            "promptFeedback": self._feedback,
            "usageMetadata": self.final_usage,
            "modelVersion": self._model,
        }
