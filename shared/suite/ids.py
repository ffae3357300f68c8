"""Keeping track of which ids a file holds, at eight bytes an id."""

import struct
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

K = TypeVar("K", bound=Hashable)

_BUCKETS = 8191
_pack = struct.Struct("q").pack


class IdSet:
    """A set that keeps only hashes, so on very rare occasions it wrongly says yes."""

    def __init__(self) -> None:
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def __contains__(self, key: Hashable) -> bool:
        code = hash(key)
        return _pack(code) in self._buckets[code % _BUCKETS]

    def add(self, key: Hashable) -> bool:
        """Add the key, and tell whether it is new."""
        code = hash(key)
        packed, bucket = _pack(code), self._buckets[code % _BUCKETS]
        if new := packed not in bucket:
            bucket += packed
        return new


def duplicates(
    keys: Iterable[K], lines: Iterable[int], suspects: set[K]
) -> Iterator[tuple[K, int, int]]:
    """A second look at the keys that an `IdSet` had seen: each repeat, with both of its lines."""
    first: dict[K, int] = {}
    if suspects:
        for key, line in zip(keys, lines, strict=True):
            if key in first:
                yield key, first[key], line
            elif key in suspects:
                first[key] = line
