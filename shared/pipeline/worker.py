"""One stage's work on rows: claim them, store what was made of them, pass them on.

Messages may be lost or arrive twice. The claim is what keeps a row from being paid for twice.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterable, Sequence
from itertools import pairwise
from typing import ClassVar, cast

import msgspec

from calibrant.shared.messages import Batch
from calibrant.shared.pipeline.batching import MAX_BYTES, Batcher
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node, Stopping
from calibrant.shared.pipeline.routing import dispatch, route
from calibrant.shared.rows import ANSWERED, Row
from calibrant.shared.runs import Stage
from calibrant.shared.spend import Purchase
from calibrant.shared.store.work import Claim, Entry, Task

# A worker that dies is charged to every row it held. So that one bad row does not take the others
# with it, rows charged twice are tried a few at a time, then alone, and only then given up.
_SUSPECT_AT = 2
_ALONE_AT = 3
GIVE_UP_AT = 5
_SUSPECTS_AT_ONCE = 16
_FORWARD_S = 0.09
_NEXT = dict(pairwise(Stage))


class _Move(msgspec.Struct, frozen=True, gc=False):
    """A row that is on its way to the stage `to`."""

    number: int
    to: Stage
    body: bytes
    bought: Sequence[Purchase]


class Worker(ABC):
    stage: ClassVar[Stage]

    def __init__(self, node: Node) -> None:
        self.node = node
        self._commits: Batcher[Job, _Move] = Batcher(self._commit)
        self._forwards: Batcher[tuple[Job, Stage], _Move] = Batcher(self._send, _FORWARD_S)
        self._forwarding: dict[tuple[Job, Stage], Awaitable[None]] = {}
        self._taken = 0
        """Messages whose rows are being worked on."""
        self._few = asyncio.Semaphore(_SUSPECTS_AT_ONCE)
        self._alone = asyncio.Semaphore(1)

    @abstractmethod
    async def work(self, job: Job, tasks: list[Task]) -> None:
        """Make a row of each task, and `finish` it."""

    @abstractmethod
    def abandoned(self, job: Job, task: Task, reason: str) -> Row:
        """The row for a task that cannot be done."""

    async def take(self, job: Job, numbers: list[int]) -> None:
        """Do those of the rows that wait for this stage, and pass on those already past it."""
        claim = await self._claim(job, numbers, _SUSPECT_AT)
        suspects = [entry for entry in claim.others if entry.stage == self.stage]
        steps = [self._do(job, claim), *(self._try(job, entry) for entry in suspects)]
        for stage in {entry.stage for entry in claim.others if entry.stage > self.stage}:
            ahead = [entry.number for entry in claim.others if entry.stage == stage]
            steps.append(dispatch(self.node, job, stage, ahead))
        self._taken += 1
        try:
            await together(steps)
        finally:
            self._taken -= 1
        if not self._taken:  # No row is left that could share a message with these.
            for key in self._forwarding:
                self._forwards.hurry(key)
        # Batches go in order, so once the newest has gone, this message can be acknowledged.
        for to in Stage:
            await self._forwarded(job, to)

    async def _forwarded(self, job: Job, to: Stage) -> None:
        if newest := self._forwarding.get((job, to)):
            await newest
            if self._forwarding.get((job, to)) is newest:
                del self._forwarding[job, to]

    async def _try(self, job: Job, suspect: Entry) -> None:
        async with self._alone if suspect.tries >= _ALONE_AT else self._few:
            claim = await self._claim(job, [suspect.number], suspect.tries + 1)
            await self._do(job, claim, give_up=suspect.tries >= GIVE_UP_AT)

    async def _claim(self, job: Job, numbers: list[int], tries_below: int) -> Claim:
        node = self.node
        # Rows taken without a lease would be freed again, and charged with a death.
        await node.lease.regained(lambda: node.stopping)
        claim = await node.store.work.claim(
            job.run, job.snapshot, self.stage, numbers, node.id, tries_below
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
            await self.node.budgets.settle(job, claim.tasks)
            await self.node.store.work.release(job.run, claim, charge=False)
        except Exception:
            await self.node.guarded(self.node.budgets.settle(job, claim.tasks))
            await self.node.store.work.release(job.run, claim, charge=True)
            raise

    def finish(
        self, job: Job, number: int, row: Row, bought: Sequence[Purchase] = ()
    ) -> Awaitable[None]:
        """Done once the row, and what was bought for it, is committed. It is then passed on."""
        to = _NEXT[self.stage]
        if to == Stage.JUDGE and not (job.judge and _wants_judging(row)):
            to = Stage.STORE
        return self.move(job, number, to, msgspec.json.encode(row), bought)

    def move(
        self, job: Job, number: int, to: Stage, body: bytes, bought: Sequence[Purchase] = ()
    ) -> Awaitable[None]:
        """The same, for a row that is JSON already."""
        return self._commits.put(job, _Move(number, to, body, bought), len(body))

    async def _commit(self, job: Job, moves: list[_Move]) -> None:
        changes = [(move.number, move.to, move.body) for move in moves]
        bought = [purchase for move in moves for purchase in move.bought]
        charged = await self.node.store.work.advance(job.run, self.stage, changes, bought)
        self.node.budgets.hear(job, charged)
        for move in moves:
            key = job, move.to
            self._forwarding[key] = self._forwards.put(key, move, len(move.body))

    async def _send(self, key: tuple[Job, Stage], moves: list[_Move]) -> None:
        """The rows are stored, so if this fails the reconciler sends them."""
        job, to = key
        # A huge row, which is always a batch by itself, might not fit in a message.
        if route(job, to).target or len(moves[0].body) > MAX_BYTES:
            sending = dispatch(self.node, job, to, (move.number for move in moves))
        else:
            encoded = {move.number: msgspec.Raw(move.body) for move in moves}
            sending = send_rows(self.node, job, to, cast(dict[int, Row], encoded))
        await self.node.guarded(sending)


def _wants_judging(row: Row) -> bool:
    """A row that a resume sent back for its embedding may have its scores already."""
    return row.status in ANSWERED and (row.judged_by is None or row.judged_by.error is not None)


async def send_rows(node: Node, job: Job, to: Stage, rows: dict[int, Row]) -> None:
    batch = Batch(run=job.run.id, revision=job.run.revision, rows=rows)
    await node.bus.send(route(job, to).queue, msgspec.json.encode(batch))


async def together(steps: Iterable[Awaitable[None]]) -> None:
    """Let every step finish before raising, since any of them may be in the middle of a call."""
    for outcome in await asyncio.gather(*steps, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
