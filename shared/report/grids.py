"""A scorecard as grids with a column for each target. Every format draws the same grids."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

import msgspec

from calibrant.shared.calibration.samples import BRIEFLY, UNWEIGHTED_SHEET
from calibrant.shared.phrasing import counted
from calibrant.shared.report.call_lines import call_lines
from calibrant.shared.report.cells import (
    BLANK,
    Cell,
    CellOf,
    change_cell,
    judge_cell,
    rate_cell,
    trials_cell,
)
from calibrant.shared.report.episode_lines import (
    episode_lines,
    user_lines,
)
from calibrant.shared.report.means import mean_cell, mean_change_cell, with_mean
from calibrant.shared.report.prices import price_notes
from calibrant.shared.report.selection import OVERALL, Selection, check, dimension, measured, parts
from calibrant.shared.report.variants import variant_footnotes, variant_lines
from calibrant.shared.report.wording import (
    TONES,
    TRUST,
    duration,
    judged_otherwise,
    percent,
    usd,
)
from calibrant.shared.scorecard.comparison_model import Comparison
from calibrant.shared.scorecard.model import Fleet, Rate, Scorecard, Trust

ALL_CHECKS = "all checks"
_MOST_LINES = 60


class Line(msgspec.Struct, frozen=True):
    label: Cell
    cells: tuple[Cell, ...]


class Grid(msgspec.Struct, frozen=True):
    title: str
    caption: str
    lines: list[Line]
    footnotes: tuple[str, ...] = ()


def grids(card: Scorecard) -> list[Grid]:
    """The grids that have something to show, in reading order."""
    every = [
        _checks(card),
        _means(card),
        _judge(card),
        _repeats(card),
        _variants(card),
        card.comparison and _baseline(card, card.comparison),
        Grid("Episodes", "steps and turns are means", _lines(card, episode_lines(card))),
        _calls(card),
        Grid("Simulated user", "no part of the target's figures", _lines(card, user_lines())),
        card.fleet and _fleet(card, card.fleet),
    ]
    return [bounded(grid) for grid in every if grid and (grid.lines or grid.footnotes)]


def breakdown(card: Scorecard, by: Literal["tag", "locale"], measure: str) -> Grid:
    """One measure, with a line for each tag or each locale, however many."""
    slices = {name: t.tags if by == "tag" else t.locales for name, t in card.targets.items()}

    def cell(target: str, key: str) -> Cell:
        if (part := slices[target].get(key)) is None:
            return BLANK
        tag, locale = (key, "") if by == "tag" else ("", key)
        rows = Selection(target=target, measure=measure, tag=tag, locale=locale)
        rate = measured(part, measure)
        return with_mean(rate_cell(rate, rows), rate, rows)

    lines = [
        Line(Cell(key), tuple(cell(target, key) for target in slices))
        for key in sorted(names(slices.values()))
    ]
    return Grid(parts(measure)[1] or ALL_CHECKS, "", _filled(lines))


def ranking(card: Scorecard) -> list[str]:
    """A line for each place, saying which targets the cases cannot tell apart."""
    return [
        f"{place.rank}. {place.target}"
        + (f" (cannot be told from {', '.join(place.tied_with)})" if place.tied_with else "")
        for place in card.leaderboard
        if len(card.leaderboard) > 1
    ]


def names(mappings: Iterable[Iterable[str]]) -> list[str]:
    """Every key, once, in the order that they first appear."""
    return list(dict.fromkeys(name for mapping in mappings for name in mapping))


def measures(card: Scorecard) -> dict[str, str]:
    """The label of each measure. The overall rate is left out where it repeats the only check."""
    targets = card.targets.values()
    checks = {check(name): name for name in names(target.checks for target in targets)}
    judged = {dimension(name): name for name in names(target.dimensions for target in targets)}
    return ({OVERALL: ALL_CHECKS} if len(checks) > 1 else {}) | checks | judged


def trust_in(card: Scorecard, name: str) -> Trust:
    """A dimension may be calibrated for one target's replies and not for another's episodes."""
    rates = (target.dimensions.get(name) for target in card.targets.values())
    return min((rate.calibration for rate in rates if rate), key="calibrated".__eq__)


def _checks(card: Scorecard) -> Grid:
    lines = [
        _line(card, label, measure, rate_cell)
        for measure, label in measures(card).items()
        if parts(measure)[0] != "judge"
    ]
    return Grid("Checks", "pass rate, with its 95% interval", lines)


def _means(card: Scorecard) -> Grid:
    compared = card.comparison.targets if card.comparison else {}

    def change(target: str, name: str) -> Cell:
        paired = compared[target].means.get(name) if target in compared else None
        return mean_change_cell(paired, Selection(target=target, measure=check(name)))

    lines = []
    for name in names(target.checks for target in card.targets.values()):
        changes = tuple(change(target, name) for target in card.targets)
        label = Cell(name, notes=(Cell("against the baseline", tone="quiet"),))
        lines += [_line(card, name, check(name), mean_cell), Line(label, changes)]
    footnotes = tuple(
        f"{name} has scores in only one of this run and its baseline, so no means are compared."
        for name in names(against.means_left_out for against in compared.values())
    )
    caption = "mean score" if card.cut_short else "mean score, with its 95% interval"
    return Grid("Means", caption, _filled(lines), footnotes)


def _judge(card: Scorecard) -> Grid:
    lines = []
    for name in names(target.dimensions for target in card.targets.values()):
        rates = {key: target.dimensions.get(name) for key, target in card.targets.items()}
        trust = trust_in(card, name)
        standing = Cell(TRUST[trust], tone=TONES[trust])
        cells = (
            judge_cell(rate, Selection(target=key, measure=dimension(name)))
            for key, rate in rates.items()
        )
        lines.append(Line(Cell(name, notes=(standing, *_sample(card, name))), tuple(cells)))
    footnotes = tuple(
        f"{key}, {name}, by labels: {note}"
        for key, target in card.targets.items()
        for name, rate in target.dimensions.items()
        for note in (rate.estimate.notes if rate.estimate else ())
    )
    return Grid("Judge", f"share scoring {card.pass_score} or more", lines, footnotes)


def _sample(card: Scorecard, name: str) -> list[Cell]:
    """What a calibration that holds was measured on, unless that is traffic."""
    known = card.standing.dimensions.get(name) if card.standing else None
    if not known or not known.holds or known.sample not in BRIEFLY:
        return []
    return [
        Cell(BRIEFLY[known.sample], tone="warn" if known.sample == UNWEIGHTED_SHEET else "quiet")
    ]


def _repeats(card: Scorecard) -> Grid:
    lines = [_line(card, label, measure, trials_cell) for measure, label in measures(card).items()]
    # Where no case is flaky, both figures are the pass rate again.
    lines[1:] = [line for line in lines[1:] if any(cell.notes for cell in line.cells)]
    return Grid("Repeats", "pass@k: any of k tries passes; pass^k: all do", _filled(lines))


def _with_interval(card: Scorecard) -> str:
    return "" if card.cut_short else ", 95% interval"


def _variants(card: Scorecard) -> Grid | None:
    if not card.variants:
        return None
    lines = [
        Line(Cell(label), tuple(cells.values()))
        for label, cells in variant_lines(card, measures(card))
    ]
    caption = "paired change from the model's first variant, rates in points"
    caption += _with_interval(card)
    return Grid("Variants", caption, lines, tuple(variant_footnotes(card)))


def _baseline(card: Scorecard, comparison: Comparison) -> Grid:
    def cell(target: str, measure: str) -> Cell:
        if (against := comparison.targets.get(target)) is None:
            return BLANK
        return change_cell(measured(against, measure), Selection(target=target, measure=measure))

    lines = [
        Line(Cell(label), tuple(cell(target, measure) for target in card.targets))
        for measure, label in measures(card).items()
    ]
    name = comparison.baseline
    name = f"{comparison.named} ({name})" if comparison.named else name
    caption = f"change in points against {name}{_with_interval(card)}"
    return Grid("Baseline", caption, _filled(lines), tuple(_unpaired(comparison)))


def _unpaired(comparison: Comparison) -> Iterator[str]:
    for what in ("added", "removed", "changed"):
        if (cases := getattr(comparison, what)).count:
            listed = ", ".join(cases.ids[:5]) + (", …" if cases.count > 5 else "")
            said = (
                "not run in the baseline"
                if what == "added" and comparison.baseline_left_out
                else what
            )
            yield f"{counted(cases.count, 'case')} {said}, and not compared: {listed}"
    for name, target in comparison.targets.items():
        if target.against != name:
            yield f"{name} is compared with the baseline's {target.against}."
    if comparison.unmatched:
        yield f"The baseline has no counterpart for {', '.join(comparison.unmatched)}."
    if comparison.checks_differ:
        yield "The baseline was graded by other checks, so a change may be theirs."
    yield from judged_otherwise(comparison)
    if comparison.judge_changed:
        yield "The baseline had another judge, so no dimension is compared."


def _calls(card: Scorecard) -> Grid:
    caption = "rows without a whole answer, latency and cost"
    return Grid("Calls", caption, _lines(card, call_lines(card)), tuple(price_notes(card)))


def _fleet(card: Scorecard, fleet: Fleet) -> Grid:
    caption = f"the same targets in all runs of the last {fleet.window}"
    if fleet.error:
        return Grid("Fleet", caption, [], (f"Not available: {fleet.error}",))
    figures = [fleet.targets.get(name) for name in card.targets]
    texts = {
        "p50 / p95": [f and f"{duration(f.p50_ms)} / {duration(f.p95_ms)}" for f in figures],
        "cost per call": [f and usd(f.cost_per_call_usd) for f in figures],
        "timed out": [f and percent(f.timeout_rate, 1) for f in figures],
    }
    lines = [
        Line(Cell(label), tuple(Cell(text) if text else BLANK for text in row))
        for label, row in texts.items()
    ]
    return Grid("Fleet", caption, _filled(lines))


def _line(
    card: Scorecard, label: str, measure: str, cell: Callable[[Rate | None, Selection], Cell]
) -> Line:
    cells = (
        cell(measured(target, measure), Selection(target=name, measure=measure))
        for name, target in card.targets.items()
    )
    return Line(Cell(label), tuple(cells))


def _by_target(card: Scorecard, label: str, cell: CellOf) -> Line:
    cells = (cell(target, Selection(target=name)) for name, target in card.targets.items())
    return Line(Cell(label), tuple(cells))


def _lines(card: Scorecard, lines: Iterable[tuple[str, CellOf]]) -> list[Line]:
    return _filled([_by_target(card, label, cell) for label, cell in lines])


def _filled(lines: list[Line]) -> list[Line]:
    return [line for line in lines if any(cell != BLANK for cell in line.cells)]


def bounded(grid: Grid) -> Grid:
    if (extra := len(grid.lines) - _MOST_LINES) <= 0:
        return grid
    footnotes = (*grid.footnotes, f"{extra:,} more lines are in scorecard.json.")
    return Grid(grid.title, grid.caption, grid.lines[:_MOST_LINES], footnotes)
