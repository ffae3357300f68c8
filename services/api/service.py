import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from itertools import product

from aiohttp import web

from calibrant.services.api.amqp import take_request
from calibrant.services.api.application import application
from calibrant.services.api.gauges import measure_judges, measure_rates, measure_spend
from calibrant.services.api.identity.callers import Callers
from calibrant.services.api.monitors.service import WATCHERS, monitoring, trace_keys
from calibrant.services.api.schedules.service import TIMERS, scheduling
from calibrant.services.api.server import Server
from calibrant.services.api.suites.watch import SuiteWatch
from calibrant.services.api.traces.route import RECEIVER
from calibrant.services.api.traces.service import receiving
from calibrant.services.api.webhooks.receivers import read_receivers
from calibrant.services.api.webhooks.sending import sending
from calibrant.shared.operator.reading import read_operator
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.routing import REQUESTS

_PREFETCH = 8
_GAUGES_S = 30
_SPEND_S = 5
_RATES_S = 5


@asynccontextmanager
async def serve(node: Node, host: str) -> AsyncIterator[web.Application]:
    """Takes requests from the queue, and gives the application to serve on `host`."""
    operator = read_operator(node.settings.config)
    callers = Callers(operator.tokens, os.environ, host, operator.identity)
    receivers = read_receivers(operator.webhooks, os.environ)
    server = Server(node, operator)
    budgets = {name: team.monthly_budget_usd for name, team in operator.teams.items()}
    await node.store.ledger.set_budgets(budgets)
    # Series that start at zero let a rate see the first request too.
    for labels in product(("http", "amqp", "schedule"), ("accepted", "repeated", "rejected")):
        node.metrics.requests.labels(*labels)
    for team in operator.teams:
        await node.bus.declare_team(team)
    keys = await trace_keys(server)
    async with (
        sending(node, receivers),
        receiving(node, operator, keys) as receiver,
        scheduling(server) as timers,
        monitoring(server, keys) as watchers,
        node.every(_GAUGES_S, partial(measure_judges, node.metrics, operator.folders)),
        node.every(_GAUGES_S, SuiteWatch(server).look),
        node.every(_SPEND_S, partial(measure_spend, node)),
        node.every(_RATES_S, partial(measure_rates, server)),
        node.bus.consume(REQUESTS, partial(take_request, server), _PREFETCH),
    ):
        app = application(server, callers)
        app[RECEIVER] = receiver
        app[TIMERS] = timers
        app[WATCHERS] = watchers
        yield app
