"""The operations that read and set named baselines."""

from aiohttp import web

from calibrant.client.bodies import BaselineChoice, BaselineList
from calibrant.services.api.intake import run_named
from calibrant.services.api.routes.exchange import INTAKE, as_json, read_as
from calibrant.shared.errors import BadInput, NotFound
from calibrant.shared.files.problems import excerpt
from calibrant.shared.pipeline.baselines import set_name


async def list_all_baselines(request: web.Request) -> web.Response:
    """The named baselines of every suite, with the runs that each stood for before."""
    return as_json(BaselineList(await request[INTAKE].store.baselines.history()))


async def list_baselines(request: web.Request) -> web.Response:
    """A suite's named baselines, with the runs that each stood for before."""
    suite = await _suite(request)
    return as_json(BaselineList(await request[INTAKE].store.baselines.history(suite)))


async def get_baseline(request: web.Request) -> web.Response:
    """The run that a suite's baseline of this name stands for."""
    suite, name = await _suite(request), request.match_info["name"]
    if entry := await request[INTAKE].store.baselines.current(suite, name):
        return as_json(entry)
    raise NotFound(f"The suite {suite} has no baseline named {excerpt(name)}.")


async def set_baseline(request: web.Request) -> web.Response:
    """Make a whole run the suite's baseline of this name."""
    store, suite, name = request[INTAKE].store, await _suite(request), request.match_info["name"]
    run = await run_named(store, (await read_as(request, BaselineChoice)).run)
    if (its_own := store.view.name(run.plan.full_name)) != suite:
        raise BadInput(f"Run {run.id} is of the suite {its_own}, not {suite}.")
    return as_json(await set_name(store, name, run, request[INTAKE].caller.name))


async def _suite(request: web.Request) -> str:
    return await request[INTAKE].catalogue.known(request.match_info["suite"])
