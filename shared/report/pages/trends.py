"""A suite's rates from run to run, and what changed between the runs.

Scorecards come oldest first. The `earlier` ones are not shown, but are compared with.
"""

from collections.abc import Sequence

import msgspec

from calibrant.shared.phrasing import figure
from calibrant.shared.report.grids import names
from calibrant.shared.report.pages import plots
from calibrant.shared.report.pages.plots import LEFT, RIGHT, Mark
from calibrant.shared.report.selection import Selection, measured, parts, query_of
from calibrant.shared.scorecard.model import Rate, Scorecard

_FIRST, _LAST = LEFT + 10, RIGHT - 10
_WIDEST_GROUP = 20
_HASHES = {
    "cases": ("cases",),
    "prompt": ("prompt", "variants"),
    "checks": ("checks", "check_code", "grader"),
    "judge": ("judge",),
}


class Dot(msgspec.Struct, frozen=True):
    mark: Mark
    title: str
    address: str
    """Of the comparison with the target's point before, or of the run if there is none."""
    partial: bool

    @property
    def joined(self) -> bool:
        return self.mark.covered and not self.partial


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
    breaks: dict[float, list[str]]
    """Where something changed that the measure depends on, and what."""


class Step(msgspec.Struct, frozen=True):
    """A run, beside the one before it."""

    card: Scorecard
    comparison: str | None
    remarks: list[str]


def steps(cards: Sequence[Scorecard], earlier: Sequence[Scorecard] = ()) -> dict[str, Step]:
    found, past = {}, list(earlier)
    for card in cards:
        changed = [part for part in _changes(past[-1], card) if part != "judge"] if past else []
        judged = [before for before in past if before.pass_score is not None]
        if judged and card.pass_score is not None and "judge" in _changes(judged[-1], card):
            changed.append("judge")
        remarks = [f"changed: {', '.join(changed)}"] if changed else []
        if card.cases < card.suite_cases:
            remarks.append(_extent(card))
        if judged and card.pass_score is None:
            remarks.append("not judged")
        found[card.run] = Step(card, _comparison(past[-1], card) if past else None, remarks)
        past.append(card)
    return found


def trends(cards: Sequence[Scorecard], earlier: Sequence[Scorecard] = ()) -> list[Trend]:
    """A plot for each measure that any of the runs has."""
    if not cards or len(cards) + len(earlier) < 2:
        return []
    step = (_LAST - _FIRST) / max(len(cards) - 1, 1)
    xs = [round(_FIRST + n * step, 1) for n in range(len(cards))]
    ticks = list({xs[n]: f"{cards[n].created_at:%d %b %H:%M}" for n in (0, -1)}.items())
    placed = [*((None, card) for card in earlier), *zip(xs, cards, strict=True)]
    titles: dict[str, str] = {}
    for card in reversed(cards):
        titles |= {m: title for m, title in plots.titles(card).items() if m not in titles}
    return [
        Trend(title, _series(placed, measure, step), ticks, _breaks(placed, measure, step))
        for measure, title in titles.items()
    ]


Placed = Sequence[tuple[float | None, Scorecard]]


def _breaks(placed: Placed, measure: str, step: float) -> dict[float, list[str]]:
    other = "checks" if parts(measure)[0] == "judge" else "judge"
    breaks, before = {}, None
    for x, card in placed:
        if not any(_rate(card, target, measure) for target in card.targets):
            continue
        if x and before and (changed := [p for p in _changes(before, card) if p != other]):
            breaks[round(max(x - step / 2, LEFT), 1)] = changed
        before = card
    return breaks


def _changes(old: Scorecard, new: Scorecard) -> list[str]:
    differ = {key for key in old.hashes | new.hashes if old.hashes.get(key) != new.hashes.get(key)}
    if "grader" not in old.hashes or "grader" not in new.hashes:
        differ -= {"grader", "check_code"}  # Release 0.1.0 recorded neither.
    if old.pass_score != new.pass_score:
        differ.add("judge")
    return [part for part, keys in _HASHES.items() if differ.intersection(keys)]


def _series(placed: Placed, measure: str, step: float) -> list[Series]:
    targets = names(card.targets for _, card in reversed(placed))
    # Side by side, so that targets with the same rate do not hide each other's point.
    gap = min(step / 2, _WIDEST_GROUP) / len(targets)
    every = {
        (n, target): _dots(placed, target, measure, (n - (len(targets) - 1) / 2) * gap)
        for n, target in enumerate(targets)
    }
    lines = {key: dots for key, dots in every.items() if dots}
    heights = plots.apart([dots[-1].mark.y for dots in lines.values()])
    return [
        Series(number, plots.label(target), label_y, dots)
        for ((number, target), dots), label_y in zip(lines.items(), heights, strict=True)
    ]


def _dots(placed: Placed, target: str, measure: str, shift: float) -> list[Dot]:
    dots, before = [], None
    for x, card in placed:
        if (rate := _rate(card, target, measure)) is None:
            continue
        if x:
            address = f"/runs/{card.run}?{Selection(target=target, measure=measure).query}#cases"
            if before:
                narrowed = {"old_target": target, "new_target": target, "measure": measure}
                address = _comparison(before, card, **narrowed)
            dots.append(_dot(round(x + shift, 1), card, target, rate, address))
        before = card
    return dots


def _dot(x: float, card: Scorecard, target: str, rate: Rate, address: str) -> Dot:
    partial = card.cases < card.suite_cases
    facts = [plots.rate_in_words(rate)]
    if rate.mean is not None and rate.mean_basis:
        facts.append(f"mean {figure(rate.mean)}")
    if partial:
        facts.append(_extent(card))
    title = f"{target}: {', '.join(facts)} in {card.subject or card.run}"
    return Dot(plots.rate_mark(x, rate), title, address, partial)


def _rate(card: Scorecard, target: str, measure: str) -> Rate | None:
    rate = measured(card.targets[target], measure) if target in card.targets else None
    return rate if rate and rate.rows else None


def _extent(card: Scorecard) -> str:
    return f"only {card.cases:,} of {card.suite_cases:,} cases"


def _comparison(old: Scorecard, new: Scorecard, **narrowed: str) -> str:
    return f"/compare?{query_of(old=old.run, new=new.run, **narrowed)}"
