"""A monitor's rates from window to window."""

from collections.abc import Callable, Iterator, Sequence

import msgspec

from calibrant.shared.drift.model import ANSWERED, MonitoredRate, MonitorRates, RatePoint
from calibrant.shared.report.pages import plots
from calibrant.shared.report.pages.plots import LEFT, RIGHT, Mark
from calibrant.shared.report.wording import TRUST, percent, span

_FIRST, _LAST = LEFT + 6, RIGHT + 90
_LOWEST_LEVELS = (0.8, 0.6, 0.0)
"""Where the axis may begin. Each gives round quarters."""


class Dot(msgspec.Struct, frozen=True):
    point: RatePoint
    x: float
    mark: Mark | None
    """None if no row was scored."""
    said: str


class RatePlot(msgspec.Struct, frozen=True):
    rate: MonitoredRate
    title: str
    dots: list[Dot]
    step: float
    ticks: list[tuple[float, str]]
    levels: list[tuple[float, str]]
    references: str
    """The path of the reference as it was at each window."""


def rate_plots(monitor: MonitorRates) -> list[RatePlot]:
    """Those with an alarm come first. All have the same windows at the same places."""
    numbers = [point.window for rate in monitor.rates for point in rate.windows]
    if not numbers:
        return []
    shown = [rate for rate in monitor.rates if rate.windows or rate.state == "drifted"]
    shown.sort(key=lambda rate: (rate.state != "drifted", rate.state == "removed"))
    return [_plot(rate, min(numbers), max(numbers)) for rate in shown]


def _plot(rate: MonitoredRate, first: int, last: int) -> RatePlot:
    step = round((_LAST - _FIRST) / max(last - first, 8), 2)
    xs = [round(_FIRST + (point.window - first) * step, 1) for point in rate.windows]
    least = min((low for point in rate.windows for low in _lows(point)), default=0)
    bottom = next(level for level in _LOWEST_LEVELS if level <= least)

    def scaled(share: float) -> float:
        return (share - bottom) / (1 - bottom)

    placed = list(zip(xs, rate.windows, strict=True))
    ends: Sequence[tuple[float, RatePoint]] = placed[:1] + placed[-1:]
    if placed and xs[-1] - xs[0] < 80:
        ends = placed[:1]
    return RatePlot(
        rate,
        _title(rate),
        [Dot(point, x, _mark(x, point, scaled), in_words(point)) for x, point in placed],
        step,
        [(x, f"{point.closed_at:%d %b %H:%M}") for x, point in ends],
        [(plots.height(n / 4), percent(bottom + n / 4 * (1 - bottom))) for n in range(5)],
        "".join(
            f"M{x - step / 2:.1f} {plots.height(scaled(point.reference))}h{step}"
            for x, point in placed
            if point.reference is not None
        ),
    )


def _range(point: RatePoint) -> tuple[float, float] | None:
    """Where the rate could be, if too few of its rows were scored."""
    rows = point.passed + point.failed + point.unscored
    if not rows or (rows - point.unscored) / rows >= plots.LEAST_COVERAGE:
        return None
    return point.passed / rows, 1 - point.failed / rows


def _lows(point: RatePoint) -> Iterator[float]:
    if point.interval:
        yield max((_range(point) or point.interval)[0], 0)
    yield 1 if point.reference is None else point.reference


def _mark(x: float, point: RatePoint, scaled: Callable[[float], float]) -> Mark | None:
    if point.rate is None or point.interval is None:
        return None
    low, high = _range(point) or point.interval
    y, bottom, top = (plots.height(scaled(share)) for share in (point.rate, low, high))
    return Mark(x, y, bottom, top, covered=_range(point) is None)


def _title(rate: MonitoredRate) -> str:
    if rate.measure == ANSWERED:
        return "Answered at all"
    name, trust = rate.measure.partition(":")[2], rate.latest.calibration
    return f"{name} (judge: {TRUST[trust]})" if trust else name


def in_words(point: RatePoint) -> str:
    scored = point.passed + point.failed
    said = "no rate" if point.rate is None else f"{percent(point.rate)} {span(point.interval)}"
    of = f"{scored:,} of {scored + point.unscored:,} scored" if point.unscored else f"of {scored:,}"
    return f"{said}{',' * bool(point.unscored)} {of}"
