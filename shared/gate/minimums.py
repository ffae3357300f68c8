"""Minimum rates and means: overall, and for each locale and tag that a rule names."""

from collections.abc import Iterator

from calibrant.shared.gate.means import mean_breach
from calibrant.shared.gate.measures import TOLERANCE, Measure, percent
from calibrant.shared.gate.verdict import Finding
from calibrant.shared.scorecard.model import Slice, TargetCard
from calibrant.shared.suite.gate import Minimum, Rule

_MEND = "Read the failed cases in the report, and mend the target."
_NO_ROWS = "Add cases that it applies to, or correct the name under `gate:`."


def minimum_findings(measure: Measure, rule: Rule, card: TargetCard) -> Iterator[Finding]:
    if not measure.rates(card):
        yield measure.finding("coverage", "has a rule but no rows.", _NO_ROWS)
        return
    yield from _held_to(rule, measure, card)
    for locale, minimum in rule.locales.items():
        yield from _held_to(minimum, measure, card.locales.get(locale), locale=locale)
    for tag, minimum in rule.tags.items():
        yield from _held_to(minimum, measure, card.tags.get(tag), tag=tag)


def _held_to(
    minimum: Rule | Minimum,
    measure: Measure,
    figures: TargetCard | Slice | None,
    locale: str | None = None,
    tag: str | None = None,
) -> Iterator[Finding]:
    where = f" in locale {locale}" if locale else f" under the tag {tag}" if tag else ""
    rates = measure.rates(figures) if figures else {}
    if not rates:
        yield measure.finding(
            "coverage", f"has a minimum but no rows{where}.", _NO_ROWS, locale, tag
        )
    for result, rate in rates.items():
        if minimum.min_mean is not None and (breach := mean_breach(minimum.min_mean, rate, where)):
            yield result.finding(*breach, locale, tag)
        if (least := minimum.min_rate) is None:
            continue
        if rate.rate is None:
            detail = f"has a minimum but no scored row{where}."
            remedy = "Mend what kept them from being scored, and resume the run."
            yield result.finding("coverage", detail, remedy, locale, tag)
        elif rate.rate < least - TOLERANCE:
            detail = (
                f"passed {percent(rate.rate)}{where} ({rate.passed} of {rate.scored} rows), "
                f"below the minimum of {percent(least)}."
            )
            yield result.finding("below_minimum", detail, _MEND, locale, tag)
