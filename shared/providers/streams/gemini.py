"""Gemini's stream of partial replies. It closes with the one that has a finish reason."""

import json
from typing import Any

from calibrant.shared.providers.streams.base import Stream, growing


class ContentStream(Stream):
    def __init__(self, *, keeps_reasoning: bool = False) -> None:
        super().__init__(keeps_reasoning=keeps_reasoning)
        self._parts: list[dict[str, Any]] = []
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
                self._add_part(part)
            if candidate.get("finishReason") not in (None, "", "FINISH_REASON_UNSPECIFIED"):
                self.ended(candidate["finishReason"])
        self.count(event.get("usageMetadata"))

    def reply(self) -> dict[str, Any] | None:
        if not self.reason:
            return None
        return {
            "candidates": [{"content": {"parts": self._parts}, "finishReason": self.reason}],
            "promptFeedback": self._feedback,
            "usageMetadata": self.final_usage,
            "modelVersion": self._model,
        }

    def _add_part(self, part: dict[str, Any]) -> None:
        text, call = part.get("text"), part.get("functionCall")
        self.generated(json.dumps(call) if call else text)
        if not self.keeps_reasoning:
            if part.get("thought") or not (call or text):
                return
            part = {"text": text or "", "functionCall": call} if call else {"text": text}
        # A part with a signature must go back as it came, so only bare text is joined.
        last = self._parts[-1] if self._parts else {}
        if _is_bare(part) and _is_bare(last) and part.get("thought") == last.get("thought"):
            growing(last, "text").write(text or "")
        else:
            self._parts.append(part)


def _is_bare(part: dict[str, Any]) -> bool:
    return part.keys() - {"thought"} == {"text"}
