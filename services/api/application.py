"""The aiohttp application: its routes, and what every request passes through."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler

from calibrant.client.bodies import Refused
from calibrant.services.api.identity.callers import Caller, Callers
from calibrant.services.api.identity.sign_in import (
    asks_for_password,
    challenges,
    check_signing_in,
    sign_in_page,
)
from calibrant.services.api.identity.team_choice import choose, team_links
from calibrant.services.api.pages import label, page_routes
from calibrant.services.api.pages.responses import STORE, html
from calibrant.services.api.refusals import (
    IssuerUnavailable,
    OutOfScope,
    TooLarge,
    Unknown,
    as_told,
    for_the_caller,
    record_refusal,
    status_of,
)
from calibrant.services.api.routes.exchange import INTAKE, as_json
from calibrant.services.api.routes.openapi import describe_api
from calibrant.services.api.routes.operations import OPERATIONS
from calibrant.services.api.schemas import SCHEMAS, schema_of
from calibrant.services.api.server import Server
from calibrant.shared.errors import BadInput, Forbidden, Unavailable
from calibrant.shared.report.pages.views import error_page
from calibrant.shared.store import Store
from calibrant.shared.traces import replies as otlp

_PROBES = ("/metrics", "/healthz", "/readyz")
_DOCUMENTS = {"/openapi.json": describe_api} | {
    f"/schemas/{name}": partial(schema_of, name) for name in SCHEMAS
}
_SCOPES = {operation.handler: operation.scopes for operation in OPERATIONS} | {
    route.handler: ("label",) for route in label.ROUTES
}
_SERVER = web.AppKey("server", Server)
_CALLERS = web.AppKey("callers", Callers)
_PAGES = web.AppKey("pages", set[web.AbstractResource | None])
_READING = ("GET", "HEAD")
_PING_S = 1
_HEADER_BYTES = 64 << 10
"""A token that lists many groups, or a sign-in proxy's cookies, is over the usual 8 kB."""


def application(server: Server, callers: Callers) -> web.Application:
    app = web.Application(
        middlewares=[_explain_errors, _guard],
        client_max_size=server.operator.limits.body_bytes,
        handler_args={"max_field_size": _HEADER_BYTES},
    )
    app[_SERVER], app[_CALLERS] = server, callers
    for operation in OPERATIONS:
        app.router.add_route(operation.method, operation.path, operation.handler)
    document = cache(lambda path: _DOCUMENTS[path]())

    async def serve_document(request: web.Request) -> web.Response:
        return as_json(document(request.path))

    app.add_routes(web.get(path, serve_document) for path in _DOCUMENTS)
    app[label.DESK] = label.Desk(lambda request: request[INTAKE].caller.person)
    pages = app.add_routes([*page_routes(), *label.ROUTES])
    app[_PAGES] = {route.resource for route in pages}
    return app


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.path in _PROBES or request.path in _DOCUMENTS:
        return await handler(request)
    by_team = await request.app[_CALLERS].identify(request)
    caller = choose(request, by_team, on_a_page=_is_page(request))
    intake = request.app[_SERVER].intake(caller)
    request[INTAKE], request[STORE] = intake, intake.store
    async with _while_answering(intake.store, intake.limits.wait_s), _recording_refusal(request):
        # An export is in no audit log, and must not use the database outside its own lane.
        if request.method not in _READING and request.path != otlp.PATH:
            await _introduce(request)
        _check_allowed(request, caller)
        return await handler(request)


async def _introduce(request: web.Request) -> None:
    """Before anything that the audit log may tell of."""
    caller = request[INTAKE].caller
    if caller.signed and caller.person:
        await request[STORE].audit_log.introduce(caller.name, caller.person)


@asynccontextmanager
async def _recording_refusal(request: web.Request) -> AsyncIterator[None]:
    """Of a change, or of whatever the caller may not do. A page that is not found is neither."""
    try:
        yield
    except (BadInput, web.HTTPClientError) as error:
        if request.method not in _READING or isinstance(error, Forbidden):
            await _introduce(request)
            intake, asked = request[INTAKE], f"{request.method} {request.path}"
            body = b""
            if request.content.at_eof() and not isinstance(error, TooLarge):
                body = await request.read()
            causes = intake.catalogue.tells_causes
            reason = str(as_told(error, causes)) if isinstance(error, BadInput) else error.reason
            await record_refusal(intake.store, intake.caller.name, asked, reason, body)
        raise


