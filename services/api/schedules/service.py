"""An api's timers."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web

from calibrant.services.api.schedules.timer import Timer
from calibrant.services.api.server import Server

TIMERS = web.AppKey("timers", list[Timer])
_TICK_S = 5


@asynccontextmanager
async def scheduling(server: Server) -> AsyncIterator[list[Timer]]:
    """Each ticks by itself, so a suite that is slow to load delays no other."""
    timers = [Timer(server, schedule) for schedule in server.operator.schedules]
    async with AsyncExitStack() as stack:
        for timer in timers:
            await stack.enter_async_context(server.node.every(_TICK_S, timer.tick))
        yield timers
