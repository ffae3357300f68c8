"""Two sets of answers to the same cases. Only the cases that flipped tell them apart."""

import math
from statistics import NormalDist
from typing import NamedTuple

from calibrant.shared.stats.bisection import bisect
from calibrant.shared.stats.rates import Z_ONE_SIDED, Z_TWO_SIDED, Interval


def mcnemar(gained: int, lost: int) -> float:
    """The exact two-sided p value: how often a fair coin would split the flips so unevenly."""
    flips, fewer = gained + lost, min(gained, lost)
    ways = math.lgamma(flips + 1) - math.lgamma(fewer + 1) - math.lgamma(flips - fewer + 1)
    term, tail = math.exp(ways - flips * math.log(2)), 0.0
    # The terms only shrink from here, so a few hundred settle the sum for any count.
    for heads in range(fewer, -1, -1):
        tail += term
        term *= heads / (flips - heads + 1)
        if term <= tail * 1e-17:
            break
    return min(2 * tail, 1.0)


class Flips(NamedTuple):
    """Counts of cases. They are fractional where repeats or clusters have been allowed for."""

    gained: float
    lost: float
    cases: float

    @classmethod
    def from_shares(cls, difference: float, discordance: float, cases: float) -> "Flips":
        """From the mean change and the mean size of a change."""
        gained, lost = (discordance + difference) / 2, (discordance - difference) / 2
        return cls(max(gained, 0.0) * cases, max(lost, 0.0) * cases, cases)

    def score(self, difference: float) -> float:
        """Tango's statistic: how many standard errors the data lie above that true difference."""
        gained, lost, cases = self
        spread = difference * (1 - difference)
        b = (2 * cases - gained + lost) * difference - gained - lost
        loss_rate = (math.sqrt(max(b * b + 8 * cases * lost * spread, 0.0)) - b) / (4 * cases)
        variance = cases * (2 * loss_rate + spread)
        excess = gained - lost - cases * difference
        if variance <= 0:
            return math.copysign(math.inf, excess) if excess else 0.0
        return excess / math.sqrt(variance)

    def p_value(self) -> float:
        """Of the score test, for counts that `mcnemar` cannot take."""
        return 2 * NormalDist().cdf(-abs(self.score(0)))

    def interval(self, z: float = Z_TWO_SIDED) -> Interval:
        """Tango's interval on the difference. Unlike Wald's, it has a width when nothing flips."""
        return (self._difference_scoring(z), self._difference_scoring(-z))

    def cases_to_decide(self, margin: float) -> float:
        """How many such cases would show that a drop is, or is not, within the margin."""
        score = self.score(-margin)
        return self.cases * (Z_ONE_SIDED / score) ** 2 if abs(score) > 1e-6 else math.inf

    def _difference_scoring(self, z: float) -> float:
        return sum(bisect(lambda difference: self.score(difference) > z, -1.0, 1.0, 60)) / 2
