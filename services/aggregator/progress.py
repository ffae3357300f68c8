"""Moving a run on: its next windows while it has rows left, and then its scorecard."""

import asyncio
from collections.abc import Collection

import msgspec

from calibrant.services.aggregator.early_stop import look
from calibrant.services.aggregator.fleet import read_fleet
from calibrant.services.aggregator.scoring import Scorer
from calibrant.shared.logs import log
from calibrant.shared.messages import Scored
from calibrant.shared.pipeline.estimates import estimates_of
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.planning import plan_window
from calibrant.shared.pipeline.routing import GATE
from calibrant.shared.scorecard.estimates import with_estimates


class Progress:
    """Works in the background, so that storing rows never waits for room in a runner's queue."""

    def __init__(self, node: Node, scorer: Scorer) -> None:
        self._node = node
        self._scorer = scorer
        self.leases: Collection[str] = ()
        """Those that are live, by which windows are sized."""
        self._wanted: dict[Job, set[int]] = {}
        self._tasks: dict[Job, asyncio.Task[None]] = {}

    def nudge(self, job: Job, targets: set[int]) -> None:
        """Nudges that come while the run is being moved on are answered together afterwards."""
        self._wanted.setdefault(job, set()).update(targets)
        if job not in self._tasks:
            self._tasks[job] = asyncio.create_task(self._keep_up(job))

    async def close(self) -> None:
        """Whatever is cut short here, the next reconciler does."""
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _keep_up(self, job: Job) -> None:
        while job in self._wanted:
            await self._node.guarded(self._move_on(job, self._wanted.pop(job)))
        del self._tasks[job]

    async def _move_on(self, job: Job, targets: set[int]) -> None:
        if job.plan.looks:
            await look(self._node.store, job)
            targets = set(range(len(job.plan.targets)))
        going = [await plan_window(self._node, job, t, self.leases) for t in sorted(targets)]
        if any(going):
            await self._scorer.read_ahead()
            return
        run = await self._node.store.runs.get(job.run.id)
        if run.done < run.plan.rows or run.state == "decided":
            return
        if run.state == "running":
            scorecard = await self._scorer.scorecard(run, job.snapshot)
            if (samples := job.snapshot.samples) and not run.plan.stopped_early:
                found = await estimates_of(self._node.store, run, job.snapshot, samples)
                scorecard = with_estimates(scorecard, found)
            if url := self._node.settings.prometheus_url:
                fleet = await read_fleet(url, self._node.settings.installation, job)
                scorecard = msgspec.structs.replace(scorecard, fleet=fleet)
            await self._node.store.results.put_scorecard(run, scorecard)
            log.info("run scored", run=run.id, rows=run.done)
        scored = Scored(run=run.id, revision=run.revision)
        await self._node.bus.send(GATE, msgspec.json.encode(scored))
