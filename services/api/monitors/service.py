"""An api's watchers, and the pruning of their runs."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from aiohttp import web

from calibrant.services.api.monitors.watcher import Watcher
from calibrant.services.api.server import Server
from calibrant.shared.store.pruning import prune_monitored
from calibrant.shared.store.trace_keys import key_of

WATCHERS = web.AppKey("watchers", list[Watcher])
_TICK_S = 2
_PRUNE_S = 3600


async def trace_keys(server: Server) -> dict[str, str]:
    """By monitor, what the traces of the team that it now serves are stored under."""
    keys, teams = {}, server.teams
    for name, monitor in server.operator.monitors.items():
        team = teams.owner(suite := monitor.full_name(teams))
        owner = teams.view(team) if team else teams.unclaimed
        find = partial(key_of, monitor=name, suite=suite, owner=owner)
        keys[name] = await server.node.store.database.write(find)
    return keys


@asynccontextmanager
async def monitoring(server: Server, keys: Mapping[str, str]) -> AsyncIterator[list[Watcher]]:
    """Each ticks by itself, so a suite that is slow to load delays no other."""
    node, monitors = server.node, server.operator.monitors
    watchers = [Watcher(server, name, keys[name], monitor) for name, monitor in monitors.items()]
    keep_days = {name: monitor.keep_days for name, monitor in monitors.items()}
    async with AsyncExitStack() as stack:
        for watcher in watchers:
            await stack.enter_async_context(node.every(_TICK_S, watcher.tick))
        prune = partial(prune_monitored, node.store.database, keep_days)
        await stack.enter_async_context(node.every(_PRUNE_S, prune))
        yield watchers
