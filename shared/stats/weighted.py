"""Intervals for rates whose observations stand for unequal numbers of answers."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from calibrant.shared.stats.bisection import bisect
from calibrant.shared.stats.rates import Z_ONE_SIDED, Z_TWO_SIDED, Interval, wilson


class Ranged(NamedTuple):
    """A rate with its 95% interval."""

    rate: float
    low: float
    high: float


def typical_weight(weights: Sequence[float]) -> float:
    """The weight of the observation that stands for an answer picked at random."""
    return math.fsum(w * w for w in weights) / math.fsum(weights) if weights else 0


def weighted_share(
    clusters: Sequence[Sequence[tuple[bool, float]]], pass_weight: float, fail_weight: float
) -> Ranged:
    """The share that passed, where a pass that the sample missed would weigh `pass_weight`.

    Wilson's interval is taken on how many passes and fails of those weights the sample is worth,
    and then weighted. So it is wide on the side where one more observation would move it most.
    """
    passes = [weight for cluster in clusters for passed, weight in cluster if passed]
    fails = [weight for cluster in clusters for passed, weight in cluster if not passed]
    pass_weight = max(pass_weight, typical_weight(passes))
    fail_weight = max(fail_weight, typical_weight(fails))
    rate = math.fsum(passes) / math.fsum(passes + fails)
    worth = math.fsum(passes) / pass_weight, math.fsum(fails) / fail_weight
    ends = wilson(worth[0] / sum(worth), sum(worth) / _design_effect(clusters, rate))
    low, high = (end * pass_weight / (end * pass_weight + (1 - end) * fail_weight) for end in ends)
    return Ranged(rate, low, high)


def exceeds(one: Ranged, other: Ranged) -> bool:
    """Whether the 95% interval of their difference lies above zero."""
    return one.rate - other.rate > math.hypot(one.rate - one.low, other.high - other.rate)


def one_sided(ranged: Ranged) -> Ranged:
    """With its ends drawn in to about where the one-sided 95% bounds lie."""
    rate = ranged.rate
    return Ranged(*(rate + (end - rate) * Z_ONE_SIDED / Z_TWO_SIDED for end in ranged))


def corrected_interval(observed: Ranged, when_right: Ranged, when_wrong: Ranged) -> Interval:
    """The true rates that could lie behind a judge's, given how often it passes each kind.

    Each of the three errs on its own side, and the errors add in squares (Zou and Donner's MOVER).
    """

    def gap(true: float) -> float:
        return observed.rate - true * when_right.rate - (1 - true) * when_wrong.rate

    def too_low(true: float) -> bool:
        right, wrong = (each.high - each.rate for each in (when_right, when_wrong))
        return gap(true) > math.hypot(
            observed.rate - observed.low, true * right, (1 - true) * wrong
        )

    def too_high(true: float) -> bool:
        right, wrong = (each.rate - each.low for each in (when_right, when_wrong))
        reach = math.hypot(observed.high - observed.rate, true * right, (1 - true) * wrong)
        return -gap(true) > reach

    return _edge(too_low, 0.0, 1.0), _edge(too_high, 1.0, 0.0)


def _edge(rejects: Callable[[float], bool], outer: float, inner: float) -> float:
    return bisect(rejects, outer, inner, 40)[0] if rejects(outer) else outer


def _design_effect(clusters: Sequence[Sequence[tuple[bool, float]]], rate: float) -> float:
    """How many times clusters multiply the variance. Unanimous ones are taken to move as one."""
    unanimous = rate in (0, 1)
    moves = [[w * (1 if unanimous else passed - rate) for passed, w in each] for each in clusters]
    alone = math.fsum(move**2 for cluster in moves for move in cluster)
    return max(1, math.fsum(math.fsum(cluster) ** 2 for cluster in moves) / alone)
