"""One stage's work on rows: claim them, store what was made of them, pass them on.

Messages may be lost or arrive twice. The claim is what keeps a row from being paid for twice.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterable
from decimal import Decimal
from typing import ClassVar

import msgspec

from calibrant.shared.messages import Batch
from calibrant.shared.pipeline.batching import MAX_BYTES, Batcher
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node, Stopping
from calibrant.shared.pipeline.routing import dispatch, route
from calibrant.shared.rows import ANSWERED, Row
from calibrant.shared.runs import Stage
from calibrant.shared.store.work import Claim, Entry, Task

# A worker that dies is charged to every row it held. So that one bad row does not take the others
# with it, rows charged twice are tried a few at a time, then alone, and only then given up.
_SUSPECT_AT = 2
_ALONE_AT = 3
GIVE_UP_AT = 5
_SUSPECTS_AT_ONCE = 16
_FORWARD_S = 0.04
_FREE = Decimal(0)


class Stored(msgspec.Struct, frozen=True, gc=False):
    """A row that is on its way to the stage `to`."""

    number: int
    to: Stage
    row: Row
    body: bytes
    spent: Decimal


class Worker(ABC):
    stage: ClassVar[Stage]

    def __init__(self, node: Node) -> None:
        self.node = node
        self._commits: Batcher[Job, Stored] = Batcher(self._commit)
        self._forwards: Batcher[tuple[Job, Stage], Stored] = Batcher(self._send, _FORWARD_S)
        self._few = asyncio.Semaphore(_SUSPECTS_AT_ONCE)
        self._alone = asyncio.Semaphore(1)

    @abstractmethod
    async def work(self, job: Job, tasks: list[Task]) -> None:
        """Make a row of each task, `store` it and `forward` it."""

    @abstractmethod
    def abandoned(self, job: Job, task: Task, reason: str) -> Row:
        """The row for a task that cannot be done."""

    async def take(self, job: Job, numbers: list[int]) -> None:
        """Do those of the rows that wait for this stage, and pass on those already past it."""
        claim = await self._claim(job, numbers, _SUSPECT_AT)
        suspects = [entry for entry in claim.others if entry.stage == self.stage]
        for stage in {entry.stage for entry in claim.others if entry.stage > self.stage}:
            ahead = (entry.number for entry in claim.others if entry.stage == stage)
            await dispatch(self.node, job, stage, ahead)
        await together([self._do(job, claim), *(self._try(job, entry) for entry in suspects)])

    async def _try(self, job: Job, suspect: Entry) -> None:
        async with self._alone if suspect.tries >= _ALONE_AT else self._few:
            claim = await self._claim(job, [suspect.number], suspect.tries + 1)
            await self._do(job, claim, give_up=suspect.tries >= GIVE_UP_AT)

    async def _claim(self, job: Job, numbers: list[int], tries_below: int) -> Claim:
        claim = await self.node.store.work.claim(
            job.run, job.snapshot, self.stage, numbers, self.node.id, tries_below
        )
        job.stopped = job.stopped or claim.stopped
        return claim

    async def _do(self, job: Job, claim: Claim, *, give_up: bool = False) -> None:
        if not claim.tasks:
            return
        try:
            if give_up:
                [task] = claim.tasks
                reason = f"{GIVE_UP_AT} workers in turn failed or died while working on this row"
                await self.finish(job, task.number, self.abandoned(job, task, reason))
            else:
                await self.work(job, claim.tasks)
        except Stopping:
            await self.node.store.work.release(job.run, claim, charge=False)
        except Exception:
            await self.node.store.work.release(job.run, claim, charge=True)
            raise

    async def finish(self, job: Job, number: int, row: Row) -> None:
        await self.forward(job, await self.store(job, number, row))

    async def store(self, job: Job, number: int, row: Row, spent: Decimal | None = None) -> Stored:
        """Return once the row, and the money spent on it, is committed."""
        to = Stage(self.stage + 1)
        if to == Stage.JUDGE and not (job.judge and row.status in ANSWERED):
            to = Stage.STORE
        stored = Stored(number, to, row, msgspec.json.encode(row), spent or _FREE)
        await self._commits.put(job, stored, len(stored.body))
        return stored

    async def forward(self, job: Job, stored: Stored) -> None:
        """Return once the next stage's queue has the row."""
        await self._forwards.put((job, stored.to), stored, len(stored.body))

    async def _commit(self, job: Job, batch: list[Stored]) -> None:
        moves = [(stored.number, stored.to, stored.body) for stored in batch]
        spent = sum((stored.spent for stored in batch), _FREE)
        stopped = await self.node.store.work.advance(job.run, self.stage, moves, spent)
        job.stopped = job.stopped or stopped

    async def _send(self, key: tuple[Job, Stage], batch: list[Stored]) -> None:
        job, to = key
        # A huge row, which is always a batch by itself, might not fit in a message.
        if to == Stage.JUDGE or len(batch[0].body) > MAX_BYTES:
            await dispatch(self.node, job, to, (stored.number for stored in batch))
        else:
            await send_rows(self.node, job, to, {stored.number: stored.row for stored in batch})


async def send_rows(node: Node, job: Job, to: Stage, rows: dict[int, Row]) -> None:
    batch = Batch(run=job.run.id, revision=job.run.revision, rows=rows)
    await node.bus.send(route(job, to).queue, msgspec.json.encode(batch))


async def together(steps: Iterable[Awaitable[None]]) -> None:
    """Let every step finish before raising, since any of them may be in the middle of a call."""
    for outcome in await asyncio.gather(*steps, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
