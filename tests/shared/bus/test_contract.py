"""Every bus keeps the same promises."""

import asyncio

import pytest

from calibrant.shared.bus import open_bus
from calibrant.shared.bus.base import MAX_DELIVERIES
from calibrant.shared.bus.memory import MemoryBus
from calibrant.shared.errors import BadInput, Unavailable
from tests.support.servers import eventually, free_port


@pytest.fixture(params=["memory", "rabbitmq"])
def address(request):
    if request.param == "memory":
        return None, "calibrant"
    namespace = request.getfixturevalue("namespace")
    namespace.queues.update({"one", "two"})
    return namespace.url, namespace.name


@pytest.fixture
async def bus(address):
    opened = await open_bus(*address)
    yield opened
    await opened.close()


class Collector:
    def __init__(self, fate=lambda delivery: "done"):
        self.deliveries = []
        self.fate = fate
        self.open = asyncio.Event()
        self.open.set()

    async def __call__(self, delivery):
        self.deliveries.append(delivery)
        await self.open.wait()
        return self.fate(delivery)

    @property
    def bodies(self):
        return [delivery.body for delivery in self.deliveries]


async def depth_becomes(bus, queue, count):
    async with asyncio.timeout(30):
        while await bus.waiting(queue) != count:
            await asyncio.sleep(0.02)


async def test_bytes_wait_for_a_consumer_and_arrive_whole_and_in_order(bus):
    bodies = [b"\x00\xff", "é".encode(), b"x" * 300_000]
    for body in bodies:
        await bus.send("one", body)
    await bus.send("two", b"elsewhere")
    await depth_becomes(bus, "one", 3)
    got = Collector()
    async with bus.consume("one", got, 1):
        await eventually(lambda: len(got.deliveries) == 3)
    assert got.bodies == bodies
    assert all(d.sent_at and not d.redelivered for d in got.deliveries)
    await depth_becomes(bus, "one", 0)
    await depth_becomes(bus, "two", 1)


async def test_prefetch_bounds_the_messages_under_way(bus):
    got = Collector()
    got.open.clear()
    for n in range(5):
        await bus.send("one", b"%d" % n)
    async with bus.consume("one", got, 2):
        await eventually(lambda: len(got.deliveries) == 2)
        await depth_becomes(bus, "one", 3)
        assert len(got.deliveries) == 2
        got.open.set()
        await eventually(lambda: len(got.deliveries) == 5)


async def test_consumers_share_a_queue(bus):
    first, second = Collector(), Collector()
    first.open.clear()
    second.open.clear()
    async with bus.consume("one", first, 1), bus.consume("one", second, 1):
        await bus.send("one", b"a")
        await bus.send("one", b"b")
        await eventually(lambda: first.deliveries and second.deliveries)
        first.open.set()
        second.open.set()
    assert sorted(first.bodies + second.bodies) == [b"a", b"b"]


async def test_a_handler_that_raises_gets_the_message_again(bus):
    got = Collector(lambda delivery: "done" if delivery.redelivered else 1 / 0)
    await bus.send("one", b"a")
    async with bus.consume("one", got, 1):
        await eventually(lambda: len(got.deliveries) == 2)
    assert [d.redelivered for d in got.deliveries] == [False, True]
    assert await bus.dead_letters(10) == []


async def parked(bus):
    async with asyncio.timeout(30):
        while not (letters := await bus.dead_letters(10)):
            await asyncio.sleep(0.02)
    return [(letter.queue, letter.reason, letter.body) for letter in letters]


async def test_a_message_that_never_succeeds_is_parked(bus):
    got = Collector(lambda _: "retry")
    await bus.send("one", b"poison")
    async with bus.consume("one", got, 1):
        assert await parked(bus) == [("one", "delivery_limit", b"poison")]
    assert len(got.deliveries) == MAX_DELIVERIES
    async with asyncio.timeout(30):
        while not await bus.dead_letters(10, "discard"):
            await asyncio.sleep(0.02)
    assert (await bus.dead_letters(10), await bus.waiting("one")) == ([], 0)


async def test_a_parked_message_survives_listing_and_can_be_replayed(bus):
    got = Collector(lambda _: "park")
    await bus.send("one", b"rubbish")
    async with bus.consume("one", got, 1):
        for _ in range(25):
            assert await parked(bus) == [("one", "rejected", b"rubbish")]
        got.fate = lambda _: "done"
        await parked(bus)
        async with asyncio.timeout(30):
            while not await bus.dead_letters(10, "replay"):
                await asyncio.sleep(0.02)
        await eventually(lambda: len(got.deliveries) == 2)
    assert await bus.dead_letters(10) == []


async def test_leaving_waits_for_handlers_and_takes_no_more(bus):
    got = Collector()
    got.open.clear()
    await bus.send("one", b"first")
    async with bus.consume("one", got, 1):
        await eventually(lambda: got.deliveries)
        await bus.send("one", b"second")
        asyncio.get_running_loop().call_later(0.5, got.open.set)
    assert got.open.is_set()
    assert got.bodies == [b"first"]
    await depth_becomes(bus, "one", 1)


async def test_a_full_memory_queue_makes_the_sender_wait():
    bus = MemoryBus(queue_bytes=4)
    await bus.send("one", b"full")
    sending = asyncio.create_task(bus.send("one", b"next"))
    await asyncio.sleep(0)
    assert not sending.done()
    async with bus.consume("one", Collector(), 1):
        await sending


async def test_a_deleted_queue_is_made_again(namespace):
    namespace.queues.add("one")
    bus = await open_bus(namespace.url, namespace.name)
    await bus.send("one", b"lost")
    with namespace.channel() as channel:
        channel.queue_delete(f"{namespace.name}.one")
    await bus.send("one", b"kept")
    await depth_becomes(bus, "one", 1)
    await bus.close()


async def test_an_absent_broker_is_named_without_its_password():
    with pytest.raises(Unavailable, match=r"127\.0\.0\.1") as caught:
        await open_bus(f"amqp://user:hunter2@127.0.0.1:{free_port()}/", "calibrant")
    assert "hunter2" not in str(caught.value)


async def test_a_url_of_another_kind_is_bad_input():
    with pytest.raises(BadInput, match="amqp://"):
        await open_bus("localhost:5672", "calibrant")
