"""OpenAI's chat completions, and the servers that imitate them."""

import re
from typing import Any

import msgspec
from yarl import URL

from calibrant.shared.cases import Call, ModelTurn
from calibrant.shared.finish_reasons import meaning_of
from calibrant.shared.providers import gemini
from calibrant.shared.providers.base import CallFailed
from calibrant.shared.providers.chat import ChatProvider, given, merged
from calibrant.shared.providers.clouds import cloud_of
from calibrant.shared.providers.credentials import base_url, is_hosted
from calibrant.shared.providers.failures import NO_QUOTA, failure_of, late_error, unreadable
from calibrant.shared.providers.history import openai as history
from calibrant.shared.providers.history.turns import CallMender
from calibrant.shared.providers.http_endpoint import HttpEndpoint, Response
from calibrant.shared.providers.replies import blocked, finished, tool_call
from calibrant.shared.providers.streams.openai import CompletionStream
from calibrant.shared.rows import Answer, ToolCall, Usage
from calibrant.shared.suite.targets import ModelApi, OpenAITarget
from calibrant.shared.usage import NOT_COUNTED, Counted, read_usage

_NO_QUOTA = re.compile(
    r'"(insufficient_quota|credit_balance_exhausted|billing_not_active|\w*spend_limit_exceeded)"'
)
# OpenAI's and Azure's error codes, the field that OpenRouter's moderation adds, and xAI's words.
_FILTERED = re.compile(
    r'"(content_filter|content_policy_violation|invalid_prompt|cyber_policy|bio_policy'
    r'|misalignment_policy_violation|flagged_input)"'
    r"|(SAFETY_CHECK_TYPE_\w+)|(Content violates usage guidelines)(?!.*SAFETY_CHECK_TYPE_)"
)
_GROQ_IS_FULL = 498


class _Function(msgspec.Struct):
    name: str
    arguments: Any = None


class _ToolCall(msgspec.Struct):
    function: _Function | None = None


class _Part(msgspec.Struct):
    type: str = "text"
    text: str = ""


class _Message(msgspec.Struct):
    """Reasoning comes in fields and parts of its own, which are never graded."""

    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(msgspec.Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Completion(msgspec.Struct):
    choices: list[_Choice] | None = None
    model: str | None = None
    usage: Any = None
    error: Any = None


_decode = msgspec.json.Decoder(_Completion, strict=False).decode


class OpenAI(ChatProvider):
    stream = CompletionStream
    optional = {
        "stream_options": rb"stream_options",  # Mistral refuses it, and counts unasked.
        # A gateway may hide a reasoning model, and Azure has older versions and other models.
        "max_tokens": rb"(?i)use \W*max_completion_tokens",
        "max_completion_tokens": rb"(?is)^(?=.*max_completion_tokens).*(unrecognized|extra[_ ])",
    }
    other_names = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
    workarounds = {
        history.without_reasoning: rb"(?is)^(?=.*reasoning).*(unsupported|not permitted|unknown)",
        history.with_blank_reasoning: rb"(?is)^(?=.*reasoning_content).*(missing|passed back)",
        history.with_signatures: rb"missing a \W?thought_signature",
        history.with_short_ids: rb"(?i)tool call id.*length of 9",
    }

    def __init__(self, target: OpenAITarget) -> None:
        super().__init__(HttpEndpoint(url_of(target, "/chat/completions"), target), target)
        # OpenAI's reasoning models refuse the older name, and Ollama ignores the newer one.
        is_openais = is_hosted(target) or cloud_of(target) == "azure"
        cap = "max_completion_tokens" if is_openais else "max_tokens"
        self._settings = given(
            model=target.model,
            temperature=target.temperature,
            top_p=target.top_p,
            seed=target.seed,
            stop=target.stop,
            **{cap: target.max_tokens},
        )
        if target.stream:
            self._settings |= {"stream": True, "stream_options": {"include_usage": True}}

    def request(self, call: Call, schema: dict[str, Any] | None) -> dict[str, Any]:
        body = {**self._settings, "messages": history.messages_of(call)}
        if call.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in call.tools]
        if schema:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": schema, "strict": True},
            }
        return merged(body, self._params)

    def read(self, response: Response) -> Answer:
        completion = _decode(response.json)
        counted = read_usage(completion.usage)
        choice = completion.choices[0] if completion.choices else _Choice()
        if error := completion.error or choice.error:
            # OpenRouter sends its status line early, and the real status in the body.
            return blocked_in(late_error(response, error), counted)
        reason, message, model = choice.finish_reason, choice.message, completion.model
        if message is None:
            if meaning_of(reason) not in ("blocked", "failed"):
                raise unreadable(response, "it has no message", counted.usage)
            message = _Message()
        if message.refusal and meaning_of(reason) != "failed":
            return blocked(reason, message.refusal, model, counted, refused=True)
        calls = _calls_in(message.tool_calls) if message.tool_calls else ()
        return finished(reason, message.text, calls, model, counted, self._cap)

    def turn(self, reply: dict[str, Any], mender: CallMender) -> ModelTurn:
        return history.turn_of(reply, mender)

    def read_error(self, response: Response) -> Answer:
        return blocked_in(response)


def _calls_in(written: list[_ToolCall]) -> tuple[ToolCall, ...]:
    functions = (call.function for call in written if call.function)
    return tuple(tool_call(function.name, function.arguments) for function in functions)


def url_of(api: ModelApi, path: str) -> URL:
    """`base_url` may be written with the path or without it."""
    url = URL(base_url(api))
    return url.with_path(url.path.rstrip("/").removesuffix(path) + path, keep_query=True)


def blocked_in(response: Response, counted: Counted = NOT_COUNTED) -> Answer:
    """The blocked answer that an error response means. Any other error is raised."""
    if response.status in (400, 403) and (filtered := _FILTERED.search(response.text)):
        return blocked(filtered[filtered.lastindex or 0], counted=counted)
    raise failure_in(response, counted.usage)


def failure_in(response: Response, usage: Usage | None = None) -> CallFailed:
    text = response.text
    if "exceed_context_size_error" in text:
        # llama.cpp sometimes calls this a 500, though no retry can shorten the prompt.
        response = msgspec.structs.replace(response, status=400)
    # Gemini's compatible endpoint answers with Gemini's errors, and a 404 is the same anywhere.
    fatal = NO_QUOTA if _NO_QUOTA.search(text) else gemini.fatal_reason(response)
    wait_s, busy = gemini.retry_delay(response), response.status == _GROQ_IS_FULL
    return failure_of(response, fatal=fatal, wait_s=wait_s, usage=usage, busy=busy)