def _check_allowed(request: web.Request, caller: Caller) -> None:
    allowed = not caller.scopes.isdisjoint(_scopes(request))
    if _is_page(request):
        check_signing_in(request, allowed=allowed)
    if not allowed and request.path == "/" and "label" in caller.scopes:
        raise web.HTTPSeeOther("/label")
    if not allowed:
        raise OutOfScope(f"This needs a token with the {' or '.join(_scopes(request))} scope.")
    if not request.raw_path.isascii():
        raise BadInput("The URL has characters that are not percent-encoded.")


@asynccontextmanager
async def _while_answering(store: Store, wait_s: float) -> AsyncIterator[None]:
    """Work may take as long as it needs, unless the database stops answering meanwhile."""

    async def watch(deadline: asyncio.Timeout) -> None:
        while True:
            await asyncio.sleep(_PING_S)
            deadline.reschedule(asyncio.get_running_loop().time() + wait_s)
            with suppress(Unavailable):
                await store.ping()
            if deadline.expired():
                return
            deadline.reschedule(None)

    try:
        async with asyncio.timeout(None) as deadline:
            watching = asyncio.create_task(watch(deadline))
            try:
                yield
            finally:
                watching.cancel()
    except TimeoutError:
        raise Unavailable(f"The database has not answered for {wait_s:g} s.") from None


@web.middleware
async def _explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPRedirection:
        raise
    except ConnectionResetError:
        return web.Response()  # The caller has gone, which is no fault of ours.
    except Exception as error:
        response = _explained(request, error)
    if request.writer.output_size and request.transport:
        # Part of a stream has gone out. Only a broken connection tells that it is not all.
        request.transport.abort()
    return response


def _explained(request: web.Request, error: Exception) -> web.Response:
    status, refused, headers = _refusal(request, error)
    if request.path == otlp.PATH:
        response = otlp.failed(request, status, refused.reason)
    elif not _is_page(request) and not _strayed(request):
        response = as_json(refused, status)
    elif isinstance(error, Unknown | OutOfScope) and asks_for_password(request, error):
        response = sign_in_page(request, status, " or ".join(_scopes(request)))
    else:
        page = error_page(HTTPStatus(status).phrase, refused.reason, teams=team_links(request))
        response = html(page, status)
    response.headers.extend(headers)
    return response


def _refusal(request: web.Request, error: Exception) -> tuple[int, Refused, list[tuple[str, str]]]:
    """The status, the body and further headers."""
    if isinstance(error, BadInput):
        error = for_the_caller(error, INTAKE in request and request[INTAKE].catalogue.tells_causes)
        ways = challenges(request, error) if isinstance(error, Unknown) else []
        refused = Refused(str(error), error.problems)
        return status_of(error), refused, [("WWW-Authenticate", way) for way in ways]
    if isinstance(error, web.HTTPException):
        allowed = [("Allow", methods) for methods in error.headers.getall("Allow", ())]
        return error.status, Refused(f"{error.reason}."), allowed
    if isinstance(error, IssuerUnavailable):
        return 503, Refused(str(error)), [("Retry-After", "5")]
    request.app[_SERVER].node.report(error, path=request.path)
    if isinstance(error, Unavailable):
        refused = Refused("The server cannot reach its database or its broker.")
        return 503, refused, [("Retry-After", "5")]
    return 500, Refused("The server failed. Its log says why."), []


def _scopes(request: web.Request) -> Sequence[str]:
    """Any of them will do. A route that the table does not have, such as a page, needs `read`."""
    return _SCOPES.get(request.match_info.handler, ("read",))


def _is_page(request: web.Request) -> bool:
    return request.match_info.route.resource in request.app[_PAGES]


def _strayed(request: web.Request) -> bool:
    """A browser has asked for an address that nothing has."""
    lost = request.match_info.http_exception is not None
    return lost and "text/html" in request.headers.get("Accept", "")
