"""A pass rate from a judge's verdict on every answer and people's labels on a few.

The rate is PPI++ (Angelopoulos, Duchi and Zrnic, arXiv:2311.01453). Its usual normal interval has
no width when the labels are all alike, and is too narrow near there. So the interval is built from
the rate's parts: how many answers the judge passed, and how many of each verdict people passed.
Each part has a Wilson interval, and their errors add in squares (MOVER).
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from calibrant.shared.stats.rates import Z_TWO_SIDED, Interval, wilson
from calibrant.shared.stats.weighted import Ranged, typical_weight, weighted_share

Group = Literal["pass", "fail", "unscored", "empty"]
"""What the judge made of an answer. An `empty` one fails, and needs no label to say so."""

_UNLIKELY = 8
"""A log likelihood ratio that under one random draw in a thousand reaches, by Chernoff's bound."""


class Observation(NamedTuple):
    group: Group
    cluster: Hashable
    label: bool | None = None
    weight: float = 1
    """How many answers the label stands for."""
    size: float = 1
    """How much the answer counts in the rate."""


def judge_rate(answers: Sequence[Observation]) -> float | None:
    scored = [each for each in answers if each.group != "unscored"]
    return _shares(scored).get("pass", 0.0) if scored else None


def true_rate(answers: Sequence[Observation], unseen: float = 0) -> Ranged:
    """Needs a label. `unseen` is the share of the answers for which the labels cannot speak."""
    labelled = [each for each in answers if each.label is not None]
    if len(labelled) == len(answers):
        rate, low, high = _labels_alone([each._replace(weight=each.size) for each in labelled])
    else:
        rate = _point(answers, labelled)
        low, high = _interval(answers, labelled)
    if unseen:
        # That share is itself known only from the sample. The interval allows for a share of none.
        size = _worth_of_weights(labelled)
        unseen = max(unseen, wilson(unseen, size)[1] - wilson(0, size)[1])
    return Ranged(rate, max(min(low, rate) - unseen, 0.0), min(max(high, rate) + unseen, 1.0))


def labels_worth(rate: float, interval: Interval) -> float:
    """How many labels drawn at random would, with no judge, give a Wilson interval that narrow."""
    square, z = (interval[1] - interval[0]) ** 2, Z_TWO_SIDED
    middle = 2 * rate * (1 - rate) - square
    return z * z * (middle + math.sqrt(middle**2 + square * (1 - square))) / square


def looks_chosen(answers: Sequence[Observation]) -> bool:
    """Whether the labelled answers have a mix of verdicts that a random draw would not give."""
    answers = [each for each in answers if each.group != "empty"]
    labelled = [each._replace(size=each.weight) for each in answers if each.label is not None]
    whole = _shares(answers)
    divergence = sum(p * math.log(p / whole[group]) for group, p in _shares(labelled).items())
    return _worth_of_weights(labelled) * divergence > _UNLIKELY + math.log(max(len(whole) - 1, 1))


def _point(answers: Sequence[Observation], labelled: Sequence[Observation]) -> float:
    """Where the judge gave no verdict there is nothing to correct, and the labels count alone."""
    shares = _shares(answers)
    judged = [each for each in answers if each.group in ("pass", "fail")]
    has_label = any(each.label is not None for each in judged)
    rate = _tuned(judged) if has_label else _mean(labelled)
    unscored = [each for each in labelled if each.group == "unscored"]
    rest = shares.get("unscored", 0) * (_mean(unscored) if unscored else rate)
    return min((shares.get("pass", 0) + shares.get("fail", 0)) * rate + rest, 1.0)


def _tuned(judged: Sequence[Observation]) -> float:
    """PPI++, written with the judge's rate on all the answers and not on the unlabelled.

    For an even chance of being labelled the two are the same. After a stratified draw they are
    not, and it is all the answers that the weights stand for.
    """
    labelled = [each for each in judged if each.label is not None]
    mean, passed = _mean(labelled), _shares(judged).get("pass", 0)
    unlabelled = len(judged) - len(labelled)
    if not (unlabelled and 0 < passed < 1):
        return mean
    total = math.fsum(each.weight for each in labelled)
    liked = [each for each in labelled if each.group == "pass"]
    covariance = math.fsum(each.weight * (bool(each.label) - mean) for each in liked) / total
    variance = passed * (1 - passed) * len(judged) / (len(judged) - 1)
    slope = min(max(covariance / variance, 0), len(judged) / unlabelled)
    shift = passed - math.fsum(each.weight for each in liked) / total
    return min(max(mean + slope * shift, 0.0), 1.0)


