"""One side of a split as a sample in its own right, with weights that are right for it."""

import math
from collections.abc import Sequence, Set

from msgspec.structs import replace

from calibrant.shared.calibration.draws import Draw, Stratum
from calibrant.shared.calibration.labels import Label
from calibrant.shared.calibration.weighing import strata_of, stratum_name, weigh


def one_side(
    labels: Sequence[Label], draws: Sequence[Draw], dimension: str, ids: Set[str]
) -> tuple[list[Label], list[Draw]]:
    """Those of the dimension's labels, and the sheets as if drawn from their part of each run.

    The other side's rows must not count as skipped, and a stratum's few labels may have fallen
    unevenly, so its answers are shared out again.
    """
    scored = {label.id for label in labels if label.has(dimension)}
    ours, theirs = scored & ids, scored - ids
    strata, share = strata_of(draws), len(ours) / max(len(scored), 1)

    def narrowed(draw: Draw, stratum: Stratum) -> Stratum:
        whole = strata[stratum_name(draw, stratum)]
        copies = whole.labelled | whole.drawn
        own, other = (sum(n for name, n in copies.items() if name in s) for s in (ours, theirs))
        return replace(
            stratum,
            rows=own + math.ceil(share * (whole.rows - own - other)),
            drawn={name: n for name, n in stratum.drawn.items() if name not in theirs},
            labelled={name: n for name, n in stratum.labelled.items() if name not in theirs},
        )

    sheets = [replace(draw, strata=tuple(narrowed(draw, s) for s in draw.strata)) for draw in draws]
    kept = [
        replace(label, labels={dimension: label.labels[dimension]})
        for label in labels
        if label.id in ours
    ]
    return weigh(kept, sheets), sheets
