"""The operations that list monitors, give their rates and accept a new level."""

from typing import Annotated

import msgspec
from aiohttp import web
from msgspec.structs import replace

from calibrant.client.bodies import AcceptedLevel, MonitorList
from calibrant.services.api.decoding import read_query
from calibrant.services.api.monitors.service import WATCHERS
from calibrant.services.api.monitors.watcher import Watcher
from calibrant.services.api.routes.exchange import INTAKE, as_json, read_as
from calibrant.shared.errors import NotFound
from calibrant.shared.files.problems import excerpt
from calibrant.shared.pipeline.events import publish


class RatesQuery(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    windows: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 100
    before: Annotated[int, msgspec.Meta(ge=1, le=2**53)] | None = None


async def list_monitors(request: web.Request) -> web.Response:
    """The operator's monitors: what each scores and leaves out, what waits, and its last run."""
    view = request[INTAKE].store.view
    found = [await each.info() for each in _seen(request)]
    return as_json(MonitorList([replace(each, suite=view.name(each.suite)) for each in found]))


async def get_rates(request: web.Request) -> web.Response:
    """Each of a monitor's rates, with its reference, its alarm and its latest windows."""
    store, query = request[INTAKE].store, read_query(request.query, RatesQuery)
    rates = await store.monitored_rates.of_monitor(*_monitor(request), query.windows, query.before)
    return as_json(rates)


async def accept_level(request: web.Request) -> web.Response:
    """End a rate's alarm, and learn its reference anew from the next windows."""
    intake, (suite, name) = request[INTAKE], _monitor(request)
    measure = (await read_as(request, AcceptedLevel)).measure
    rates, team = intake.store.monitored_rates, intake.catalogue.place(suite).team
    for letter in await rates.accept(suite, name, measure, intake.caller.name, team):
        if intake.node.bus.connected:  # Or else the reconciler publishes it.
            await publish(intake.node, letter)
    return as_json(await rates.of_monitor(suite, name))


def _monitor(request: web.Request) -> tuple[str, str]:
    name = request.match_info["monitor"]
    for each in _seen(request):
        if each.name == name:
            return each.suite, name
    raise NotFound(f"There is no monitor {excerpt(name)}.")


def _seen(request: web.Request) -> list[Watcher]:
    return [each for each in request.app[WATCHERS] if request[INTAKE].store.view.sees(each.suite)]
