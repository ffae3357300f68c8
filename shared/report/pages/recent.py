"""Keeps the last few results of work that reads a whole run."""

from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """A key must say all that its result depends on."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: dict[Hashable, T] = {}

    async def get(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        result = self._kept[key] if key in self._kept else await work()
        others = [entry for entry in list(self._kept.items()) if entry[0] != key]
        self._kept = dict([*others, (key, result)][-self._size :])
        return result
