"""Minimum rates and means: overall, and for each locale and tag that a rule names."""

from collections.abc import Iterator

from calibrant.shared.gate.means import mean_breach
from calibrant.shared.gate.measures import TOLERANCE, Measure, percent
from calibrant.shared.gate.verdict import Finding
from calibrant.shared.phrasing import counted
from calibrant.shared.scorecard.model import JudgeRate, Rate, Slice, TargetCard
from calibrant.shared.suite.gate import Minimum, Rule

MEND = "Read the failed cases in the report, and mend the target."
_MEND_BOTH = "Read the answers that people failed. Mend the target, and the judge that passed them."
_JUDGE_THEM = "Each row says why. One that is too long needs a judge with room for it."
_NO_ROWS = "Add cases that it applies to, or correct the name under `gate:`."


def minimum_findings(measure: Measure, rule: Rule, card: TargetCard) -> Iterator[Finding]:
    if not measure.rates(card):
        yield measure.finding("coverage", "has a rule but no rows.", _NO_ROWS)
        return
    for minimum in minimums_of(rule, card):
        yield from _held_to(measure, *minimum, at_worst=_may_hide(measure, card))


def minimums_of(
    rule: Rule, card: TargetCard
) -> Iterator[tuple[Rule | Minimum, TargetCard | Slice | None, str | None, str | None]]:
    """Each with the figures that it is about, and their locale or tag."""
    yield rule, card, None, None
    for locale, minimum in rule.locales.items():
        yield minimum, card.locales.get(locale), locale, None
    for tag, minimum in rule.tags.items():
        yield minimum, card.tags.get(tag), None, tag


def _may_hide(measure: Measure, card: TargetCard) -> bool:
    """Whether the target had a say in what the judge left unscored, as by going on too long."""
    rate = card.dimensions.get(measure.name) if measure.kind == "dimension" else None
    return bool(rate and (rate.too_long or rate.prompts))


def _held_to(
    measure: Measure,
    minimum: Rule | Minimum,
    figures: TargetCard | Slice | None,
    locale: str | None,
    tag: str | None,
    *,
    at_worst: bool,
) -> Iterator[Finding]:
    where = f" in locale {locale}" if locale else f" under the tag {tag}" if tag else ""
    rates = measure.rates(figures) if figures else {}
    if not rates:
        yield measure.finding(
            "coverage", f"has a minimum but no rows{where}.", _NO_ROWS, locale, tag
        )
    for result, rate in rates.items():
        if minimum.min_mean is not None and (breach := mean_breach(minimum.min_mean, rate, where)):
            yield result.finding(*breach, locale, tag, rule="min_mean")
        if (least := minimum.min_rate) is None:
            continue
        if rate.rate is None:
            detail = f"has a minimum but no scored row{where}."
            remedy = "Mend what kept them from being scored, and resume the run."
            yield result.finding("coverage", detail, remedy, locale, tag, rule="min_rate")
        elif rate.rate < least - TOLERANCE:
            detail = (
                f"passed {percent(rate.rate)}{where} ({rate.passed} of {rate.scored} rows), "
                f"below the minimum of {percent(least)}."
            )
            yield result.finding("below_minimum", detail, MEND, locale, tag, rule="min_rate")
        elif (most := _most_by_labels(rate)) < least - TOLERANCE:
            detail = (
                f"passed at most {percent(most)} by the labels on its own answers, below the "
                f"minimum of {percent(least)}. The judge passed {percent(rate.rate)}."
            )
            yield result.finding("below_minimum", detail, _MEND_BOTH, rule="min_rate")
        elif at_worst and rate.passed / rate.rows < least - TOLERANCE:
            detail = (
                f"passed {percent(rate.rate)}{where}, but {counted(rate.errors, 'row')} that the "
                f"judge did not score could bring it under the minimum of {percent(least)}."
            )
            yield result.finding("coverage", detail, _JUDGE_THEM, locale, tag, rule="min_rate")


def _most_by_labels(rate: Rate) -> float:
    """Labels can overrule a judge that passes a run, and never one that fails it."""
    estimate = rate.estimate if isinstance(rate, JudgeRate) else None
    return estimate.interval[1] if estimate and estimate.interval else 1