def _interval(answers: Sequence[Observation], labelled: Sequence[Observation]) -> Interval:
    shares, guess = _shares(answers), _mean(labelled)
    rates: dict[Group, Ranged] = {"empty": Ranged(0, 0, 0)}
    unlabelled = 0.0
    for group in shares.keys() - {"empty"}:
        if own := [each for each in labelled if each.group == group]:
            rates[group] = _labels_alone(own)
        else:
            rates[group] = Ranged(guess, guess, guess)
            unlabelled += shares[group]
    centre = math.fsum(share * rates[group].rate for group, share in shares.items())
    fewest, most = _mix(answers, {group: rates[group].rate for group in shares}, centre)
    below = math.hypot(fewest, *(s * (rates[g].rate - rates[g].low) for g, s in shares.items()))
    above = math.hypot(most, *(s * (rates[g].high - rates[g].rate) for g, s in shares.items()))
    stretch = math.sqrt(_moving_together(answers, labelled, rates, centre)) * _few_clusters(
        labelled
    )
    # Each further group costs the labels a degree of freedom.
    groups, clusters = len({e.group for e in labelled}), len({e.cluster for e in labelled})
    stretch *= math.sqrt(1 + (groups - 1) / clusters)
    # A group with no label may be all right or all wrong. That is no noise, so it adds in full.
    return (
        centre - stretch * below - unlabelled * guess,
        centre + stretch * above + unlabelled * (1 - guess),
    )


def _mix(answers: Sequence[Observation], rates: Mapping[Group, float], centre: float) -> Interval:
    """How far down and up the rate moves because these cases are themselves a sample."""
    low, high = min(rates.values()), max(rates.values())
    moves = [[each.size * (rates[each.group] - centre) for each in c] for c in _by_cluster(answers)]
    variance = math.fsum(math.fsum(cluster) ** 2 for cluster in moves)
    if not (variance and low < centre < high):
        return 0, 0
    total, share = math.fsum(each.size for each in answers), (centre - low) / (high - low)
    size = (centre - low) * (high - centre) * total**2 / variance
    least, most = wilson(share, size)
    return (share - least) * (high - low), (most - share) * (high - low)


def _moving_together(
    answers: Sequence[Observation],
    labelled: Sequence[Observation],
    rates: Mapping[Group, Ranged],
    centre: float,
) -> float:
    """How many times the variance grows because one cluster has a hand in several parts."""
    shares, total = _shares(answers), math.fsum(each.size for each in answers)
    weights = {g: math.fsum(each.weight for each in labelled if each.group == g) for g in shares}
    apart = together = 0.0
    for cluster in _by_cluster(answers):
        moves: defaultdict[Group | None, float] = defaultdict(float)
        for group, _, label, weight, size in cluster:
            moves[None] += size * (rates[group].rate - centre) / total
            if label is not None:
                moves[group] += (
                    (label - rates[group].rate) * shares[group] * weight / weights[group]
                )
        apart += sum(move * move for move in moves.values())
        together += sum(moves.values()) ** 2
    return max(together / apart, 1) if apart else 1


def _few_clusters(labelled: Sequence[Observation]) -> float:
    """About Student's t over z, where how much a cluster's labels differ has to be estimated."""
    kinds = [{(each.group, each.label) for each in own} for own in _by_cluster(labelled)]
    if all(len(each) == 1 for each in kinds):
        return 1
    return 1 + (Z_TWO_SIDED**2 + 1) / (4 * max(len(kinds) - 1, 1))


def _labels_alone(labelled: Sequence[Observation]) -> Ranged:
    weight = typical_weight([each.weight for each in labelled])
    clusters = [[(bool(each.label), each.weight) for each in c] for c in _by_cluster(labelled)]
    return weighted_share(clusters, weight, weight)


def _worth_of_weights(labelled: Sequence[Observation]) -> float:
    """How many clusters of equal weight these are as good as."""
    clusters = [math.fsum(each.weight for each in own) for own in _by_cluster(labelled)]
    return math.fsum(clusters) / typical_weight(clusters)


def _mean(labelled: Sequence[Observation]) -> float:
    passed = math.fsum(each.weight for each in labelled if each.label)
    return passed / math.fsum(each.weight for each in labelled)


def _shares(answers: Sequence[Observation]) -> dict[Group, float]:
    sizes: defaultdict[Group, float] = defaultdict(float)
    for each in answers:
        sizes[each.group] += each.size
    return {group: size / sum(sizes.values()) for group, size in sizes.items()}


def _by_cluster(answers: Iterable[Observation]) -> Iterable[list[Observation]]:
    clusters = defaultdict(list)
    for each in answers:
        clusters[each.cluster].append(each)
    return clusters.values()
