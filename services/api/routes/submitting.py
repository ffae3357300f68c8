"""Asking for a run, and what may come first: a check of the request, and its answers."""

from aiohttp import web

from calibrant.client.bodies import Acceptable, AnswersPart, StoredPart
from calibrant.services.api.answer_parts import store_part
from calibrant.services.api.routes.exchange import (
    INTAKE,
    as_json,
    read_as,
    read_body,
    require_broker,
)
from calibrant.shared.errors import BadInput
from calibrant.shared.runs import RunStatus


async def submit_run(request: web.Request) -> web.Response:
    """Start a run. The same request again is answered with 200 and the run that it started."""
    intake = request[INTAKE]
    count = intake.node.metrics.requests.labels
    try:
        body = await read_body(request)
        require_broker(request)
        run, is_new = await intake.submit(body)
    except (BadInput, web.HTTPClientError):
        count("http", "rejected").inc()
        raise
    count("http", "accepted" if is_new else "repeated").inc()
    response = as_json(RunStatus.of(run), 202 if is_new else 200)
    response.headers["Location"] = f"/v1/runs/{run.id}"
    return response


async def check_request(request: web.Request) -> web.Response:
    """Refuse a request as POST /v1/runs would, and start nothing. Its answers may be empty."""
    intake, body = request[INTAKE], await read_body(request)
    require_broker(request)
    dry = await intake.check(body)
    return as_json(Acceptable(dry.targets, dry.rows, dry))


async def store_answers(request: web.Request) -> web.Response:
    """Store one part of answers that are too large for a request."""
    intake, part = request[INTAKE], await read_as(request, AnswersPart)
    key = await store_part(intake.store, intake.caller.name, part, intake.limits.answers_bytes)
    return as_json(StoredPart(key))
