"""Which repeated cases fell by more than chance explains, allowing for how many were tested."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

FALSE_ALARMS = 0.05
"""The most often that an unchanged target has any case flagged."""
FEWEST_REPEATS = 4
"""On both sides. With three, even 3/3 to 0/3 happens by chance one time in twenty."""
_ROUNDING = 1 + 1e-9


class Table(NamedTuple):
    """One case's tries on the two sides."""

    passed_before: int
    tries_before: int
    passed_after: int
    tries_after: int

    def p_value(self) -> float:
        """Fisher's, one-sided: how often shuffling the tries would leave as few passes after."""
        return self._chance_of_at_most(self.passed_after)

    def least_p_value(self) -> float:
        """The smallest that any split of as many passes could give."""
        return self._chance_of_at_most(self._fewest_after)

    @property
    def testable(self) -> bool:
        """Whether there are enough tries for a fall from all passes to none to be flagged."""
        extreme = Table(self.tries_before, self.tries_before, 0, self.tries_after)
        return extreme.p_value() * _ROUNDING < FALSE_ALARMS

    @property
    def _fewest_after(self) -> int:
        return max(self.passed_before + self.passed_after - self.tries_before, 0)

    def _chance_of_at_most(self, most: int) -> float:
        passes = self.passed_before + self.passed_after
        splits = _log_comb(self.tries_before + self.tries_after, passes)
        return sum(
            math.exp(
                _log_comb(self.tries_after, n) + _log_comb(self.tries_before, passes - n) - splits
            )
            for n in range(self._fewest_after, most + 1)
        )


def broken(cases: Mapping[Table, int]) -> set[Table]:
    """The tables to flag, given how many cases have each.

    Tarone's correction charges a p value only for the cases that could have reached it. By itself
    it flags nothing once 13 cases fall from 5/5 to 0/5, since each then excuses the others. So the
    allowance grows with the number flagged, as in Benjamini and Hochberg's step-up.
    """
    floors = sorted((table.least_p_value(), count) for table, count in cases.items())
    able = list(accumulate(count for _, count in floors))
    p_values = {table: table.p_value() for table in cases}
    found: Counter[float] = Counter()
    for table, count in cases.items():
        found[p_values[table]] += count
    cut, flagged = -1.0, 0
    for p_value in sorted(found):
        flagged += found[p_value]
        tested = able[bisect_right(floors, (p_value * _ROUNDING, math.inf)) - 1]
        if p_value * _ROUNDING * tested < FALSE_ALARMS * flagged:
            cut = p_value
    return {table for table, p_value in p_values.items() if p_value <= cut}


def _log_comb(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
