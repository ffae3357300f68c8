"""Giving labels their weights, from the records of the sheets that they were drawn on.

The labels that came back from a stratum share out its rows, however many were sent. So weights
are worked out anew, from all the labels, at every import.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from calibrant.shared.calibration.draws import Draw, Stratum
from calibrant.shared.calibration.labels import Label
from calibrant.shared.hashing import digest

_DECIMALS = 6


class Gap(msgspec.Struct):
    """The rows of the strata that have no label on one dimension."""

    covered: int = 0
    """By the labels of the most similar stratum that the judge put in the same class."""
    left_out: int = 0


def strata_of(rows: Sequence[Label], draws: Sequence[Draw]) -> dict[str, str]:
    """By id, the stratum of each scored row of a file that is on a recorded sheet.

    Runs share answers, so a row may be on many sheets. It is from the one most like this file,
    and of equals from the last.
    """
    found: dict[str, str] = {}
    given, scored = {row.id for row in rows}, {row.id for row in rows if row.labels}
    for draw in sorted(draws, key=lambda draw: (len(draw.ids & given), -len(draw.ids))):
        for stratum in draw.strata:
            found |= dict.fromkeys(stratum.drawn.keys() & scored, _name(draw, stratum))
    return found


def weigh(
    labels: Sequence[Label], draws: Sequence[Draw], arrived: Mapping[str, str]
) -> tuple[list[Label], dict[str, Gap]]:
    """The labels with their weights, and each dimension's gap. `arrived` is from `strata_of`.

    A weight that someone wrote stays as it is, and so does one whose draw is not on record.
    """
    labels = [
        replace(label, stratum=arrived[label.id])
        if label.id in arrived and label.weight is None
        else label
        for label in labels
    ]
    runs = _runs(draws)
    recorded = {name for run in runs for name in run}
    ours = [
        label
        for label in labels
        if label.stratum in recorded or (label.stratum is None and label.weight is None)
    ]
    weights: defaultdict[str, dict[str, float]] = defaultdict(dict)
    gaps: dict[str, Gap] = {}
    homes: dict[str, str] = {}
    for dimension in dict.fromkeys(name for label in ours for name in label.labels):
        scored = {label.id: label for label in ours if label.has(dimension)}
        strata = {n: s for run in runs if _came_back(run, scored) for n, s in run.items()}
        shares, gaps[dimension] = _share_out(strata, scored, dimension)
        for name, weight in shares.items():
            weights[name][dimension] = round(weight, _DECIMALS)
        for home, stratum in strata.items():
            homes |= dict.fromkeys(stratum.labelled | stratum.drawn, home)
    weighed = [
        _weighted(label, weights[label.id], homes[label.id]) if label.id in weights else label
        for label in labels
    ]
    return weighed, gaps


def _runs(draws: Sequence[Draw]) -> list[dict[str, Stratum]]:
    """Each run's strata by name, with all of its sheets taken as one."""
    runs: defaultdict[str, dict[str, Stratum]] = defaultdict(dict)
    for draw in draws:
        run = runs[draw.population]
        for new in draw.strata:
            old = run.get(name := _name(draw, new), new)
            drawn = old.drawn | new.drawn
            labelled = {k: n for k, n in (old.labelled | new.labelled).items() if k not in drawn}
            run[name] = replace(new, drawn=drawn, labelled=labelled)
    return list(runs.values())


def _name(draw: Draw, stratum: Stratum) -> str:
    return digest([draw.population, stratum.kind])[:12]


def _came_back(run: Mapping[str, Stratum], scored: Mapping[str, Label]) -> bool:
    """A sheet that nobody filled in does not count, though other sheets share answers with it."""
    return any(
        name in scored and scored[name].stratum == home
        for home, stratum in run.items()
        for name in stratum.drawn
    )


def _share_out(
    strata: Mapping[str, Stratum], scored: Collection[str], dimension: str
) -> tuple[dict[str, float], Gap]:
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
    gap = Gap()
    for home in strata.keys() - bearers.keys():
        if nearest := _nearest(strata[home], {h: strata[h] for h in bearers}, dimension):
            rows[nearest] += rows[home]
            gap.covered += rows[home]
        else:
            gap.left_out += rows[home]
    for home, sharing in bearers.items():
        for name, copies in sharing.items():
            weights[name] += rows[home] * copies / sum(sharing.values())
    return weights, gap


def _nearest(empty: Stratum, others: Mapping[str, Stratum], dimension: str) -> str | None:
    own, wanted = empty.kind, dict(empty.kind.classes).get(dimension)

    def likeness(home: str) -> tuple[object, ...]:
        kind = others[home].kind
        return (
            kind.locale == own.locale,
            len(set(kind.classes) & set(own.classes)),
            kind.passed == own.passed,
            kind.target == own.target,
            len(others[home].drawn),
            home,
        )

    alike = (h for h, other in others.items() if dict(other.kind.classes).get(dimension) == wanted)
    return max(alike, key=likeness, default=None)


def _weighted(label: Label, weights: Mapping[str, float], home: str) -> Label:
    weight = min(weights.values())
    others = {name: weights.get(name) for name in label.labels if weights.get(name) != weight}
    return replace(label, weight=weight, dimension_weights=others, stratum=label.stratum or home)
