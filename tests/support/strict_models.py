"""A reasoning model behind each API, which refuses the conversations that the real service does.

`StrictChat(steps)` is a script for `StubServer`. A step is the text of a reply, or a list of
calls as `(id, name, arguments)`. Requests must also fit the types of the official SDK.
"""

import json
import re
from collections.abc import Iterable
from functools import cache

from anthropic.types import MessageParam
from google.genai.types import Content
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam
from pydantic import TypeAdapter

from tests.support.providers import completion, error
from tests.support.streams import as_asked, response

PLACEHOLDER = "skip_thought_signature_validator"


class StrictModel:
    def __init__(self, steps):
        self.steps = list(steps)
        self.said = []
        """Of each reply so far, what must come back unchanged."""
        self.results = []
        """The tools' results in the last request."""

    def __call__(self, request):
        try:
            self.results = self.check(request.body)
        except (AssertionError, LookupError, ValueError) as refusal:
            return error(400, f"refused: {refusal!r}", type="invalid_request_error")
        number = len(self.said)
        step = self.steps[number]
        text, calls = (step, []) if isinstance(step, str) else ("", step)
        reply, sealed = self.reply(text, calls, f"thought {number}", f"seal{number:04}")
        self.said.append(sealed)
        return as_asked(request, reply)

    def expect_back(self, sealed):
        assert sealed == self.said, "reasoning is missing or was changed"


@cache
def _adapter(kind):
    return TypeAdapter(kind)


def _whole(value):
    """Pydantic checks what the SDKs call an `Iterable` only as it is read."""
    if isinstance(value, dict):
        return {key: _whole(item) for key, item in value.items()}
    lazy = isinstance(value, Iterable) and not isinstance(value, str)
    return [_whole(item) for item in value] if lazy else value


def expect_official(kind, items):
    for item in items:
        assert _whole(_adapter(kind).validate_python(item)) == item, f"unknown fields in {item}"


def expect_paired(ids, answered):
    assert all(ids), "an id is empty"
    assert len(set(ids)) == len(ids), "ids must be unique"
    assert ids == answered, "each call needs its result"


def expect_function(name, arguments):
    assert re.fullmatch(r"[a-zA-Z0-9_-]+", name), "the name does not match the pattern"
    assert isinstance(arguments, dict), "arguments must be an object"


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


class StrictChat(StrictModel):
    """Signs as OpenRouter, DeepSeek and Gemini's compatible endpoint do, all at once."""

    settings = {}

    def reply(self, text, calls, thought, seal):
        made = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": _text(given)}}
            for id, name, given in calls
        ]
        extra = {"google": {"thought_signature": seal}} if made else None
        if made:
            made[0]["extra_content"] = extra
        details = [
            {"type": "reasoning.text", "index": 0, "text": thought, "signature": seal},
            {"type": "reasoning.encrypted", "index": 0, "data": seal},
        ]
        fields = {"reasoning_content": thought, "reasoning_details": details, "annotations": []}
        return completion(text or None, tool_calls=made, **fields), (thought, details, extra)

    def check(self, body):
        messages, sealed = json.loads(json.dumps(body["messages"])), []
        for at, message in enumerate(messages):
            assert message.get("tool_calls") != [], "empty array"
            calls = message.get("tool_calls", [])
            if "reasoning_content" in message:
                extra = calls[0].pop("extra_content") if calls else None
                sealed += [(*map(message.pop, ("reasoning_content", "reasoning_details")), extra)]
            for call in calls:
                expect_function(call["function"]["name"], json.loads(call["function"]["arguments"]))
                assert len(call["id"]) <= 40, "the id is too long"
            following = messages[at + 1 : at + 1 + len(calls)]
            expect_paired([c["id"] for c in calls], [m["tool_call_id"] for m in following])
        self.expect_back(sealed)
        expect_official(ChatCompletionMessageParam, messages)
        return [message["content"] for message in messages if message["role"] == "tool"]


