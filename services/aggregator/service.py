from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from calibrant.services.aggregator.meters import count_rows, measure_queues
from calibrant.services.aggregator.progress import Progress
from calibrant.services.aggregator.reconciler import TICK_S, Reconciler
from calibrant.services.aggregator.scoring import Scorer
from calibrant.shared.bus.base import Delivery
from calibrant.shared.messages import Batch, Work
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.routing import AGGREGATOR

_PREFETCH = 4
_MEASURE_S = 5


@asynccontextmanager
async def serve(node: Node) -> AsyncIterator[None]:
    scorer = Scorer(node.store)
    progress = Progress(node, scorer)
    if node.only:
        await scorer.begin(node.only)

    async def store_rows(job: Job, message: Batch | Work, _: Delivery) -> None:
        if isinstance(message, Batch):
            rows = message.rows
        else:
            rows = await node.store.work.completed(job.run, message.numbers)
        new = {number: rows[number] for number in await node.store.rows.finish(job.run, rows)}
        scorer.stored(new)
        if node.only is None:  # Nothing scrapes a `calibrant run` process.
            count_rows(node.metrics, job, list(new.values()))
        progress.nudge(job, {job.plan.locate(number)[1] for number in new})

    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        stack.push_async_callback(progress.close)
        await enter(node.consume(AGGREGATOR, Batch | Work, store_rows, _PREFETCH))
        await enter(node.every(TICK_S, Reconciler(node, progress).tick))
        if node.only is None:
            await enter(node.every(_MEASURE_S, partial(measure_queues, node)))
        yield
