"""Anthropic's Messages API."""

import re
from typing import Any

import msgspec
from yarl import URL

from calibrant.shared.cases import Call, ModelTurn
from calibrant.shared.providers.chat import ChatProvider, given, merged
from calibrant.shared.providers.clouds import cloud_of, vertex_model
from calibrant.shared.providers.credentials import base_url, is_hosted
from calibrant.shared.providers.failures import NO_QUOTA, NO_SUCH_MODEL, failure_of
from calibrant.shared.providers.history import anthropic as history
from calibrant.shared.providers.history.turns import CallMender
from calibrant.shared.providers.http_endpoint import HttpEndpoint, Response
from calibrant.shared.providers.replies import finished, tool_call
from calibrant.shared.providers.streams.anthropic import MessageStream
from calibrant.shared.rows import Answer
from calibrant.shared.suite.targets import AnthropicTarget
from calibrant.shared.usage import read_usage

VERSION = "2026-10-21"
LAST_VERSION_WITH_SAMPLING = "2023-06-01"
_VERTEX_WITH_SAMPLING = "vertex-2023-10-16"
DEFAULT_MAX_TOKENS = 4096
"""The API requires a cap."""

_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_NO_QUOTA = re.compile(r"credit balance|spend[ _]limit|usage limits", re.IGNORECASE)


class _Block(msgspec.Struct):
    type: str
    text: str = ""
    name: str = ""
    input: Any = None


class _Message(msgspec.Struct):
    content: list[_Block]
    model: str | None = None
    stop_reason: str | None = None
    usage: Any = None


_decode = msgspec.json.Decoder(_Message).decode


class Anthropic(ChatProvider):
    stream = MessageStream
    default_cap = DEFAULT_MAX_TOKENS
    pause = "pause_turn"

    def __init__(self, target: AnthropicTarget) -> None:
        self._hosted = is_hosted(target)
        self._cloud = cloud_of(target)
        self._settings = given(
            model=target.model,
            max_tokens=target.max_tokens or DEFAULT_MAX_TOKENS,
            temperature=target.temperature,
            top_p=target.top_p,
            stop_sequences=target.stop,
            stream=target.stream or None,
        )
        samples = {"temperature", "top_p", "top_k"} & {*self._settings, *target.params}
        headers = {"anthropic-version": LAST_VERSION_WITH_SAMPLING if samples else VERSION}
        url = URL(base_url(target))
        path = re.sub(r"(/v1(/messages)?)?/*$", "", url.path) + "/v1/messages"
        if self._cloud == "vertex":
            model = vertex_model(url.path, "anthropic", self._settings.pop("model"))
            path = f"{model}:{'streamRawPredict' if target.stream else 'rawPredict'}"
            self._settings["anthropic_version"] = _VERTEX_WITH_SAMPLING if samples else VERSION
            headers = {}
        url = url.with_path(path, keep_query=True)
        super().__init__(HttpEndpoint(url, target, headers), target)

    def request(self, call: Call, schema: dict[str, Any] | None) -> dict[str, Any]:
        messages = history.messages_of(call)
        body = self._settings | given(
            system=call.system,
            messages=messages,
            tools=[
                given(name=tool.name, description=tool.description)
                | {"input_schema": tool.parameters or {"type": "object"}}
                for tool in call.tools
            ],
        )
        offers_tools = call.tools or "tools" in self._params
        if not offers_tools and (called := history.tools_called(messages)):
            # Some hosts refuse calls of tools that the request lacks, and some models say nothing.
            body["tools"] = [{"name": name, "input_schema": {"type": "object"}} for name in called]
            body["tool_choice"] = {"type": "none"}
        if schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": _unbound(schema)}}
        return merged(body, self._params)

    def read(self, response: Response) -> Answer:
        message = _decode(response.json)
        counted = read_usage(message.usage)
        text = "".join(block.text for block in message.content if block.type == "text")
        calls = tuple(tool_call(b.name, b.input) for b in message.content if b.type == "tool_use")
        return finished(message.stop_reason, text, calls, message.model, counted, self._cap)

    def turn(self, reply: dict[str, Any], mender: CallMender) -> ModelTurn:
        return history.turn_of(reply, mender)

    def read_error(self, response: Response) -> Answer:
        # Anthropic's monthly cap is a 429 with no time to come back. Another host's 429 is not.
        anthropics = self._hosted or (b'"rate_limit_error"' in response.body and not self._cloud)
        invited = "retry-after" in response.headers or "retry-after-ms" in response.headers
        capped = response.status == 429 and anthropics and not (invited or response.late)
        if capped or (response.status in (400, 429) and _NO_QUOTA.search(response.text)):
            raise failure_of(response, fatal=NO_QUOTA)
        raise failure_of(response, fatal=NO_SUCH_MODEL if response.status == 404 else None)


def _unbound(schema: Any) -> Any:
    """The schema without numeric bounds, which structured output refuses."""
    if isinstance(schema, list):
        return [_unbound(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _unbound(value)
        for key, value in schema.items()
        if not (key in _BOUNDS and isinstance(value, int | float))
    }
