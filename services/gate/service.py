from contextlib import AbstractAsyncContextManager
from functools import partial

from calibrant.shared.bus.base import Delivery
from calibrant.shared.checks.masked import is_withheld_pass
from calibrant.shared.drift.measuring import measure_window
from calibrant.shared.drift.watching import Alarm
from calibrant.shared.gate.decide import decide
from calibrant.shared.gate.monitored import window_verdict
from calibrant.shared.logs import log
from calibrant.shared.messages import Scored, type_of
from calibrant.shared.pipeline.events import publish
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.routing import GATE

_PREFETCH = 4


def serve(node: Node) -> AbstractAsyncContextManager[None]:
    return node.consume(GATE, Scored, partial(_decide, node), _PREFETCH)


async def _decide(node: Node, job: Job, _message: Scored, _delivery: Delivery) -> None:
    scorecard = await node.store.results.scorecard(job.run)
    if scorecard is None:
        return
    if window := job.plan.monitor:
        verdict = window_verdict(job.snapshot, window, scorecard)
        withheld = await _withheld_passes(node, job) if window.masked else ()
        rates = measure_window(job.snapshot, window, scorecard, withheld)
        letters = await node.store.results.put_window(job.run, verdict, rates)
    else:
        verdict = decide(job.snapshot, job.plan.lane, scorecard)
        letter = await node.store.results.put_verdict(job.run, verdict)
        letters = [letter] if letter else None
    if not letters:
        return
    if job.plan.evaluates:
        node.metrics.verdicts.labels(job.plan.full_name, verdict.lane, verdict.verdict).inc()
    about = log.bind(run=job.run.id, suite=job.plan.full_name, lane=verdict.lane)
    about.info("run decided", verdict=verdict.verdict, reasons=[r.code for r in verdict.reasons])
    for advisory in verdict.advisories:
        about.warning(
            "advisory", code=advisory.code, dimension=advisory.dimension, detail=advisory.detail
        )
    for letter in letters:
        if isinstance(event := letter.event, Alarm):
            about.warning(type_of(event), monitor=event.monitor, measure=event.measure)
        await publish(node, letter)
    node.decided.set()


async def _withheld_passes(node: Node, job: Job) -> list[str]:
    return [
        name
        async for row in node.store.rows.stream(job.run)
        for name, result in row.checks.items()
        if is_withheld_pass(result)
    ]
