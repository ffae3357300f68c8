"""What only a broker can do: remember declarations, and refuse."""

import asyncio
import gc

import pytest
from aio_pika import Channel
from aio_pika.abc import AbstractQueue

from calibrant.shared.bus import open_bus
from calibrant.shared.errors import Unavailable
from tests.support.servers import eventually

# Far below the two minutes for which an absent broker is waited for.
pytestmark = pytest.mark.timeout(60)


@pytest.fixture
async def bus(namespace):
    namespace.queues.update({"one", "taken"})
    with namespace.channel() as channel:
        channel.queue_declare(f"{namespace.name}.taken", durable=True)
    opened = await open_bus(namespace.url, namespace.name)
    yield opened
    await opened.close()


def declarations_in_memory():
    gc.collect()
    return sum(AbstractQueue in type(thing).__mro__ for thing in gc.get_objects())


async def test_asking_for_a_queues_depth_leaves_nothing_to_keep_or_restore(bus):
    await bus.waiting("one")
    before = declarations_in_memory()
    for _ in range(50):
        await bus.waiting("one")
    assert declarations_in_memory() <= before


async def test_a_burst_to_a_new_queue_declares_it_once(bus, monkeypatch):
    declared, declare = [], Channel.declare_queue

    def counted(channel, name, **options):
        declared.append(name)
        return declare(channel, name, **options)

    monkeypatch.setattr(Channel, "declare_queue", counted)
    await asyncio.gather(*(bus.send("one", b"") for _ in range(50)))
    assert len(declared) == 1
    assert await bus.waiting("one") == 50


async def consume(bus, queue):
    async with bus.consume(queue, None, 1):
        pass


@pytest.mark.parametrize(
    "step",
    [
        lambda bus: bus.waiting("taken"),
        lambda bus: bus.send("taken", b""),
        lambda bus: consume(bus, "taken"),
    ],
    ids=["waiting", "send", "consume"],
)
async def test_a_refusal_is_reported_at_once_and_the_bus_carries_on(bus, step):
    with pytest.raises(Unavailable, match=r"refused: PRECONDITION_FAILED.*\.taken'"):
        await asyncio.wait_for(step(bus), 15)
    assert await bus.waiting("one") == 0


async def test_a_refusal_fails_no_other_step(bus):
    await bus.send("one", b"")
    steps = [bus.send("taken" if n == 10 else "one", b"") for n in range(20)]
    outcomes = await asyncio.wait_for(asyncio.gather(*steps, return_exceptions=True), 30)
    assert [n for n, outcome in enumerate(outcomes) if outcome] == [10]


async def test_a_refusal_at_the_start_names_its_cause(namespace):
    with namespace.channel() as channel:
        channel.exchange_declare(f"{namespace.name}.events", "fanout")
    with pytest.raises(Unavailable, match=r"refused: PRECONDITION_FAILED.*\.events'"):
        await asyncio.wait_for(open_bus(namespace.url, namespace.name), 15)


async def test_a_consumer_follows_a_queue_that_is_deleted_and_made_anew(bus, namespace, caplog):
    got = []

    async def hear(delivery):
        got.append(delivery.body)
        return "done"

    async with bus.consume("one", hear, 1):
        with namespace.channel() as channel:
            channel.queue_delete(f"{namespace.name}.one")
        await eventually(lambda: "cancelled by the broker" in caplog.text)
        await bus.send("one", b"after")
        await eventually(lambda: got)
    assert got == [b"after"]
