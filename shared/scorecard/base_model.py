"""What the types of a scorecard and of a comparison share."""

from collections.abc import Sequence

import msgspec

LISTED = 100
"""How many cases any one list names. Its count is always of them all."""


class ScorecardPart(msgspec.Struct, frozen=True, kw_only=True):
    """The base of every part of a scorecard."""


class Cases(ScorecardPart, frozen=True, kw_only=True):
    """A count of cases, and the ids of the first of them."""

    count: int = 0
    ids: tuple[str, ...] = ()

    @classmethod
    def of(cls, ids: Sequence[str]) -> "Cases":
        return cls(count=len(ids), ids=tuple(ids[:LISTED]))
