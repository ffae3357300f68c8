"""What `try-judges` reports: several judges on the same labels, and which are shown to differ."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import msgspec
from msgspec.structs import replace

from calibrant.shared.calibration.measure import Item, worst_classes
from calibrant.shared.stats.kappa import kappa, penalties
from calibrant.shared.stats.paired_kappa import Pair, holm, paired_p
from calibrant.shared.suite.judge import Design

LEVEL = 0.05


class Difference(msgspec.Struct, frozen=True, kw_only=True):
    """Two judges on the items that both were given, with the unscored counted against each."""

    dimension: str
    first: str
    second: str
    items: int
    differing: int
    """The clusters in which they put some item in different classes."""
    difference: float
    """The second's kappa less the first's."""
    p: float
    adjusted_p: float = 1
    """By Holm's method, over all the differences that were tested together."""
    better: str | None = None


def differences(
    items: Mapping[str, Mapping[str, Sequence[Item]]], designs: Mapping[str, Design]
) -> tuple[Difference, ...]:
    """Every pair of judges on every dimension. `items` is by judge and then by dimension."""
    found = [
        difference
        for name, design in designs.items()
        for pair in combinations(items, 2)
        for difference in _compared(name, {who: items[who][name] for who in pair}, design)
    ]
    return tuple(
        replace(each, adjusted_p=p, better=_leader(each) if p <= LEVEL else None)
        for each, p in zip(found, holm([each.p for each in found]), strict=True)
    )


def _leader(found: Difference) -> str:
    return found.second if found.difference > 0 else found.first


def _compared(
    dimension: str, two: Mapping[str, Sequence[Item]], design: Design
) -> Iterator[Difference]:
    """Nothing, if the reference has one class on the items that they share."""
    by_id = [{item.id: item for item in items} for items in two.values()]
    shared = sorted(by_id[0].keys() & by_id[1].keys())
    ones, others = ([each[name] for name in shared] for each in by_id)
    if len({design.bin_of(item.reference) for item in ones}) < 2:
        return
    penalty = penalties(len(design.bins) + 1, design.weights)
    tables = [[[0.0] * len(penalty) for _ in penalty] for _ in two]
    clusters = defaultdict(list)
    classes = (worst_classes(items, design) for items in (ones, others))
    for item, one, other in zip(ones, *classes, strict=True):
        row = design.bin_of(item.reference)
        clusters[item.cluster].append(Pair(row, one, other, item.answers))
        tables[0][row][one] += item.answers
        tables[1][row][other] += item.answers
    before, after = (kappa(table, penalty) or 0 for table in tables)
    first, second = two
    yield Difference(
        dimension=dimension,
        first=first,
        second=second,
        items=len(shared),
        differing=sum(any(p.first != p.second for p in pairs) for pairs in clusters.values()),
        difference=round(after - before, 10),
        p=paired_p(list(clusters.values()), penalty),
    )
