"""Where a measurement falls short of its design. No remedy is ever a lower bar."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from calibrant.shared.calibration.figures import AgreementFigures, Unlabelled
from calibrant.shared.phrasing import counted
from calibrant.shared.stats.weighted import Ranged, exceeds, one_sided
from calibrant.shared.suite.judge import Design

_BETTER_JUDGE = (
    "Use a better judge model, or sharpen the rubric where it disagrees, and calibrate again."
)
_FILL_IN = (
    "Score the rows that were left blank and import the sheet again, or label a further sheet of "
    "that run; then calibrate again."
)


class Shortfall(msgspec.Struct, frozen=True, omit_defaults=True):
    code: Literal["missing", "collapsed", "below_threshold", "insufficient_evidence", "locale_gap"]
    detail: str
    remedy: str
    locale: str | None = None
    target: str | None = None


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
    found = list(_overall(figures, design))
    if not found and (blank := figures.unlabelled) and _is_under(blank.lower_bound, design):
        found.append(_unlabelled(blank, "the lower bound", blank.lower_bound, design))
    if figures.sheets and (lost := figures.sheets.unrecorded):
        detail = f"the record of the sheet is missing for {counted(lost, 'label')}"
        remedy = "Restore the .draws.json file beside the labels, or import their sheet again."
        found.append(Shortfall("insufficient_evidence", detail, remedy))
    for name in locales:
        found += _locale_gaps(name, figures.locales.get(name), design)
    if figures.targets and len(figures.targets) > 1:
        for name, own in figures.targets.items():
            if gap := _target_gap(own, design, len(figures.targets)):
                detail = f"on the answers of {name}, {gap.detail}"
                found.append(Shortfall(gap.code, detail, gap.remedy, target=name))
    for own in figures.runs or ():
        if gap := _run_gap(own, design):
            detail = f"on one of the labelled runs, with {counted(own.n, 'label')}, {gap.detail}"
            found.append(Shortfall(gap.code, detail, gap.remedy))
    if not found and figures.prompts == ():
        detail = "neither the single replies nor the episodes meet the design by themselves"
        remedy = "Label more of the kind that the suite's targets give, and calibrate again."
        found.append(Shortfall("insufficient_evidence", detail, remedy))
    return found


def describe_unlabelled(blank: Unlabelled) -> str:
    return f"no label stands for {blank.share:.1%} of the answers: {blank.which}"


def _unlabelled(blank: Unlabelled, figure: str, value: float | None, design: Design) -> Shortfall:
    detail = describe_unlabelled(blank)
    if value is not None:
        detail += (
            f"; if the judge is wrong on those, {figure} is {_floored(value)}, "
            f"under the threshold of {design.threshold}"
        )
    return Shortfall("insufficient_evidence", detail, _FILL_IN)


def _is_under(value: float | None, design: Design) -> bool:
    return value is not None and value < design.threshold


def _target_gap(figures: AgreementFigures, design: Design, targets: int) -> Shortfall | None:
    """A target leans on the others' labels only while its own give no sign that it should not.

    It need not have `min_per_class` labels: a good target has few bad answers to label.
    """
    enough, blank = not _lacking(figures, design), figures.unlabelled
    if enough and figures.n and figures.collapsed == "judge":
        return Shortfall("collapsed", "the judge uses no more than one class", _BETTER_JUDGE)
    if enough and _is_under(figures.worst_kappa, design):
        return Shortfall("below_threshold", _under(figures, design), _BETTER_JUDGE)
    proven = figures.lower_bound is not None and figures.lower_bound >= design.threshold
    if not proven and (worse := _worse_than_others(figures, enough, targets)):
        detail = f"{worse}, and its own labels do not show that kappa reaches {design.threshold}"
        remedy = "Label more answers, or use a better judge; then calibrate again."
        return Shortfall("insufficient_evidence", detail, remedy)
    # Where its labels give no kappa, they must at least speak for most of its answers.
    if blank and (blank.share > 0.5 or (enough and _is_under(blank.kappa, design))):
        return _unlabelled(blank, "kappa", blank.kappa if enough else None, design)
    return None


def _run_gap(figures: AgreementFigures, design: Design) -> Shortfall | None:
    """An agent's mistakes change, and the labels of its past must not outvote those of one run.

    Runs add up over time, so only one that is surely under the threshold counts.
    """
    # With more misses than this, kappa is under the threshold however few answers are wrong.
    most_missed = 2 * (1 - design.threshold) / (2 - design.threshold)
    missed = figures.weighted and figures.weighted.when_wrong
    if missed and missed.low > most_missed:
        detail = f"the judge passes {missed.rate:.0%} of the wrong answers"
        return Shortfall("below_threshold", detail, _BETTER_JUDGE)
    if _lacking(figures, design) or not figures.n:
        return None
    if figures.collapsed or (figures.interval and figures.interval[1] < design.threshold):
        return Shortfall("below_threshold", _under(figures, design), _BETTER_JUDGE)
    return None


def _worse_than_others(figures: AgreementFigures, enough: bool, targets: int) -> str | None:
    """With enough labels, a rate beyond the others' bound is a sign. With few, one error moves a
    rate that far, so the whole interval of their difference must show it.
    """
    if not (figures.weighted and figures.others):
        return None
    for kind, own, others in (
        ("wrong", figures.weighted.when_wrong, figures.others.when_wrong),
        ("right", figures.weighted.when_right, figures.others.when_right),
    ):
        if own and others:
            # Each further target is one more chance of a false alarm, so the bound is wider then.
            bounds = one_sided(others) if targets == 2 else others
            pair = (Ranged(*[own.rate] * 3), bounds) if enough else (own, others)
            if exceeds(*pair) if kind == "wrong" else exceeds(*reversed(pair)):
                return (
                    f"the judge passes {own.rate:.0%} of the {kind} ones, "
                    f"against {others.rate:.0%} for the other targets"
                )
    return None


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
    elif (blank := figures.unlabelled) and _is_under(blank.kappa, design):
        gap = _unlabelled(blank, "kappa", blank.kappa, design)
        yield Shortfall(gap.code, f"in {name}, {gap.detail}", gap.remedy, name)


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
