"""The API and the five workers in the test's own process, on the memory bus and SQLite."""

import asyncio
import json
import time
import uuid
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web

from calibrant.client import Client
from calibrant.services.api.service import serve
from calibrant.services.engine.workers import WORKERS, working
from calibrant.shared.bus.base import Delivery
from calibrant.shared.bus.memory import MemoryBus
from calibrant.shared.messages import Listener
from calibrant.shared.pipeline.node import Node
from calibrant.shared.settings import Settings
from calibrant.shared.store import Store
from calibrant.shared.store.coordination import ALL_SERVICES_LEASE
from calibrant.shared.telemetry.probes import probe_routes
from tests.support.servers import eventually

SCOPES = {"reader": "read", "ci": "submit", "other": "submit", "root": "admin"}
SCOPES |= {"ann": "label", "bo": "label"}


def tokens(monkeypatch):
    """The operator's `tokens:`. Each token's value is `secret-` and its name."""
    for name in SCOPES:
        monkeypatch.setenv(f"TOKEN_{name}", f"secret-{name}")
    return [{"name": n, "token_env": f"TOKEN_{n}", "scopes": [s]} for n, s in SCOPES.items()]


def answers(count, output="42", **fields):
    return [{"case": f"c{n}", "output": output, **fields} for n in range(count)]


class HeardBus(MemoryBus):
    """Keeps what a broker would pass on to subscribers and requesters."""

    def __init__(self):
        super().__init__()
        self.events, self.replies = [], []

    async def announce(self, topic, body):
        self.events.append(json.loads(body))

    async def reply(self, listener, body):
        self.replies.append(json.loads(body))


class Api:
    def __init__(self, node, app, url, session):
        self.node, self.app, self.url, self.session = node, app, url, session

    def client(self, token=None, **options):
        return Client(self.url, token and f"secret-{token}", **options)

    async def call(self, method, path, body=None, token=None, headers=(), **options):
        """The status, and the body: decoded if it is JSON."""
        headers = ({"Authorization": f"Bearer secret-{token}"} if token else {}) | dict(headers)
        if body is not None:
            options["data"] = body if isinstance(body, bytes) else json.dumps(body).encode()
            headers.setdefault("Content-Type", "application/json")
        async with self.session.request(method, self.url + path, headers=headers, **options) as got:
            is_json = got.content_type == "application/json"
            return got.status, await (got.json() if is_json else got.text())

    async def submit(self, token=None, **fields):
        return await self.call("POST", "/v1/runs", request(**fields), token)

    async def decide(self, token=None, **fields):
        status, run = await self.submit(token, **fields)
        assert status == 202, run
        async with self.client(token) as client:
            return await client.wait(run["run"])

    async def publish(self, body, user=None, reply_to="replies"):
        """Deliver a request as the broker would, and give the first event that it causes."""
        bus, before = self.node.bus, len(self.node.bus.events)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        bus._queues["requests"].put(Delivery(body=body, user=user, listener=Listener(reply_to)), 0)

        def answered():
            return [e for e in bus.events[before:] if e["type"] != "run.decided"]

        await eventually(answered)
        return answered()[0]

    def metric(self, name, **labels):
        return self.node.metrics.registry.get_sample_value(f"calibrant_{name}", labels)


def request(**fields):
    return {"request_id": uuid.uuid4().hex, "suite": "example", **fields}


@asynccontextmanager
async def serving(folder, *suites, workers=WORKERS, database_url=None, clock=time.time, **sections):
    config = folder / "operator.yaml"
    config.write_text(json.dumps({"suites": [str(suite) for suite in suites], **sections}))
    async with AsyncExitStack() as stack:
        url = database_url or f"sqlite:///{folder}/served.db"
        store = await Store.open(url, patience_s=float("inf"), clock=clock)
        stack.push_async_callback(store.close)
        node = Node(Settings(config=str(config), lease_s=2), store, HeardBus())
        app = await stack.enter_async_context(serve(node, "127.0.0.1"))
        app.add_routes(probe_routes(node.metrics.registry, node.unready))
        runner = web.AppRunner(app, shutdown_timeout=1, handler_cancellation=True)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        await stack.enter_async_context(node.alive(ALL_SERVICES_LEASE + node.id))
        await stack.enter_async_context(working(node, workers))
        session = await stack.enter_async_context(aiohttp.ClientSession())
        yield Api(node, app, f"http://127.0.0.1:{runner.addresses[0][1]}", session)


class Relay:
    """Passes loopback connections on to a test's server. It can end TLS, and be cut."""

    def __init__(self, url, tls=None, greet=None):
        address = urlsplit(url)
        self._to, self._tls, self._greet = (address.hostname, address.port), tls, greet
        self._url = url
        self._writers = set()
        self.open = True

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0, ssl=self._tls)
        self.port = self._server.sockets[0].getsockname()[1]
        self.url = self._url.replace("{}:{}".format(*self._to), f"127.0.0.1:{self.port}")
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()

    def cut(self):
        while self._writers:
            # Python 3.11.2 cannot abort a TLS transport that was closed twice.
            if not (transport := self._writers.pop().transport).is_closing():
                transport.abort()

    async def _relay(self, reader, writer):
        try:
            if self.open:
                if self._greet:
                    await self._greet(reader, writer)
                far_reader, far_writer = await asyncio.open_connection(*self._to)
                self._writers |= {writer, far_writer}
                await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
        except (OSError, asyncio.IncompleteReadError):
            pass
        finally:
            writer.close()


async def _copy(reader, writer):
    try:
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
            await writer.drain()
    finally:
        writer.close()
