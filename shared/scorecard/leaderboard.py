"""Targets in order, with those that the evidence cannot put in order marked as tied."""

from array import array
from collections.abc import Mapping
from itertools import combinations

from calibrant.shared.scorecard.columns import CaseIndex, Column
from calibrant.shared.scorecard.comparison_model import Paired
from calibrant.shared.scorecard.model import Place, TargetCard
from calibrant.shared.scorecard.pairing import Pairing, told_apart


def leaderboard(
    cards: Mapping[str, TargetCard], columns: Mapping[str, Column], index: CaseIndex
) -> tuple[Place, ...]:
    """A target with no scored row has no place."""
    rates = {name: c.overall.rate for name, c in cards.items() if c.overall.rate is not None}
    order = sorted(rates, key=lambda name: -rates[name])
    tied: dict[str, list[str]] = {name: [] for name in order}
    for higher, lower in combinations(order, 2):
        paired = _pair(columns[lower], columns[higher], index)
        # On the cases that both were scored on, the order can even be the other way round.
        if not (paired and told_apart(paired) and paired.difference > 0):
            tied[higher].append(lower)
            tied[lower].append(higher)
    places, rank = [], 1
    for position, name in enumerate(order):
        rank = max(rank, 1 + sum(other not in tied[name] for other in order[:position]))
        places.append(
            Place(
                target=name,
                rank=rank,
                rate=rates[name],
                interval=cards[name].overall.interval,
                tied_with=tuple(tied[name]),
            )
        )
    return tuple(places)


def _pair(before: Column, after: Column, index: CaseIndex) -> Paired | None:
    shares, rows = array("d", [0]) * len(index), array("H", [0]) * len(index)
    for case, share, scored in before.shares():
        shares[case], rows[case] = share, scored
    pairing = Pairing()
    for case, share, scored in after.shares():
        if rows[case]:
            pairing.add(shares[case], share, max(rows[case], scored), index.clusters[case])
    return pairing.paired()
