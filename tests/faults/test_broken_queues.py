"""A crash of the broker breaks a new queue. It stalls no other, and is mended if that is safe."""

import asyncio
import subprocess
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path

import pytest

from calibrant.shared.bus import open_bus
from calibrant.shared.messages import Listener
from tests.support.servers import Namespace, eventually, until

pytestmark = [pytest.mark.soak, pytest.mark.timeout(600)]
DELETING, SILENT = "deleting a broken queue", "queue does not answer"


def crash_that_breaks_later_queues(broker):
    """The broker writes its list of quorum queues late. A kill before that leaves the old list."""
    broker.stop()
    [names] = Path(broker.env["RABBITMQ_MNESIA_BASE"]).glob("*/quorum/*/names.dets")
    old = names.read_bytes()
    broker.start()

    def crash(*_):
        broker.kill()
        until(lambda: not broker.ready())
        names.write_bytes(old)
        broker.start()

    return crash


@contextmanager
def stalled_disk(broker):
    """The broker answers, but no quorum queue can commit anything."""

    def control(verb):
        command = [broker.program().with_name("rabbitmqctl"), "eval", f"sys:{verb}(ra_log_wal)."]
        subprocess.run(command, env=broker.env, check=True, capture_output=True)

    control("suspend")
    try:
        yield
    finally:
        control("resume")


class Replicas(AsyncExitStack):
    """Several buses in one namespace, with what they have been delivered and have logged."""

    def __init__(self, broker, caplog):
        super().__init__()
        self.namespace = self.enter_context(Namespace(broker.url))
        self._caplog = caplog
        self.got = set()

    async def open(self, *queues):
        bus = await open_bus(self.namespace.url, self.namespace.name)
        self.push_async_callback(bus.close)
        for queue in queues:
            await self.consume(bus, queue)
        return bus

    async def consume(self, bus, queue):
        self.namespace.queues.add(queue)
        await self.enter_async_context(bus.consume(queue, self._hear, 1))

    async def _hear(self, delivery):
        self.got.add(delivery.body)
        return "done"

    def logged(self, event):
        lines = [record.msg for record in self._caplog.records if record.name == "calibrant"]
        return [line["queue"].partition(".")[2] for line in lines if line["event"] == event]


@pytest.fixture
def broker(private_servers):
    return private_servers[1]


@pytest.fixture
async def replicas(broker, caplog):
    async with Replicas(broker, caplog) as made:
        yield made


async def test_a_broken_queue_stalls_no_other_and_is_deleted_once(broker, replicas):
    buses = [await replicas.open("runner.old") for _ in range(3)]
    crash = await asyncio.to_thread(crash_that_breaks_later_queues, broker)
    for bus in buses:
        await bus.waiting("runner.new")
        await replicas.consume(bus, "runner.new")
    await asyncio.to_thread(crash)

    sends = [asyncio.create_task(bus.send("runner.new", b"%d" % n)) for n, bus in enumerate(buses)]
    await eventually(lambda: replicas.logged(SILENT))
    for bus in buses:
        await bus.send("runner.old", b"old")
    await eventually(lambda: b"old" in replicas.got)
    assert not any(send.done() for send in sends)

    await asyncio.gather(*sends)
    await eventually(lambda: replicas.got == {b"old", b"0", b"1", b"2"})
    assert replicas.logged(DELETING) == ["runner.new"]


async def test_requests_and_users_queues_are_left_to_a_person_and_stall_no_other(broker, replicas):
    bus, namespace = await replicas.open("grader"), replicas.namespace
    crash = await asyncio.to_thread(crash_that_breaks_later_queues, broker)
    await bus.waiting("replies")
    namespace.queues.add("replies")
    await replicas.consume(bus, "requests")
    await asyncio.to_thread(crash)

    reply = asyncio.create_task(bus.reply(Listener(f"{namespace.name}.replies", None), b""))
    await eventually(lambda: replicas.logged(SILENT).count("requests") >= 2, 120)
    await replicas.open("requests")  # A service that starts now.
    await bus.send("grader", b"row")
    await eventually(lambda: b"row" in replicas.got)
    assert not reply.done()
    await reply
    assert not replicas.logged(DELETING)

    with namespace.channel() as channel:
        channel.queue_delete(f"{namespace.name}.requests")
    await bus.send("requests", b"request")
    await eventually(lambda: b"request" in replicas.got)


async def test_a_stalled_broker_has_no_queue_deleted(broker, replicas):
    bus = await replicas.open()
    await bus.waiting("grader")
    with stalled_disk(broker):
        await replicas.consume(bus, "grader")
        await eventually(lambda: len(replicas.logged(SILENT)) >= 2, 120)
    await bus.send("grader", b"row")
    await eventually(lambda: b"row" in replicas.got, 120)
    assert not replicas.logged(DELETING)


def test_a_run_ends_though_a_crash_breaks_all_its_queues(trial):
    trial.prepare(600, judged=True)
    trial.start("api")
    crash = crash_that_breaks_later_queues(trial.broker)
    trial.start("runner", "grader", "judge", "aggregator", "gate")
    trial.run([lambda _: until(lambda: trial.ask("SELECT 1 FROM rows")), crash])
    trial.check_nothing_was_lost()
    deleted = [line["queue"] for each in trial.deployment.services for line in each.logs(DELETING)]
    assert len(deleted) == len(set(deleted))
    kinds = {queue.split(".")[1] for queue in deleted}
    assert kinds == {"runner", "grader", "judge", "aggregator", "gate"}
