"""Taking a step on a broker that may be away."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import aio_pika
from aio_pika.abc import AbstractChannel, AbstractConnection
from aio_pika.exceptions import AMQPError, ChannelInvalidStateError
from aiormq.exceptions import ChannelAccessRefused, ChannelLockedResource, ChannelPreconditionFailed

from calibrant.shared.errors import Unavailable

T = TypeVar("T")

# A channel that has lost its connection raises RuntimeError, which is not an AMQPError.
BROKER_ERRORS = (AMQPError, ChannelInvalidStateError, RuntimeError, OSError)
REFUSALS = (ChannelAccessRefused, ChannelLockedResource, ChannelPreconditionFailed)
STEP_TIMEOUT_S = 20
RETRY_S = 0.5
_PATIENCE_S = 120


async def persist(step: Callable[[], Awaitable[T]], timeout_s: float = STEP_TIMEOUT_S) -> T:
    """Repeat a step through a broker restart. A message may then arrive twice."""
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        try:
            async with asyncio.timeout(timeout_s):
                return await step()
        except REFUSALS as error:
            raise Unavailable(
                f"RabbitMQ refused: {error.args[0]}. Check the broker user's permissions, and "
                "that no queue or exchange of that name was made with other settings."
            ) from error
        except (*BROKER_ERRORS, asyncio.CancelledError) as error:
            # A closing channel cancels its waiters. Only our own cancellation ends the loop.
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            if time.monotonic() > deadline:
                raise Unavailable(f"RabbitMQ does not answer: {error!r}") from error
            await asyncio.sleep(RETRY_S)


async def quietly(step: Awaitable[Any]) -> None:
    """Tidy up, unless the broker is away and has done so itself."""
    with suppress(*BROKER_ERRORS):
        await asyncio.wait_for(step, 5)


async def open_channel(connection: AbstractConnection, **options: Any) -> AbstractChannel:
    """Not a robust channel: aio-pika restores those in turn, so one that hangs holds up all."""
    await connection.ready()
    channel = aio_pika.Channel(connection, **options)
    await channel.initialize()
    return channel


async def cancel(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
