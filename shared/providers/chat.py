"""What the model APIs share: one request, and one typed reply, which may come as a stream."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import msgspec
from msgspec import UNSET
from msgspec.structs import asdict, replace

from calibrant.shared.cases import Call, ModelTurn
from calibrant.shared.providers.base import CallFailed, CutShort, Reply
from calibrant.shared.providers.failures import unreadable
from calibrant.shared.providers.history.turns import CallMender
from calibrant.shared.providers.http_endpoint import HttpEndpoint, Response
from calibrant.shared.providers.streams.base import Stream
from calibrant.shared.rows import ANSWERED, Answer
from calibrant.shared.suite.sampling import settings_in
from calibrant.shared.suite.targets import ChatTarget
from calibrant.shared.usage import read_usage

Change = Callable[[dict[str, Any]], dict[str, Any]]
"""Gives a request's body in another form."""


class ChatProvider(ABC):
    """A model API. Subclasses translate the request and the reply."""

    stream: ClassVar[type[Stream]]
    """What folds this API's events into its plain reply."""
    optional: ClassVar[dict[str, bytes]] = {}
    """Fields of a request that it can do without, each with the pattern of its refusal."""
    other_names: ClassVar[dict[str, str]] = {}
    """Those of them that are then sent under another name."""
    workarounds: ClassVar[dict[Change, bytes]] = {}
    """Other changes that only some servers need, each with the pattern of its refusal."""
    default_cap: ClassVar[int | None] = None
    """Of an API that requires one."""
    pause: ClassVar[str | None] = None
    """The finish reason of a reply that can be gone on with."""

    def __init__(self, endpoint: HttpEndpoint, target: ChatTarget) -> None:
        self._endpoint = endpoint
        self._params, self._cap = target.params, _cap_advice(target, self.default_cap)
        self._streams = target.stream
        self._takes_schema = True
        self._changes: dict[Change, bytes] = {
            partial(_without, name, self.other_names.get(name)): refusal
            for name, refusal in self.optional.items()
            if name not in target.params
        }
        self._changes |= self.workarounds
        self._needed: list[Change] = []

    async def attempt(self, call: Call) -> Answer:
        stream = self.stream(keeps_reasoning=call.later is not UNSET) if self._streams else None
        schema = call.reply_schema if self._takes_schema else None
        try:
            response = await self._post(self.request(call, schema), stream)
            if schema and _may_have_refused_schema(response):
                # A judge's prompt describes the reply too, so it can do without structured output.
                response = await self._post(self.request(call, None), stream)
                if response.ok:
                    self._takes_schema = False
            if stream is None or not response.ok:
                return self._answer(call, response)
            answer = self._answer(call, stream.folded(response))
        except CallFailed as failure:
            if stream and failure.usage is None:
                failure.usage = read_usage(stream.usage).usage
            raise
        except asyncio.CancelledError:
            if stream and (usage := read_usage(stream.usage).usage):
                raise CutShort(usage) from None
            raise
        if answer.status == "blocked" and answer.usage is None:
            answer = replace(answer, usage=read_usage(stream.usage).usage)
        return replace(answer, first_token_ms=stream.first_token_ms)

    async def _post(self, body: dict[str, Any], stream: Stream | None) -> Response:
        for change in self._needed:
            body = change(body)
        response = await self._endpoint.post(body, stream)
        tried: list[Change] = []
        while response.status in (400, 422):
            asked = (c for c, refusal in self._changes.items() if re.search(refusal, response.body))
            if not (untried := [c for c in asked if c not in tried and c(body) != body]):
                break
            tried.append(untried[0])
            body = untried[0](body)
            response = await self._endpoint.post(body, stream)
        if tried and response.ok:
            self._needed += [change for change in tried if change not in self._needed]
        return response

    def _answer(self, call: Call, response: Response) -> Answer:
        if not response.ok:
            return self.read_error(response)
        try:
            answer = self.read(response)
        except msgspec.DecodeError as error:
            raise unreadable(response, error) from None
        paused = answer.finish_reason == self.pause
        if call.later is UNSET or not (paused or answer.status in ANSWERED):
            return answer
        turn = self.turn(msgspec.json.decode(response.json), CallMender.after(call))
        return Reply(**asdict(answer), turn=turn, paused=paused)

    async def close(self) -> None:
        await self._endpoint.close()

    @abstractmethod
    def request(self, call: Call, schema: dict[str, Any] | None) -> dict[str, Any]:
        """The body to post."""

    @abstractmethod
    def read(self, response: Response) -> Answer:
        """The answer in a successful response."""

    @abstractmethod
    def turn(self, reply: dict[str, Any], mender: CallMender) -> ModelTurn:
        """What to send back of a reply in which `read` found an answer."""

    @abstractmethod
    def read_error(self, response: Response) -> Answer:
        """Raise the failure that an error response means, unless it means a blocked answer."""


def _without(name: str, other_name: str | None, body: dict[str, Any]) -> dict[str, Any]:
    rest = {key: value for key, value in body.items() if key != name}
    if other_name and body.get(name) is not None:
        rest.setdefault(other_name, body[name])
    return rest


def _cap_advice(target: ChatTarget, default: int | None) -> str:
    """Which setting to raise when a reply reaches its cap. `params` have the last word."""
    if cap := dict(settings_in(target.params)).get("max_tokens"):
        return f"raise the cap of {cap} in `params`, which overrides `max_tokens`"
    if target.max_tokens:
        return f"raise `max_tokens` from {target.max_tokens}"
    if default:
        return f"raise `max_tokens` from its default of {default}"
    return "set `max_tokens` above the server's own limit"


def given(**fields: Any) -> dict[str, Any]:
    """The fields that are set. Models refuse parameters they lack, even at the default value."""
    return {name: value for name, value in fields.items() if value not in (None, (), [], {})}


def merged(body: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
    """The body with the user's `params` laid over it, object by object."""
    for name, value in params.items():
        if isinstance(value, dict) and isinstance(body.get(name), dict):
            value = merged(body[name], value)
        body = {**body, name: value}
    return body


def _may_have_refused_schema(response: Response) -> bool:
    if response.status in (400, 422):
        return True
    return not response.ok and any(w in response.body for w in (b"response_format", b"json_schema"))
