"""A long-lived process: its services, its HTTP ports, and its clean stop."""

import math
from contextlib import AsyncExitStack
from typing import get_args

import prometheus_client
from aiohttp import web

from calibrant.services.cli.signals import stop_signal
from calibrant.services.engine.workers import WORKERS, working
from calibrant.shared.bus import open_bus
from calibrant.shared.errors import BadInput, Unavailable
from calibrant.shared.logs import log, log_as_json
from calibrant.shared.pipeline.node import Node
from calibrant.shared.runs import RowService
from calibrant.shared.settings import Settings
from calibrant.shared.store import Store
from calibrant.shared.store.coordination import service_lease
from calibrant.shared.telemetry.probes import health_routes, probe_routes


async def host_services(
    settings: Settings, name: str, host: str, port: int, metrics_port: int | None
) -> None:
    if settings.teams and name not in get_args(RowService):
        raise BadInput(f"CALIBRANT_TEAMS is for a runner, a grader or a judge, not for `{name}`.")
    log_as_json(name)
    prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
    workers = [worker for worker in WORKERS if name in (worker, "all")]
    async with AsyncExitStack() as stack:
        stop = stack.enter_context(stop_signal())
        # An answer that was paid for waits for the database however long that takes.
        store = await Store.open(settings.database_url, patience_s=math.inf)
        stack.push_async_callback(store.close)
        for text in store.database.notes:
            log.warning("database URL", note=text)
        bus = await open_bus(settings.amqp_url, settings.namespace)
        stack.push_async_callback(bus.close)
        node = Node(settings, store, bus)
        prometheus_client.ProcessCollector(registry=node.metrics.registry)

        app = web.Application()
        if name in ("api", "all"):
            from calibrant.services.api.service import serve as serve_api

            app = await stack.enter_async_context(serve_api(node, host))
        probes = probe_routes(node.metrics.registry, node.unready)
        app.add_routes(probes if metrics_port is None else health_routes(node.unready))
        server = await _server(stack, app)
        if metrics_port is not None:
            private = web.Application()
            private.add_routes(probes)
            metrics_server = await _server(stack, private)
            await listen(metrics_server, host, metrics_port)
            log.info("serving metrics", host=host, port=metrics_server.addresses[0][1])
        lease = service_lease(name, settings.team_names)
        await stack.enter_async_context(node.alive(lease + node.id))
        await stack.enter_async_context(working(node, workers))
        await listen(server, host, port)
        log.info("started", host=host, port=server.addresses[0][1], node=node.id)
        await stop.wait()
        log.info("stopping")
    log.info("stopped")


async def _server(stack: AsyncExitStack, app: web.Application) -> web.AppRunner:
    server = web.AppRunner(app, access_log=None, shutdown_timeout=5, handler_cancellation=True)
    await server.setup()
    stack.push_async_callback(server.cleanup)
    return server


async def listen(server: web.AppRunner, host: str, port: int) -> None:
    try:
        await web.TCPSite(server, host, port).start()
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}.") from error
