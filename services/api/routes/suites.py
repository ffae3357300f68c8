"""The operations that list, describe and publish suites."""

import re

from aiohttp import web

from calibrant.client.bodies import SuiteList, VersionList
from calibrant.services.api.refusals import as_told
from calibrant.services.api.routes.exchange import INTAKE, as_json, read_body
from calibrant.services.api.suites.broken import find_broken
from calibrant.shared.errors import NotFound
from calibrant.shared.files.problems import excerpt


async def list_suites(request: web.Request) -> web.Response:
    """List the suites that a request can name, and say which are broken."""
    catalogue = request[INTAKE].catalogue
    suites, targets = (
        {name: str(as_told(error, catalogue.tells_causes)) for name, error in errors.items()}
        for errors in await find_broken(catalogue)
    )
    return as_json(SuiteList(await catalogue.names(), suites, targets))


async def describe_suite(request: web.Request) -> web.Response:
    """A suite's targets, lanes and hashes."""
    return as_json(await request[INTAKE].catalogue.describe(request.match_info["suite"]))


async def list_models(request: web.Request) -> web.Response:
    """The operator's targets and embedding models that the caller's suites can name."""
    return as_json(request[INTAKE].catalogue.models())


async def upload_suite(request: web.Request) -> web.Response:
    """Publish a suite as its next version, unless the current one has the same content."""
    intake, name = request[INTAKE], request.match_info["suite"]
    return as_json(await intake.catalogue.push(name, await read_body(request), intake.caller.name))


async def list_versions(request: web.Request) -> web.Response:
    """A pushed suite's versions, newest first. One in the operator's files has none."""
    return as_json(
        VersionList(await request[INTAKE].catalogue.versions(request.match_info["suite"]))
    )


async def get_version(request: web.Request) -> web.Response:
    """One version as it was pushed, with its cases and labels."""
    name, number = request.match_info["suite"], request.match_info["version"]
    if not re.fullmatch(r"[0-9]{1,9}", number):
        raise NotFound(f"A version is a number from 1, not {excerpt(number)}.")
    body = await request[INTAKE].catalogue.as_pushed(name, int(number))
    return web.Response(body=body, content_type="application/json")
