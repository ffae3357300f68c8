"""Finds a queue that a crash of the broker has broken, and deletes it where that loses nothing.

RabbitMQ, killed just after it made a quorum queue, can come back with no leader for it. The queue
is then declared as ever, empty and with no consumer. But a channel that publishes to it or reads
from it hangs for a minute, and may take its whole connection down.
"""

import asyncio
import uuid
from typing import Any

import aio_pika
from aio_pika.abc import AbstractConnection, AbstractQueue
from aiormq.exceptions import ChannelLockedResource
from yarl import URL

from calibrant.shared.bus.steps import quietly
from calibrant.shared.logs import log

_ANSWER_S = 4


async def probe(address: URL, queue: AbstractQueue, *, disposable: bool) -> None:
    """Return if the queue, just declared, works. If this raises, declare it and ask again."""
    if queue.declaration_result.message_count or queue.declaration_result.consumer_count:
        return
    connection = await aio_pika.connect(address)
    # Only a leader answers this. A message that came meanwhile goes back with the connection.
    asked = asyncio.create_task(_read(connection, queue.name))
    try:
        if not await _is_answered(asked):
            log.warning("queue does not answer", queue=queue.name)
            if disposable:
                await _delete_if_broken(connection, queue.name, asked)
        await asked
    finally:
        asked.cancel()
        await quietly(connection.close())
        await asyncio.gather(asked, return_exceptions=True)


async def _read(connection: AbstractConnection, name: str) -> None:
    channel = await connection.channel(publisher_confirms=False)
    await (await channel.get_underlay_channel()).basic_get(name)


async def _is_answered(asked: asyncio.Task[Any]) -> bool:
    await asyncio.wait([asked], timeout=_ANSWER_S)
    return asked.done()


async def _delete_if_broken(
    connection: AbstractConnection, name: str, asked: asyncio.Task[None]
) -> None:
    channel = await connection.channel(publisher_confirms=False)
    try:
        # A lock among processes. The deletion ends the others' reads, so none deletes it again.
        await channel.declare_queue(f"{name}.mending", exclusive=True)
    except ChannelLockedResource:
        return
    # A broker that is only slow, or lacks a majority, is as slow to make a new queue.
    control = f"{name}.{uuid.uuid4().hex[:8]}"
    arguments: dict[str, Any] = {"x-queue-type": "quorum", "x-expires": 60_000}
    await channel.declare_queue(control, durable=True, arguments=arguments)
    await channel.queue_delete(control)
    if not await _is_answered(asked):
        log.warning("deleting a broken queue", queue=name)
        await channel.queue_delete(name)
        raise ConnectionResetError(f"The queue {name} was broken.")
