"""What a target's or a judge's calls cost, and how long they took."""

import math
from bisect import bisect_left
from collections import Counter
from decimal import Decimal
from itertools import accumulate

from calibrant.shared.rows import Answer, Embedded, JudgedBy, Simulated, Usage
from calibrant.shared.scorecard.model import Cost, FirstToken, Latency
from calibrant.shared.usage import why_unpriced


class Bill:
    def __init__(self) -> None:
        self._new = self._old = Decimal(0)
        self._priced = self._unpriced = self._replayed = 0
        self._usage: Usage | None = None
        self.why_unpriced: str | None = None
        """The first reason that a call gave."""

    def add(
        self,
        paid: Answer | JudgedBy | Embedded | Simulated,
        *,
        answered: bool,
        replayed: bool = False,
    ) -> None:
        """A call that brought no answer counts only if the provider said what it used."""
        usd, usage = paid.cost_usd, paid.usage
        self._replayed += replayed
        if usage is not None:
            self._usage = usage if self._usage is None else self._usage + usage
        if usd is None:
            why = why_unpriced(paid) if isinstance(paid, Answer) else paid.unpriced
            self._unpriced += answered or bool(why)
            self.why_unpriced = self.why_unpriced or paid.unpriced or None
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


class Timings:
    def __init__(self) -> None:
        self._times: Counter[int] = Counter()
        self._retried: Counter[int] = Counter()
        self._first_tokens: Counter[int] = Counter()
        self._untimed = self._timed_out = 0

    def add(self, milliseconds: int | None, *, answered: bool, timed_out: bool) -> None:
        self._timed_out += timed_out
        if answered and milliseconds is not None:
            self._times[milliseconds] += 1
            if timed_out:
                self._retried[milliseconds] += 1
        elif answered and not timed_out:
            self._untimed += 1

    def add_first_token(self, milliseconds: int) -> None:
        self._first_tokens[milliseconds] += 1

    def first_token(self) -> FirstToken | None:
        rows = self._first_tokens.total()
        p50, p95 = (_percentile(self._first_tokens, rows, p) for p in (50, 95))
        return None if p50 is None or p95 is None else FirstToken(p50=p50, p95=p95, rows=rows)

    def latency(self) -> Latency | None:
        """A retry's time says nothing of how long the attempt that timed out would have taken."""
        rows, sure = self._times.total(), self._times - self._retried
        p50, p95 = (_percentile(self._times, rows, p) for p in (50, 95))
        if p50 is None or p95 is None:
            return None
        return Latency(
            p50_ms=p50,
            p95_ms=p95,
            rows=rows,
            untimed=self._untimed,
            timed_out=self._timed_out,
            p95_at_most_ms=_percentile(sure, sure.total() + self._untimed + self._timed_out, 95),
        )


def _percentile(fastest: Counter[int], rows: int, percent: int) -> int | None:
    """By nearest rank, so it is the time that a real call took. `None` if it is of the rest."""
    times = sorted(fastest)
    ranks = list(accumulate(fastest[time] for time in times))
    place = bisect_left(ranks, math.ceil(rows * percent / 100))
    return times[place] if place < len(times) else None
