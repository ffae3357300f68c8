"""The bus on RabbitMQ: quorum queues, publisher confirms and a dead-letter queue."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from typing import Any, Self, TypeVar
from weakref import WeakKeyDictionary

import aio_pika
from aio_pika.abc import (
    AbstractChannel,
    AbstractIncomingMessage,
    AbstractQueue,
    AbstractRobustConnection,
)
from aio_pika.exceptions import DeliveryError
from yarl import URL

from calibrant.shared.bus.base import (
    MAX_DELIVERIES,
    DeadLetter,
    Disposal,
    Handler,
)
from calibrant.shared.bus.consuming import consuming
from calibrant.shared.bus.probe import probe
from calibrant.shared.bus.steps import (
    BROKER_ERRORS,
    REFUSALS,
    STEP_TIMEOUT_S,
    cancel,
    open_channel,
    persist,
    quietly,
)
from calibrant.shared.errors import BadInput, Unavailable
from calibrant.shared.logs import log
from calibrant.shared.messages import Listener
from calibrant.shared.times import DAY_S

T = TypeVar("T")

_HEARTBEAT_S = 15
# The broker takes 65 s to give up on a subscriber's broken queue, and then serves the others.
_OFFER_TIMEOUT_S = 90
# What these queues hold is in the store too, and the reconciler sends it again.
_DISPOSABLE = ("runner", "grader", "judge", "aggregator", "gate")
_UNUSED_QUEUE_MS = 7 * DAY_S * 1000


class RabbitBus:
    """Names are prefixed by the namespace, so the queue `requests` is `calibrant.requests`."""

    def __init__(
        self,
        address: URL,
        sender: AbstractRobustConnection,
        receiver: AbstractRobustConnection,
        namespace: str,
    ) -> None:
        # A broker short of memory stops reading from connections that publish. Acknowledgements
        # are what frees that memory, so they travel on a connection of their own.
        self._sender = sender
        self._receiver = receiver
        self._address = address
        self._namespace = namespace
        self._events = self._name("events")
        self._dead = self._name("dead")
        self._channel: AbstractChannel | None = None
        self._spare: list[AbstractChannel] = []
        self._checks = WeakKeyDictionary[AbstractChannel, dict[str, asyncio.Task[None]]]()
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
            sender = await aio_pika.connect_robust(address, timeout=STEP_TIMEOUT_S)
            receiver = await aio_pika.connect_robust(address, timeout=STEP_TIMEOUT_S)
        except BROKER_ERRORS as error:
            raise Unavailable(f"Cannot reach RabbitMQ at {address.host}: {error}") from error
        bus = cls(address, sender, receiver, namespace)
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
        checks = [check for each in self._checks.values() for check in each.values()]
        await cancel(*checks)
        await self._receiver.close()
        await self._sender.close()

    async def send(self, queue: str, body: bytes) -> None:
        async def send(channel: AbstractChannel) -> None:
            # A burst shares one check, which holds until its channel is lost or a send fails.
            checks = self._checks.setdefault(channel, {})
            if queue not in checks:
                checks[queue] = asyncio.create_task(self._check(channel, queue))
            check = checks[queue]
            try:
                await asyncio.shield(check)
                await channel.default_exchange.publish(_message(body), self._name(queue))
            except BaseException:
                if check.done() and checks.get(queue) is check:
                    del checks[queue]
                raise

        await self._persist(send)

    async def announce(self, topic: str, body: bytes) -> None:
        await self._offer(self._events, topic, body)

    async def declare_team(self, team: str) -> None:
        name = self._events_of(team)
        await self._persist(lambda channel: channel.declare_exchange(name, "topic", durable=True))

    async def announce_to_team(self, team: str, topic: str, body: bytes) -> None:
        # Each time, since publishing to an exchange that is gone would close the channel.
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
        """Publish to queues that others own. One that is gone, full or broken holds up no send."""

        async def offer(channel: AbstractChannel) -> None:
            to = await channel.get_exchange(exchange, ensure=False)
            try:
                await to.publish(_message(body, correlation_id), key, mandatory=False)
            except DeliveryError:
                log.warning("event refused by a queue", exchange=exchange, key=key)

        await persist(partial(self._alone, offer), _OFFER_TIMEOUT_S)

    async def waiting(self, queue: str) -> int:
        declared = await self._persist(lambda channel: self._declare(channel, self._name(queue)))
        return declared.declaration_result.message_count or 0

    def consume(
        self, queue: str, handler: Handler, prefetch: int
    ) -> AbstractAsyncContextManager[None]:
        async def prepare(channel: AbstractChannel) -> None:
            await channel.set_qos(prefetch_count=prefetch)
            await self._check(channel, queue)

        return consuming(self._receiver, self._name(queue), prepare, handler)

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
        except BROKER_ERRORS as error:
            raise Unavailable(
                f"RabbitMQ refused to replay a message: {error}. A request keeps its sender's "
                "user_id, so replaying one takes a broker user with the tag `impersonator`."
            ) from error

    def _name(self, queue: str) -> str:
        return f"{self._namespace}.{queue}"

    async def _check(self, channel: AbstractChannel, queue: str) -> None:
        """A broken queue would hang the channel. None breaks while the channel stays open."""
        async with asyncio.timeout(STEP_TIMEOUT_S):
            declared = await self._declare(channel, self._name(queue))
            await probe(self._address, declared, disposable=queue.partition(".")[0] in _DISPOSABLE)

    async def _declare(self, channel: AbstractChannel, name: str) -> AbstractQueue:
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
        return await channel.declare_queue(name, durable=True, arguments=arguments)

    async def _persist(self, step: Callable[[AbstractChannel], Awaitable[T]]) -> T:
        return await persist(partial(self._try, step))

    async def _try(self, step: Callable[[AbstractChannel], Awaitable[T]]) -> T:
        async with self._opening:
            if self._channel is None or self._channel.is_closed:
                self._channel = await self._open_channel()
            shared = self._channel
        with suppress(*REFUSALS):
            return await step(shared)
        # A refusal fails every step under way on its channel. Alone, a step meets only its own.
        return await self._alone(step)

    async def _alone(self, step: Callable[[AbstractChannel], Awaitable[T]]) -> T:
        self._spare = [channel for channel in self._spare if not channel.is_closed]
        channel = self._spare.pop() if self._spare else await self._open_channel()
        try:
            result = await step(channel)
        except BaseException:
            await quietly(channel.close())
            raise
        self._spare.append(channel)
        return result

    async def _open_channel(self) -> AbstractChannel:
        channel = await open_channel(self._sender, on_return_raises=True)
        try:
            await channel.declare_exchange(self._events, "topic", durable=True)
        except BaseException:
            await quietly(channel.close())
            raise
        return channel


def _message(body: bytes, correlation_id: str | None = None) -> aio_pika.Message:
    return aio_pika.Message(
        body,
        content_type="application/json",
        delivery_mode=aio_pika.DeliveryMode.PERSISTENT,
        message_id=uuid.uuid4().hex,
        correlation_id=correlation_id,
        headers={"sent-at-ms": int(time.time() * 1000)},
    )
