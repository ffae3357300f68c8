"""The bus on RabbitMQ: quorum queues, publisher confirms and a dead-letter queue."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, Self, TypeVar, cast
from weakref import WeakValueDictionary

import aio_pika
from aio_pika.abc import (
    AbstractChannel,
    AbstractIncomingMessage,
    AbstractQueue,
    AbstractRobustChannel,
    AbstractRobustConnection,
)
from aio_pika.exceptions import AMQPError, ChannelInvalidStateError, DeliveryError
from aiormq.exceptions import ChannelAccessRefused, ChannelLockedResource, ChannelPreconditionFailed
from yarl import URL

from calibrant.shared.bus.base import (
    MAX_DELIVERIES,
    DeadLetter,
    Delivery,
    Disposal,
    Fate,
    Handler,
    drain,
)
from calibrant.shared.errors import BadInput, Unavailable
from calibrant.shared.logs import log
from calibrant.shared.messages import Listener
from calibrant.shared.times import DAY_S

T = TypeVar("T")

# A channel that has lost its connection raises RuntimeError, which is not an AMQPError.
_BROKER_ERRORS = (AMQPError, ChannelInvalidStateError, RuntimeError, OSError)
_REFUSALS = (ChannelAccessRefused, ChannelLockedResource, ChannelPreconditionFailed)
_HEARTBEAT_S = 15
_STEP_TIMEOUT_S = 20
_PATIENCE_S = 120
_RETRY_S = 0.5
_UNUSED_QUEUE_MS = 7 * DAY_S * 1000


class RabbitBus:
    """Names are prefixed by the namespace, so the queue `requests` is `calibrant.requests`."""

    def __init__(
        self, sender: AbstractRobustConnection, receiver: AbstractRobustConnection, namespace: str
    ) -> None:
        # A broker short of memory stops reading from connections that publish. Acknowledgements
        # are what frees that memory, so they travel on a connection of their own.
        self._sender = sender
        self._receiver = receiver
        self._namespace = namespace
        self._events = self._name("events")
        self._dead = self._name("dead")
        self._channel: AbstractChannel | None = None
        self._declared: set[str] = set()
        self._declaring = WeakValueDictionary[str, asyncio.Lock]()
        self._opening = asyncio.Lock()

    @classmethod
    async def connect(cls, url: str, namespace: str) -> Self:
        try:
            address = URL(url)
            if address.scheme not in ("amqp", "amqps") or not address.host:
                raise ValueError
        except ValueError:
            raise BadInput("CALIBRANT_AMQP_URL must look like amqp://user:pass@host/") from None
        address = address.update_query(
            {"heartbeat": _HEARTBEAT_S, "reconnect_interval": 1, **address.query}
        )
        try:
            sender = await aio_pika.connect_robust(address, timeout=_STEP_TIMEOUT_S)
            receiver = await aio_pika.connect_robust(address, timeout=_STEP_TIMEOUT_S)
        except _BROKER_ERRORS as error:
            raise Unavailable(f"Cannot reach RabbitMQ at {address.host}: {error}") from error
        bus = cls(sender, receiver, namespace)
        try:
            await bus.waiting("dead")
        except Unavailable:
            await bus.close()
            raise
        return bus

    @property
    def connected(self) -> bool:
        return self._sender.connected.is_set() and self._receiver.connected.is_set()

    async def close(self) -> None:
        await self._receiver.close()
        await self._sender.close()

    async def send(self, queue: str, body: bytes) -> None:
        async def send(channel: AbstractChannel) -> None:
            name = self._name(queue)
            if name not in self._declared:
                # A channel declares one at a time, so a burst of repeats would outlast the step.
                async with self._declaring.setdefault(name, asyncio.Lock()):
                    if name not in self._declared:
                        await self._declare(channel, name)
                        self._declared.add(name)
            await channel.default_exchange.publish(_message(body), name)

        await self._persist(send)

    async def announce(self, topic: str, body: bytes) -> None:
        await self._offer(self._events, topic, body)

    async def declare_team(self, team: str) -> None:
        async def declare(channel: AbstractChannel) -> None:
            # It is declared before each use, so the channel need not keep it to restore.
            await cast(AbstractRobustChannel, channel).declare_exchange(
                self._events_of(team), "topic", durable=True, robust=False
            )

        await self._persist(declare)

    async def announce_to_team(self, team: str, topic: str, body: bytes) -> None:
        # Each time, since publishing to an exchange that is gone would close the shared channel.
        await self.declare_team(team)
        await self._offer(self._events_of(team), topic, body)

    def _events_of(self, team: str) -> str:
        """An exchange, since the broker grants by exchange, and `#` would match a second key."""
        return f"{self._events}.{team}"

    async def reply(self, listener: Listener, body: bytes) -> None:
        await self._offer("", listener.reply_to, body, listener.correlation_id)

    async def _offer(
        self, exchange: str, key: str, body: bytes, correlation_id: str | None = None
    ) -> None:
        """Publish to queues that others own. One that is gone or full must not hold us up."""

        async def offer(channel: AbstractChannel) -> None:
            to = await channel.get_exchange(exchange, ensure=False)
            try:
                await to.publish(_message(body, correlation_id), key, mandatory=False)
            except DeliveryError:
                log.warning("event refused by a queue", exchange=exchange, key=key)

        await self._persist(offer)

    async def waiting(self, queue: str) -> int:
        declared = await self._persist(lambda channel: self._declare(channel, self._name(queue)))
        return declared.declaration_result.message_count or 0

    @asynccontextmanager
    async def consume(self, queue: str, handler: Handler, prefetch: int) -> AsyncIterator[None]:
        handling: set[asyncio.Task[None]] = set()

        # aio-pika cancels its callbacks when a channel closes. A paid call must finish and be
        # stored all the same, so each handler runs in a task of our own.
        async def receive(message: AbstractIncomingMessage) -> None:
            task = asyncio.create_task(_deliver(handler, message))
            handling.add(task)
            task.add_done_callback(handling.discard)

        async def subscribe(_: AbstractChannel) -> tuple[AbstractChannel, AbstractQueue, str]:
            channel = await self._receiver.channel(publisher_confirms=False)
            try:
                await channel.set_qos(prefetch_count=prefetch)
                source = await self._declare(channel, self._name(queue), restore=True)
                return channel, source, await source.consume(receive)
            except BaseException:
                await _quietly(channel.close())
                raise

        channel, source, tag = await self._persist(subscribe)
        try:
            yield
        finally:
            await _quietly(source.cancel(tag))
            await drain(handling)
            await _quietly(channel.close())

    async def dead_letters(self, limit: int, then: Disposal = "keep") -> list[DeadLetter]:
        letters = []
        async with self._receiver.channel() as channel:
            parked = await self._declare(channel, self._dead)
            # Whatever is not acknowledged goes back when the channel closes.
            for _ in range(min(limit, parked.declaration_result.message_count or 0)):
                if (message := await parked.get(fail=False)) is None:
                    break
                queue = str(message.headers.get("x-first-death-queue", ""))
                reason = str(message.headers.get("x-first-death-reason", ""))
                letter = DeadLetter(queue.removeprefix(self._name("")), reason, message.body)
                if then == "replay":
                    await self._replay(letter.queue or "dead", message)
                if then != "keep":
                    await message.ack()
                letters.append(letter)
        return letters

    async def _replay(self, queue: str, parked: AbstractIncomingMessage) -> None:
        message = _message(parked.body, parked.correlation_id)
        message.reply_to, message.user_id = parked.reply_to, parked.user_id
        await self.waiting(queue)
        try:
            async with self._sender.channel(on_return_raises=True) as channel:
                await channel.default_exchange.publish(message, self._name(queue))
        except _BROKER_ERRORS as error:
            raise Unavailable(
                f"RabbitMQ refused to replay a message: {error}. A request keeps its sender's "
                "user_id, so replaying one takes a broker user with the tag `impersonator`."
            ) from error

    def _name(self, queue: str) -> str:
        return f"{self._namespace}.{queue}"

    async def _declare(
        self, channel: AbstractChannel, name: str, *, restore: bool = False
    ) -> AbstractQueue:
        """The channel keeps each declaration that it is to `restore` after a lost connection."""
        # RabbitMQ 4 counts each listing of a parked message as a delivery and would delete it at
        # the twentieth. 3.10 has no value for "unlimited", so the limit is merely huge.
        arguments: dict[str, Any] = {"x-queue-type": "quorum", "x-delivery-limit": 10**9}
        if name != self._dead:
            arguments |= {
                "x-delivery-limit": MAX_DELIVERIES - 1,
                "x-dead-letter-exchange": "",
                "x-dead-letter-routing-key": self._dead,
                "x-dead-letter-strategy": "at-least-once",
                "x-overflow": "reject-publish",
            }
        if name.startswith((self._name("runner."), self._name("judge."))):
            # Each edit to a target makes a new queue, so the old one must go by itself.
            arguments["x-expires"] = _UNUSED_QUEUE_MS
        return await cast(AbstractRobustChannel, channel).declare_queue(
            name, durable=True, arguments=arguments, robust=restore
        )

    async def _persist(self, step: Callable[[AbstractChannel], Awaitable[T]]) -> T:
        """Repeat a step through a broker restart. The message may then arrive twice."""
        deadline = time.monotonic() + _PATIENCE_S
        while True:
            try:
                async with asyncio.timeout(_STEP_TIMEOUT_S):
                    return await self._try(step)
            except _REFUSALS as error:
                raise Unavailable(
                    f"RabbitMQ refused: {error.args[0]}. Check the broker user's permissions, and "
                    "that no queue or exchange of that name was made with other settings."
                ) from error
            except (*_BROKER_ERRORS, asyncio.CancelledError) as error:
                # A closing channel cancels its waiters. Only our own cancellation ends the loop.
                task = asyncio.current_task()
                if task and task.cancelling():
                    raise
                if time.monotonic() > deadline:
                    raise Unavailable(f"RabbitMQ does not answer: {error!r}") from error
                self._declared.clear()
                await asyncio.sleep(_RETRY_S)

    async def _try(self, step: Callable[[AbstractChannel], Awaitable[T]]) -> T:
        async with self._opening:
            shared = self._channel = self._channel or await self._open_channel()
        with suppress(*_REFUSALS):
            return await step(shared)
        # A refusal fails every step under way on its channel. Alone, a step meets only its own.
        alone = await self._open_channel()
        try:
            return await step(alone)
        finally:
            await _quietly(alone.close())

    async def _open_channel(self) -> AbstractChannel:
        channel = await self._sender.channel(on_return_raises=True)
        try:
            await channel.declare_exchange(self._events, "topic", durable=True)
        except BaseException:
            await _quietly(channel.close())
            raise
        return channel


async def _quietly(step: Awaitable[Any]) -> None:
    """Tidy up, unless the broker is away and has done so itself."""
    with suppress(*_BROKER_ERRORS):
        await asyncio.wait_for(step, 5)


def _message(body: bytes, correlation_id: str | None = None) -> aio_pika.Message:
    return aio_pika.Message(
        body,
        content_type="application/json",
        delivery_mode=aio_pika.DeliveryMode.PERSISTENT,
        message_id=uuid.uuid4().hex,
        correlation_id=correlation_id,
        headers={"sent-at-ms": int(time.time() * 1000)},
    )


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
    with suppress(*_BROKER_ERRORS):
        if fate == "done":
            await message.ack()
        else:
            # From RabbitMQ 4.3 a reject counts toward the delivery limit and a nack does not.
            await message.reject(requeue=fate == "retry")
