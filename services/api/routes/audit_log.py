"""The operation of the HTTP API that reads the audit log."""

from aiohttp import web

from calibrant.services.api.decoding import read_query
from calibrant.services.api.routes.exchange import INTAKE, as_json
from calibrant.shared.audit_entries import AuditQuery


async def get_audit_log(request: web.Request) -> web.Response:
    """Who did what and when, newest first."""
    wanted = read_query(request.query, AuditQuery)
    return as_json(await request[INTAKE].store.audit_log.page(wanted))
