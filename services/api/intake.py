"""One intake for HTTP and AMQP. Requests choose, operators define."""

import asyncio
import dataclasses
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from calibrant.services.api.access import check_access, refuse_pushed_answers
from calibrant.services.api.answer_parts import with_parts
from calibrant.services.api.crowd import Crowd, Prepared
from calibrant.services.api.decoding import check_amount, read_json
from calibrant.services.api.grants import check_grant
from calibrant.services.api.identity.callers import Caller
from calibrant.services.api.request_answers import was_brought, with_answers
from calibrant.services.api.suites.catalogue import Catalogue
from calibrant.services.api.suites.places import Place
from calibrant.services.api.suites.shared_targets import under_shared_limits, with_shared
from calibrant.shared.errors import BadInput, Conflict, Forbidden, NotFound, Problem
from calibrant.shared.files.problems import excerpt
from calibrant.shared.hashing import digest
from calibrant.shared.logs import log
from calibrant.shared.messages import Listener, RunRequest
from calibrant.shared.operator.model import Limits
from calibrant.shared.pipeline.baselines import Source, from_name, from_run
from calibrant.shared.pipeline.budgets import check_team_budget
from calibrant.shared.pipeline.dry_run import dry_run_of
from calibrant.shared.pipeline.events import publish
from calibrant.shared.pipeline.narrowing import EarlierRun, narrowed, stored_run
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.planning import plan_window
from calibrant.shared.pipeline.requests import check_baseline, convert, no_such_baseline
from calibrant.shared.pipeline.run_setup import Options, new_run, pin, plan_of, read_judge_files
from calibrant.shared.runs import Plan, Run, RunStatus
from calibrant.shared.scorecard.dry_run import DryRun
from calibrant.shared.store import Store
from calibrant.shared.store.runs import LATEST
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.variants import target_names

_MOST_TARGETS = 100


@dataclasses.dataclass(frozen=True)
class Intake:
    """The server as one caller has it. `store` and `catalogue` hold only what is theirs."""

    node: Node
    caller: Caller
    store: Store
    catalogue: Catalogue
    limits: Limits
    crowd: Crowd
    cache: bool | None = None
    """In place of the suite's `cache`."""

    async def submit(self, body: bytes, listener: Listener | None = None) -> tuple[Run, bool]:
        """The run that the request names, and whether it is new. Raises `BadInput` with why not.

        It may be cut short at any point: once a run is stored, the reconciler does the rest.
        """
        request = await _read(body)
        if earlier := await self.store.runs.requested(self.caller.name, request.request_id):
            return await self._start(request, earlier.plan, listener)
        async with self._planned(request) as plan:
            return await self._start(request, plan, listener)

    async def check(self, body: bytes) -> DryRun:
        """Whatever refuses a request belongs in `_planned`, so that callers learn of it here."""
        async with self._planned(await _read(body)) as plan:
            return await self.dry_run(plan)

    async def dry_run(self, plan: Plan, resumed: Run | None = None) -> DryRun:
        only_by = None if "read" in self.caller.scopes else self.caller.name
        return await dry_run_of(self.store, plan, resumed, only_by)

    @asynccontextmanager
    async def _planned(self, request: RunRequest) -> AsyncIterator[Plan]:
        """Lasts for the request's turn."""
        place, targets = self.catalogue.place(request.suite), request.targets or ()
        prepared = await self.crowd.readings.fresh(
            (self.store.view, place, targets), lambda: self._prepare(place, targets)
        )
        async with self.crowd.turn(place.full_name):
            whole = await with_parts(self.store, self.caller.name, request)
            yield await self._plan(whole, place, prepared)

    async def _start(
        self, request: RunRequest, plan: Plan, listener: Listener | None
    ) -> tuple[Run, bool]:
        node, store, caller = self.node, self.store, self.caller.name
        wanted = new_run(
            plan, store.now(), served=True, caller=caller, request_id=request.request_id
        )
        run, letters = await store.runs.create(wanted, digest(request), listener)
        for letter in letters:
            await publish(node, letter)
        if is_new := run.id == wanted.id:
            log.info(
                "run accepted", run=run.id, suite=plan.full_name, caller=caller, rows=plan.rows
            )
            job = await node.job(run.id, run.revision)
            live = await store.leases.live()
            for target in range(len(plan.targets)):
                await plan_window(node, job, target, live)
        return run, is_new

    async def _prepare(self, place: Place, targets: tuple[str, ...]) -> Prepared:
        own = await self.catalogue.suite(place)
        suite = await asyncio.to_thread(with_shared, self.catalogue.operator, own, targets)
        return Prepared(own, suite, await asyncio.to_thread(read_judge_files, suite))

    async def _plan(self, request: RunRequest, place: Place, prepared: Prepared) -> Plan:
        own, suite, judge_files = prepared
        if request.cases_hash not in (None, suite.cases.hash):
            raise Conflict(f"The server's {request.suite} has other cases than `cases_hash` says.")
        own_measures_only = check_access(request, suite, self.catalogue.access(place))
        if request.targets:
            request = replace(request, targets=target_names(suite.spec, request.targets))
        _refuse_unanswered(request, suite)
        options = replace(_options(request, suite), cache=self.cache)
        if own_measures_only:
            refuse_pushed_answers(suite, options)
        suite = await asyncio.to_thread(with_answers, suite, request)
        guests = tuple(name for name in suite.spec.targets if name not in own.spec.targets)
        suite = dataclasses.replace(suite, guests=guests)
        suite = await narrowed(suite, options, self._earlier)
        plan = place.claim(plan_of(suite, options))
        plan = under_shared_limits(self.catalogue.operator, plan, suite.spec)
        check_grant(suite.spec, plan, guests)
        if plan.rows > (most := self.limits.rows):
            raise BadInput(f"The run would have {plan.rows:,} rows, and the limit is {most:,}.")
        await check_team_budget(self.store, suite.spec, plan, suite.unlisted)
        source = None
        if isinstance(request.baseline, str):
            source = await self.baseline(request.baseline, plan, own_measures_only)
        elif request.baseline:
            # Only the store can say that a baseline has a name.
            source = Source(request.baseline.with_origin(named=None, instead_of=None))
        return await pin(self.store, suite, plan, source, judge_files)

    async def _earlier(self, run_id: str) -> EarlierRun:
        return await stored_run(self.store, await run_named(self.store, run_id))

    async def baseline(self, text: str, plan: Plan, own_measures_only: bool) -> Source:
        store = self.store
        try:
            run = await run_named(store, text)
        except NotFound:
            if source := await from_name(store, plan.full_name, text):
                return source  # Whoever may publish has vouched for it.
            raise no_such_baseline(text) from None
        check_baseline(replace(RunStatus.of(run), suite=run.plan.full_name), plan.full_name)
        if own_measures_only:
            targets = (await store.content.snapshot(run.plan.snapshot)).suite.targets
            if run.outcome != "pass" or any(map(was_brought, targets.values())):
                raise Forbidden("In this lane a baseline must have passed, on no brought answers.")
        return await from_run(store, run)


