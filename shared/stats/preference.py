"""A win rate from pairs of answers, and whether a judge's choices lean one way."""

from collections import Counter
from collections.abc import Hashable, Sequence

from calibrant.shared.stats.paired import Flips, mcnemar
from calibrant.shared.stats.rates import ClusteredMean, Interval

_FALSE_ALARMS = 0.01
FEWEST_TO_TELL = 4
"""A judge that tosses a coin in each order goes one way in all of so many pairs 1 time in 256."""


class Wins:
    """Each pair is 1 for a win, 0 for a tie or -1 for a loss. Each case counts the same."""

    def __init__(self) -> None:
        self._margins = ClusteredMean()
        self._decided = 0.0

    def add(self, pairs: Sequence[int], cluster: Hashable = None) -> None:
        """The pairs of one case."""
        if pairs:
            self._margins.add(sum(pairs) / len(pairs), len(pairs), cluster)
            self._decided += sum(map(abs, pairs)) / len(pairs)

    def rate(self) -> float | None:
        """A tie is half a win."""
        return (1 + self._margins.mean) / 2 if self._margins.cases else None

    def interval(self) -> Interval | None:
        """Tango's, on wins less losses. One cluster gives none."""
        margins = self._margins
        if margins.clusters < 2:
            return None
        decided = self._decided / margins.cases
        size = margins.effective_size(max(decided - margins.mean**2, 0.0))
        assert size is not None
        low, high = Flips.from_shares(margins.mean, decided, size).interval()
        return (1 + low) / 2, (1 + high) / 2


class Lean:
    """Choices from -1 to 1 that, from a fair judge, go each way equally often."""

    def __init__(self) -> None:
        self._totals: Counter[Hashable] = Counter()
        self.count = self.towards = self.away = 0

    def add(self, value: int, cluster: Hashable) -> None:
        self._totals[cluster] += value
        self.count += 1
        self.towards += value > 0
        self.away += value < 0

    def direction(self, least_share: float) -> int:
        """1 or -1 if they lean by that share of the choices, and by more than chance. Else 0."""
        excess, totals = self.towards - self.away, self._totals.values()
        if not excess or abs(excess) < least_share * self.count:
            return 0
        way = 1 if excess > 0 else -1
        along, against = (sum(sign * total > 0 for total in totals) for sign in (way, -way))
        always = abs(excess) == self.count and along >= FEWEST_TO_TELL
        return way if always or (along > against and mcnemar(along, against) < _FALSE_ALARMS) else 0
