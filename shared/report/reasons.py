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

_TOPICS: dict[str | None, Topic] = {
    "min_mean": "mean",
    "min_reliability": "reliability",
    "baseline": "change",
    "max_drop": "change",
    "max_new_failures": "change",
    "max_broken_cases": "change",
    "baseline.mean": "mean change",
    "max_mean_drop": "mean change",
    "max_p95_latency_ms": "latency",
    "max_p95_latency_ms.timeouts": "latency",
    "max_cost_usd": "cost",
    "max_crashes": "crashes",
    "max_timeouts": "timeouts",
    "agreement": "judge",
}
# Verdicts that release 0.1.0 stored name no rule. This is how it began their sentences.
_RELEASED_WORDING = {
    "changed by": "max_drop",
    "has only one independent": "max_drop",
    "cannot be compared": "baseline",
    "was scored in both runs": "baseline",
    "p95 latency": "max_p95_latency_ms",
    "no answer has a latency": "max_p95_latency_ms",
    "its answers cost": "max_cost_usd",
    "its cost": "max_cost_usd",
}
_RELEASED_CODES = {"regression": "baseline", "over_limit": "max_timeouts"}


def topic_of(finding: Finding) -> Topic:
    """The figure that it holds against a target, if it is not about the judge or the suite."""
    if not finding.target:
        return "judge" if finding.dimension or finding.code == "design_changed" else "suite"
    return _TOPICS.get(
        _rule_of(finding), "rate" if finding.check or finding.dimension else "coverage"
    )


def _rule_of(finding: Finding) -> str | None:
    if finding.rule:
        return finding.rule
    name = finding.check or finding.dimension
    said = finding.detail.removeprefix(
        f"{finding.target}: {name} " if name else f"{finding.target}: "
    )
    rules = (rule for words, rule in _RELEASED_WORDING.items() if said.startswith(words))
    return next(rules, _RELEASED_CODES.get(finding.code))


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
        if finding.code != "regression" and _rule_of(finding) not in ("max_drop", "max_mean_drop"):
            return ""
        if topic == "mean change":
            return "lower" if any(m.lower.count for m in measure.means(against).values()) else ""
        return "lost" if any(p.lost.count for p in measure.pairs(against).values()) else ""
    return ""


def _of_a_target(finding: Finding, topic: Topic, rows: Selection, target: TargetCard) -> Selection:
    over = finding.code == "over_limit"
    if topic == "latency":
        doubt = "timeouts" if finding.rule == "max_p95_latency_ms.timeouts" else UNTIMED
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
