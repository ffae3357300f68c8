"""Targets and judge models as one process calls them: paced, measured, and shared among runs."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from decimal import Decimal
from pathlib import Path
from weakref import WeakSet

from calibrant.shared.cases import Call
from calibrant.shared.grants import Grant
from calibrant.shared.logs import log
from calibrant.shared.pipeline.file_shares import Share, client_key
from calibrant.shared.pipeline.hold import Hold
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node, Stopping
from calibrant.shared.pipeline.pacing import RateLimit, Throttle, wait
from calibrant.shared.pipeline.slots import Slots, Step
from calibrant.shared.providers import open_provider
from calibrant.shared.providers.base import CallFailed, Provider
from calibrant.shared.providers.retries import ask
from calibrant.shared.rows import NO_FAULTS, UNCOVERED, Answer, Faults, Usage
from calibrant.shared.spend import Purchase
from calibrant.shared.suite.targets import ChatTarget, PythonTarget, Target
from calibrant.shared.telemetry.metrics import CallMeter, Role
from calibrant.shared.usage import why_unpriced

_STOPPING = "the process is stopping"
_STUCK = "every call that `concurrency` allows has timed out and is still running"
# An agent that is merely slow is waited for: so many of its time limits, and at least so long.
_STUCK_AFTER_TIMEOUTS = 5
_STUCK_AFTER_S = 10
_KEPT_OF_A_FATAL_CALL = (
    *("tool_calls", "messages", "given_messages", "contexts", "state"),
    *("usage", "cache_write_1h", "cost_usd", "unpriced"),
)

OnRetry = Callable[[Faults], Awaitable[None]]
"""Is told a call's faults so far, before each further attempt."""


class TargetClient:
    def __init__(
        self,
        node: Node,
        key: str,
        limits_key: str,
        target: Target,
        folder: Path,
        grant: Grant,
        meter: CallMeter | None,
        role: Role,
    ) -> None:
        self.node = node
        self.key = key
        self.target = target
        self._slots = Slots(target.concurrency)
        self.throttle = Throttle(target.concurrency)
        limited = target.requests_per_minute or target.tokens_per_minute
        self.rate_limit = RateLimit(node.store.paces, limits_key, target) if limited else None
        self.line = asyncio.Lock()
        self._folder = folder
        self._grant = grant
        self._meter = meter
        self._role = role
        self._provider: Provider | None = None
        self._jobs: WeakSet[Job] = WeakSet()

    def share_limits(self, other: "TargetClient") -> None:
        self._slots, self.throttle = other._slots, other.throttle
        self.rate_limit, self.line = other.rate_limit, other.line

    async def run(self, job: Job, steps: Sequence[Step], stopped: str | None) -> None:
        """A step is a call and the storing of its result. Its slot bounds what a crash loses.

        The rows of a stopped run make no call, so they need not queue behind those that do.
        """
        slots = Slots(len(steps)) if stopped else self._slots
        await slots.run(steps, job.plan.team or "", last=bool(job.plan.monitor))

    async def ask(
        self, job: Job, name: str, call: Call, hold: Hold, on_retry: OnRetry | None = None
    ) -> Answer:
        """A failure that no call would escape stops `name` for the run, on every replica."""
        if reason := job.why_stopped(name):
            return Answer(status="cancelled", error=reason, attempts=0)
        fatal, model = None, self.target.model or name

        def bill(usd: Decimal | None) -> None:
            hold.task.bought.append(Purchase(self._role, model, usd))

        try:
            provider = self._provider_for(job)
            pacer = _Pacer(self, call, job, name, hold, on_retry)
            answer = await ask(provider, self.target, call, pacer, bill=bill)
        except CallFailed as failure:
            fatal, paid, faults = str(failure), failure.reported, failure.faults or NO_FAULTS
            answer = Answer(
                status="error",
                error=fatal,
                faults=faults,
                **{field: getattr(paid, field) for field in _KEPT_OF_A_FATAL_CALL},
            )
        if self._meter:
            self._meter.observe(answer)
        if (
            answer.cost_usd is None
            and not fatal
            and (unknown := await self.node.budgets.if_cost_unknown(job, self.target))
        ):
            if why := why_unpriced(answer):
                fatal = f"{unknown} ({why})"
            elif answer.status not in UNCOVERED:
                fatal = unknown
        if answer.error == _STUCK:
            fatal = _STUCK
        if fatal and name not in job.stopped_targets:
            job.stopped_targets[name] = fatal
            log.error("target stopped", run=job.run.id, target=name, reason=fatal)
            await self.node.store.runs.stop_target(job.run, name, fatal)
        return answer

    def _provider_for(self, job: Job) -> Provider:
        """A Python agent is looked up for each run, since its code may have been edited."""
        target, callables = self.target, self.node.callables
        is_imported = isinstance(target, PythonTarget) and target.function not in callables
        if is_imported and job not in self._jobs:
            if job.stale_code:
                raise CallFailed("fatal", job.stale_code)
            self._jobs.add(job)
            self._provider = None
        if self._provider is None:
            overdue, grant = self.throttle.overdue, self._grant
            self._provider = open_provider(target, self._folder, overdue, callables, grant)
        return self._provider

    @property
    def stuck(self) -> bool:
        patience_s = max(_STUCK_AFTER_TIMEOUTS * self.target.timeout_s, _STUCK_AFTER_S)
        return self.throttle.stuck_s > patience_s

    async def close(self) -> None:
        if self._provider:
            await self._provider.close()


