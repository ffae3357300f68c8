"""The geometry that the plots share. Templates draw it as SVG."""

import math
from collections.abc import Iterable, Sequence

import msgspec

from calibrant.shared.report.grids import measures, trust_in
from calibrant.shared.report.selection import parts
from calibrant.shared.report.text import plain
from calibrant.shared.report.wording import TRUST, percent, span
from calibrant.shared.scorecard.model import Rate, Scorecard

LEFT, TOP, BOTTOM = 40, 12, 184
RIGHT = 250
_WIDTH = 420
_LABEL_HEIGHT = 14
_LONGEST_LABEL = 21
LEAST_COVERAGE = 0.9


class Mark(msgspec.Struct, frozen=True):
    """A figure and its interval. If it is not `covered`, only the range that it could be in."""

    x: float
    y: float
    bottom: float
    top: float
    covered: bool = True


def height(share: float) -> float:
    return round(BOTTOM - share * (BOTTOM - TOP), 1)


SHARES = [(height(n / 4), percent(n / 4)) for n in range(5)]


def mark(x: float, value: float, interval: tuple[float, float] | None, scored: float) -> Mark:
    """All from 0 to 1. `scored` is the share of the rows that the value rests on."""
    if scored < LEAST_COVERAGE:
        low, high = value * scored, value * scored + 1 - scored
        return Mark(x, height((low + high) / 2), height(low), height(high), covered=False)
    low, high = interval or (value, value)
    return Mark(x, height(value), height(low), height(high))


def rate_mark(x: float, rate: Rate) -> Mark:
    return mark(x, rate.rate or 0, rate.interval, rate.scored / rate.rows)


def coverage(rate: Rate) -> str:
    return f"{rate.scored:,} of {rate.rows:,} scored"


def rate_in_words(rate: Rate) -> str:
    said = "no rate" if rate.rate is None else f"{percent(rate.rate)} {span(rate.interval)}".strip()
    return f"{said}, {coverage(rate)}" if rate.errors else said


def titles(card: Scorecard) -> dict[str, str]:
    """Of each measure. A judge's says how far it can be trusted."""
    return {
        measure: f"{name} (judge: {TRUST[trust_in(card, name)]})"
        if parts(measure)[0] == "judge"
        else name
        for measure, name in measures(card).items()
    }


def series_of(card: Scorecard, target: str) -> int:
    """Its colour, which a model's variants share."""
    first = card.variants[target].against if target in card.variants else target
    return [name for name in card.targets if name not in card.variants].index(first)


def label(target: str) -> str:
    """A long name loses its middle, since variants differ only at the end."""
    name, half = plain(target), _LONGEST_LABEL // 2
    return name if len(name) <= _LONGEST_LABEL else f"{name[:half]}…{name[-half:]}"


def apart(heights: Sequence[float]) -> list[float]:
    """Heights for labels, as near to those wanted as lets none overlap, in the same order."""
    order = sorted(range(len(heights)), key=heights.__getitem__)
    placed, floor = list(heights), -math.inf
    for n in order:
        floor = placed[n] = max(placed[n], floor + _LABEL_HEIGHT)
    ceiling = BOTTOM + _LABEL_HEIGHT / 2
    for n in reversed(order):
        ceiling = placed[n] = min(placed[n], ceiling - _LABEL_HEIGHT)
    return placed


def view_box(label_heights: Iterable[float], bottom: float) -> str:
    """It grows upwards to hold all the labels."""
    top = min([0, *(y - _LABEL_HEIGHT for y in label_heights)])
    return f"0 {top:g} {_WIDTH} {bottom - top:g}"
