"""The operations of the HTTP API that open a round of labelling and give its labels."""

from aiohttp import web

from calibrant.client.bodies import RoundChoice, SuiteLabels
from calibrant.services.api.handlers import INTAKE, as_json, read_body
from calibrant.services.api.intake import run_named
from calibrant.services.api.reading import read_json
from calibrant.services.engine.core import Engine, Observer
from calibrant.services.engine.labelling.rounds import describe_round, open_round, round_labels
from calibrant.shared.pipeline.requests import convert


async def open_labelling(request: web.Request) -> web.Response:
    """Draw a run's answers for the labelling page, or find the round that it has."""
    intake = request.app[INTAKE]
    store, catalogue = intake.node.store, intake.catalogue
    run = await run_named(store, request.match_info["run"])
    choice = convert(read_json(await read_body(request)), RoundChoice)
    # An upload has no files, and so no labels but those of its rounds.
    has_files = (await catalogue.names()).get(run.plan.suite, "uploaded") != "uploaded"
    suite = await catalogue.suite(run.plan.suite) if has_files else None
    round = await open_round(Engine(store, intake.node.settings, Observer()), run, suite, choice)
    return as_json(describe_round(await store.rounds.board(round)))


async def get_labels(request: web.Request) -> web.Response:
    """What people have given on the labelling page, with the records of the draws."""
    intake, suite = request.app[INTAKE], request.match_info["suite"]
    store = intake.node.store
    if not (rounds := [each for each in await store.rounds.all() if each.suite == suite]):
        await intake.catalogue.known(suite)
    return as_json(SuiteLabels([await round_labels(store, each) for each in rounds]))
