import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from calibrant.services.grader.sandbox import Sandbox
from calibrant.shared.bus.base import Delivery
from calibrant.shared.checks.base import erred
from calibrant.shared.checks.grading import Called
from calibrant.shared.messages import Batch, Work
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.routing import GRADER
from calibrant.shared.pipeline.worker import Worker, send_rows, together
from calibrant.shared.rows import ANSWERED, CheckResult, Row, Score
from calibrant.shared.runs import Stage
from calibrant.shared.store.work import Task

_PREFETCH = 8
_TURN_S = 0.004


@asynccontextmanager
async def serve(node: Node) -> AsyncIterator[None]:
    grader = Grader(node)
    try:
        async with node.consume(GRADER, Batch | Work, grader.handle, _PREFETCH):
            yield
    finally:
        await grader.sandbox.close()


class Grader(Worker):
    stage = Stage.GRADE

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.sandbox = Sandbox()

    async def handle(self, job: Job, message: Batch | Work, delivery: Delivery) -> None:
        if isinstance(message, Work):
            await self.take(job, message.numbers)
        elif job.judge or delivery.redelivered:
            await self.take(job, list(message.rows))
        else:
            # Grading again costs nothing, so rows on their first way through need no claim.
            positions = {number: job.plan.locate(number)[0] for number in message.rows}
            cases = await self.node.store.content.cases(job.snapshot, positions.values())
            tasks = [Task(n, cases[positions[n]], row) for n, row in message.rows.items()]
            await send_rows(self.node, job, Stage.STORE, await self._grade(job, tasks))

    async def work(self, job: Job, tasks: list[Task]) -> None:
        graded = await self._grade(job, tasks)
        await together(self.finish(job, number, row) for number, row in graded.items())

    def abandoned(self, job: Job, task: Task, reason: str) -> Row:
        return _graded(job, task, dict.fromkeys(job.grading.result_names(task.case), erred(reason)))

    async def _grade(self, job: Job, tasks: list[Task]) -> dict[int, Row]:
        called = await self._call_functions(job, tasks)
        graded = {}
        turn_ends = time.monotonic() + _TURN_S
        for task in tasks:
            checks = job.grading.grade(task.case, task.answered, called.get(task.number, {}))
            graded[task.number] = _graded(job, task, checks)
            # Long answers must not keep heartbeats, or other services in this process, waiting.
            if time.monotonic() > turn_ends:
                await asyncio.sleep(0)
                turn_ends = time.monotonic() + _TURN_S
        return graded

    async def _call_functions(self, job: Job, tasks: list[Task]) -> dict[int, Called]:
        running = {
            task.number: self.sandbox.run(job.snapshot.folder, functions, task.case, task.answered)
            for task in tasks
            if task.answered.status in ANSWERED and (functions := job.grading.functions(task.case))
        }
        return dict(zip(running, await asyncio.gather(*running.values()), strict=True))


def _graded(job: Job, task: Task, checks: dict[str, CheckResult]) -> Row:
    row = task.answered
    if job.judge and row.status not in ANSWERED:
        unsent = Score(None, f"not sent to the judge: the row's status is {row.status}")
        return replace(row, checks=checks, judge=dict.fromkeys(job.judge.dimensions, unsent))
    return replace(row, checks=checks)
