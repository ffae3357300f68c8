"""What every operation needs: its caller's intake, its body, and an answer in JSON."""

from typing import TypeVar

from aiohttp import web

from calibrant.services.api.decoding import read_json
from calibrant.services.api.intake import Intake
from calibrant.services.api.refusals import TooLarge
from calibrant.shared.errors import BadInput, Unavailable
from calibrant.shared.pipeline.requests import convert
from calibrant.shared.rows import to_json

T = TypeVar("T")

INTAKE = web.RequestKey("intake", Intake)


def as_json(value: object, status: int = 200) -> web.Response:
    body = to_json(value)
    return web.Response(body=body, status=status, content_type="application/json")


async def read_body(request: web.Request) -> bytes:
    # No HTML form can send this type, and no script can to another site without asking first.
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(reason="Send Content-Type: application/json")
    try:
        return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise TooLarge(request.client_max_size) from None
    except web.RequestPayloadError:
        raise BadInput("The body does not match its Content-Encoding or its length.") from None


async def read_as(request: web.Request, kind: type[T]) -> T:
    return convert(read_json(await read_body(request)), kind)


def require_broker(request: web.Request) -> None:
    if not request[INTAKE].node.bus.connected:
        raise Unavailable("The broker is unreachable.")
