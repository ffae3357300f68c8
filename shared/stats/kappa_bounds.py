"""Confidence bounds on kappa that hold on small, skewed, clustered and weighted samples.

The usual interval takes its standard error from the sample, so a lucky sample gets a narrow one,
and perfect agreement gets none at all. As Wilson's does for a rate, this one takes the error from
the value being tested: it keeps every kappa from which the estimate is within z such errors.

A judge with a lower kappa is modelled as the observed judge guessing on some share of clusters,
and one with a higher kappa as getting some share right. Those imagined clusters move as one, which
is the cautious reading when a sample has too few errors to show how they bunch. The guesses fall
mostly where items weigh most, because that is where a sample most easily misses errors.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from calibrant.shared.stats.kappa import Table, by_chance, dot, influence, kappa, shares
from calibrant.shared.stats.rates import Z_ONE_SIDED, Z_TWO_SIDED, Interval

_PRECISION = 1e-7


class Cell(NamedTuple):
    """An item's class by the reference and by the judge, and how it was drawn."""

    row: int
    column: int
    weight: float = 1
    stratum: str = ""


class LabelSample:
    """Items in clusters. The reference must have at least two classes."""

    def __init__(self, clusters: Iterable[Iterable[Cell]], penalty: Table) -> None:
        # Clusters that look alike are counted once, and sorted so that their order cannot matter.
        alike = sorted(Counter(tuple(sorted(cells)) for cells in clusters).items())
        self._clusters = [([Cell(*cell) for cell in cells], times) for cells, times in alike]
        self._cells = [(cell, times) for cells, times in self._clusters for cell in cells]
        self._penalty = penalty
        self._n = sum(times for _, times in self._cells)
        self._total = sum(cell.weight * times for cell, times in self._cells)
        self._strata = dict(self._stratified())

        counted, weighed, squared = map(self._table, range(3))
        self._observed = [[weight / self._total for weight in row] for row in weighed]
        self._cluster_size = sum(
            times * sum(cell.weight for cell in cells) ** 2 for cells, times in self._clusters
        ) / sum(map(sum, squared))
        # What an imagined item weighs: as much as those that the judge put in the same class.
        self._column_weights = [
            sum(squares) / sum(weights) if any(weights) else self._total / self._n
            for squares, weights in zip(_columns(squared), _columns(weighed), strict=True)
        ]
        self._guessing = [[r * c for c in shares(squared)[1]] for r in shares(counted)[0]]
        rows = shares(weighed)[0]
        self._perfect = [[row * (i == j) for j in range(len(rows))] for i, row in enumerate(rows)]
        self.kappa = kappa(self._observed, penalty) or 0.0

    def standard_error(self) -> float:
        """The large-sample error at the estimate itself, with clusters as the unit."""
        clustered, _ = self._squares(influence(self._observed, self._penalty))
        return math.sqrt(clustered) / self._total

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
            imagined, share = self._guessing, self._guessed(supposed) if supposed > 0 else 1
        mixed = self._mixed(imagined, share)
        moves = influence(mixed, self._penalty)
        # Errors that happen to cancel within clusters are no reason for a narrower interval.
        seen = max(self._squares(moves)) / self._total
        squares = [
            [weight * move**2 for weight, move in zip(self._column_weights, row, strict=True)]
            for row in moves
        ]
        unseen = self._cluster_size * sum(map(dot, imagined, squares))
        error = math.sqrt(((1 - share) * seen + share * unseen) / self._total)
        if supposed > self.kappa:
            return error
        # Kappa is a ratio. Heavy errors that a sample missed shrink its denominator too, which
        # lifts the estimate further than the error says (Fieller, 1954).
        shrunk = by_chance(mixed, self._penalty) / by_chance(self._observed, self._penalty)
        return error * max(shrunk, 1)

    def _guessed(self, supposed: float) -> float:
        """The share of guesses that brings kappa down to `supposed`: the root of a parabola."""
        start, middle, end = (
            (1 - supposed) * by_chance(table, self._penalty) - sum(map(dot, table, self._penalty))
            for table in (self._mixed(self._guessing, share) for share in (0, 0.5, 1))
        )
        bend = 2 * (start + end) - 4 * middle
        slope = end - start - bend
        return 2 * start / (math.sqrt(max(slope**2 - 4 * bend * start, 0)) - slope)

    def _mixed(self, imagined: Table, share: float) -> Table:
        return [
            [(1 - share) * seen + share * other for seen, other in zip(*rows, strict=True)]
            for rows in zip(self._observed, imagined, strict=True)
        ]

    def _squares(self, moves: Table) -> tuple[float, float]:
        """The summed squares of how far each cluster moves kappa, and of how far each item does."""
        fixed: defaultdict[str, float] = defaultdict(float)
        for (row, column, weight, name), times in self._cells:
            if stratum := self._strata.get(name):
                fixed[name] += stratum.fixed * moves[row][column] * weight * times / stratum.total
        clustered = alone = 0.0
        for cells, times in self._clusters:
            moved = [
                weight * (moves[row][column] - fixed[name]) * self._strata.get(name, _NONE).stretch
                for row, column, weight, name in cells
            ]
            clustered += times * sum(moved) ** 2
            alone += times * dot(moved, moved)
        return clustered, alone

    def _stratified(self) -> Iterator[tuple[str, "_Stratum"]]:
        """A stratum's size is known, so the variance comes from within it.

        The run that was drawn from is itself a sample of traffic, though, and perhaps no larger
        than the lightest item implies. That much of the variance between strata is kept.
        """
        lightest = min(cell.weight for cell, _ in self._cells)
        for name in {cell.stratum for cell, _ in self._cells} - {""}:
            own = [(cell.weight, times) for cell, times in self._cells if cell.stratum == name]
            total = sum(weight * times for weight, times in own)
            kept = lightest * sum(times for _, times in own) / total
            n = sum(t for cells, t in self._clusters if any(c.stratum == name for c in cells))
            yield name, _Stratum(total, 1 - math.sqrt(kept), math.sqrt(n / (n - 1 + kept)))

    def _table(self, power: int) -> Table:
        """For each cell, the sum of its items' weights to that power."""
        table = [[0.0] * len(self._penalty) for _ in self._penalty]
        for cell, times in self._cells:
            table[cell.row][cell.column] += times * cell.weight**power
        return table


class _Stratum(NamedTuple):
    total: float
    fixed: float
    """How much of its mean the draw fixed, and so is taken off each item."""
    stretch: float
    """Makes up for that mean having come from the same few items."""


_NONE = _Stratum(total=1, fixed=0, stretch=1)


def _columns(table: Table) -> Table:
    return list(zip(*table, strict=True))
