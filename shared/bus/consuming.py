"""A consumer of one RabbitMQ queue, which subscribes again by itself whenever it is cut off."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import NamedTuple

from aio_pika.abc import AbstractChannel, AbstractConnection, AbstractIncomingMessage, AbstractQueue

from calibrant.shared.bus.base import Delivery, Fate, Handler, drain
from calibrant.shared.bus.steps import (
    BROKER_ERRORS,
    RETRY_S,
    cancel,
    open_channel,
    persist,
    quietly,
)
from calibrant.shared.logs import log
from calibrant.shared.messages import Listener

_FIRST_WAIT_S = 3


class _Subscription(NamedTuple):
    queue: AbstractQueue
    tag: str
    lost: asyncio.Event

    async def close(self) -> None:
        # A closing channel cancels its waiters, which must not pass for our own cancellation.
        await asyncio.gather(quietly(self.queue.channel.close()), return_exceptions=True)


@asynccontextmanager
async def consuming(
    connection: AbstractConnection,
    name: str,
    prepare: Callable[[AbstractChannel], Awaitable[None]],
    handler: Handler,
) -> AsyncIterator[None]:
    """Each subscription has a new channel, and `prepare` makes the queue ready on it."""
    handling: set[asyncio.Task[None]] = set()

    # aio-pika cancels its callbacks when a channel closes. A paid call must finish and be
    # stored all the same, so each handler runs in a task of our own.
    async def receive(message: AbstractIncomingMessage) -> None:
        task = asyncio.create_task(_deliver(handler, message))
        handling.add(task)
        task.add_done_callback(handling.discard)

    async def subscribe() -> _Subscription:
        channel, lost = await open_channel(connection, publisher_confirms=False), asyncio.Event()
        try:
            channel.close_callbacks.add(lambda *_: lost.set())
            underlay = await channel.get_underlay_channel()
            underlay.on_consumer_cancel_callbacks.add(lambda _: lost.set())
            await prepare(channel)
            queue = await channel.get_queue(name, ensure=False)
            return _Subscription(queue, await queue.consume(receive), lost)
        except BaseException:
            await quietly(channel.close())
            raise

    first = asyncio.create_task(persist(subscribe))
    latest = first

    async def renew() -> None:
        nonlocal latest
        while True:
            try:
                subscription = await latest
                await subscription.lost.wait()
                await subscription.close()
            except Exception as error:
                log.error("cannot consume", queue=name, reason=str(error))
            await asyncio.sleep(RETRY_S)
            latest = asyncio.create_task(persist(subscribe))

    renewing = asyncio.create_task(renew())
    try:
        # Long enough to be refused. The caller's other queues do not wait for a broken one.
        await asyncio.wait([first], timeout=_FIRST_WAIT_S)
        if first.done():
            first.result()
        yield
    finally:
        await cancel(renewing, latest)
        async with AsyncExitStack() as closing:
            if not latest.cancelled() and not latest.exception():
                last = latest.result()
                closing.push_async_callback(last.close)
                await quietly(last.queue.cancel(last.tag))
            await drain(handling)


async def _deliver(handler: Handler, message: AbstractIncomingMessage) -> None:
    sent_at_ms = message.headers.get("sent-at-ms")
    delivery = Delivery(
        body=message.body,
        redelivered=bool(message.redelivered),
        sent_at=sent_at_ms / 1000 if isinstance(sent_at_ms, int) else None,
        user=message.user_id,
        listener=Listener(message.reply_to, message.correlation_id) if message.reply_to else None,
    )
    fate: Fate
    try:
        fate = await handler(delivery)
    except Exception:
        fate = "retry"
    # If the channel has gone, the broker has already taken the message back.
    with suppress(*BROKER_ERRORS):
        if fate == "done":
            await message.ack()
        else:
            # From RabbitMQ 4.3 a reject counts toward the delivery limit and a nack does not.
            await message.reject(requeue=fate == "retry")
