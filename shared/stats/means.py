"""The mean of scores that lie on a known scale, and its interval.

Scores pile up at one end, and a sample may hold none of the rare bad ones. A t interval is then far
too narrow. So each bound here counts one more, imagined cluster at its own end of the scale, and
weighs the clusters at random (Gaffke's bound). On scores of 0 and 1 that is Clopper and Pearson's.
"""

import math
from collections.abc import Hashable
from statistics import NormalDist
from typing import NamedTuple

from calibrant.shared.stats.bisection import bisect
from calibrant.shared.stats.rates import Z_TWO_SIDED, ClusteredMean, Interval

_SMALLEST_SHAPE = 0.25


class _Side(NamedTuple):
    """A beta distribution of the mean, from one `end` of the scale to the farthest score seen."""

    end: float
    reach: float
    a: float
    b: float

    def bound(self, z: float) -> float:
        near, _ = bisect(lambda share: self._z(share) < -z, 0.0, 1.0, 50)
        return self.end + near * self.reach

    def chance_beyond(self, value: float) -> float:
        """That the mean is at the value, or nearer the end."""
        share = (value - self.end) / self.reach if self.reach else 1.0
        return 1.0 if share >= 1 else NormalDist().cdf(self._z(max(share, 0.0)))

    def _z(self, share: float) -> float:
        """Paulson's normal approximation."""
        root = math.cbrt(self.b * share / (self.a * (1 - share)))
        of_a, of_b = 1 / (9 * self.a), 1 / (9 * self.b)
        return ((1 - of_b) * root - (1 - of_a)) / math.sqrt(of_b * root * root + of_a)


class BoundedMean(ClusteredMean):
    """One value per case, each from `low` to `high`."""

    def __init__(self, low: float, high: float) -> None:
        super().__init__()
        self._low, self._high = low, high
        self._least, self._most = high, low

    def add(self, value: float, rows: int = 1, cluster: Hashable = None) -> None:
        super().add(value, rows, cluster)
        self._least, self._most = min(self._least, value), max(self._most, value)

    def interval(self, z: float = Z_TWO_SIDED) -> Interval | None:
        """One cluster says nothing of how clusters vary."""
        if self.clusters < 2:
            return None
        below, above = self._sides()
        return min(below.bound(z), self.mean), max(above.bound(z), self.mean)

    def p_value(self) -> float | None:
        """Two-sided, against a mean of zero. It is under 0.05 when `interval` leaves out zero."""
        if self.clusters < 2:
            return None
        return min(2 * min(side.chance_beyond(0) for side in self._sides()), 1.0)

    def _sides(self) -> tuple[_Side, _Side]:
        return self._side(self._low, self._most), self._side(self._high, self._least)

    def _side(self, end: float, farthest: float) -> _Side:
        imagined = self.typical_cluster
        cases, clusters = self.cases + imagined, self.clusters + 1
        centre = end + (self.mean - end) * self.cases / cases
        squares = self.residual(centre) + (imagined * (end - centre)) ** 2
        reach = farthest - end
        if not (squares and reach * reach):
            return _Side(end, 0.0, 1.0, 1.0)
        share = (centre - end) / reach
        variance = squares / (cases * reach) ** 2 * clusters / (clusters + 1)
        size = share * (1 - share) / variance - 1
        a, b = (max(part * size, _SMALLEST_SHAPE) for part in (share, 1 - share))
        return _Side(end, reach, a, b)


def cases_to_bound(margin: float, width: float) -> float:
    """How many unchanged cases show that a mean, on a scale that wide, fell by less than this."""
    if margin >= width:
        return 2
    return math.log(0.05) / math.log1p(-margin / width) if margin else math.inf
