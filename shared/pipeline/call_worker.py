"""The stages that pay for their rows with calls: the runner, the grader and the judge."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, ClassVar

from calibrant.shared.bus.base import Delivery
from calibrant.shared.messages import Work
from calibrant.shared.pipeline.consumers import Consumers
from calibrant.shared.pipeline.hold import Hold
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.routing import Route
from calibrant.shared.pipeline.target_clients import TargetClients
from calibrant.shared.pipeline.worker import Worker
from calibrant.shared.store.work import Task
from calibrant.shared.telemetry.metrics import Role


class CallWorker(Worker):
    role: ClassVar[Role]
    messages: ClassVar[Any] = Work
    permanent: ClassVar[tuple[Route, ...]] = ()
    """The queues that a shared worker consumes even while no run needs them."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.clients = TargetClients(node, self.role)

    @classmethod
    @asynccontextmanager
    async def serve(cls, node: Node) -> AsyncIterator[None]:
        worker = cls(node)
        try:
            await worker.begin()
            consumers = Consumers(node, cls.stage, cls.messages, worker.handle)
            async with consumers.following(cls.permanent):
                yield
        finally:
            await worker.close()

    async def begin(self) -> None:
        """Before it takes any row."""

    async def close(self) -> None:
        await self.clients.close()

    def hold(self, job: Job, task: Task) -> Hold:
        return Hold(self.node, job.run, self.stage, task)

    async def handle(self, job: Job, message: Work, delivery: Delivery) -> None:
        await self.take(job, message.numbers)
