"""A suite's rates from run to run, as the geometry of line plots."""

from collections.abc import Sequence

import msgspec

from calibrant.shared.phrasing import figure
from calibrant.shared.report.grids import measures, names
from calibrant.shared.report.pages.plots import LEFT, LONGEST_LABEL, RIGHT, apart, height
from calibrant.shared.report.selection import Selection, measured, parts
from calibrant.shared.report.text import plain
from calibrant.shared.report.wording import TRUST, percent, span
from calibrant.shared.scorecard.model import Scorecard

_FIRST, _LAST = LEFT + 10, RIGHT - 6
_MOST_PLOTS = 12


class Dot(msgspec.Struct, frozen=True):
    run: str
    x: float
    y: float
    whisker: tuple[float, float]
    title: str
    rows: Selection


class Series(msgspec.Struct, frozen=True):
    number: int
    """The same for a target in every plot."""
    label: str
    label_y: float
    dots: list[Dot]


class Trend(msgspec.Struct, frozen=True):
    title: str
    series: list[Series]
    ticks: list[tuple[float, str]]
    breaks: list[float]
    """Where the cases or the checks changed, so that the two sides are not comparable."""


def trends(cards: Sequence[Scorecard]) -> list[Trend]:
    """A plot for each measure of the newest run. The scorecards come oldest first."""
    if len(cards) < 2:
        return []
    step = (_LAST - _FIRST) / (len(cards) - 1)
    xs = [round(_FIRST + n * step, 1) for n in range(len(cards))]
    ticks = [(xs[n], f"{cards[n].created_at:%d %b %H:%M}") for n in (0, -1)]
    breaks = [xs[n] - step / 2 for n in range(1, len(xs)) if _set(cards[n - 1]) != _set(cards[n])]
    return [
        Trend(_title(cards[-1], measure, label), _series(cards, xs, measure), ticks, breaks)
        for measure, label in list(measures(cards[-1]).items())[:_MOST_PLOTS]
    ]


def _title(card: Scorecard, measure: str, label: str) -> str:
    if parts(measure)[0] != "judge":
        return label
    rate = next(iter(card.targets.values())).dimensions[label]
    return f"{label} (judge: {TRUST[rate.calibration]})"


def _series(cards: Sequence[Scorecard], xs: list[float], measure: str) -> list[Series]:
    lines = {}
    for number, target in enumerate(names(card.targets for card in reversed(cards))):
        dots = [_dot(card, x, target, measure) for card, x in zip(cards, xs, strict=True)]
        if drawn := [dot for dot in dots if dot]:
            lines[number, target] = drawn
    heights = apart([dots[-1].y for dots in lines.values()])
    return [
        Series(number, plain(target, LONGEST_LABEL), label_y, dots)
        for ((number, target), dots), label_y in zip(lines.items(), heights, strict=True)
    ]


def _dot(card: Scorecard, x: float, target: str, measure: str) -> Dot | None:
    rate = measured(card.targets[target], measure) if target in card.targets else None
    if rate is None or rate.rate is None:
        return None
    low, high = rate.interval or (rate.rate, rate.rate)
    mean = f", mean {figure(rate.mean)}" if rate.mean is not None and rate.mean_basis else ""
    figures = f"{percent(rate.rate)} {span(rate.interval)}{mean}"
    title = f"{target}: {figures} in {card.subject or card.run}"
    rows = Selection(target=target, measure=measure)
    return Dot(card.run, x, height(rate.rate), (height(low), height(high)), title, rows)


def _set(card: Scorecard) -> object:
    return card.cases, card.selection, card.hashes.get("cases"), card.hashes.get("checks")
