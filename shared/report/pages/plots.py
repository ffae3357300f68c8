"""The geometry of the plots. Templates draw it as SVG."""

import math
from collections.abc import Callable, Sequence

import msgspec

from calibrant.shared.report.selection import Selection
from calibrant.shared.report.text import plain
from calibrant.shared.report.wording import percent, span, usd
from calibrant.shared.scorecard.model import Scorecard, TargetCard

LEFT, TOP, BOTTOM = 40, 12, 184
RIGHT = 270
_LABEL_HEIGHT = 13
LONGEST_LABEL = 21


class Point(msgspec.Struct, frozen=True):
    target: str
    x: float
    y: float
    whisker: tuple[float, float]
    label: str
    label_y: float
    title: str
    rows: Selection


class Scatter(msgspec.Struct, frozen=True):
    title: str
    axis: str
    ticks: list[tuple[float, str]]
    points: list[Point]
    unknown: list[str]
    """The targets that cannot be placed."""


def scatters(card: Scorecard) -> list[Scatter]:
    """Quality against cost and against latency, where two targets or more can be placed."""
    plots = (
        _scatter(card, "Quality against cost", "cost of 1,000 answers", _cost, _dollars),
        _scatter(card, "Quality against latency", "median latency", _latency, _time),
    )
    return [plot for plot in plots if len(plot.points) > 1]


def height(share: float) -> float:
    return round(BOTTOM - share * (BOTTOM - TOP), 1)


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


def _scatter(
    card: Scorecard,
    title: str,
    axis: str,
    value_of: Callable[[TargetCard], float | None],
    worded: Callable[[float], str],
) -> Scatter:
    values = {place.target: value_of(card.targets[place.target]) for place in card.leaderboard}
    known = [(p, value) for p in card.leaderboard if (value := values[p.target]) is not None]
    ticks = _ticks(max((value for _, value in known), default=0))

    def across(value: float) -> float:
        return round(LEFT + value / ticks[-1] * (RIGHT - LEFT), 1)

    points = []
    for (place, value), label_y in zip(
        known, apart([height(place.rate) for place, _ in known]), strict=True
    ):
        low, high = place.interval or (place.rate, place.rate)
        points.append(
            Point(
                target=place.target,
                x=across(value),
                y=height(place.rate),
                whisker=(height(low), height(high)),
                label=plain(place.target, LONGEST_LABEL),
                label_y=label_y,
                title=f"{percent(place.rate)} {span(place.interval)} at {worded(value)}",
                rows=Selection(target=place.target),
            )
        )
    unknown = [name for name in card.targets if values.get(name) is None]
    return Scatter(title, axis, [(across(tick), worded(tick)) for tick in ticks], points, unknown)


def _ticks(largest: float) -> list[float]:
    """From zero to beyond the largest value, in round steps."""
    largest = largest or 1
    power = 10 ** math.floor(math.log10(largest / 4))
    step = next(n * power for n in (1, 2, 5, 10) if n * power * 4 >= largest)
    return [n * step for n in range(int(largest / step) + 2)]


def _cost(target: TargetCard) -> float | None:
    cost = target.cost
    return None if cost.usd is None or cost.unpriced else float(cost.usd) * 1000 / target.rows


def _latency(target: TargetCard) -> float | None:
    return None if target.latency is None else target.latency.p50_ms


def _time(milliseconds: float) -> str:
    if milliseconds < 1000:
        return f"{milliseconds:g} ms" if milliseconds else "0"
    return f"{milliseconds / 1000:g} s"


def _dollars(amount: float) -> str:
    return usd(amount) if amount >= 1000 else f"${amount:.3g}"
