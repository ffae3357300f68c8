"""Which of a run's rows have each facet, so that a filter need not read them."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Self

import msgspec

from calibrant.shared.report.selection import Selection
from calibrant.shared.runs import Plan

VERSION = 1
"""Of the format, and of what the facets mean. An index of another version is made again."""
_SPARSE = 64
"""A facet that fewer than one row in this many have is a list of their numbers."""


class _Stored(msgspec.Struct, frozen=True):
    """Each value is a list of row numbers, or a compressed mask: a byte a row, 1 or 0."""

    facets: dict[str, msgspec.Raw]
    changes: tuple[str, ...]
    """The names under which `Facets.notable` is kept among them."""


class Matches:
    """Some of a run's cases or rows, by their positions."""

    def __init__(self, mask: bytes | bytearray) -> None:
        self._mask = mask

    @classmethod
    def at(cls, positions: Iterable[int], size: int) -> Self:
        return cls(_mask_of(positions, size))

    def __len__(self) -> int:
        return self._mask.count(1)

    def grouped(self, size: int) -> "Matches":
        """Taking every `size` positions as one, as a case does its rows."""
        groups = 0
        for nth in range(size):
            groups |= int.from_bytes(self._mask[nth::size])
        return Matches(groups.to_bytes(len(self._mask) // size))

    def before(self, position: int) -> int:
        """How many of them come earlier."""
        return self._mask.count(1, 0, position)

    def onward(self, position: int = 0) -> Iterator[int]:
        while (position := self._mask.find(1, position)) >= 0:
            yield position
            position += 1

    def backward(self, position: int) -> Iterator[int]:
        while (position := self._mask.rfind(1, 0, position)) >= 0:
            yield position


class RowIndex:
    def __init__(self, plan: Plan, body: bytes) -> None:
        self._plan = plan
        self._stored = msgspec.msgpack.decode(body, type=_Stored)

    def rows(self, selection: Selection) -> Matches:
        """Those that meet the selection, but for its `text`."""
        rows = int.from_bytes(b"\1" * self._plan.rows)
        for facet in selection.facets:
            rows &= int.from_bytes(self._mask(facet))
        return Matches(rows.to_bytes(self._plan.rows))

    def cases(self, selection: Selection) -> Matches:
        """Those with such a row."""
        return self.rows(selection).grouped(self._plan.rows_per_case)

    def changes(self, numbers: Iterable[int]) -> dict[int, set[str]]:
        """For each of those rows, as in `Facets.notable`."""
        found: dict[int, set[str]] = {number: set() for number in numbers}
        for change in self._stored.changes:
            mask = self._mask(_kept_as(change))
            for number, changes in found.items():
                if mask[number]:
                    changes.add(change)
        return found

    def _mask(self, facet: str) -> bytes | bytearray:
        raw = self._stored.facets.get(facet)
        members = msgspec.msgpack.decode(raw) if raw else []
        if isinstance(members, bytes):
            return zlib.decompress(members)
        return _mask_of(members, self._plan.rows)


class IndexBuilder:
    def __init__(self, plan: Plan) -> None:
        self._rows = plan.rows
        self._masks: dict[str, bytearray] = {}
        self._lists = defaultdict[str, list[int]](list)
        self._changes: set[str] = set()

    def add(self, number: int, facets: Iterable[str]) -> None:
        for facet in facets:
            if mask := self._masks.get(facet):
                mask[number] = 1
                continue
            numbers = self._lists[facet]
            numbers.append(number)
            if len(numbers) * _SPARSE >= self._rows:
                self._masks[facet] = _mask_of(self._lists.pop(facet), self._rows)

    def add_change(self, number: int, change: str, facets: Iterable[str]) -> None:
        self._changes.add(change)
        self.add(number, (_kept_as(change), *facets))

    def encode(self) -> bytes:
        masks = {facet: zlib.compress(mask, 1) for facet, mask in self._masks.items()}
        stored = {"facets": {**masks, **self._lists}, "changes": sorted(self._changes)}
        return msgspec.msgpack.encode(stored)


def _kept_as(change: str) -> str:
    return f"change={change}"


def _mask_of(numbers: Iterable[int], size: int) -> bytearray:
    mask = bytearray(size)
    for number in numbers:
        mask[number] = 1
    return mask
