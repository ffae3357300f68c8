import asyncio
from collections import defaultdict
from functools import partial

from msgspec.structs import replace

from calibrant.services.grader.embedding import embedding_call, with_embedding
from calibrant.shared.bus.base import Delivery
from calibrant.shared.cases import Call
from calibrant.shared.checks.base import erred
from calibrant.shared.messages import Batch, Work
from calibrant.shared.pipeline.call_worker import CallWorker
from calibrant.shared.pipeline.graders import CheckCode, Graders
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.routing import GRADER, Route
from calibrant.shared.pipeline.worker import send_rows, together
from calibrant.shared.rows import ANSWERED, CheckResult, Row, Score
from calibrant.shared.runs import Stage, embeddings_name
from calibrant.shared.store.work import Task
from calibrant.shared.suite.targets import EmbeddingModel

# Half of the processes that run Python checks.
_MONITORED_AT_ONCE = 2


class Grader(CallWorker):
    stage = Stage.GRADE
    role = "embeddings"
    messages = Batch | Work
    permanent = (Route(GRADER),)

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._graders = Graders(node.callables, node.turns)
        self._monitoring: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def begin(self) -> None:
        if self.node.only:  # A worker can then start on another core while the runner does.
            self._graders.expect((await self.node.store.runs.get(self.node.only)).plan.rows)

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            await self._graders.close()

    async def handle(self, job: Job, message: Batch | Work, delivery: Delivery) -> None:
        if isinstance(message, Work):
            await self.take(job, message.numbers)
        elif job.judge or job.suite.embeddings or delivery.redelivered:
            await self.take(job, list(message.rows))
        else:
            # Grading again costs nothing, so rows on their first way through need no claim.
            positions = {number: job.plan.locate(number)[0] for number in message.rows}
            cases = await self.node.store.content.cases(job.snapshot, positions.values())
            tasks = [Task(n, cases[positions[n]], row) for n, row in message.rows.items()]
            await send_rows(self.node, job, Stage.STORE, await self._grade(job, tasks))

    async def work(self, job: Job, tasks: list[Task]) -> None:
        if (model := job.suite.embeddings) is None:
            await self._grade_free(job, tasks)
            return
        free, paid = [], []
        for task in tasks:
            if call := embedding_call(model, task.answered, job.grading.to_embed(task.case)):
                paid.append(partial(self._grade_paid, job, model, task, call))
            else:
                free.append(task)
        client = self.clients.get(job, model.model, model)
        stopped = job.why_stopped(embeddings_name(model.model))
        await together([self._grade_free(job, free), client.run(job, paid, stopped)])

    async def _grade_free(self, job: Job, tasks: list[Task]) -> None:
        graded = await self._grade(job, tasks)
        await together(self.finish(job, number, row) for number, row in graded.items())

    async def _grade_paid(self, job: Job, model: EmbeddingModel, task: Task, call: Call) -> None:
        client = self.clients.get(job, model.model, model)
        reply = await client.ask(job, embeddings_name(model.model), call, self.hold(job, task))
        task = replace(task, row=with_embedding(model, task.answered, reply))
        graded = await self._grade(job, [task])
        await self.finish(job, task.number, graded[task.number], task.to_charge())

    def abandoned(self, job: Job, task: Task, reason: str) -> Row:
        return _graded(job, task, dict.fromkeys(job.grading.result_names(task.case), erred(reason)))

    async def _grade(self, job: Job, tasks: list[Task]) -> dict[int, Row]:
        """A team's monitors take their turn a few rows at a time, so others wait behind no more."""
        if not job.plan.monitor:
            return await self._grade_together(job, tasks)
        graded: dict[int, Row] = {}
        for start in range(0, len(tasks), _MONITORED_AT_ONCE):
            async with self._monitoring[job.plan.team or ""]:
                graded |= await self._grade_together(job, tasks[start : start + _MONITORED_AT_ONCE])
        return graded

    async def _grade_together(self, job: Job, tasks: list[Task]) -> dict[int, Row]:
        self._graders.expect(job.plan.rows)
        answers = [(task.case, task.answered) for task in tasks]
        code = CheckCode(job.seen_at, job.checks_were_edited(), job.plan.grant)
        results = await self._graders.grade(
            job.snapshot.folder, job.suite.checks, answers, code=code
        )
        return {
            task.number: _graded(job, task, checks)
            for task, checks in zip(tasks, results, strict=True)
        }


serve = Grader.serve


def _graded(job: Job, task: Task, checks: dict[str, CheckResult]) -> Row:
    row = replace(task.answered, checks=checks, graded_by=job.graded_by)
    if job.judge and row.status not in ANSWERED:
        unsent = Score(None, f"not sent to the judge: the row's status is {row.status}")
        return replace(row, judge=dict.fromkeys(job.judge.dimensions, unsent))
    return row
