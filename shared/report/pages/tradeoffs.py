"""Each measure of quality against cost and against latency, for the targets of one run."""

import math
from collections.abc import Callable, Iterator

import msgspec

from calibrant.shared.phrasing import figure
from calibrant.shared.report.pages import plots
from calibrant.shared.report.pages.plots import LEFT, RIGHT, SHARES, Mark
from calibrant.shared.report.selection import Selection, measured
from calibrant.shared.report.wording import usd
from calibrant.shared.scorecard.model import Rate, Scorecard, TargetCard


class Entry(msgspec.Struct, frozen=True):
    """One target, as a line of the table."""

    target: str
    quality: str
    mark: Mark
    """With its height alone."""
    rows: Selection
    cost: str
    latency: str


class Point(msgspec.Struct, frozen=True):
    target: str
    series: int
    mark: Mark
    label_y: float
    title: str
    rows: Selection


class Scatter(msgspec.Struct, frozen=True):
    title: str
    axis: str
    ticks: list[tuple[float, str]]
    levels: list[tuple[float, str]]
    points: list[Point]
    unknown: list[str]
    """The targets that cannot be placed."""


class Tradeoff(msgspec.Struct, frozen=True):
    title: str
    entries: list[Entry]
    scatters: list[Scatter]
    """Those on which two targets or more can be placed."""


class _Axis(msgspec.Struct, frozen=True):
    name: str
    title: str
    value_of: Callable[[TargetCard], float | None]
    worded: Callable[[float], str]

    def in_words(self, target: TargetCard) -> str:
        return "unknown" if (value := self.value_of(target)) is None else self.worded(value)


def tradeoffs(card: Scorecard) -> list[Tradeoff]:
    """Of each measure's pass rate, and of each check's mean score."""
    every = [
        Tradeoff(title, entries, _scatters(card, entries, levels))
        for title, entries, levels in _qualities(card)
    ]
    return [tradeoff for tradeoff in every if tradeoff.scatters]


def _qualities(card: Scorecard) -> Iterator[tuple[str, list[Entry], list[tuple[float, str]]]]:
    for measure, title in plots.titles(card).items():
        found = {name: measured(target, measure) for name, target in card.targets.items()}
        rates = {name: rate for name, rate in found.items() if rate and rate.rows}
        passes = {
            name: (plots.rate_in_words(r), plots.rate_mark(0, r)) for name, r in rates.items()
        }
        yield f"{title}, pass rate", _entries(card, measure, passes), SHARES
        if ends := [end for r in rates.values() if r.mean_basis for end in r.mean_basis.scale]:
            low, high = min(ends), max(ends)
            means = {name: _mean(rate, low, high) for name, rate in rates.items()}
            levels = [(plots.height(n / 4), f"{low + (high - low) * n / 4:.3g}") for n in range(5)]
            yield f"{title}, mean score", _entries(card, measure, means), levels


def _mean(rate: Rate, low: float, high: float) -> tuple[str, Mark]:
    if rate.mean is None or rate.mean_basis is None:
        return "no score", plots.mark(0, 0, None, scored=0)
    first, last = ((end - low) / (high - low) for end in rate.mean_interval or [rate.mean] * 2)
    unscored = rate.mean_basis.unscored
    mark = plots.mark(0, (rate.mean - low) / (high - low), (first, last), 1 - unscored / rate.rows)
    return figure(rate.mean) + (f", {unscored:,} without a score" if unscored else ""), mark


def _entries(card: Scorecard, measure: str, qualities: dict[str, tuple[str, Mark]]) -> list[Entry]:
    return [
        Entry(
            name,
            *quality,
            Selection(target=name, measure=measure),
            _COST.in_words(card.targets[name]),
            _LATENCY.in_words(card.targets[name]),
        )
        for name, quality in qualities.items()
    ]


def _scatters(
    card: Scorecard, entries: list[Entry], levels: list[tuple[float, str]]
) -> list[Scatter]:
    both = (_scatter(card, entries, levels, axis) for axis in (_COST, _LATENCY))
    return [plot for plot in both if len(plot.points) > 1]


def _scatter(
    card: Scorecard, entries: list[Entry], levels: list[tuple[float, str]], axis: _Axis
) -> Scatter:
    values = {entry.target: axis.value_of(card.targets[entry.target]) for entry in entries}
    known = [(entry, value) for entry in entries if (value := values[entry.target]) is not None]
    ticks = _ticks(max((value for _, value in known), default=0))

    def across(value: float) -> float:
        return round(LEFT + value / ticks[-1] * (RIGHT - LEFT), 1)

    heights = plots.apart([entry.mark.y for entry, _ in known])
    points = [
        Point(
            target=entry.target,
            series=plots.series_of(card, entry.target),
            mark=msgspec.structs.replace(entry.mark, x=across(value)),
            label_y=label_y,
            title=f"{entry.quality} at {axis.worded(value)}",
            rows=entry.rows,
        )
        for (entry, value), label_y in zip(known, heights, strict=True)
    ]
    unknown = [name for name, value in values.items() if value is None]
    worded = [(across(tick), axis.worded(tick)) for tick in ticks]
    return Scatter(f"Quality against {axis.name}", axis.title, worded, levels, points, unknown)


def _ticks(largest: float) -> list[float]:
    """From zero to beyond the largest value, in round steps."""
    largest = largest or 1
    power = 10 ** math.floor(math.log10(largest / 4))
    step = next(n * power for n in (1, 2, 5, 10) if n * power * 4 >= largest)
    return [n * step for n in range(int(largest / step) + 2)]


def _cost(target: TargetCard) -> float | None:
    """Rows that brought no answer would make a failing target look cheap."""
    cost, answers = target.cost, target.rows - sum(target.lost.values())
    if cost.usd is None or cost.unpriced or not answers:
        return None
    return float(cost.usd) * 1000 / answers


def _latency(target: TargetCard) -> float | None:
    return None if target.latency is None else target.latency.p50_ms


def _time(milliseconds: float) -> str:
    return f"{milliseconds:g} ms" if milliseconds < 1000 else f"{milliseconds / 1000:g} s"


def _dollars(amount: float) -> str:
    return usd(amount) if amount >= 999.5 else f"${amount:.3g}"


_COST = _Axis("cost", "cost of 1,000 answers", _cost, _dollars)
_LATENCY = _Axis("latency", "median latency", _latency, _time)
