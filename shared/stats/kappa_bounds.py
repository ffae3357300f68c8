"""Confidence bounds on kappa that hold on small, skewed and clustered samples.

The usual interval takes its standard error from the sample, so a lucky sample gets a narrow one,
and perfect agreement gets none at all. As Wilson's does for a rate, this one takes the error from
the value being tested: it keeps every kappa from which the estimate is within z such errors.

A judge with a lower kappa is modelled as the observed judge guessing on some share of clusters,
and one with a higher kappa as getting some share right. Those imagined clusters move as one, which
is the cautious reading when a sample has too few errors to show how they bunch.
"""

import math
from collections import Counter
from collections.abc import Iterable

from calibrant.shared.stats.kappa import Table, dot, influence, kappa, shares
from calibrant.shared.stats.rates import Z_ONE_SIDED, Z_TWO_SIDED, Interval

Cell = tuple[int, int]
"""An item's class by the reference, and by the judge."""

_PRECISION = 1e-7


class Sample:
    """Items in clusters. The reference must have at least two classes."""

    def __init__(self, clusters: Iterable[Iterable[Cell]], penalty: Table) -> None:
        # Clusters that look alike are counted once, and sorted so that their order cannot matter.
        self._clusters = sorted(Counter(tuple(sorted(cells)) for cells in clusters).items())
        self._penalty = penalty
        self._n = sum(len(cells) * times for cells, times in self._clusters)
        self._cluster_size = sum(len(c) ** 2 * times for c, times in self._clusters) / self._n

        observed = [[0.0] * len(penalty) for _ in penalty]
        for cells, times in self._clusters:
            for row, column in cells:
                observed[row][column] += times / self._n
        rows, columns = shares(observed)
        self._observed = observed
        self._guessing = [[row * column for column in columns] for row in rows]
        self._perfect = [[row * (i == j) for j in range(len(rows))] for i, row in enumerate(rows)]
        self.kappa = kappa(observed, penalty) or 0.0

    def lower_bound(self) -> float:
        """One-sided, at 95%."""
        return self._bound(-1, Z_ONE_SIDED)

    def interval(self) -> Interval:
        """Two-sided, at 95%."""
        return self._bound(-1, Z_TWO_SIDED), self._bound(1, Z_TWO_SIDED)

    def more_items(self, threshold: float) -> int | None:
        """How many more like these would lift the lower bound to `threshold`, if any number can."""
        margin = self.kappa - threshold
        if margin < _PRECISION:
            return None
        growth = (Z_ONE_SIDED * self._error_at(threshold) / margin) ** 2
        return max(0, math.ceil(self._n * (growth - 1)))

    def _bound(self, limit: float, z: float) -> float:
        kept, rejected = self.kappa, limit
        while abs(kept - rejected) > _PRECISION:
            middle = (kept + rejected) / 2
            if abs(self.kappa - middle) <= z * self._error_at(middle):
                kept = middle
            else:
                rejected = middle
        return round(kept, 6)

    def _error_at(self, supposed: float) -> float:
        """The standard error that the estimate would have if the true kappa were `supposed`."""
        if supposed > self.kappa:
            imagined, share = self._perfect, (supposed - self.kappa) / (1 - self.kappa)
        else:
            imagined, share = self._guessing, 1 - supposed / self.kappa if supposed > 0 else 1
        mixed = [
            [(1 - share) * seen + share * other for seen, other in zip(*rows, strict=True)]
            for rows in zip(self._observed, imagined, strict=True)
        ]
        moves = influence(mixed, self._penalty)
        squares = [[move**2 for move in row] for row in moves]
        clustered = sum(
            times * sum(moves[row][column] for row, column in cells) ** 2
            for cells, times in self._clusters
        )
        # Errors that happen to cancel within clusters are no reason for a narrower interval.
        seen = max(clustered / self._n, sum(map(dot, self._observed, squares)))
        unseen = self._cluster_size * sum(map(dot, imagined, squares))
        return math.sqrt(((1 - share) * seen + share * unseen) / self._n)
