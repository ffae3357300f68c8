"""Where a measurement falls short of its design. No remedy is ever a lower bar."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from calibrant.shared.calibration.figures import AgreementFigures
from calibrant.shared.suite.judge import Design

_BETTER_JUDGE = (
    "Use a better judge model, or sharpen the rubric where it disagrees, and calibrate again."
)


class Shortfall(msgspec.Struct, frozen=True, omit_defaults=True):
    code: Literal["missing", "collapsed", "below_threshold", "insufficient_evidence", "locale_gap"]
    detail: str
    remedy: str
    locale: str | None = None


def shortfalls(
    figures: AgreementFigures, design: Design, locales: Sequence[str]
) -> list[Shortfall]:
    """Every reason not to trust the judge. None means that its calibration holds."""
    if not figures.n and figures.unscored:
        detail = f"none of {figures.unscored} items was scored"
        return [Shortfall("missing", detail, "Use a judge that can score them, and calibrate.")]
    if not figures.n:
        remedy = "Calibrate on a run with a target of another family."
        return [Shortfall("missing", "there was no answer that it may judge", remedy)]
    gaps = (_locale_gaps(name, figures.locales.get(name), design) for name in locales)
    return [*_overall(figures, design), *(gap for each in gaps for gap in each)]


def _overall(figures: AgreementFigures, design: Design) -> Iterator[Shortfall]:
    if figures.collapsed == "reference":
        remedy = "Rebalance the corpus so that it has both good and bad answers, and calibrate."
        yield Shortfall("collapsed", "the reference puts every item in one class", remedy)
        return
    if figures.worst_kappa is None or figures.lower_bound is None:
        yield Shortfall("collapsed", "the judge puts every item in one class", _BETTER_JUDGE)
        return
    if figures.worst_kappa < design.threshold:
        yield Shortfall("below_threshold", _under(figures, design), _BETTER_JUDGE)
    elif figures.lower_bound < design.threshold:
        yield _undecided(figures, figures.lower_bound, design)
    if scarce := _scarce(figures, design):
        remedy = f"Add {_lacking(figures, design)} more labels where they lack, and calibrate."
        yield Shortfall("insufficient_evidence", scarce, remedy)


def _undecided(figures: AgreementFigures, lower_bound: float, design: Design) -> Shortfall:
    detail = (
        f"{_kappa(figures)}, but its lower bound of {_floored(lower_bound)} "
        f"is under the threshold of {design.threshold}"
    )
    if figures.more_labels is None:
        detail += "; no number of labels can decide an estimate that sits on the threshold"
        return Shortfall("insufficient_evidence", detail, _BETTER_JUDGE)
    detail += f"; about {max(1, figures.more_labels)} more labels would decide it"
    remedy = "Label more answers, in new clusters, or use a better judge; then calibrate again."
    return Shortfall("insufficient_evidence", detail, remedy)


def _locale_gaps(
    name: str, figures: AgreementFigures | None, design: Design
) -> Iterator[Shortfall]:
    rebalance = f"Label at least {design.min_per_class} {name} answers in each class."
    if figures is None:
        yield Shortfall("locale_gap", f"{name} has no labels", rebalance, name)
        return
    if scarce := _scarce(figures, design):
        yield Shortfall("locale_gap", f"in {name}, {scarce}", rebalance, name)
    if figures.collapsed == "judge":
        detail = f"in {name}, the judge uses no more than one class"
        yield Shortfall("locale_gap", detail, _BETTER_JUDGE, name)
    elif figures.worst_kappa is not None and figures.worst_kappa < design.threshold:
        yield Shortfall("locale_gap", f"in {name}, {_under(figures, design)}", _BETTER_JUDGE, name)


def _scarce(figures: AgreementFigures, design: Design) -> str | None:
    if not _lacking(figures, design):
        return None
    counts = " / ".join(map(str, figures.class_counts))
    return f"the classes have {counts} labels, and each needs {design.min_per_class}"


def _lacking(figures: AgreementFigures, design: Design) -> int:
    return sum(max(0, design.min_per_class - count) for count in figures.class_counts)


def _under(figures: AgreementFigures, design: Design) -> str:
    return f"{_kappa(figures)}, under the threshold of {design.threshold}"


def _kappa(figures: AgreementFigures) -> str:
    counted = f" with {figures.unscored} unscored counted against it" if figures.unscored else ""
    return f"kappa is {_floored(figures.worst_kappa or 0)}{counted}"


def _floored(value: float) -> str:
    """Rounded down, so that a figure under the threshold is never printed as equal to it."""
    return f"{math.floor(round(value * 1000, 6)) / 1000:.3f}"
