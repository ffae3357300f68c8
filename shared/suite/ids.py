"""Keeping track of which ids a file holds, at eight bytes an id."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

K = TypeVar("K", bound=Hashable)

_BUCKETS = 8191


class IdSet:
    """A set that keeps only hashes, so it can wrongly say yes, about once in 2**64 pairs."""

    def __init__(self) -> None:
        self._buckets: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))

    def __contains__(self, key: Hashable) -> bool:
        code = hash(key)
        return code in self._buckets.get(code % _BUCKETS, ())

    def add(self, key: Hashable) -> bool:
        """Add the key, and tell whether it is new."""
        code = hash(key)
        bucket = self._buckets[code % _BUCKETS]
        if new := code not in bucket:
            bucket.append(code)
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
