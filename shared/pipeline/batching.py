"""Gathers single items into batches, so that many rows share one commit or one message."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

MAX_ITEMS = 256
MAX_BYTES = 1 << 20


class _Batch(Generic[T]):
    def __init__(self) -> None:
        self.items: list[T] = []
        self.bytes = 0
        self.closed = asyncio.Event()
        """No further item is worth waiting for."""
        self.flushed: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def fits(self, size: int) -> bool:
        return len(self.items) < MAX_ITEMS and self.bytes + size <= MAX_BYTES


class Batcher(Generic[K, T]):
    """Items of one key are flushed in order. A batch fills while the one before it is flushed."""

    def __init__(self, flush: Callable[[K, list[T]], Awaitable[None]], linger_s: float = 0) -> None:
        self._flush = flush
        self._linger_s = linger_s
        self._waiting: dict[K, deque[_Batch[T]]] = {}
        self._draining: dict[K, asyncio.Task[None]] = {}

    def put(self, key: K, item: T, size: int = 0) -> Awaitable[None]:
        """Gives the flush of the item's batch to wait for. It raises what the flush raised."""
        batches = self._waiting.get(key)
        if batches is None:
            batches = self._waiting[key] = deque()
            self._draining[key] = asyncio.create_task(self._drain(key, batches))
        if not batches or not batches[-1].fits(size):
            self.hurry(key)
            batches.append(_Batch())
        batch = batches[-1]
        batch.items.append(item)
        batch.bytes += size
        return batch.flushed

    def hurry(self, key: K) -> None:
        """What has been put so far is flushed without lingering."""
        if batches := self._waiting.get(key):
            batches[-1].closed.set()

    async def _drain(self, key: K, batches: deque[_Batch[T]]) -> None:
        while batches:
            if self._linger_s and len(batches) == 1:
                with suppress(TimeoutError):
                    await asyncio.wait_for(batches[0].closed.wait(), self._linger_s)
            batch = batches.popleft()
            try:
                await self._flush(key, batch.items)
            except Exception as error:
                batch.flushed.set_exception(error)
            if not batch.flushed.done():
                batch.flushed.set_result(None)
        del self._waiting[key], self._draining[key]
