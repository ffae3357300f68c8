"""What the aggregator counts: rows as they are stored, and the depth of the queues."""

from collections import Counter
from collections.abc import Sequence

from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.routing import AGGREGATOR, DEAD, GATE, GRADER, REQUESTS, routes
from calibrant.shared.rows import Row
from calibrant.shared.runs import Stage
from calibrant.shared.telemetry.metrics import Metrics


def count_rows(metrics: Metrics, job: Job, rows: Sequence[Row]) -> None:
    # A request names its own recordings, and a case its own checks. Neither may mint a label.
    target = {n: "recorded" if n in job.snapshot.recordings else n for n in job.plan.targets}
    declared = {check.label for check in job.suite.checks}
    suite = job.plan.suite

    def check_label(name: str) -> str:
        return name if name in declared or name.rpartition(".")[0] in declared else "other"

    for (name, status), n in Counter((row.target, row.status) for row in rows).items():
        metrics.rows.labels(suite, target[name], status).inc(n)
    checks = Counter((r.target, c, got.outcome) for r in rows for c, got in r.checks.items())
    for (name, check, outcome), n in checks.items():
        metrics.checks.labels(suite, target[name], check_label(check), outcome).inc(n)
    scores = Counter((r.target, d, got.score) for r in rows for d, got in r.judge.items())
    for (name, dimension, score), n in scores.items():
        label = "unscored" if score is None else str(score)
        metrics.scores.labels(suite, target[name], dimension, label).inc(n)


async def measure_queues(node: Node) -> None:
    """Depths are summed by service, which is what a deployment scales."""
    queues = {REQUESTS, GRADER, AGGREGATOR, GATE}
    for run in await node.store.runs.undecided(None):
        job = await node.job(run.id, run.revision)
        queues.update(to.queue for stage in Stage for to in routes(job, stage))
    depths = {"runner": 0, "judge": 0}
    for queue in queues:
        service = queue.partition(".")[0]
        depths[service] = depths.get(service, 0) + await node.bus.waiting(queue)
    for service, depth in depths.items():
        node.metrics.queue_depth.labels(service).set(depth)
    node.metrics.dead_letters.set(await node.bus.waiting(DEAD))
