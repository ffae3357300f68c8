"""Makes every run end. It compares the store with what should have happened, and does the rest."""

from collections import defaultdict

from calibrant.services.aggregator.progress import Progress
from calibrant.shared.logs import log
from calibrant.shared.pipeline.events import publish
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.planning import count_runners
from calibrant.shared.pipeline.routing import GATE, dispatch, routes
from calibrant.shared.runs import Run, Stage
from calibrant.shared.store.coordination import RECONCILER_LEASE

TICK_S = 1.0
# Behind a backlog a row is probably just waiting. It is sent again only after this long.
_BACKLOG_S = 600


class Reconciler:
    """One aggregator at a time reconciles, by lease. Every step is safe to take twice."""

    def __init__(self, node: Node, progress: Progress) -> None:
        self._node = node
        self._progress = progress
        self._missing: set[str] = set()

    async def tick(self) -> None:
        node, store = self._node, self._node.store
        leases = await store.leases.live()
        if node.only is None:
            self._progress.runners = count_runners(leases)
            if not await store.leases.hold(RECONCILER_LEASE, node.id, node.settings.lease_s):
                return
        missed_before, self._missing = self._missing, set()
        for run in await store.runs.undecided(node.only):
            await node.guarded(self._reconcile(run, set(leases.values()), missed_before))
        if node.only is None:
            for letter in await store.outbox.unsent(older_than_s=node.settings.lease_s / 3):
                await publish(node, letter)

    async def _reconcile(self, run: Run, living: set[str], missed_before: set[str]) -> None:
        job = await self._node.job(run.id, run.revision)
        if run.state == "running":
            await self._evict_dead(job, living, missed_before)
            await self._resend_overdue(job)
            self._progress.nudge(job, set(range(len(job.targets))))
        elif not await self._node.bus.waiting(GATE):
            self._progress.nudge(job, set())

    async def _evict_dead(self, job: Job, living: set[str], missed_before: set[str]) -> None:
        # After a database outage every lease has lapsed. The living get one tick to renew theirs.
        missing = await self._node.store.work.holders(job.run) - living - {self._node.id}
        self._missing |= missing
        if dead := missing & missed_before:
            log.warning("workers died", run=job.run.id, workers=sorted(dead))
            await self._node.store.work.evict(job.run, dead)

    async def _resend_overdue(self, job: Job) -> None:
        node, now = self._node, self._node.store.database.clock()
        entries = await node.store.work.unheld(job.run, now - node.settings.lease_s)
        queues = {stage: routes(job, stage) for stage in {entry.stage for entry in entries}}
        names = {to.queue for its_routes in queues.values() for to in its_routes}
        backlog = {name: await node.bus.waiting(name) for name in names}
        overdue: defaultdict[Stage, list[int]] = defaultdict(list)
        for entry in entries:
            to = queues[entry.stage][job.plan.locate(entry.number)[1]]
            if not backlog[to.queue] or entry.sent_at < now - _BACKLOG_S:
                overdue[entry.stage].append(entry.number)
        for stage, numbers in overdue.items():
            log.info("rows sent again", run=job.run.id, stage=stage.name.lower(), rows=len(numbers))
            node.metrics.resent.labels(stage.name.lower()).inc(len(numbers))
            await node.store.work.mark_sent(job.run, numbers)
            await dispatch(node, job, stage, sorted(numbers))
