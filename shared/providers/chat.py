"""What the three model APIs share: one request, one typed reply."""

from abc import ABC, abstractmethod
from typing import Any

import msgspec

from calibrant.shared.cases import Call
from calibrant.shared.providers.failures import unreadable
from calibrant.shared.providers.http_endpoint import HttpEndpoint, Response
from calibrant.shared.rows import Answer
from calibrant.shared.suite.sampling import settings_in
from calibrant.shared.suite.targets import ChatTarget


class ChatProvider(ABC):
    """A model API. Subclasses translate the request and the reply."""

    def __init__(self, endpoint: HttpEndpoint) -> None:
        self._endpoint = endpoint
        self._takes_schema = True

    async def attempt(self, call: Call) -> Answer:
        schema = call.reply_schema if self._takes_schema else None
        response = await self._endpoint.post(self.request(call, schema))
        if schema and _may_have_refused_schema(response):
            # A judge's prompt describes the reply too, so it can do without structured output.
            response = await self._endpoint.post(self.request(call, None))
            if response.ok:
                self._takes_schema = False
        if not response.ok:
            return self.read_error(response)
        try:
            return self.read(response)
        except msgspec.DecodeError as error:
            raise unreadable(response, error) from None

    async def close(self) -> None:
        await self._endpoint.close()

    @abstractmethod
    def request(self, call: Call, schema: dict[str, Any] | None) -> dict[str, Any]:
        """The body to post."""

    @abstractmethod
    def read(self, response: Response) -> Answer:
        """The answer in a successful response."""

    @abstractmethod
    def read_error(self, response: Response) -> Answer:
        """Raise the failure that an error response means, unless it means a blocked answer."""


def cap_advice(target: ChatTarget, default: int | None = None) -> str:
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
