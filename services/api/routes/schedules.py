"""The operation that lists schedules."""

from aiohttp import web
from msgspec.structs import replace

from calibrant.client.bodies import ScheduleList
from calibrant.services.api.routes.exchange import INTAKE, as_json
from calibrant.services.api.schedules.service import TIMERS


async def list_schedules(request: web.Request) -> web.Response:
    """The operator's schedules: when each is next due, and how its last run ended."""
    view = request[INTAKE].store.view
    found = [await timer.info() for timer in request.app[TIMERS] if view.sees(timer.suite)]
    return as_json(ScheduleList([replace(each, suite=view.name(each.suite)) for each in found]))
