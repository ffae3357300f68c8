"""Things that go wrong. Each takes the trial, and says how many calls it may cost."""

from contextlib import suppress
from itertools import islice

import pika

from tests.faults.trial import CONCURRENCY
from tests.support.deployment import SERVICES
from tests.support.servers import until


def kill(name):
    def fault(trial):
        trial.service(name).kill()
        trial.may_repeat[name] += CONCURRENCY
        trial.start(name)

    fault.__name__ = f"kill_{name}"
    return fault


def stop(name):
    def fault(trial):
        service = trial.service(name)
        service.process.terminate()
        # Its calls in flight are answered, whatever the trial was holding back.
        trial.allowed += CONCURRENCY
        assert service.process.wait(60) == 0
        trial.start(name)

    fault.__name__ = f"stop_{name}"
    return fault


def _may_lose_leases(trial):
    """A worker that cannot reach the store for a whole lease is taken for dead."""
    trial.may_repeat.update(runner=CONCURRENCY, judge=CONCURRENCY)


def restart_broker(trial):
    trial.broker.stop()
    trial.broker.start()


def kill_broker(trial):
    trial.broker.kill()
    trial.broker.start()


def crash_database(trial):
    trial.database.crash()
    _may_lose_leases(trial)
    trial.database.start()


def cut_connections(trial):
    for wire in trial.wires:
        wire.cut()


def _work_queues(trial):
    services = trial.deployment.services
    called = {record["queue"] for service in services for record in service.logs("consuming")}
    return [f"{trial.namespace.name}.{queue}" for queue in (*called, "grader", "aggregator")]


def purge_queues(trial):
    """A queue holds messages only while nobody takes them, so the grader is away for this."""
    trial.service("grader").stop()
    trial.allowed += 4 * CONCURRENCY
    with trial.namespace.channel() as channel:
        queues = _work_queues(trial)
        until(
            lambda: sum(channel.queue_purge(q).method.message_count for q in queues), 60, "a purge"
        )
    trial.start("grader")


def deliver_twice(trial):
    """Takes a share of each queue's messages, and puts each back twice."""
    doubled = 0

    def let_rows_flow():
        trial.allowed += 4 * CONCURRENCY

    for queue in _work_queues(trial):
        with trial.namespace.channel() as channel:
            channel.connection.call_later(0, let_rows_flow)  # Once it is consuming.
            channel.confirm_delivery()
            channel.basic_qos(prefetch_count=1)
            for method, properties, body in islice(channel.consume(queue, inactivity_timeout=1), 8):
                if method is None:
                    break
                for _ in range(2):
                    channel.basic_publish("", queue, body, properties)
                channel.basic_ack(method.delivery_tag)
                doubled += 1
    assert doubled


def send_rubbish(trial):
    bodies = [
        b"",
        b"\xff\xfe",
        b"[" * 100_000,
        b'{"type": "work", "version": 99}',
        b'{"type": "work", "run": "nobody", "revision": 1, "numbers": [1]}',
    ]
    others = [f"{trial.namespace.name}.{queue}" for queue in ("requests", "gate")]

    def sent():
        """A queue that an earlier kill broke ends this connection, until the services mend it."""
        with (
            suppress(pika.exceptions.ConnectionClosedByBroker),
            trial.namespace.channel() as channel,
        ):
            channel.confirm_delivery()
            for queue in (*_work_queues(trial), *others):
                for body in bodies:
                    channel.basic_publish("", queue, body, pika.BasicProperties(delivery_mode=2))
            return True
        return False

    until(sent, 90, "every queue to take rubbish")


KILLS = [kill(name) for name in SERVICES]
STOPS = [stop(name) for name in SERVICES]
OTHERS = [
    restart_broker,
    kill_broker,
    crash_database,
    cut_connections,
    purge_queues,
    deliver_twice,
    send_rubbish,
]
