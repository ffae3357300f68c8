"""Several judges side by side, for the terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table

from calibrant.shared.calibration.judge_differences import Difference
from calibrant.shared.phrasing import counted
from calibrant.shared.report.agreement import (
    describe_design,
    describe_side,
    kappa_text,
    outcome_text,
)
from calibrant.shared.report.cells import cost_cell
from calibrant.shared.report.rich_text import figure_table, safe_text
from calibrant.shared.report.selection import Selection
from calibrant.shared.scorecard.tried import Tried


def render_tried(tried: Tried) -> RenderableType:
    return Group(safe_text(describe_design(tried.design), "dim"), *_parts(tried))


def _parts(tried: Tried) -> Iterator[RenderableType]:
    for name in dict.fromkeys(name for each in tried.judges.values() for name in each.dimensions):
        yield from ("", safe_text(name, "bold"), *_dimension(tried, name))
    for name, why in tried.unmeasured.items():
        yield from ("", safe_text(f"{name} was not measured: {why}"))
    yield from ("", _spending(tried))
    if len(tried.differences) > 1:
        tests = counted(len(tried.differences), "comparison")
        yield safe_text(f"\nEach p allows for all {tests}, by Holm's method.", "dim")


def _dimension(tried: Tried, name: str) -> Iterator[RenderableType]:
    judges = {who: each.dimensions[name] for who, each in tried.judges.items() if each.dimensions}
    table = figure_table("judge", "kappa", "scored", "unscored", "")
    for who, each in judges.items():
        counts = f"{each.n:,}", f"{each.unscored:,}"
        table.add_row(safe_text(who), kappa_text(each), *counts, outcome_text(each))
    yield table
    yield from (safe_text(_said(each)) for each in tried.differences if each.dimension == name)
    first = next(iter(judges.values()))
    yield from (safe_text(line, "dim") for line in (*describe_side(first), first.describes))


def _said(found: Difference) -> str:
    outcome = f"{found.better} is better" if found.better else "neither is shown to be better"
    p = "under 0.001" if found.adjusted_p < 0.001 else f"{found.adjusted_p:.3f}"
    return (
        f"{found.second} against {found.first}: {found.difference:+.3f}, differing in "
        f"{counted(found.differing, 'cluster')}, p {p}: {outcome}"
    )


def _spending(tried: Tried) -> Table:
    table = figure_table("judge", "model", "answers", "cost", "p50", "p95", "runs")
    for who, each in tried.judges.items():
        took = each.latency
        times = (f"{took.p50_ms:,} ms", f"{took.p95_ms:,} ms") if took else ("", "")
        cells = who, each.model, f"{each.answers:,}", cost_cell(each.cost, Selection()).text, *times
        table.add_row(*map(safe_text, (*cells, "\n".join(each.runs))))
    return table
