from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import asdict, replace

from calibrant.shared.bus.base import Delivery
from calibrant.shared.cases import Call
from calibrant.shared.hashing import digest
from calibrant.shared.messages import Work
from calibrant.shared.pipeline.batching import Batcher
from calibrant.shared.pipeline.endpoints import Endpoint, Endpoints
from calibrant.shared.pipeline.following import following
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.worker import Worker, together
from calibrant.shared.providers.pricing import cost_of
from calibrant.shared.rows import ANSWERED, Answer, Row
from calibrant.shared.runs import Stage
from calibrant.shared.store.work import Task

_NOT_RECORDED = Answer(status="error", error="the recording has no answer to this case")


@asynccontextmanager
async def serve(node: Node) -> AsyncIterator[None]:
    runner = Runner(node)
    try:
        async with following(node, Stage.ANSWER, runner.handle):
            yield
    finally:
        await runner.endpoints.close()


class Runner(Worker):
    stage = Stage.ANSWER

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.endpoints = Endpoints(node, "target")
        self._cache: Batcher[None, tuple[str, Answer]] = Batcher(
            lambda _, entries: node.store.content.cache(entries)
        )

    async def handle(self, job: Job, work: Work, _: Delivery) -> None:
        await self.take(job, work.numbers)

    async def work(self, job: Job, tasks: list[Task]) -> None:
        # The rows of one message are all of one target.
        index = job.plan.locate(tasks[0].number)[1]
        if job.plan.targets[index] in job.snapshot.recordings:
            await self._replay(job, index, tasks)
        else:
            await self._answer(job, index, tasks)

    def abandoned(self, job: Job, task: Task, reason: str) -> Row:
        return _row(job, task, Answer(status="error", error=reason))

    async def _replay(self, job: Job, index: int, tasks: list[Task]) -> None:
        target = job.targets[index]
        recording = job.snapshot.recordings[job.plan.targets[index]]
        wanted = [(task.case.id, job.plan.locate(task.number)[2]) for task in tasks]

        def completed(answer: Answer | None) -> Answer:
            if answer is None:
                return _NOT_RECORDED
            cost = answer.cost_usd
            return replace(
                answer,
                model=answer.model or target.model,
                cost_usd=cost_of(answer.usage, target.price) if cost is None else cost,
                replayed=True,
            )

        answers = await self.node.store.content.recorded(recording, wanted)
        await together(
            self.finish(job, task.number, _row(job, task, completed(answer)))
            for task, answer in zip(tasks, answers, strict=True)
        )

    async def _answer(self, job: Job, index: int, tasks: list[Task]) -> None:
        target = job.targets[index]
        endpoint = self.endpoints.get(job, job.plan.targets[index], target)
        calls = {task.number: job.prompter.call(task.case) for task in tasks}
        keys: dict[int, str] = {}
        cached: dict[str, Answer] = {}
        if job.plan.cache:
            who = target.identity(), job.place_of(target)
            keys = {n: digest((who, call, job.plan.locate(n)[2])) for n, call in calls.items()}
            cached = await self.node.store.content.cached(keys.values())
        await together(
            self.finish(job, task.number, _row(job, task, cached[key]))
            if (key := keys.get(task.number, "")) in cached
            else self._call(job, index, endpoint, task, calls[task.number], key)
            for task in tasks
        )

    async def _call(
        self, job: Job, index: int, endpoint: Endpoint, task: Task, call: Call, cache_key: str
    ) -> None:
        name = job.plan.targets[index]
        async with endpoint.slot(job.why_stopped(name)):
            answer = await endpoint.ask(job, name, call)
            await self.finish(job, task.number, _row(job, task, answer), answer.cost_usd)
        if cache_key and answer.status in ANSWERED:
            entry = cache_key, replace(answer, replayed=True)
            await self._cache.put(None, entry, len(answer.output))


def _row(job: Job, task: Task, answer: Answer) -> Row:
    _, target, repeat = job.plan.locate(task.number)
    case = task.case
    return Row(
        case=case.id,
        target=job.plan.targets[target],
        repeat=repeat,
        tags=case.tags,
        locale=case.locale,
        cluster=case.cluster,
        case_hash=case.content_hash(),
        **asdict(answer),
    )
