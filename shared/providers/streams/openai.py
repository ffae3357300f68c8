"""The chunks of a chat completion."""

import json
from dataclasses import dataclass, field
from io import StringIO
from typing import Any

from calibrant.shared.checks.json_values import read_arguments
from calibrant.shared.providers.streams.base import Stream, growing


@dataclass(slots=True)
class _Call:
    id: str | None
    name: str = ""
    arguments: StringIO = field(default_factory=StringIO)
    extra_content: Any = None

    def whole(self) -> dict[str, Any]:
        function = {"name": self.name, "arguments": self.arguments}
        return {"id": self.id, "function": function, "extra_content": self.extra_content}

    def is_followed_by(self, id: str | None, name: str, arguments: str) -> bool:
        """Gemini's compatible endpoint, among others, gives all its calls one index or none."""
        if not (name and self.name):
            return False
        if id and self.id and id != self.id:
            return True
        so_far = self.arguments.getvalue() if arguments.startswith("{") else ""
        return bool(so_far) and isinstance(read_arguments(so_far), dict)


class CompletionStream(Stream):
    def __init__(self, *, keeps_reasoning: bool = False) -> None:
        super().__init__(keeps_reasoning=keeps_reasoning)
        self._text, self._refusal = StringIO(), StringIO()
        self._calls: list[_Call] = []
        self._at_index: dict[int | None, _Call] = {}
        self._model = self._choice_error = None
        self._reasoning: dict[str, Any] = {}
        self._thinking: list[Any] = []

    def add(self, event: dict[str, Any]) -> None:
        self._model = event.get("model") or self._model
        for choice in event.get("choices") or ():
            if not choice.get("index"):
                self._add_delta(choice.get("delta") or {})
                self._choice_error = choice.get("error") or self._choice_error
                self.ended(choice.get("finish_reason"))
        self.count(event.get("usage") or (event.get("x_groq") or {}).get("usage"))

    def done(self) -> None:
        self.closed = True

    def reply(self) -> dict[str, Any] | None:
        # A gateway may send `[DONE]` after its source has broken off, so that alone is not enough.
        # `transformers serve` never sends it: it closes with the usage that follows the reason.
        if not (self._choice_error or (self.reason and (self.closed or self.counted))):
            return None
        content: Any = self._text
        if self._thinking:
            thinking = {"type": "thinking", "thinking": self._thinking}
            content = [thinking, {"type": "text", "text": self._text}]
        calls = [call.whole() for call in self._calls]
        message = {"content": content, "refusal": self._refusal, "tool_calls": calls}
        message |= self._reasoning
        choice = {"message": message, "finish_reason": self.reason, "error": self._choice_error}
        return {"choices": [choice], "model": self._model, "usage": self.final_usage}

    def _add_delta(self, delta: dict[str, Any]) -> None:
        if isinstance(content := delta.get("content"), list):  # Mistral's text and thinking.
            for part in content:
                if part.get("type", "text") == "text":
                    self.generated(part.get("text"), self._text)
                else:
                    self.generated(json.dumps(part))
                    if self.keeps_reasoning and isinstance(part.get("thinking"), list):
                        self._thinking += part["thinking"]
        else:
            self.generated(content, self._text)
        self.generated(delta.get("refusal"), self._refusal)
        if thought := delta.get("reasoning") or delta.get("reasoning_content"):
            self.generated(str(thought))
        for piece in delta.get("tool_calls") or ():
            if function := piece.get("function"):
                self._add_call(piece.get("index"), piece.get("id"), function)
            if (extra := piece.get("extra_content")) and self.keeps_reasoning and self._calls:
                self._at_index.get(piece.get("index"), self._calls[-1]).extra_content = extra
        if self.keeps_reasoning:
            self._add_reasoning(delta)

    def _add_reasoning(self, delta: dict[str, Any]) -> None:
        for key in ("reasoning", "reasoning_content"):
            if isinstance(delta.get(key), str):
                growing(self._reasoning, key).write(delta[key])
        for piece in delta.get("reasoning_details") or ():
            _add_detail(self._reasoning.setdefault("reasoning_details", []), piece)
        if extra := delta.get("extra_content"):
            self._reasoning["extra_content"] = extra

    def _add_call(self, index: int | None, id: str | None, function: dict[str, Any]) -> None:
        name, arguments = function.get("name") or "", function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments)
        call = self._at_index.get(index)
        if call is None or call.is_followed_by(id, name, arguments):
            call = self._at_index[index] = _Call(id)
            self._calls.append(call)
        call.id = call.id or id
        if name != call.name:  # Some servers repeat it in every chunk.
            call.name += name
            self.generated(name)
        self.generated(arguments, call.arguments)


def _add_detail(details: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    """OpenRouter streams a block's text in pieces, and then the signature of the whole."""
    key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
    last = details[-1] if details else {}
    alike = all(last.get(name) == piece.get(name) for name in ("type", "index"))
    if not (key and alike) or (last.get("signature") and piece.get(key)):
        details.append(piece)
        return
    growing(last, key).write(piece.get(key) or "")
    last |= {name: value for name, value in piece.items() if value and name != key}
