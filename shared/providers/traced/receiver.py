"""Takes OTLP/HTTP exports, on a thread of its own, and keeps only the spans that were asked for."""

import os
import socket
import threading

from aiohttp import web

from calibrant.shared.errors import BadInput
from calibrant.shared.providers.base import LARGEST_REPLY, CallFailed
from calibrant.shared.providers.threads import side_loop
from calibrant.shared.providers.traced.inbox import OPEN
from calibrant.shared.traces.otlp import Export, from_json, from_protobuf
from calibrant.shared.traces.replies import JSON, MEDIA, PATH, accepted

_NOT_ASKED_FOR = "No attempt under way in this runner has that trace id."

_ports: dict[tuple[str, int], int] = {}
_starting = threading.Lock()
os.register_at_fork(after_in_child=_ports.clear)


def listen(host: str, port: int) -> int:
    """The port. It stays open for as long as the process, since exporters keep their address."""
    with _starting:
        if (host, port) not in _ports:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            try:
                listener = socket.create_server((host, port), family=family, backlog=1024)
            except OSError as error:
                why = (
                    os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
                )
                message = (
                    f"cannot listen for spans on {host}:{port}: {why}. "
                    "`traces.listen` must be an address of this machine that no other process has"
                )
                raise CallFailed("fatal", message) from None
            side_loop("<traces>").start(_serve(listener))
            _ports[host, port] = listener.getsockname()[1]
        return _ports[host, port]


async def _serve(listener: socket.socket) -> None:
    app = web.Application(client_max_size=LARGEST_REPLY)
    app.router.add_post(PATH, _receive)
    app.router.add_post("/{trace}" + PATH, _receive)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.SockSite(runner, listener, backlog=1024).start()


async def _receive(request: web.Request) -> web.Response:
    """At an attempt's own path every span is that attempt's, whatever its trace id."""
    own = OPEN.get(request.match_info.get("trace", ""))
    if request.match_info and own is None:
        raise web.HTTPNotFound(text=_NOT_ASKED_FOR)
    try:
        export = await _read(request)
    except web.HTTPClientError as refusal:
        # An exporter does not send these again. At the shared path they may have been anyone's.
        if own or refusal.status == web.HTTPRequestEntityTooLarge.status_code:
            for inbox in [own] if own else list(OPEN.values()):
                inbox.lost = f"an export was refused: {refusal.text}"
        raise
    if own and export.invalid:
        own.lost = "some of its spans have no valid id"
    rejected = export.invalid
    for span in export.spans:
        if to := own or OPEN.get(span.trace):
            to.add(span)
        else:
            rejected += 1
    return accepted(request, rejected, _NOT_ASKED_FOR)


async def _read(request: web.Request) -> Export:
    if request.content_type not in MEDIA:
        raise web.HTTPUnsupportedMediaType(text=f"Send {' or '.join(MEDIA)}.")
    try:
        body = await request.read()
        return (from_json if request.content_type == JSON else from_protobuf)(body)
    except (BadInput, web.RequestPayloadError) as error:
        raise web.HTTPBadRequest(text=str(error)) from None
