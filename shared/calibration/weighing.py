"""Giving labels their weights, from the records of the sheets that they were drawn on.

The labels that came back from a stratum share out its rows, however many were sent. So weights
are worked out anew, from all the labels, at every import.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from calibrant.shared.calibration.draws import Draw, Stratum
from calibrant.shared.calibration.labels import UNKNOWN_STRATUM, Label
from calibrant.shared.hashing import digest

_DECIMALS = 6


def weigh(labels: Sequence[Label], draws: Sequence[Draw]) -> list[Label]:
    """The labels with their weights, given the sheets that have come back.

    A weight that someone wrote stays as it is, and so does one whose draw is not on record.
    """
    recorded = strata_of(draws)
    ours = [label for label in labels if label.stratum in recorded or label.weight is None]
    weights: defaultdict[str, dict[str, float]] = defaultdict(dict)
    homes: dict[str, str] = {}
    for dimension in dict.fromkeys(name for label in ours for name in label.labels):
        scored = {label.id for label in ours if label.has(dimension)}
        strata = strata_of(returned(draws, scored, dimension))
        for name, weight in _share_out(strata, scored, dimension).items():
            weights[name][dimension] = round(weight, _DECIMALS)
        for home, stratum in strata.items():
            homes |= dict.fromkeys(stratum.labelled | stratum.drawn, home)
    return [
        _weighted(label, weights[label.id], homes[label.id]) if label.id in weights else label
        for label in labels
    ]


def unweighted(label: Label) -> Label:
    return replace(label, weight=None, dimension_weights={}, stratum=None)


def returned(draws: Sequence[Draw], scored: Collection[str], dimension: str) -> list[Draw]:
    """The sheets of the runs that were labelled on the dimension."""
    runs = {
        draw.population
        for draw in draws
        if any(name in scored for name in draw.reached.get(dimension, ()))
    }
    return [draw for draw in draws if draw.population in runs]


def strata_of(draws: Sequence[Draw]) -> dict[str, Stratum]:
    """The strata by name, with all the sheets of one run taken as one."""
    strata: dict[str, Stratum] = {}
    for draw in draws:
        for new in draw.strata:
            old = strata.get(name := stratum_name(draw, new), new)
            drawn = old.drawn | new.drawn
            labelled = {k: n for k, n in (old.labelled | new.labelled).items() if k not in drawn}
            shared = old.shared | new.shared
            strata[name] = replace(new, drawn=drawn, labelled=labelled, shared=shared)
    return strata


def stratum_name(draw: Draw, stratum: Stratum) -> str:
    return digest([draw.population, stratum.kind])[:12]


def _share_out(
    strata: Mapping[str, Stratum], scored: Collection[str], dimension: str
) -> dict[str, float]:
    weights: defaultdict[str, float] = defaultdict(float)
    rows = {home: stratum.rows for home, stratum in strata.items()}
    bearers = {}
    for home, stratum in strata.items():
        drawn, earlier = (
            {name: copies for name, copies in each.items() if name in scored}
            for each in (stratum.drawn, stratum.labelled)
        )
        if drawn:
            # An earlier label was not picked by chance here, so it stands for its own rows alone.
            for name, copies in earlier.items():
                weights[name] += copies
                rows[home] -= copies
        if drawn or earlier:
            bearers[home] = drawn or earlier
    for home in strata.keys() - bearers.keys():
        if nearest := most_like(strata[home], {h: strata[h] for h in bearers}, dimension):
            rows[nearest] += rows[home]
    for home, sharing in bearers.items():
        for name, copies in sharing.items():
            weights[name] += rows[home] * copies / sum(sharing.values())
    return weights


def most_like(empty: Stratum, others: Mapping[str, Stratum], dimension: str) -> str | None:
    """The nearest of the strata that the judge put in the same class."""
    own, wanted = empty.kind, dict(empty.kind.classes).get(dimension)

    def likeness(home: str) -> tuple[object, ...]:
        kind = others[home].kind
        return (
            kind.target == own.target,
            kind.locale == own.locale,
            len(set(kind.classes) & set(own.classes)),
            kind.passed == own.passed,
            kind.long == own.long,
            len(others[home].drawn),
            home,
        )

    alike = (h for h, other in others.items() if dict(other.kind.classes).get(dimension) == wanted)
    return max(alike, key=likeness, default=None)


def _weighted(label: Label, weights: Mapping[str, float], home: str) -> Label:
    weight = min(weights.values())
    others = {name: weights.get(name) for name in label.labels if weights.get(name) != weight}
    stratum = home if label.stratum in (None, UNKNOWN_STRATUM) else label.stratum
    return replace(label, weight=weight, dimension_weights=others, stratum=stratum)
