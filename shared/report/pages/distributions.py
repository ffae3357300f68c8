"""How the scores of each check and dimension are spread, as a histogram for each target."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import msgspec

from calibrant.shared.report.pages.plots import LEFT, RIGHT, series_of, titles
from calibrant.shared.report.selection import Selection, parts
from calibrant.shared.rows import Scale
from calibrant.shared.scorecard.means import BINS
from calibrant.shared.scorecard.model import Scorecard

_TALLEST, _PITCH = 36, 54
_MOST_TICKS = 11

Counts = dict[str, tuple[Sequence[int], int]]
"""By target: how many are in each bin, and how many rows have no score."""


class Bar(msgspec.Struct, frozen=True):
    x: float
    top: float
    share: float


class Histogram(msgspec.Struct, frozen=True):
    target: str
    series: int
    counts: Sequence[int]
    unscored: int
    floor: float
    bars: list[Bar]
    rows: Selection


class Distribution(msgspec.Struct, frozen=True, kw_only=True):
    title: str
    caption: str
    bins: list[str]
    ticks: list[tuple[float, str]]
    histograms: list[Histogram]
    pass_x: float | None = None

    @property
    def width(self) -> float:
        """Of a bar."""
        return round((RIGHT - LEFT) / len(self.bins) * 0.9, 1)

    @property
    def bottom(self) -> float:
        return self.histograms[-1].floor


def distributions(card: Scorecard, judge_scale: tuple[int, int] | None) -> list[Distribution]:
    found: list[Distribution] = []
    for measure, title in titles(card).items():
        kind = parts(measure)[0]
        if kind == "check":
            found += _of_check(card, measure, title)
        elif kind == "judge" and judge_scale:
            found.append(_of_judge(card, measure, title, judge_scale))
    return found


def _of_check(card: Scorecard, measure: str, title: str) -> Iterator[Distribution]:
    """Targets share a plot if they share a scale, as they do where the check declares one."""
    by_scale: dict[Scale, Counts] = {}
    without: Counts = {}
    for name, target in card.targets.items():
        if (rate := target.checks.get(parts(measure)[1])) and (basis := rate.mean_basis) is None:
            without[name] = [0] * BINS, rate.rows
        elif rate and basis and basis.histogram:
            by_scale.setdefault(basis.scale, {})[name] = basis.histogram, basis.unscored
    for (low, high), counts in by_scale.items():
        edges = [f"{low + (high - low) * n / BINS:.3g}" for n in range(BINS + 1)]
        bins = [f"{first} to under {last}" for first, last in pairwise(edges[:-1])]
        yield Distribution(
            title=title,
            caption="cases by their mean score" if card.repeats > 1 else "cases by score",
            bins=[*bins, f"{edges[-2]} to {edges[-1]}"],
            ticks=[(_across(n / BINS), edge) for n, edge in enumerate(edges)][::2],
            histograms=_histograms(card, measure, counts | without),
        )


def _of_judge(card: Scorecard, measure: str, title: str, scale: tuple[int, int]) -> Distribution:
    scores = range(scale[0], scale[1] + 1)
    counts: Counts = {
        name: ([rate.scores.get(n, 0) for n in scores], rate.rows - sum(rate.scores.values()))
        for name, target in card.targets.items()
        if (rate := target.dimensions.get(parts(measure)[1]))
    }
    ticks = [(_across((n + 0.5) / len(scores)), str(score)) for n, score in enumerate(scores)]
    assert card.pass_score is not None
    return Distribution(
        title=title,
        caption=f"rows by score; {card.pass_score} or more passes",
        bins=list(map(str, scores)),
        ticks=ticks[:: -(len(ticks) // -_MOST_TICKS)],
        histograms=_histograms(card, measure, counts),
        pass_x=_across((card.pass_score - scores.start) / len(scores)),
    )


def _histograms(card: Scorecard, measure: str, by_target: Counts) -> list[Histogram]:
    shares = {name: [n / (sum(ns) or 1) for n in ns] for name, (ns, _) in by_target.items()}
    largest = max(map(max, shares.values()))
    histograms = []
    for place, (name, (counts, unscored)) in enumerate(by_target.items(), 1):
        floor = place * _PITCH
        bars = [
            Bar(
                x=_across((n + 0.05) / len(counts)),
                top=round(floor - max(share / largest * _TALLEST, 1), 1),
                share=share,
            )
            for n, share in enumerate(shares[name])
            if share
        ]
        rows = Selection(target=name, measure=measure)
        histograms.append(
            Histogram(name, series_of(card, name), counts, unscored, floor, bars, rows)
        )
    return histograms


def _across(share: float) -> float:
    return round(LEFT + share * (RIGHT - LEFT), 1)
