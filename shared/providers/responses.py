"""OpenAI's Responses API. Nothing is stored there, so each request holds its whole conversation."""

import re
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.cases import Call, ModelTurn
from calibrant.shared.providers.base import CallFailed
from calibrant.shared.providers.chat import ChatProvider, given, merged
from calibrant.shared.providers.failures import late_error, unreadable
from calibrant.shared.providers.history import responses as history
from calibrant.shared.providers.history.turns import CallMender
from calibrant.shared.providers.http_endpoint import HttpEndpoint, Response
from calibrant.shared.providers.openai import blocked_in, url_of
from calibrant.shared.providers.replies import blocked, finished, tool_call
from calibrant.shared.providers.streams.responses import ResponseStream
from calibrant.shared.rows import Answer
from calibrant.shared.suite.targets import OpenAITarget
from calibrant.shared.usage import read_usage

_NO_PARAMETERS = {"type": "object", "properties": {}}


class _Part(msgspec.Struct):
    type: str
    text: str | None = None
    refusal: str | None = None


class _Message(msgspec.Struct):
    content: list[_Part] = []
    phase: str | None = None


class _FunctionCall(msgspec.Struct):
    name: str
    call_id: str = ""
    arguments: Any = None


class _Incomplete(msgspec.Struct):
    reason: str | None = None


class _Response(msgspec.Struct):
    output: list[dict[str, Any]] | None = None
    status: str | None = None
    incomplete_details: _Incomplete | None = None
    model: str | None = None
    usage: Any = None
    error: Any = None


_decode = msgspec.json.Decoder(_Response).decode


class Responses(ChatProvider):
    stream = ResponseStream
    # A model that does not reason refuses to be asked for its reasoning.
    optional = {"include": rb"(?i)encrypted.content|\binclude\b"}

    def __init__(self, target: OpenAITarget) -> None:
        url = url_of(target, "/responses")
        # Azure has this API beside its deployments, and takes the deployment as the model.
        path = re.sub(r"(?<=/openai)/deployments/[^/]+", "", url.path)
        super().__init__(HttpEndpoint(url.with_path(path, keep_query=True), target), target)
        self._most = target.params.get("max_output_tokens", target.max_tokens)
        self._settings = given(
            model=target.model,
            temperature=target.temperature,
            top_p=target.top_p,
            max_output_tokens=target.max_tokens,
            store=False,
            stream=target.stream or None,
        )

    def request(self, call: Call, schema: dict[str, Any] | None) -> dict[str, Any]:
        body = {**self._settings, "input": history.input_of(call)}
        if call.tools:
            # Strict is the default here, and would make every optional argument required.
            body["tools"] = [
                given(type="function", name=tool.name, description=tool.description)
                | {"parameters": tool.parameters or _NO_PARAMETERS, "strict": False}
                for tool in call.tools
            ]
        if call.tools or call.later is not UNSET:
            body["include"] = ["reasoning.encrypted_content"]
        if schema:
            shape = {"type": "json_schema", "name": "reply", "schema": schema, "strict": True}
            body["text"] = {"format": shape}
        return merged(body, self._params)

    def read(self, response: Response) -> Answer:
        reply = _decode(response.json)
        counted, items = read_usage(reply.usage), reply.output or []
        if reply.error:
            try:
                return blocked_in(late_error(response, reply.error), counted)
            except CallFailed as failure:
                failure.reported = Answer(finish_reason=reply.status or UNSET)
                raise
        reason = (reply.incomplete_details and reply.incomplete_details.reason) or reply.status
        if reply.output is None and reason in (None, "completed"):
            raise unreadable(response, "it has no output", counted.usage)
        messages = msgspec.convert(_of_type("message", items), list[_Message])
        functions = msgspec.convert(_of_type("function_call", items), list[_FunctionCall])
        if refusal := "".join(part.refusal or "" for m in messages for part in m.content):
            return blocked(reason, refusal, reply.model, counted, refused=True)
        # Commentary says what the model is about to do. It stands only beside the calls it means.
        said = [m for m in messages if m.phase != "commentary"] or (messages if functions else [])
        text = "".join(p.text or "" for m in said for p in m.content if p.type == "output_text")
        calls = tuple(tool_call(function.name, function.arguments) for function in functions)
        answer = finished(reason, text, calls, reply.model, counted, self._cap)
        if answer.status == "ok" and counted.usage and counted.usage.output == self._most:
            answer = replace(answer, status="truncated")  # `transformers serve` does not say so.
        return answer

    def turn(self, reply: dict[str, Any], mender: CallMender) -> ModelTurn:
        return history.turn_of(reply, mender, stored=bool(self._params.get("store")))

    def read_error(self, response: Response) -> Answer:
        return blocked_in(response)


def _of_type(kind: str, items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [item for item in items if item.get("type") == kind]
