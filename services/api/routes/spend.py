"""The operation that reads the ledger."""

import msgspec
from aiohttp import web

from calibrant.services.api.routes.exchange import INTAKE, as_json


class SpendQuery(msgspec.Struct, frozen=True):
    month: str = ""


async def get_spend(request: web.Request) -> web.Response:
    """What each team has spent this UTC month, or in the `month` given as 2026-11."""
    return as_json(await request[INTAKE].store.ledger.report(request.query.get("month")))
