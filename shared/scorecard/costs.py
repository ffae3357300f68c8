"""What a target's or a judge's calls cost, and how long they took."""

import math
from bisect import bisect_left
from collections import Counter
from decimal import Decimal
from itertools import accumulate

from calibrant.shared.rows import Usage
from calibrant.shared.scorecard.model import Cost, Latency


class Bill:
    def __init__(self) -> None:
        self._new = self._old = Decimal(0)
        self._priced = self._unpriced = self._replayed = 0
        self._usage: Usage | None = None

    def add(
        self, usd: Decimal | None, usage: Usage | None, *, answered: bool, replayed: bool = False
    ) -> None:
        """A call that brought no answer counts only if the provider said what it cost."""
        self._replayed += replayed
        if usage is not None:
            self._usage = usage if self._usage is None else self._usage + usage
        if usd is None:
            self._unpriced += answered
            return
        self._priced += 1
        if replayed:
            self._old += usd
        else:
            self._new += usd

    def cost(self) -> Cost:
        return Cost(
            usd=self._new + self._old if self._priced else None,
            new_usd=self._new if self._priced else None,
            unpriced=self._unpriced,
            replayed=self._replayed,
            usage=self._usage,
        )


def latency_of(milliseconds: Counter[int | None]) -> Latency | None:
    """Percentiles by nearest rank, so each is the time that a real call took."""
    if not (times := sorted(time for time in milliseconds if time is not None)):
        return None
    ranks = list(accumulate(milliseconds[time] for time in times))
    p50, p95 = (times[bisect_left(ranks, math.ceil(ranks[-1] * p / 100))] for p in (50, 95))
    worst = bisect_left(ranks, math.ceil(milliseconds.total() * 95 / 100))
    return Latency(
        p50_ms=p50,
        p95_ms=p95,
        rows=ranks[-1],
        untimed=milliseconds[None],
        p95_at_most_ms=times[worst] if worst < len(times) else None,
    )
