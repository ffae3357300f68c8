"""A runner and a judge whose lease lapses with two calls in flight and four rows waiting."""

import asyncio

import msgspec
import pytest
from sqlalchemy import select, update

from calibrant.services.judge.service import Judging
from calibrant.services.runner.service import Runner
from calibrant.shared.bus.memory import MemoryBus
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.run_setup import new_run
from calibrant.shared.runs import Plan, Stage
from calibrant.shared.settings import Settings
from calibrant.shared.store.tables import work
from calibrant.shared.suite.spec import Suite
from tests.shared.store.conftest import store as store
from tests.shared.store.conftest import url as url
from tests.shared.store.test_store import CASES, SNAPSHOT, claim, numbers_of, row, up_to
from tests.support.servers import eventually

SCORES = '{"scores": {"tone": {"reason": "Polite.", "score": 4}}}'
ROWS = list(range(6))


async def open_rows(store, target, stage):
    judge = {"chain": [target | {"model": "judge"}], "dimensions": {"tone": {"description": "?"}}}
    suite = {"name": "example", "cases": "cases.jsonl", "targets": {"t": target}, "judge": judge}
    snapshot = msgspec.structs.replace(SNAPSHOT, suite=msgspec.convert(suite, Suite))
    await store.content.pin_cases(CASES)
    pinned = await store.content.pin(snapshot)
    plan = Plan(suite="example", snapshot=pinned, targets=("t",), cases=6, judge=True)
    run, _ = await store.runs.create(new_run(plan, store.now(), served=True))
    await store.work.plan(run, 0, up_to(6))
    if stage == Stage.JUDGE:
        answered = update(work).values(stage=stage, body=msgspec.json.encode(row(0, output="42")))
        await store.database.write(lambda db: db.execute(answered))
    return run


class Lapsed:
    """The worker cannot renew its lease until `carry_on`. The model waits for `replying`."""

    def __init__(self, store, stub, kind, run):
        self.store, self.stub, self.run = store, stub, run
        self.node = Node(Settings(lease_s=1), store, MemoryBus())
        self.worker = kind(self.node)
        self.replying = False
        self.renewing = asyncio.Lock()
        self._hold, store.leases.hold = store.leases.hold, self._renew
        stub.script = self._reply

    async def _renew(self, *terms):
        async with self.renewing:
            return await self._hold(*terms)

    async def _reply(self, _):
        await eventually(lambda: self.replying)
        return SCORES

    async def lapse(self):
        job = await self.node.job(self.run.id, self.run.revision)
        self.taking = asyncio.create_task(self.worker.take(job, ROWS))
        await eventually(lambda: len(self.stub.requests) == 2)
        await self.renewing.acquire()
        while await self.store.leases.live():
            await asyncio.sleep(0.05)

    async def done(self):
        query = select(work.c.number).where(work.c.stage > self.worker.stage)
        return sorted(await self.store.database.read(lambda db: db.scalars(query).all()))

    async def store_the_calls_in_flight(self):
        self.replying = True
        while len(await self.done()) < 2:
            await asyncio.sleep(0.02)

    async def carry_on(self):
        self.renewing.release()
        await self.taking


@pytest.fixture(params=[Runner, Judging])
async def lapsed(request, store, stub):
    run = await open_rows(store, stub.target(concurrency=2), request.param.stage)
    lapsed = Lapsed(store, stub, request.param, run)
    async with lapsed.node.alive("worker"):
        await lapsed.lapse()
        yield lapsed
    await lapsed.worker.clients.close()


async def test_it_stores_what_it_bought_and_pays_only_for_rows_that_nobody_took(
    lapsed, store, stub
):
    await store.work.evict(lapsed.run, {lapsed.node.id})
    taken = await claim(store, lapsed.run, [0, 2, 3, 5], "another", lapsed.worker.stage)
    assert numbers_of(taken) == [0, 2, 3, 5]
    await lapsed.store_the_calls_in_flight()
    await lapsed.carry_on()
    assert (len(stub.requests), await lapsed.done()) == (3, [0, 1, 4])
    assert await store.work.holders(lapsed.run) == {"another"}


async def test_it_can_stop_while_it_waits_for_its_lease(lapsed, store, stub):
    await lapsed.store_the_calls_in_flight()
    lapsed.node.stopping = True
    await lapsed.taking
    assert (len(stub.requests), await lapsed.done()) == (2, [0, 1])
    assert await store.work.holders(lapsed.run) == set()
