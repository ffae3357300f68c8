"""Opens a run's rows a window at a time, so that queues stay short whatever its size."""

from collections.abc import Iterable

from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.routing import dispatch, route
from calibrant.shared.runs import Stage

# Enough rows that no slot idles, plus those in transit between stages. A new run on the same
# target waits behind one window, so this is also what keeps a small run from being stuck.
_ROWS_PER_SLOT = 3
_TRANSIT_S = 0.5
_MOST_IN_TRANSIT = 2048


def count_runners(leases: Iterable[str]) -> int:
    return max(1, sum(name.startswith("runner/") for name in leases))


async def plan_window(node: Node, job: Job, target: int, runners: int) -> bool:
    """Fill the target's window, and say whether any of its rows are still to be stored."""
    to = route(job, Stage.ANSWER, target)
    later = (route(job, stage) for stage in (Stage.GRADE, Stage.JUDGE))
    width = max([to.width, *(each.width for each in later if each.target)])

    def room(pace: float, under_way: int) -> int:
        window = _ROWS_PER_SLOT * width * runners + min(int(pace * _TRANSIT_S), _MOST_IN_TRANSIT)
        # Whole messages only: a runner takes so many messages, however few rows they hold.
        size = to.batch_size(pace / runners)
        return max(window - under_way, 0) // size * size

    opened = await node.store.work.plan(job.run, target, room)
    await dispatch(node, job, Stage.ANSWER, opened.numbers, opened.pace / runners)
    return opened.unfinished
