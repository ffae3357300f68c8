from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from msgspec.structs import asdict, replace

from calibrant.shared.bus.base import Delivery
from calibrant.shared.hashing import digest
from calibrant.shared.messages import Work
from calibrant.shared.pipeline.batching import Batcher
from calibrant.shared.pipeline.endpoints import Endpoints
from calibrant.shared.pipeline.following import following
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.worker import Worker, together
from calibrant.shared.providers.pricing import cost_of
from calibrant.shared.rows import ANSWERED, Answer, Row
from calibrant.shared.runs import Stage
from calibrant.shared.store.work import Task
from calibrant.shared.suite.targets import Target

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
        name, target = job.plan.targets[index], job.targets[index]
        endpoint = self.endpoints.get(job, name, target)
        keys, cached = await self._look_up(job, target, tasks) if job.plan.cache else ({}, {})

        async def call(task: Task) -> None:
            answer = await endpoint.ask(job, name, job.prompter.call(task.case))
            await self.finish(job, task.number, _row(job, task, answer), answer.cost_usd)
            if keys and answer.status in ANSWERED:
                entry = keys[task.number], replace(answer, replayed=True)
                await self._cache.put(None, entry, len(answer.output))

        hits = [task for task in tasks if task.number in cached]
        await together(self.finish(job, t.number, _row(job, t, cached[t.number])) for t in hits)
        misses = [partial(call, task) for task in tasks if task.number not in cached]
        await endpoint.run(misses, job.why_stopped(name))

    async def _look_up(
        self, job: Job, target: Target, tasks: list[Task]
    ) -> tuple[dict[int, str], dict[int, Answer]]:
        """Each row's key in the cache, and the answers that the cache has."""
        who = target.identity(), job.place_of(target)
        keys = {}
        for task in tasks:
            repeat = job.plan.locate(task.number)[2]
            keys[task.number] = digest((who, job.prompter.call(task.case), repeat))
        found = await self.node.store.content.cached(keys.values())
        return keys, {number: found[key] for number, key in keys.items() if key in found}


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
