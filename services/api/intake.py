"""One intake for HTTP and AMQP. Requests choose, operators define."""

import asyncio
import dataclasses
from collections.abc import Iterator

import msgspec
import structlog

from calibrant.services.api.catalogue import Catalogue
from calibrant.shared.errors import BadInput, Forbidden, Problem
from calibrant.shared.hashing import digest
from calibrant.shared.messages import Listener, RunRequest
from calibrant.shared.operator import Access, Operator
from calibrant.shared.pipeline.events import publish
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.planning import plan_window
from calibrant.shared.pipeline.scoring import baseline_of_run
from calibrant.shared.pipeline.starting import Options, new_run, pin, plan_of
from calibrant.shared.policy.verdict import DEFAULT_LANE
from calibrant.shared.rows import Recorded
from calibrant.shared.runs import Plan, Run
from calibrant.shared.scorecard.baseline import Baseline
from calibrant.shared.spool import Spool
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.recordings import RecordedLine
from calibrant.shared.suite.targets import RecordedTarget

log = structlog.get_logger()

ANONYMOUS = "anonymous"


def read_request(body: bytes) -> RunRequest:
    try:
        return msgspec.json.decode(body, type=RunRequest)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise BadInput(f"The request cannot be read: {error}") from None


class Intake:
    def __init__(self, node: Node, operator: Operator) -> None:
        self._node = node
        self._operator = operator
        self.catalogue = Catalogue(node.store, operator)

    async def submit(
        self, request: RunRequest, caller: str, listener: Listener | None = None
    ) -> tuple[Run, bool]:
        """The run that the request names, and whether it is new. Raises `BadInput` with why not."""
        node = self._node
        earlier = await node.store.runs.requested(caller, request.request_id)
        plan = earlier.plan if earlier else await self._plan(request)
        wanted = new_run(plan, served=True, caller=caller, request_id=request.request_id)
        run, letters = await node.store.runs.create(wanted, digest(request), listener)
        for letter in letters:
            await publish(node, letter)
        if is_new := run.id == wanted.id:
            log.info("run accepted", run=run.id, suite=plan.suite, caller=caller, rows=plan.rows)
            job = await node.job(run.id, run.revision)
            for target in range(len(plan.targets)):
                await plan_window(node, job, target)
        return run, is_new

    async def _plan(self, request: RunRequest) -> Plan:
        suite = await self.catalogue.suite(request.suite)
        _check_access(request, self._operator.access.get(request.suite, Access()))
        own = tuple(suite.spec.targets)
        suite = await asyncio.to_thread(self._with_targets, suite, request)
        named = request.targets
        if named is None:
            named = () if request.answers else own
        if not named and not request.answers:
            raise BadInput("The request has no target to run. Name `targets`, or bring `answers`.")
        budgets = [b for b in (request.budget_usd, suite.spec.budget_usd) if b is not None]
        options = Options(
            targets=(*named, *request.answers),
            limit=request.limit,
            repeats=request.repeats,
            judge=request.judge,
            lane=request.lane,
            subject=request.subject,
            budget_usd=min(budgets, default=None),
        )
        plan = plan_of(suite, options)
        if plan.rows > (most := self._operator.limits.rows):
            raise BadInput(f"The run would have {plan.rows:,} rows, and the limit is {most:,}.")
        return await pin(self._node.store, suite, plan, await self._baseline(request))

    def _with_targets(self, suite: LoadedSuite, request: RunRequest) -> LoadedSuite:
        """The suite, with the operator's targets that the request names and its own answers."""
        shared = {n: t for n, t in self._operator.targets.items() if n in (request.targets or ())}
        brought = {name: RecordedTarget(path="request") for name in request.answers}
        known = {case.id for case in suite.cases} if brought else set()
        recordings = {
            name: Spool(Recorded, _recorded(name, lines, known))
            for name, lines in request.answers.items()
        }
        spec = msgspec.structs.replace(suite.spec, targets=shared | suite.spec.targets | brought)
        return dataclasses.replace(suite, spec=spec, recordings=suite.recordings | recordings)

    async def _baseline(self, request: RunRequest) -> Baseline | None:
        if not isinstance(request.baseline, str):
            return request.baseline
        store = self._node.store
        return await baseline_of_run(store, await store.runs.get(request.baseline))


def _check_access(request: RunRequest, access: Access) -> None:
    lane = request.lane or DEFAULT_LANE
    if access.lanes is not None and lane not in access.lanes:
        raise Forbidden(f"The operator allows only these lanes: {', '.join(access.lanes)}.")
    if request.answers and lane in access.no_brought_answers:
        raise Forbidden(f"The operator does not accept brought answers in the lane {lane}.")


def _recorded(name: str, lines: tuple[RecordedLine, ...], cases: set[str]) -> Iterator[Recorded]:
    seen = set()
    for index, line in enumerate(lines):
        recorded, field = line.recorded(), f"answers.{name}[{index}].case"
        if recorded.case not in cases:
            raise BadInput(Problem(f"the suite has no case {recorded.case!r}", field=field))
        if (key := (recorded.case, recorded.repeat)) in seen:
            raise BadInput(Problem(f"case {recorded.case!r} is answered twice", field=field))
        seen.add(key)
        yield recorded
