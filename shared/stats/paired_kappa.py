"""Whether two judges' kappas on the same labels differ by more than chance.

Each cluster on which the judges differ pulls the difference one way. If neither judge is better,
a pull is as likely to go the other way, so the test flips their signs. With one item of equal
pull in each cluster, that is McNemar's exact test.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

from calibrant.shared.stats.kappa import Table, influence
from calibrant.shared.stats.weighted import typical_weight

_MOST_COUNTED = 100
"""With more pulls than this, their sum is taken to be normal."""
_STEPS = 100


class Pair(NamedTuple):
    """An item's class by the reference and by each of two judges."""

    row: int
    first: int
    second: int
    weight: float = 1


def paired_p(clusters: Sequence[Sequence[Pair]], penalty: Table) -> float:
    """Two-sided. The reference must have at least two classes."""
    # Half way between the judges, the pulls add up to zero exactly when the kappas are equal.
    between = [[0.0] * len(penalty) for _ in penalty]
    for row, first, second, weight in (pair for cluster in clusters for pair in cluster):
        between[row][first] += weight
        between[row][second] += weight
    moves = influence(between, penalty)

    def pull(pair: Pair) -> float:
        return moves[pair.row][pair.second] - moves[pair.row][pair.first]

    pulls = [math.fsum(pair.weight * pull(pair) for pair in cluster) for cluster in clusters]
    lead = math.fsum(pulls)
    # A sample can show all of one judge's light errors and miss the other's few heavy ones. So
    # one more pull is imagined against the leader, by as much as a typical item is heavier.
    ahead = [pair for cluster in clusters for pair in cluster if pull(pair) * lead > 0]
    if not ahead:
        return 1.0
    heavy = typical_weight([pair.weight for cluster in clusters for pair in cluster])
    excess = max(heavy - typical_weight([pair.weight for pair in ahead]), 0)
    unseen = excess * max(abs(pull(pair)) for pair in ahead)
    if unseen >= abs(lead):
        return 1.0
    return _flipped([*pulls, -math.copysign(unseen, lead)])


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them all is at most the level."""
    adjusted, least = [1.0] * len(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[at] = least = min(max(least, (len(p_values) - rank) * p_values[at]), 1.0)
    return adjusted


def _flipped(pulls: Sequence[float]) -> float:
    """The share of all choices of sign whose sum is as far from zero as theirs."""
    unit = max(map(abs, pulls)) / _STEPS
    steps = [step for pull in pulls if (step := round(pull / unit))]
    if len(steps) > _MOST_COUNTED:
        return 2 * NormalDist().cdf(-abs(math.fsum(pulls)) / math.hypot(*pulls))
    against = min(sum(s for s in steps if s > 0), -sum(s for s in steps if s < 0))
    ways = [1] + [0] * against
    for step in map(abs, steps):
        ways[step:] = [a + b for a, b in zip(ways[step:], ways, strict=False)]
    return min(2 * sum(ways) / (1 << len(steps)), 1.0)