async def _read(body: bytes) -> RunRequest:
    return await asyncio.to_thread(lambda: convert(read_json(body), RunRequest))


async def run_named(store: Store, run_id: str) -> Run:
    """By its id alone. On a shared server, the latest run is whatever someone else just sent."""
    with suppress(NotFound):
        if run_id != LATEST:
            return await store.runs.get(run_id)
    raise NotFound(f"The server has no run with the id {excerpt(run_id)}.")


def _refuse_unanswered(request: RunRequest, suite: LoadedSuite) -> None:
    """A gate with no `targets` holds for all that ran, so it would not miss one kept local."""
    gate, is_whole = suite.spec.gate, request.targets is None and not request.answers
    if is_whole and suite.kept_local and not (gate and gate.targets):
        message = f"the push kept {', '.join(suite.kept_local)} local, and no answers were brought"
        remedy = "Call `run --server` in the suite's folder, or name the `targets` to run."
        raise BadInput(Problem(message, field="targets", remedy=remedy))


def _options(request: RunRequest, suite: LoadedSuite) -> Options:
    named = request.targets
    if named is None:
        named = () if request.answers else tuple(suite.spec.targets)
    targets = (*named, *request.answers)
    if not targets:
        raise BadInput("The request has no target to run. Name `targets`, or bring `answers`.")
    if len(targets) > _MOST_TARGETS:
        raise BadInput(
            f"The run would have {len(targets):,} targets; the limit is {_MOST_TARGETS}."
        )
    check_amount(request.budget_usd, "budget_usd")
    budgets = [usd for usd in (request.budget_usd, suite.spec.budget_usd) if usd is not None]
    return replace(choices_of(request), targets=targets, budget_usd=min(budgets, default=None))


def choices_of(request: RunRequest) -> Options:
    return Options(
        targets=request.targets or (),
        cases=request.cases,
        tags=request.tags,
        failed=request.failed,
        sample=request.sample,
        seed=request.seed,
        stop_early=request.stop_early,
        limit=request.limit,
        repeats=request.repeats,
        judge=request.judge,
        lane=request.lane,
        subject=request.subject,
    )
