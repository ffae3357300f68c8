"""A comparison in a terminal."""

from collections.abc import Callable, Iterator

from rich.console import Console
from rich.text import Text

from calibrant.shared.phrasing import counted, figure, first_few
from calibrant.shared.report.rich_text import print_sides, safe_text
from calibrant.shared.report.text import plain
from calibrant.shared.report.wording import graded_otherwise, percent
from calibrant.shared.scorecard.base_model import Cases
from calibrant.shared.scorecard.comparison_model import (
    Comparison,
    Paired,
    PairedMean,
    TargetComparison,
)
from calibrant.shared.scorecard.pairing import told_apart

_NAMED = 20


def print_comparison(console: Console, comparison: Comparison) -> None:
    for name, target in comparison.targets.items():
        a, b = f"{comparison.baseline}:{target.against}", f"{comparison.candidate}:{name}"
        print_sides(console, a, b)
        measures = list(measures_of(target))
        for measure, paired in measures:
            console.print()
            console.print(Text.assemble((plain(measure), "bold"), "  ", _finding(paired)))
            for line in _figures(paired) if isinstance(paired, Paired) else _mean_figures(paired):
                console.print(Text(f"  {plain(line)}"), soft_wrap=True)
        for scoring in target.means_left_out:
            said = f"{plain(scoring)} has scores on one side only. Regrade both to compare means."
            console.print(Text(said, "yellow"))
        if not measures:
            console.print(Text("No unchanged case was scored on both sides.", "yellow"))
        console.print()
    for line in _left_out(comparison):
        console.print(safe_text(line, "yellow"), soft_wrap=True)


def measures_of(target: TargetComparison) -> Iterator[tuple[str, Paired | PairedMean]]:
    if target.overall and len(target.checks) > 1:
        yield "all checks", target.overall
    for name, paired in target.checks.items():
        yield name, paired
        if mean := target.means.get(name):
            yield f"{name} (mean score)", mean
    yield from ((f"{name} (judged)", paired) for name, paired in target.dimensions.items())


def _finding(paired: Paired | PairedMean) -> Text:
    if not told_apart(paired):
        return Text("A and B cannot be told apart", "dim")
    return Text("B is better", "green") if paired.difference > 0 else Text("B is worse", "red")


def _figures(paired: Paired) -> Iterator[str]:
    rates = f"A {percent(paired.before, 1)}, B {percent(paired.after, 1)}"
    yield f"{rates} on {counted(paired.cases, 'case')}"
    yield _change(paired, lambda share: f"{100 * share:+.1f}", " points")
    for side, cases in (("A", paired.lost), ("B", paired.gained)):
        if cases.count:
            yield f"{side} did better on {listed(cases)}"
    if paired.unpaired:
        yield f"Left out: {counted(paired.unpaired, 'case')} scored on one side only"


def _mean_figures(paired: PairedMean) -> Iterator[str]:
    yield f"A {figure(paired.before)}, B {figure(paired.after)} on {counted(paired.cases, 'case')}"
    yield _change(paired, lambda score: figure(score, signed=True))
    for side, cases in (("A", paired.lower), ("B", paired.higher)):
        if cases.count:
            yield f"{side} scored higher on {listed(cases)}"
    if paired.unscored:
        yield f"Left out: {counted(paired.unscored, 'row')} without a score"


def _change(paired: Paired | PairedMean, written: Callable[[float], str], unit: str = "") -> str:
    change = f"B - A: {written(paired.difference)}{unit}"
    if paired.interval is None or paired.p_value is None:
        return f"{change}; one cluster gives no interval"
    low, high = map(written, paired.interval)
    return f"{change}, 95% interval {low} to {high}, p = {paired.p_value:.3g}"


def _left_out(comparison: Comparison) -> Iterator[str]:
    kinds = {"only in B": comparison.added, "only in A": comparison.removed}
    for kind, cases in (kinds | {"changed": comparison.changed}).items():
        if cases.count:
            yield f"Not compared, {kind}: {listed(cases)}"
    if comparison.unmatched:
        yield f"A has no counterpart for {', '.join(comparison.unmatched)}."
    yield from graded_otherwise(comparison, "A and B")


def listed(cases: Cases) -> str:
    return f"{counted(cases.count, 'case')}: {first_few(cases.ids, cases.count, _NAMED)}"
