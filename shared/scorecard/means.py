"""The mean of a check's scores, and what becomes of the rows that have none.

A row that failed without a score, as an empty answer does, counts as the lowest score of a declared
scale. Any other row without one is *unscored*. It is outside the mean, and `at_worst` says what it
could hide.
"""

import math
from collections.abc import Hashable
from typing import NamedTuple

from msgspec.structs import replace

from calibrant.shared.rows import Scale
from calibrant.shared.scorecard.model import MeanBasis, Rate
from calibrant.shared.stats.means import BoundedMean

USUAL_SCALE: Scale = (0.0, 1.0)
BINS = 10


class ScaleSeen:
    """A check's own scale. If it declares none: 0 to 1, widened to hold every score."""

    def __init__(self) -> None:
        self.low, self.high = math.inf, -math.inf
        self.declared = True

    def add(self, score: float, scale: Scale | None) -> None:
        low, high = scale or USUAL_SCALE
        self.low, self.high = min(self.low, low, score), max(self.high, high, score)
        self.declared &= scale is not None

    def bin_of(self, score: float) -> int:
        """A score on an edge belongs above it, even where floats put it just below."""
        share = (score - self.low) / (self.high - self.low)
        return min(int(share * BINS + 1e-9), BINS - 1)


class CaseScores(NamedTuple):
    """The rows of one case."""

    total: float
    scored: int
    failed: int
    """Without a score."""
    rows: int

    def counted(self, scale: ScaleSeen) -> int:
        """Only the check can say how far down a failure is. Zero may be its best score."""
        return self.scored + self.failed * scale.declared

    def mean(self, scale: ScaleSeen) -> float | None:
        counted = self.counted(scale)
        return (self.total + (counted - self.scored) * scale.low) / counted if counted else None

    def mean_if(self, unscored: float, scale: ScaleSeen) -> float:
        """Had every unscored row got that score."""
        counted = self.counted(scale)
        known = self.total + (counted - self.scored) * scale.low
        return (known + (self.rows - counted) * unscored) / self.rows if self.rows else unscored


class MeanCount:
    """One check's scores over some of the cases."""

    def __init__(self, scale: ScaleSeen, *, binned: bool) -> None:
        self._scale = scale
        self._histogram = [0] * BINS if binned else []
        self._sample = BoundedMean(scale.low, scale.high)
        self._cases = self._unscored = 0
        self._worst = 0.0

    def add(self, case: CaseScores, cluster: Hashable) -> None:
        scale = self._scale
        if (mean := case.mean(scale)) is not None:
            self._sample.add(mean, case.counted(scale), cluster)
            if self._histogram:
                self._histogram[scale.bin_of(mean)] += 1
        self._cases += 1
        self._unscored += case.rows - case.counted(scale)
        self._worst += case.mean_if(scale.low, scale)

    def onto(self, rate: Rate) -> Rate:
        sample, scale = self._sample, self._scale
        if not sample.cases:
            return rate
        bounded = scale.declared or not self._unscored
        basis = MeanBasis(
            scale=(scale.low, scale.high),
            unscored=self._unscored,
            at_worst=self._worst / self._cases if bounded else None,
            histogram=tuple(self._histogram),
        )
        return replace(rate, mean=sample.mean, mean_interval=sample.interval(), mean_basis=basis)