class TargetClients:
    def __init__(self, node: Node, role: Role) -> None:
        self._node = node
        self._role: Role = role
        self._open: dict[tuple[str, Grant, bool], TargetClient] = {}
        self._first_under: dict[str, TargetClient] = {}

    def get(self, job: Job, name: str, target: Target) -> TargetClient:
        # Teams that run one suite share its limits, but a client has one team's variables.
        key, grant = client_key(job, self._role, name, target), job.grant_of(target)
        which = key, grant, job.is_shared(name)
        if which not in self._open:
            meter = None
            if not self._node.only:  # Nothing scrapes a `calibrant run` process.
                streams = isinstance(target, ChatTarget) and target.stream
                meter = CallMeter(self._node.metrics, name, self._role, streams=streams)
            limits = f"{self._role}.{job.limits_key(name, target)}"
            client = TargetClient(
                self._node, key, limits, target, job.folder, grant, meter, self._role
            )
            self._open[which] = client
            client.share_limits(self._first_under.setdefault(limits, client))
        return self._open[which]

    async def close(self) -> None:
        for client in self._open.values():
            await client.close()


class _Pacer:
    """Admits the attempts of one call."""

    __slots__ = (
        "_call",
        "_cap",
        "_charged",
        "_client",
        "_hold",
        "_job",
        "_name",
        "_on_retry",
        "_share",
        "_stuck",
    )
    _share: Share

    def __init__(
        self,
        client: TargetClient,
        call: Call,
        job: Job,
        name: str,
        hold: Hold,
        on_retry: OnRetry | None,
    ) -> None:
        self._client = client
        self._cap = client.node.call_cap
        self._call = call
        self._job = job
        self._name = name
        self._hold = hold
        self._on_retry = on_retry
        self._charged = 0.0
        self._stuck = False

    def halted(self) -> str | None:
        if self._client.node.stopping:
            return _STOPPING
        # Remembered, because a halted call has been let past the waits that limit calls.
        self._stuck = self._stuck or self._client.stuck
        return self._job.why_stopped(self._name) or (_STUCK if self._stuck else None)

    async def admit(self) -> str | None:
        client, budgets = self._client, self._client.node.budgets
        # Or a row's retries and fallbacks would add to what no budget has yet seen.
        if self._hold.task.bought:
            await budgets.charge(self._job, self._hold.task)
        await client.throttle.enter(self.halted)
        self._share = client.node.files.share(self._job, client.key, client.target)
        await self._share.enter()
        try:
            if client.rate_limit:
                await self._wait_for_turn(client.rate_limit)
            elif self._cap:
                await self._cap.acquire()
            await budgets.before_buying(self._job, client.target)
            # Last, since any of the waits above may outlast the lease.
            await self._hold.confirm(self.halted)
        except Exception:
            self._leave()
            raise
        if reason := self.halted():
            self._leave()
            if reason is _STOPPING:
                raise Stopping
        return reason

    async def settle(self, usage: Usage | None, failure: CallFailed | None) -> None:
        client = self._client
        if failure is None:
            client.throttle.speed_up()
        elif failure.kind == "throttled":
            client.throttle.slow_down(failure.wait_s)
        self._leave()
        if client.rate_limit:
            await client.rate_limit.settle(self._charged, usage)

    async def pause(self, seconds: float, faults: Faults) -> None:
        if self._on_retry:
            await self._on_retry(faults)
        await wait(seconds, self.halted)

    async def _wait_for_turn(self, rate_limit: RateLimit) -> None:
        """One call at a time waits, so a limited target takes one place of the cap."""
        async with self._client.line:
            if self._cap:
                await self._cap.acquire()
            self._charged = await rate_limit.turn(self._call, self.halted)
            await wait(self._client.throttle.pause_s, self.halted)

    def _leave(self) -> None:
        self._client.throttle.leave()
        self._share.leave()
        if self._cap:
            self._cap.release()
