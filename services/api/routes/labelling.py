"""The operations of the HTTP API that open a round of labelling and give its labels."""

from contextlib import suppress

from aiohttp import web

from calibrant.client.bodies import RoundChoice, SuiteLabels
from calibrant.services.api.intake import run_named
from calibrant.services.api.routes.exchange import INTAKE, as_json, read_as
from calibrant.services.engine.core import Engine, Observer
from calibrant.services.engine.labelling.rounds import describe_round, open_round, round_labels
from calibrant.shared.errors import NotFound


async def open_labelling(request: web.Request) -> web.Response:
    """Draw a run's answers for the labelling page, or find the round that it has."""
    intake = request[INTAKE]
    store, catalogue = intake.store, intake.catalogue
    run = await run_named(store, request.match_info["run"])
    choice = await read_as(request, RoundChoice)
    suite = None
    with suppress(NotFound):  # A run outlives the suite that the operator took away.
        suite = await catalogue.suite(catalogue.place(run.plan.full_name))
    round = await open_round(Engine(store, intake.node.settings, Observer()), run, suite, choice)
    return as_json(describe_round(await store.rounds.board(round)))


async def get_labels(request: web.Request) -> web.Response:
    """What people have given on the labelling page, with the records of the draws."""
    intake, suite = request[INTAKE], request.match_info["suite"]
    store = intake.store
    if not (rounds := await store.rounds.all(suite)):
        await intake.catalogue.known(suite)
    return as_json(SuiteLabels([await round_labels(store, each) for each in rounds]))
