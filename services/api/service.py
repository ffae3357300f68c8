from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web

from calibrant.services.api.amqp import take_request
from calibrant.services.api.gauges import measure_judges
from calibrant.services.api.intake import Intake
from calibrant.shared.operator import read_operator
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.routing import REQUESTS

_PREFETCH = 8


@asynccontextmanager
async def serve(node: Node, host: str) -> AsyncIterator[web.Application]:
    """Takes requests from the queue, and gives the application to serve on `host`."""
    operator = read_operator(node.settings.config)
    intake = Intake(node, operator)
    async with (
        node.every(30, partial(measure_judges, node.metrics, operator.folders)),
        node.bus.consume(REQUESTS, partial(take_request, node, intake), _PREFETCH),
    ):
        yield web.Application()
