"""The operation that exporters call."""

import asyncio
import math

from aiohttp import web

from calibrant.services.api.routes.exchange import INTAKE
from calibrant.services.api.traces.drops import RETRY_AFTER_S
from calibrant.services.api.traces.receiver import Declined, Receipt, Receiver
from calibrant.shared.pipeline.processes import Ended
from calibrant.shared.traces.replies import JSON, MEDIA, accepted, failed

RECEIVER = web.AppKey("receiver", Receiver)
_BODY_S = 30
_REASONS = {400: "undecodable", 413: "too_large", 415: "unsupported"}


async def export_traces(request: web.Request) -> web.Response:
    """Take spans for the caller's monitors, by OTLP/HTTP."""
    receiver, intake = request.app[RECEIVER], request[INTAKE]
    monitors = receiver.monitors(intake.store.view)
    outcome: Receipt | Declined
    try:
        _check_encoding(request)
        with receiver.admitting(intake.store.view):
            body = await _body(request)
            outcome = await receiver.take(body, request.content_type == JSON, monitors)
    except Declined as declined:
        receiver.drops.count(monitors, "requests", _REASONS.get(declined.status, "busy"))
        outcome = declined
    except (Ended, TimeoutError) as error:
        intake.node.report(error, path=request.path)
        receiver.drops.count(monitors, "requests", "busy")
        outcome = Declined(503, "The server could not finish with this export.", RETRY_AFTER_S)
    except BaseException:  # The sender or the database has gone, and the sender will try again.
        receiver.drops.count(monitors, "requests", "busy")
        raise
    if isinstance(outcome, Receipt):
        return accepted(request, *outcome)
    response = failed(request, outcome.status, str(outcome))
    if outcome.retry_s is not None:
        response.headers["Retry-After"] = str(math.ceil(outcome.retry_s))
    return response


def _check_encoding(request: web.Request) -> None:
    if request.content_type not in MEDIA:
        raise Declined(415, f"Send Content-Type: {' or '.join(MEDIA)}.")
    if request.headers.get("Content-Encoding", "").lower() not in ("", "identity", "gzip"):
        raise Declined(415, "Send Content-Encoding: gzip, or none.")


async def _body(request: web.Request) -> bytes:
    """aiohttp unpacks it piece by piece, and holds the unpacked size to the limit."""
    try:
        async with asyncio.timeout(_BODY_S):
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        limit = f"{request.client_max_size:,} bytes"
        raise Declined(413, f"Unpacked, the body is over {limit}. Send smaller batches.") from None
    except web.RequestPayloadError:
        raise Declined(400, "The body does not match its Content-Encoding or its length.") from None
    except TimeoutError:
        raise Declined(503, f"The body took over {_BODY_S} s to come.", RETRY_AFTER_S) from None
