"""`min_mean` and `max_mean_drop`. A rule passes only if it would whatever an unscored row hides."""

from calibrant.shared.gate.measures import TOLERANCE
from calibrant.shared.gate.verdict import Code
from calibrant.shared.phrasing import counted, figure
from calibrant.shared.scorecard.comparison_model import PairedMean
from calibrant.shared.scorecard.model import Rate

Breach = tuple[Code, str, str]

_GIVE_SCORES = "Mend its errors, and have it give a score for every answer."
_GIVE_SCALE = f"{_GIVE_SCORES} Or give the check a `scale`, which bounds what they could be."


def mean_breach(least: float, rate: Rate, where: str) -> Breach | None:
    if rate.mean is None or (basis := rate.mean_basis) is None:
        return "coverage", f"has a minimum for its mean, and no score{where}.", _GIVE_SCORES
    floor = least - TOLERANCE * abs(least)
    minimum = f"the minimum of {least:g}"
    if rate.mean < floor:
        detail = f"has a mean of {figure(rate.mean, unlike=least)}{where}, below {minimum}."
        return "below_minimum", detail, "Read the lowest scores in the report, and mend the target."
    if basis.at_worst is not None and basis.at_worst >= floor:
        return None
    detail = (
        f"has a mean of {figure(rate.mean)}{where}, but {counted(basis.unscored, 'row')} "
        f"without a score could bring it under {minimum}."
    )
    return "coverage", detail, _GIVE_SCALE if basis.at_worst is None else _GIVE_SCORES


def drop_breach(margin: float, paired: PairedMean) -> Breach | None:
    if paired.bounds is None:
        detail = "has only one independent case or cluster, which cannot bound a drop in its mean."
        return "insufficient_evidence", detail, "Add cases, or use min_mean."
    low, high = paired.bounds
    change = (
        f"changed its mean by {figure(paired.difference, signed=True)} on "
        f"{counted(paired.cases, 'case')} (one-sided 95% bounds {figure(low, signed=True)} and "
        f"{figure(high, signed=True)})"
    )
    allowed = f"the allowed drop of {margin:g}"
    if high < -margin:
        remedy = "Read the cases that fell most (`calibrant compare`), and mend the target."
        return "regression", f"{change}, beyond {allowed}.", remedy
    if low <= -margin:
        detail = f"{change}, which may exceed {allowed}."
        return "insufficient_evidence", detail, _grow(margin, paired)
    if paired.at_worst is not None and paired.at_worst > -margin:
        return None
    detail = (
        f"{change}, but {counted(paired.unscored, 'row')} without a score, here or in the "
        f"baseline, could hide more than {allowed}."
    )
    return "coverage", detail, _GIVE_SCALE if paired.at_worst is None else _GIVE_SCORES


def _grow(margin: float, paired: PairedMean) -> str:
    assert paired.bounds
    if abs(gap := paired.difference + margin) < TOLERANCE:
        return "No number of cases like these would decide it: use min_mean."
    # A bound closes in on the mean at least as fast as the root of the number of cases grows.
    reach = paired.bounds[gap < 0] - paired.difference
    needed = int(paired.cases * (reach / gap) ** 2) + 1
    return f"Up to {needed:,} cases like these would decide it. Or use min_mean."
