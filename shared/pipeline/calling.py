"""The stages that pay for their rows with calls: the runner and the judge."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import ClassVar

from calibrant.shared.bus.base import Delivery
from calibrant.shared.messages import Work
from calibrant.shared.pipeline.endpoints import Endpoints
from calibrant.shared.pipeline.following import following
from calibrant.shared.pipeline.hold import Hold
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.worker import Worker
from calibrant.shared.store.work import Task
from calibrant.shared.telemetry.metrics import Role


class CallingWorker(Worker):
    role: ClassVar[Role]

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.endpoints = Endpoints(node, self.role)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        try:
            async with following(self.node, self.stage, self._handle):
                yield
        finally:
            await self.endpoints.close()

    def hold(self, job: Job, task: Task) -> Hold:
        return Hold(self.node, job.run, self.stage, task)

    async def _handle(self, job: Job, work: Work, _: Delivery) -> None:
        await self.take(job, work.numbers)
