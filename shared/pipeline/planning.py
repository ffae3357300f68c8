"""Opens a run's rows a window at a time, so that queues stay short whatever its size."""

from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.routing import dispatch, route
from calibrant.shared.runs import Stage

# Enough rows that no slot idles, plus those in transit between stages. A new run on the same
# target waits behind one window, so this is also what keeps a small run from being stuck.
_ROWS_PER_SLOT = 3
_TRANSIT_S = 0.5
_MOST_IN_TRANSIT = 2048


async def plan_window(node: Node, job: Job, target: int, runners: int = 1) -> int:
    """Fill the target's window, and say how many rows that took."""
    width = route(job, Stage.ANSWER, target).width
    if job.judge:
        width = max(width, route(job, Stage.JUDGE).width)

    def window(pace: float) -> int:
        return _ROWS_PER_SLOT * width * runners + min(int(pace * _TRANSIT_S), _MOST_IN_TRANSIT)

    numbers, pace = await node.store.work.plan(job.run, target, window)
    await dispatch(node, job, Stage.ANSWER, numbers, pace)
    return len(numbers)
