"""A scriptable model server on loopback. It runs in its own thread, so sync tests can use it.

    with StubServer(lambda request: f"You said {request.prompt}") as server:
        ...  # point a target at server.base_url, then look at server.requests

A script is a function of the request, or a list whose last entry repeats. It gives text (sent
as a chat completion), a dict (sent as JSON) or a `Reply`. A function may be async.
"""

import asyncio
import inspect
import json
import string
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web

from calibrant.shared.cases import Call
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.providers import open_provider
from calibrant.shared.providers.retries import ask
from calibrant.shared.suite.targets import AnyTarget


@dataclass(frozen=True)
class Request:
    number: int
    at: float
    """On `time.monotonic`."""
    path: str
    headers: Mapping[str, str]
    body: Any
    port: int = 0
    """The client's, which tells its connections apart."""

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


@dataclass(frozen=True)
class Reply:
    """`body` is sent as it is if bytes, and as JSON otherwise."""

    body: Any = b""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    delay_s: float = 0


@dataclass(frozen=True)
class Streamed(Reply):
    """`parts` are bytes to write, or seconds to wait. `then` is `end`, `reset` or `hang`."""

    parts: Sequence[bytes | float] = ()
    then: str = "end"

    async def send(self, http):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(http)
        for part in self.parts:
            await (response.write(part) if isinstance(part, bytes) else asyncio.sleep(part))
        if self.then == "reset":
            http.transport.abort()
        elif self.then == "hang":
            await asyncio.sleep(3600)
        return response


HANG = Reply(delay_s=3600)
RESET = Reply(status=0)


def completion(text="42", *, finish="stop", model="stub-model", usage=None, **message):
    """A chat completion that used 10 tokens in and 5 out, unless `usage` says otherwise."""
    message = {"role": "assistant", "content": text, **message}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "finish_reason": finish, "message": message}],
        "usage": usage or {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }


def embeddings(request):
    """Each text's counts of a to z, at ten tokens a text. Anagrams have a cosine of 1."""
    vectors = [[text.count(c) for c in string.ascii_lowercase] for text in request.body["input"]]
    data = [{"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)]
    usage = dict.fromkeys(("prompt_tokens", "total_tokens"), 10 * len(data))
    return {"object": "list", "data": data, "model": request.body["model"], "usage": usage}


def error(status, message="it went wrong", headers=None, **fields):
    """An error in OpenAI's shape: `error(429, type="insufficient_quota")`."""
    return Reply({"error": {"message": message, **fields}}, status, headers or {})


class StubServer:
    """Answers a POST to any path. `script` may be replaced while it runs."""

    def __init__(self, script=("42",)):
        self.script = script
        self.requests = []
        self.in_flight = 0
        self.most_in_flight = 0

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        port = asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        self.url = f"http://127.0.0.1:{port}"
        self.base_url = f"{self.url}/v1"
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def target(self, **settings):
        """This server as an entry under `targets:` in suite.yaml."""
        return {"kind": "openai", "base_url": self.base_url, "model": "stub-model", **settings}

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/{path:.*}", self._handle)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        return self._runner.addresses[0][1]

    async def _handle(self, http):
        body = await http.json()
        number, port = len(self.requests), http.transport.get_extra_info("peername")[1]
        request = Request(number, time.monotonic(), http.path_qs, http.headers, body, port)
        self.requests.append(request)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            reply = await self._reply_to(request)
            await asyncio.sleep(reply.delay_s)
        finally:
            self.in_flight -= 1
        if isinstance(reply, Streamed):
            return await reply.send(http)
        if reply is RESET:
            http.transport.abort()
            return web.Response()
        sent = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        return web.Response(
            body=sent, status=reply.status, headers=reply.headers, content_type="application/json"
        )

    async def _reply_to(self, request):
        if callable(self.script):
            reply = self.script(request)
            reply = await reply if inspect.isawaitable(reply) else reply
        else:
            reply = self.script[min(request.number, len(self.script) - 1)]
        if isinstance(reply, str):
            reply = completion(reply, model=request.body.get("model", "stub-model"))
        return reply if isinstance(reply, Reply) else Reply(reply)


class RecordingPacer:
    """Admits everything, or `admits` attempts before a stop. It notes waits instead of waiting."""

    def __init__(self, admits=None):
        self.admits = admits
        self.settled = []
        self.pauses = []

    async def admit(self):
        return self.halted()

    def halted(self):
        return "the run was cancelled" if len(self.settled) == self.admits else None

    async def settle(self, usage, failure):
        self.settled.append((usage, failure))

    async def pause(self, seconds, faults):
        self.pauses.append(seconds)


def call_of(prompt="What is 6 x 7?", **fields):
    defaults = {"id": "c1", "input": prompt, "messages": (ChatMessage("user", prompt),)}
    return Call(**defaults | fields)


@asynccontextmanager
async def asker(settings, folder=Path()):
    """A function that asks the target with these suite.yaml settings."""
    target = msgspec.convert(settings, AnyTarget)
    provider = open_provider(target, folder)

    async def put(call=None, pacer=None):
        return await ask(provider, target, call or call_of(), pacer or RecordingPacer(), lambda: 0)

    try:
        yield put
    finally:
        await provider.close()


async def ask_once(settings, call=None, pacer=None, folder=Path()):
    async with asker(settings, folder) as put:
        return await put(call, pacer)
