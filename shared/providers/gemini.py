"""Google's Gemini API."""

import re
from typing import Any

import msgspec
from yarl import URL

from calibrant.shared.cases import Call, ModelTurn
from calibrant.shared.providers.chat import ChatProvider, given, merged
from calibrant.shared.providers.clouds import cloud_of, vertex_model
from calibrant.shared.providers.credentials import base_url
from calibrant.shared.providers.failures import (
    BAD_KEY,
    NO_QUOTA,
    NO_SUCH_MODEL,
    failure_of,
    unreadable,
)
from calibrant.shared.providers.history import gemini as history
from calibrant.shared.providers.history.turns import CallMender
from calibrant.shared.providers.http_endpoint import HttpEndpoint, Response
from calibrant.shared.providers.replies import blocked, finished, tool_call
from calibrant.shared.providers.streams.gemini import ContentStream
from calibrant.shared.rows import Answer
from calibrant.shared.suite.targets import GeminiTarget
from calibrant.shared.usage import read_usage

VERSION = "v1beta"
"""Unless `base_url` names one. The SDK's default, v1, lacks models such as the -latest aliases."""


class _FunctionCall(msgspec.Struct):
    name: str
    args: Any = None


class _Part(msgspec.Struct, rename="camel"):
    text: str = ""
    thought: bool = False
    function_call: _FunctionCall | None = None


class _Content(msgspec.Struct):
    parts: list[_Part] = []


class _Candidate(msgspec.Struct, rename="camel"):
    content: _Content | None = None
    finish_reason: str | None = None


class _Feedback(msgspec.Struct, rename="camel"):
    block_reason: str | None = None


class _Reply(msgspec.Struct, rename="camel"):
    candidates: list[_Candidate] = []
    prompt_feedback: _Feedback | None = None
    usage_metadata: Any = None
    model_version: str | None = None


_decode = msgspec.json.Decoder(_Reply).decode


class Gemini(ChatProvider):
    stream = ContentStream

    def __init__(self, target: GeminiTarget) -> None:
        super().__init__(HttpEndpoint(_url_of(target), target), target)
        self._settings = given(
            temperature=target.temperature,
            topP=target.top_p,
            maxOutputTokens=target.max_tokens,
            seed=target.seed,
            stopSequences=target.stop,
        )

    def request(self, call: Call, schema: dict[str, Any] | None) -> dict[str, Any]:
        functions = [
            given(name=t.name, description=t.description, parametersJsonSchema=t.parameters)
            for t in call.tools
        ]
        config = self._settings
        if schema:
            config = config | {"responseMimeType": "application/json", "responseJsonSchema": schema}
        body = given(
            contents=history.contents_of(call),
            systemInstruction=call.system and {"parts": [{"text": call.system}]},
            tools=functions and [{"functionDeclarations": functions}],
            generationConfig=config,
        )
        return merged(body, self._params)

    def read(self, response: Response) -> Answer:
        reply = _decode(response.json)
        counted = read_usage(reply.usage_metadata)
        if reply.prompt_feedback and reply.prompt_feedback.block_reason:
            return blocked(reply.prompt_feedback.block_reason, "", reply.model_version, counted)
        if not reply.candidates:
            raise unreadable(response, "it has no candidates", counted.usage)

        content, finish = reply.candidates[0].content, reply.candidates[0].finish_reason
        parts = [part for part in content.parts if not part.thought] if content else []
        text = "".join(part.text for part in parts)
        functions = (part.function_call for part in parts if part.function_call)
        calls = tuple(tool_call(function.name, function.args) for function in functions)
        return finished(finish, text, calls, reply.model_version, counted, self._cap)

    def turn(self, reply: dict[str, Any], mender: CallMender) -> ModelTurn:
        return history.turn_of(reply, mender)

    def read_error(self, response: Response) -> Answer:
        raise failure_of(response, fatal=fatal_reason(response), wait_s=retry_delay(response))


def _url_of(target: GeminiTarget) -> URL:
    url = URL(base_url(target))
    root = url.path.rstrip("/").removesuffix("/models")
    if not re.search(r"/v\d\w*$", root):
        root += f"/{VERSION}"
    method = "streamGenerateContent" if target.stream else "generateContent"
    model = f"{root}/models/{target.model.removeprefix('models/')}"
    if cloud_of(target) == "vertex":
        model = vertex_model(url.path, "google", target.model)
    url = url.with_path(f"{model}:{method}", keep_query=True)
    return url.update_query(alt="sse") if target.stream else url


def fatal_reason(response: Response) -> str | None:
    """A bad key is a 400 here, and a spent daily quota is a 429 that invites a retry."""
    if response.status == 400 and re.search(rb"API_KEY_INVALID|valid API key", response.body):
        return BAD_KEY
    if response.status == 429 and re.search(rb'"quotaId":\s*"[^"]*PerDay', response.body):
        return NO_QUOTA
    return NO_SUCH_MODEL if response.status == 404 else None


def retry_delay(response: Response) -> float | None:
    delay = re.search(rb'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', response.body)
    return float(delay[1]) if delay else None