class StrictResponses(StrictModel):
    settings = {"api": "responses"}

    def reply(self, text, calls, thought, seal):
        reasoning = {"type": "reasoning", "id": f"rs_{seal}", "encrypted_content": seal}
        reasoning["summary"] = [{"type": "summary_text", "text": thought}]
        made = [
            {"type": "function_call", "id": f"fc_{seal}{n}", "call_id": id, "name": name}
            | {"arguments": _text(given)}
            for n, (id, name, given) in enumerate(calls)
        ]
        return response(reasoning, *(made or [text])), reasoning

    def check(self, body):
        def of(kind):
            return [item for item in body["input"] if item.get("type") == kind]

        expect_official(ResponseInputItemParam, body["input"])
        assert not self.said or body["include"] == ["reasoning.encrypted_content"]
        self.expect_back(of("reasoning"))
        calls, results = of("function_call"), of("function_call_output")
        for call in calls:
            expect_function(call["name"], json.loads(call["arguments"]))
        expect_paired([c["call_id"] for c in calls], [r["call_id"] for r in results])
        return [result["output"] for result in results]


def anthropic_message(*content, stop="end_turn"):
    head = {"id": "m", "type": "message", "role": "assistant", "model": "claude-dated"}
    usage = {"input_tokens": 10, "output_tokens": 5}
    return head | {"content": list(content), "stop_reason": stop, "usage": usage}


class StrictAnthropic(StrictModel):
    settings = {"kind": "anthropic"}

    def reply(self, text, calls, thought, seal):
        thinking = [
            {"type": "thinking", "thinking": thought, "signature": seal},
            {"type": "redacted_thinking", "data": seal},
        ]
        made = [{"type": "tool_use", "id": i, "name": n, "input": given} for i, n, given in calls]
        content = [*thinking, {"type": "text", "text": text}, *made]
        return anthropic_message(*content, stop="tool_use" if made else "end_turn"), thinking

    def check(self, body):
        expect_official(MessageParam, body["messages"])
        sealed, ids, waiting, results = [], [], [], []
        for message in body["messages"]:
            blocks = message["content"]
            blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
            assert blocks, "content must be non-empty"
            assert all(b["text"].strip() for b in blocks if b["type"] == "text"), "blank text"
            results += (answers := blocks[: len(waiting)])
            expect_paired(waiting, [block["tool_use_id"] for block in answers])
            assert all(b.get("content") for b in answers if b.get("is_error")), "empty error"
            sealed += filter(None, [[b for b in blocks if b["type"].endswith("thinking")]])
            calls = [block for block in blocks if block["type"] == "tool_use"]
            for call in calls:
                expect_function(call["name"], call["input"])
                assert re.fullmatch(r"[a-zA-Z0-9_-]+", call["id"]), "the id does not match"
                assert body.get("tools"), "tools must be defined"
            ids += (waiting := [call["id"] for call in calls])
        expect_paired(ids, [result["tool_use_id"] for result in results])
        self.expect_back(sealed)
        return [result.get("content", "") for result in results]


def gemini_reply(*parts):
    candidate = {"content": {"role": "model", "parts": list(parts)}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5}
    return {"candidates": [candidate], "usageMetadata": usage}


class StrictGemini(StrictModel):
    settings = {"kind": "gemini"}

    def reply(self, text, calls, thought, seal):
        parts = [
            {"functionCall": {"name": name, "args": given} | ({"id": id} if id else {})}
            for id, name, given in calls
        ] or [{"text": text}, {"text": ""}]
        signed = parts[0 if calls else -1]
        signed["thoughtSignature"] = seal
        return gemini_reply({"text": thought, "thought": True}, *parts), signed

    def check(self, body):
        sealed, waiting, results, role = [], [], [], None
        made = {call[0] for step in self.steps if isinstance(step, list) for call in step}
        for content in body["contents"]:
            Content.model_validate_json(json.dumps(content))
            parts = content["parts"]
            assert parts, "parts must not be empty"
            assert {"text": ""} not in parts, "empty text"
            answers = [part["functionResponse"] for part in parts if "functionResponse" in part]
            assert [(a["name"], a.get("id")) for a in answers] == waiting, "each call needs one"
            results += [text for answer in answers for text in answer["response"].values()]
            if calls := [part for part in parts if "functionCall" in part]:
                assert role == "user", "a call must follow the user or a result"
                assert "thoughtSignature" in calls[0], "a call is missing a thought_signature"
            waiting = [(c["functionCall"]["name"], c["functionCall"].get("id")) for c in calls]
            assert all(id is None or id in made for _, id in waiting), 'unknown name "id"'
            sealed += [p for p in parts if p.get("thoughtSignature", PLACEHOLDER) != PLACEHOLDER]
            role = content["role"]
        assert not waiting, "each call needs its result"
        self.expect_back(sealed)
        return results


STRICT_MODELS = {
    "chat": StrictChat,
    "responses": StrictResponses,
    "anthropic": StrictAnthropic,
    "gemini": StrictGemini,
}
