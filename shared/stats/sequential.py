"""Tests and intervals that stay valid however often they are looked at."""

import math
from collections.abc import Sequence

from calibrant.shared.stats.bisection import bisect
from calibrant.shared.stats.rates import Interval

_STAKES = (0.03, 0.08, 0.16, 0.3, 0.5, 0.75, 0.95)
"""Shares of its wealth that each of the bettors puts on every draw."""
_ROUNDING = 1e-7


def shows_positive(drawn: Sequence[float], least: float, population: int, error: float) -> bool:
    """Whether values drawn at random, without replacement, show their population's sum above zero.

    No value is below `least`. If the sum is not above zero, the chance that any prefix of the draw
    ever shows it is at most `error`. This is the betting test of Waudby-Smith and Ramdas
    (arXiv:2010.09686): at odds that would be fair for a sum of zero, bettors seldom grow rich.
    """
    if math.fsum(drawn) <= 0:
        return False
    wealth, total, rich = [1.0] * len(_STAKES), 0.0, len(_STAKES) / error
    for count, value in enumerate(drawn):
        # How far above `least` the values that are left would be on average, were the sum zero.
        fair = -total / (population - count) - least
        if fair > _ROUNDING:
            gain = (value - least) / fair - 1
            wealth = [own * (1 + stake * gain) for own, stake in zip(wealth, _STAKES, strict=True)]
        total += value
        certain = total + least * (population - count - 1) > _ROUNDING
        if certain or sum(wealth) >= rich:
            return True
    return False


def anytime_interval(rate: float, size: float, error: float = 0.05) -> Interval:
    """Robbins's confidence sequence: the rates that a uniform mixture has not beaten by 1/error."""
    passed, failed = rate * size, (1 - rate) * size
    mixture = math.lgamma(passed + 1) + math.lgamma(failed + 1) - math.lgamma(size + 2)

    def is_kept(supposed: float) -> bool:
        fit = passed * math.log(supposed) + failed * math.log1p(-supposed)
        return mixture - fit < -math.log(error)

    low, high = (end if rate == end else bisect(is_kept, rate, end, 40)[1] for end in (0.0, 1.0))
    return low, high
