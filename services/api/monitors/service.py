"""An api's watchers, and the pruning of their runs."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from aiohttp import web

from calibrant.services.api.monitors.watcher import Watcher
from calibrant.services.api.server import Server
from calibrant.shared.store.pruning import prune_monitored

WATCHERS = web.AppKey("watchers", list[Watcher])
_TICK_S = 2
_PRUNE_S = 3600


@asynccontextmanager
async def monitoring(server: Server) -> AsyncIterator[list[Watcher]]:
    """Each ticks by itself, so a suite that is slow to load delays no other."""
    node, monitors = server.node, server.operator.monitors
    watchers = [Watcher(server, name, monitor) for name, monitor in monitors.items()]
    keep_days = {name: monitor.keep_days for name, monitor in monitors.items()}
    async with AsyncExitStack() as stack:
        for watcher in watchers:
            await stack.enter_async_context(node.every(_TICK_S, watcher.tick))
        prune = partial(prune_monitored, node.store.database, keep_days)
        await stack.enter_async_context(node.every(_PRUNE_S, prune))
        yield watchers
