"""Divides the open files that a process may have among the targets that it calls.

A target keeps its share between calls, because its idle connections stay open.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from calibrant.shared.logs import log
from calibrant.shared.pipeline.job import Job
from calibrant.shared.providers.open_files import LIMIT, soft_limit
from calibrant.shared.suite.environment import McpEnvironment
from calibrant.shared.suite.targets import Target, WebTarget
from calibrant.shared.telemetry.metrics import Role

_IDLE_S = 30
"""By then aiohttp has closed a target's idle connections."""
_REVIEW_S = 1
_FILES_OF_A_SERVER = 6
"""Three pipes, the far end of one and a handle on the process, or the sockets of two sessions."""
_SERVERS = "servers."


class Share:
    """Lets `calls` of one target be in flight, or so many of its episodes have an MCP server."""

    def __init__(self, files_a_call: int, wanted: int) -> None:
        self.files_a_call = files_a_call
        self.wanted = wanted
        self.calls = 0
        self._users = 0
        self.used_at = time.monotonic()
        self._places = asyncio.Semaphore(0)

    async def enter(self) -> None:
        self._users += 1
        await self._places.acquire()

    def leave(self) -> None:
        self._users -= 1
        self.used_at = time.monotonic()
        self._places.release()

    def widen(self, calls: int) -> None:
        while self.calls < calls:
            self.calls += 1
            self._places.release()

    @property
    def idle(self) -> bool:
        return not self._users and time.monotonic() - self.used_at > _IDLE_S


class FileShares:
    """`one_run` says that the process will make no other run's calls."""

    def __init__(self, max_calls: int | None, *, one_run: bool) -> None:
        self._max_calls = max_calls
        self._one_run = one_run
        self._shares: dict[str, Share] = {}
        self._reviewed_at = 0.0

    def share(self, job: Job, key: str, target: Target) -> Share:
        """Enter it before anything else is awaited."""
        if key not in self._shares:
            self._add(job, key, target)
            if shortage := self.expect(job):
                log.warning("too few open files", run=job.run.id, detail=shortage)
        share = self._shares[key]
        share.used_at = time.monotonic()
        if share.calls < share.wanted and share.used_at - self._reviewed_at > _REVIEW_S:
            self._forget_idle()
            self._divide()
        return share

    @asynccontextmanager
    async def for_episode(self, job: Job, key: str, target: Target) -> AsyncIterator[None]:
        """Waits for room for the MCP server of an episode of that target, if there is one."""
        if not isinstance(job.suite.environment, McpEnvironment):
            yield
            return
        share = self.share(job, _SERVERS + key, target)
        await share.enter()
        try:
            yield
        finally:
            share.leave()

    def expect(self, job: Job) -> str | None:
        """Give all that the run calls their shares at once, or the first would take everything.

        Says so, if they are too small.
        """
        self._forget_idle()
        added = {key: self._add(job, key, target) for key, target in _clients(job).items()}
        self._divide()
        # A target whose episodes need servers makes no more calls at once than it has servers.
        mine = [share for key, share in added.items() if _SERVERS + key not in added]
        calls, wanted = sum(s.calls for s in mine), sum(s.wanted for s in mine)
        if calls == wanted:
            return None
        return (
            f"The limit of {soft_limit():,} open files cannot be raised, and leaves room for "
            f"{calls:,} calls at once where `concurrency` asks for {wanted:,}. "
            "Raise the hard limit (`ulimit -Hn`) to make them all."
        )

    def close(self) -> None:
        self._shares.clear()
        LIMIT.release(self)

    def _add(self, job: Job, key: str, target: Target) -> Share:
        if key not in self._shares:
            most = (target.concurrency, self._max_calls, self._one_run and job.plan.rows)
            # A socket, or a command's two pipes. A function is taken to need as much as a command.
            files = 1 if isinstance(target, WebTarget) else 2
            files = _FILES_OF_A_SERVER if key.startswith(_SERVERS) else files
            self._shares[key] = Share(files, min(filter(None, most)))
        return self._shares[key]

    def _forget_idle(self) -> None:
        if not self._one_run:
            self._shares = {key: share for key, share in self._shares.items() if not share.idle}

    def _divide(self) -> None:
        """What is free goes to each in proportion to what it lacks. Each may make one call."""
        self._reviewed_at = time.monotonic()
        shares = self._shares.values()
        wanted = sum(share.wanted * share.files_a_call for share in shares)
        held = sum(share.calls * share.files_a_call for share in shares)
        free = max(0, LIMIT.grant(self, wanted) - held)
        for share in shares:
            if lack := share.wanted - share.calls:
                share.widen(max(1, share.calls + lack * free // (wanted - held)))


def client_key(job: Job, role: Role, name: str, target: Target) -> str:
    return f"{role}.{job.key_of(name, target)}"


def _clients(job: Job) -> dict[str, Target]:
    """Everything that the run calls."""
    called: list[tuple[Role, str, Target]] = [
        ("target", name, target)
        for name, target in zip(job.plan.targets, job.targets, strict=True)
        if name not in job.snapshot.recordings
    ]
    has_servers = isinstance(job.suite.environment, McpEnvironment)
    servers = {_SERVERS + client_key(job, *each): each[2] for each in called if has_servers}
    called += [("judge", m.model or m.kind, m) for m in (job.judge.chain if job.judge else ())]
    if called and (user := job.suite.user):
        called.append(("user", user.label, user.model))
    if model := job.suite.embeddings:
        called.append(("embeddings", model.model, model))
    return {client_key(job, role, name, target): target for role, name, target in called} | servers
