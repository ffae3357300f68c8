"""Sets two sides' scores on the same cases against each other."""

from collections.abc import Iterable, Iterator

from calibrant.shared.scorecard.base_model import Cases
from calibrant.shared.scorecard.baseline import Baseline, Outcomes
from calibrant.shared.scorecard.comparison_model import PairedMean
from calibrant.shared.scorecard.means import CaseScores, ScaleSeen
from calibrant.shared.stats.means import BoundedMean
from calibrant.shared.stats.rates import Z_ONE_SIDED

_NO_ROWS = CaseScores(0.0, 0, 0, 0)
_ROUNDING = 1e-12


def paired_mean(
    old: Outcomes, new: Outcomes, same: Iterable[tuple[int, int]], after: Baseline
) -> PairedMean | None:
    """`same` has the two positions of each case that is on both sides, and unchanged."""
    if not (old.scores and new.scores):
        return None
    scale = ScaleSeen()
    earlier, later = _by_case(old, scale), _by_case(new, scale)
    width = scale.high - scale.low
    changes, worst = BoundedMean(-width, width), BoundedMean(-width, width)
    moves: list[tuple[float, str]] = []
    total_before, total_after, unscored = 0.0, 0.0, 0
    for old_place, new_place in same:
        was, now = earlier.get(old_place, _NO_ROWS), later.get(new_place, _NO_ROWS)
        if not (was.rows or now.rows):
            continue
        case = after.cases[new_place]
        unscored += sum(max(side.rows, 1) - side.counted(scale) for side in (was, now))
        worst.add(now.mean_if(scale.low, scale) - was.mean_if(scale.high, scale), 1, case.cluster)
        if (first := was.mean(scale)) is not None and (second := now.mean(scale)) is not None:
            total_before, total_after = total_before + first, total_after + second
            change = _change(first, second, scale)
            changes.add(change, 1, case.cluster)
            if change:
                moves.append((change, case.id))
    if not changes.cases:
        return None
    moves.sort(key=lambda move: -abs(move[0]))
    at_worst = worst.interval(Z_ONE_SIDED) if scale.declared or not unscored else None
    return PairedMean(
        cases=changes.cases,
        before=total_before / changes.cases,
        after=total_after / changes.cases,
        difference=changes.mean,
        interval=changes.interval(),
        p_value=changes.p_value(),
        bounds=changes.interval(Z_ONE_SIDED),
        higher=Cases.of([case for change, case in moves if change > 0]),
        lower=Cases.of([case for change, case in moves if change < 0]),
        unscored=unscored,
        at_worst=at_worst and at_worst[0],
    )


def mean_changes(
    old: Outcomes, new: Outcomes, same: Iterable[tuple[int, int]]
) -> Iterator[tuple[int, float]]:
    """The later position of each case that has a mean on both sides, and how far that moved."""
    if not (old.scores and new.scores):
        return
    scale = ScaleSeen()
    earlier, later = _by_case(old, scale), _by_case(new, scale)
    for old_place, new_place in same:
        first = earlier.get(old_place, _NO_ROWS).mean(scale)
        second = later.get(new_place, _NO_ROWS).mean(scale)
        if first is not None and second is not None:
            yield new_place, _change(first, second, scale)


def _change(first: float, second: float, scale: ScaleSeen) -> float:
    return second - first if abs(second - first) > _ROUNDING * (scale.high - scale.low) else 0.0


def _by_case(results: Outcomes, scale: ScaleSeen) -> dict[int, CaseScores]:
    """The scores are also added to `scale`."""
    assert results.scores
    cases: dict[int, CaseScores] = {}
    rows = zip(results.cases, results.values, results.scores.values, strict=True)
    for case, passed, score in (*rows, *((case, 1, None) for case in results.scores.errors)):
        total, scored, failed, count = cases.get(case, _NO_ROWS)
        if score is None:
            cases[case] = CaseScores(total, scored, failed + (not passed), count + 1)
        else:
            cases[case] = CaseScores(total + score, scored + 1, failed, count + 1)
            scale.add(score, results.scores.scale)
    return cases
