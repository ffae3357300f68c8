"""The real RabbitMQ and PostgreSQL that tests use, each test in a namespace of its own."""

import asyncio
import os
import socket
import time
import uuid
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import asyncpg
import pika
import pytest

from calibrant.shared.store import Store
from deploy.stack.servers import free_port as free_port

AMQP_URL = os.environ.get("CALIBRANT_TEST_AMQP_URL", "amqp://guest:guest@127.0.0.1:5672/")
BROKER_USER = urlsplit(AMQP_URL).username
POSTGRES_URL = os.environ.get("CALIBRANT_TEST_POSTGRES_URL", "postgresql://127.0.0.1:5432/postgres")
FIXED_QUEUES = ("requests", "grader", "aggregator", "gate", "dead", "runner.recorded")


def need(present, how_to_get_it):
    """Skip without it, except in CI, where a skipped test would hide a fault."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(how_to_get_it)


def listening(url, default_port=None):
    address = urlsplit(url)
    try:
        socket.create_connection((address.hostname, address.port or default_port), 1).close()
    except OSError:
        return False
    return True


def until(condition, seconds=60, what=None):
    """Wait for the condition to give something true, and give that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(0.02)
    return value


async def eventually(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.01)


def _complete(coroutine):
    """Not asyncio.run, which would unset the loop of an async test that uses a database."""
    with closing(asyncio.new_event_loop()) as loop:
        return loop.run_until_complete(coroutine)


def sql(url, statement, *arguments):
    async def fetch():
        connection = await asyncpg.connect(url)
        try:
            return await connection.fetch(statement, *arguments)
        finally:
            await connection.close()

    return _complete(fetch())


@contextmanager
def fresh_database(server=POSTGRES_URL, template="DEFAULT"):
    need(
        listening(server, 5432),
        "needs PostgreSQL: `apt install postgresql`, and see docs/development.md for its role",
    )
    name = f"calibrant_test_{uuid.uuid4().hex[:12]}"
    sql(server, f"CREATE DATABASE {name} TEMPLATE {template}")
    try:
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
    finally:
        sql(server, f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def migrated_template():
    """The name of a database with today's schema, which is quicker to copy than to make."""

    async def migrate(url):
        await (await Store.open(url)).close()

    with fresh_database() as url:
        _complete(migrate(url))
        yield urlsplit(url).path[1:]


class Namespace:
    """A prefix for queues on the broker. What `queues` and `teams` name is then deleted."""

    def __init__(self, url=AMQP_URL):
        need(
            listening(url, 5672),
            "needs RabbitMQ: `apt install rabbitmq-server`, or set CALIBRANT_TEST_AMQP_URL",
        )
        self.url = url
        self.name = f"calibrant-test-{uuid.uuid4().hex[:12]}"
        self.queues = set(FIXED_QUEUES)
        self.teams = set()

    @contextmanager
    def channel(self):
        with pika.BlockingConnection(pika.URLParameters(self.url)) as connection:
            yield connection.channel()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.channel() as channel:
            for queue in self.queues:
                channel.queue_delete(f"{self.name}.{queue}")
            channel.exchange_delete(f"{self.name}.events")
            for team in self.teams:
                channel.exchange_delete(f"{self.name}.events.{team}")
