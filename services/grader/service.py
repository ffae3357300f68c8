from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from calibrant.shared.bus.base import Delivery
from calibrant.shared.checks.base import erred
from calibrant.shared.messages import Batch, Work
from calibrant.shared.pipeline.graders import Graders
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.routing import GRADER
from calibrant.shared.pipeline.worker import Worker, send_rows, together
from calibrant.shared.rows import ANSWERED, CheckResult, Row, Score
from calibrant.shared.runs import Stage
from calibrant.shared.store.work import Task

_PREFETCH = 8


@asynccontextmanager
async def serve(node: Node) -> AsyncIterator[None]:
    grader = Grader(node)
    try:
        async with node.consume(GRADER, Batch | Work, grader.handle, _PREFETCH):
            yield
    finally:
        await grader.graders.close()


class Grader(Worker):
    stage = Stage.GRADE

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.graders = Graders()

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
        answers = [(task.case, task.answered) for task in tasks]
        results = await self.graders.grade(job.snapshot.folder, job.suite.checks, answers)
        return {
            task.number: _graded(job, task, checks)
            for task, checks in zip(tasks, results, strict=True)
        }


def _graded(job: Job, task: Task, checks: dict[str, CheckResult]) -> Row:
    row = replace(task.answered, graded_by=job.graded_by)
    if job.judge and row.status not in ANSWERED:
        unsent = Score(None, f"not sent to the judge: the row's status is {row.status}")
        return replace(row, checks=checks, judge=dict.fromkeys(job.judge.dimensions, unsent))
    return replace(row, checks=checks)
