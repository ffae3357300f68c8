"""Gives each attempt a trace of its own, and waits for its spans."""

import asyncio
import socket
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress

from msgspec.structs import replace
from yarl import URL

from calibrant.shared.cases import Call, Tracing
from calibrant.shared.providers.base import CallFailed, Provider, describe
from calibrant.shared.providers.stopwatch import stop_the_clock
from calibrant.shared.providers.traced.inbox import Inbox, open_inbox
from calibrant.shared.providers.traced.reading import completed, recorded
from calibrant.shared.providers.traced.receiver import listen
from calibrant.shared.providers.traced.watch import WATCH
from calibrant.shared.rows import NO_FAULTS, Answer
from calibrant.shared.suite.targets import CommandTarget, HttpTarget, PythonTarget, Target
from calibrant.shared.suite.traces import Traces
from calibrant.shared.traces.replies import PATH

_POLL_S = 0.02


class TracedAgent:
    def __init__(self, agent: Provider, target: Target, settings: Traces) -> None:
        self._agent = agent
        self._settings = settings
        self._outlives_attempts = isinstance(target, HttpTarget)
        host, port = settings.address
        # A command has exited by then. Only at a fixed port can the services that it called export.
        self._watch_s = 0 if isinstance(target, CommandTarget) and not port else settings.wait_s
        port = listen(host, port)
        host = socket.gethostname() if host in ("0.0.0.0", "::") else host
        self._url = str(URL.build(scheme="http", host=host, port=port))
        self._within: Callable[[Inbox], AbstractContextManager[object]] = nullcontext
        if isinstance(target, PythonTarget):
            with suppress(ImportError):  # With no SDK here, it can still use the endpoint.
                from calibrant.shared.providers.traced.in_process import continuing

                self._within = continuing

    async def attempt(self, call: Call) -> Answer:
        with open_inbox() as inbox:
            url = self._url if self._outlives_attempts else f"{self._url}/{inbox.trace}"
            tracing = Tracing(f"00-{inbox.trace}-{inbox.parent}-01", url + PATH)
            try:
                with self._within(inbox):
                    answer = await self._agent.attempt(replace(call, tracing=tracing))
            except CallFailed as failure:
                # Its calls may have had effects, so what has come by now is kept.
                stop_the_clock()
                if isinstance(traced := await _read(inbox, call, ""), Answer):
                    failure.reported = completed(failure.reported, traced, call)
                    failure.usage = failure.usage or traced.usage
                raise
            stop_the_clock()
            until = time.monotonic() + self._watch_s
            traced = await self._when_whole(inbox, call, answer.output)
            if isinstance(traced, Answer) and (watch := WATCH.get()):
                watch.keep(inbox, until)
        if isinstance(traced, Answer):
            return completed(answer, traced, call)
        # Asking again could repeat the agent's effects, and would seldom bring spans.
        why = f"after waiting {self._settings.wait_s:g} s for spans, {traced}"
        return replace(answer, status="error", error=why, faults=NO_FAULTS)

    async def close(self) -> None:
        await self._agent.close()

    async def _when_whole(self, inbox: Inbox, call: Call, output: str) -> Answer | str:
        answered_at, read_at = time.monotonic(), None
        traced: Answer | str = ""
        while True:
            now, last_at = time.monotonic(), inbox.last_at
            late = now - answered_at >= self._settings.wait_s
            if now - max(last_at, answered_at) >= self._settings.quiet_s:
                if read_at != last_at or inbox.lost:
                    read_at, traced = last_at, await _read(inbox, call, output)
                if inbox.last_at == last_at and (late or inbox.lost or isinstance(traced, Answer)):
                    return traced
            elif last_at - answered_at > self._settings.wait_s:
                return "the trace is incomplete: spans were still coming. Raise `traces.wait_s`"
            await asyncio.sleep(_POLL_S)


async def _read(inbox: Inbox, call: Call, output: str) -> Answer | str:
    """Off the loop that times other calls. A fault in reading is not the agent's crash."""
    try:
        return await asyncio.to_thread(recorded, inbox, call, output)
    except Exception as error:
        return f"the trace cannot be read: {describe(error)}"
