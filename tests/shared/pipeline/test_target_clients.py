import asyncio

import pytest

from calibrant.services.runner.service import Runner
from calibrant.shared.bus.memory import MemoryBus
from calibrant.shared.errors import Unavailable
from calibrant.shared.pipeline.node import Node
from calibrant.shared.runs import Stage
from calibrant.shared.settings import Settings
from tests.shared.pipeline.test_hold import open_rows
from tests.shared.store.conftest import store as store
from tests.shared.store.conftest import url as url


async def test_a_call_that_fails_to_learn_its_turn_gives_back_its_places(store, stub, monkeypatch):
    async def refuse(*_):
        raise Unavailable("the disk is full")

    target = stub.target(concurrency=1, requests_per_minute=6000)
    run = await open_rows(store, target, Stage.ANSWER)
    node = Node(Settings(max_calls=1), store, MemoryBus())
    runner, job = Runner(node), await node.job(run.id, run.revision)
    async with node.alive("runner"):
        with monkeypatch.context() as patch:
            patch.setattr(store.paces, "take", refuse)
            with pytest.raises(Unavailable):
                await runner.take(job, [0])
        await asyncio.wait_for(runner.take(job, [0]), 20)
    await runner.close()
    assert len(stub.requests) == 1
