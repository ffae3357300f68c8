"""What each finding of a verdict is about, and the rows behind it or behind a warning."""

from typing import Literal

from msgspec.structs import replace

from calibrant.shared.gate.measures import Measure
from calibrant.shared.gate.verdict import Finding
from calibrant.shared.report.selection import (
    SLOW,
    UNPRICED,
    UNTIMED,
    Result,
    Selection,
    check,
    dimension,
    family,
)
from calibrant.shared.scorecard.model import Caveat, Notice, Scorecard, Slice, TargetCard

Topic = Literal[
    "rate",
    "mean",
    "reliability",
    "change",
    "mean change",
    "latency",
    "cost",
    "crashes",
    "timeouts",
    "coverage",
    "judge",
    "suite",
]

# A code covers several rules, and a stored finding tells them apart only in its words.
_OF_A_MEASURE: dict[str, Topic] = {
    "changed its mean": "mean change",
    "compared on its mean": "mean change",
    "has a mean": "mean",
    "its mean": "mean",
    "pass^": "reliability",
    "changed by": "change",
    "may have regressed": "change",
    "cannot be compared": "change",
    "pairs only": "change",
    "scored in both runs": "change",
    "cannot bound a drop": "change",
    "a broken case": "change",
}
_OF_A_TARGET: dict[str, Topic] = {
    "latency": "latency",
    "cost": "cost",
    "crashed": "crashes",
    "timed out, with": "timeouts",
}


def topic_of(finding: Finding) -> Topic:
    """The figure that it holds against a target, if it is not about the judge or the suite."""
    target, name = finding.target, finding.check or finding.dimension
    # A shortfall of the judge may name a target too.
    of_judge = finding.detail.startswith(f"{finding.dimension}, judged by ")
    if not target or of_judge:
        return "judge" if finding.dimension or finding.code == "design_changed" else "suite"
    said = finding.detail.removeprefix(target).removeprefix(f": {name}")
    if not name:
        topics = (topic for words, topic in _OF_A_TARGET.items() if words in said)
        return "coverage" if " scored (" in said else next(topics, "coverage")
    # What follows the first colon is ids, and like a tag's name they may hold any words.
    said = said.replace(f"tag {finding.tag}", "").partition(":")[0]
    topics = (topic for words, topic in _OF_A_MEASURE.items() if words in said)
    return next(topics, "change" if finding.code == "regression" else "rate")


def behind_finding(finding: Finding, card: Scorecard) -> Selection | None:
    """None where no row explains it: it is about the judge, the suite or what was not run."""
    topic = topic_of(finding)
    if topic in ("judge", "suite") or not (target := card.targets.get(finding.target or "")):
        return None
    rows = Selection(
        target=finding.target or "", tag=finding.tag or "", locale=finding.locale or ""
    )
    if finding.check:
        measure = Measure(rows.target, "check", finding.check)
        several = list(measure.rates(target)) != [measure]
        rows = replace(rows, measure=(family if several else check)(finding.check))
    elif finding.dimension:
        measure = Measure(rows.target, "dimension", finding.dimension)
        rows = replace(rows, measure=dimension(finding.dimension))
    else:
        return _of_a_target(finding, topic, rows, target)
    if (figures := _figures_of(rows, target)) is None or not measure.rates(figures):
        return None
    return replace(rows, result=_result(finding, topic, measure, figures, card))


def _figures_of(rows: Selection, target: TargetCard) -> TargetCard | Slice | None:
    if rows.tag:
        return target.tags.get(rows.tag)
    return target.locales.get(rows.locale) if rows.locale else target


def _result(
    finding: Finding, topic: Topic, measure: Measure, figures: TargetCard | Slice, card: Scorecard
) -> Result:
    """One that no row has would lead to an empty list, so all the measure's rows stand for it."""
    rates = measure.rates(figures).values()
    if finding.code == "coverage":
        return "error" if any(rate.errors for rate in rates) else ""
    if finding.code == "below_minimum":
        return "fail" if any(rate.failed for rate in rates) else ""
    if against := card.comparison and card.comparison.targets.get(measure.target):
        if finding.code != "regression" and "which may exceed" not in finding.detail:
            return ""
        if topic == "mean change":
            return "lower" if any(m.lower.count for m in measure.means(against).values()) else ""
        return "lost" if any(p.lost.count for p in measure.pairs(against).values()) else ""
    return ""


def _of_a_target(finding: Finding, topic: Topic, rows: Selection, target: TargetCard) -> Selection:
    over = finding.code == "over_limit"
    if topic == "latency":
        doubt = "timeouts" if "timed out on" in finding.detail else UNTIMED
        return replace(rows, status=SLOW if over else doubt)
    if topic == "cost":
        return replace(rows, status=UNPRICED) if target.cost.unpriced and not over else rows
    if topic != "coverage":
        return replace(rows, status=topic)
    if target.overall.errors:
        return rows.having("error")
    return replace(rows, result="error") if target.lost else rows


def behind_warning(warning: Caveat | Notice, card: Scorecard) -> Selection | None:
    if warning.target is None:
        return None
    target = card.targets[warning.target]
    if warning.code == "empty_answers":
        # A target has one such warning for each of these statuses that it has, in this order.
        alike = [w for w in card.warnings if (w.code, w.target) == (warning.code, warning.target)]
        status = (
            "empty" if "empty" in target.endings("empty") and warning == alike[0] else "blocked"
        )
        return Selection(target=warning.target, status=status)
    if warning.code in target.ended_by:
        return Selection(target=warning.target, status=warning.code)
    if warning.code == "identical_answers":
        quoted = warning.detail.partition("“")[2].rstrip("”…")
        return Selection(target=warning.target, text=quoted[:60])
    if warning.code == "coverage":
        gaps = [check(name) for name, rate in target.checks.items() if rate.errors]
        gaps += [dimension(name) for name, rate in target.dimensions.items() if rate.errors]
        if gaps:
            return Selection(target=warning.target, measure=gaps[0], result="error")
    return Selection(target=warning.target)
