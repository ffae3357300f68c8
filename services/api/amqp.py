"""Requests that other services publish to the queue `calibrant.requests`."""

from typing import Any

import msgspec
import structlog

from calibrant.services.api.intake import ANONYMOUS, Intake, read_request
from calibrant.shared.bus.base import Delivery, Fate
from calibrant.shared.errors import BadInput
from calibrant.shared.messages import RunRejected, type_of
from calibrant.shared.pipeline.node import Node

log = structlog.get_logger()


async def take_request(node: Node, intake: Intake, delivery: Delivery) -> Fate:
    try:
        return await _answer(node, intake, delivery)
    except Exception as error:
        node.report(error, queue="requests")
        return "retry"


async def _answer(node: Node, intake: Intake, delivery: Delivery) -> Fate:
    try:
        request = read_request(delivery.body)
        _, is_new = await intake.submit(request, delivery.user or ANONYMOUS, delivery.listener)
    except BadInput as error:
        node.metrics.requests.labels("amqp", "rejected").inc()
        request_id = _request_id(delivery.body)
        log.warning("request rejected", request_id=request_id, reason=str(error))
        event = RunRejected(request_id=request_id, reason=str(error), problems=error.problems)
        body = msgspec.json.encode(event)
        await node.bus.announce(type_of(event), body)
        if delivery.listener:
            await node.bus.reply(delivery.listener, body)
        # With no id, its sender may never hear of it, so it is kept for the operator.
        return "done" if request_id else "park"
    node.metrics.requests.labels("amqp", "accepted" if is_new else "repeated").inc()
    return "done"


def _request_id(body: bytes) -> str | None:
    try:
        found: Any = msgspec.json.decode(body, type=dict).get("request_id")
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
    return found[:200] if isinstance(found, str) else None
