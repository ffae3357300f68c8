"""One figure of a scorecard, worded once for the terminal, Markdown and HTML."""

from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from calibrant.shared.phrasing import counted
from calibrant.shared.report.selection import Result, Selection
from calibrant.shared.report.wording import Tone, percent, points, span, usd
from calibrant.shared.scorecard.comparison_model import Paired
from calibrant.shared.scorecard.model import Cost, Estimate, JudgeRate, Rate, TargetCard
from calibrant.shared.stats.rates import Interval

_DECIMALS_FROM = 200


class Cell(msgspec.Struct, frozen=True):
    """A figure, the small print beside it, and the notes under it."""

    text: str
    detail: str = ""
    tone: Tone = ""
    rows: Selection | None = None
    """The rows behind it."""
    notes: tuple["Cell", ...] = ()
    bar: tuple[float, Interval | None] | None = None
    """A rate to draw, and its interval."""
    counts: str = ""

    @property
    def small_print(self) -> str:
        return f"{self.detail} {self.counts}".strip()


CellOf = Callable[[TargetCard, Selection], Cell]
BLANK = Cell("–", tone="quiet")


def rate_cell(rate: Rate | None, rows: Selection) -> Cell:
    """It leads to the rows that failed, if any did."""
    if rate is None or not rate.rows:
        return BLANK
    notes = []
    if rate.errors:
        scored = f"{rate.scored:,} of {rate.rows:,} scored"
        notes.append(Cell(scored, tone="warn", rows=rows.having("error")))
    if rate.rate is None:
        return Cell("no rate", tone="quiet", notes=tuple(notes))
    decimals = _decimals(rate)
    return Cell(
        percent(rate.rate, decimals),
        span(rate.interval, decimals),
        rows=rows.having("fail" if rate.failed else "pass"),
        notes=tuple(notes),
        bar=(rate.rate, rate.interval),
        counts=f"{rate.passed}/{rate.scored}",
    )


def judge_cell(rate: JudgeRate | None, rows: Selection) -> Cell:
    cell = rate_cell(rate, rows)
    if rate is None:
        return cell
    notes = list(cell.notes)
    if rate.mean is not None:
        notes.append(Cell(f"mean {rate.mean:.1f}", tone="quiet", rows=rows))
    if corrected := rate.corrected:
        figure = f"corrected {percent(corrected.rate, _decimals(rate))}"
        notes.append(Cell(figure, span(corrected.interval, _decimals(rate)), rows=rows))
        if corrected.borrowed:
            notes.append(Cell("by the judge's errors on other targets", tone="warn"))
    if rate.estimate:
        notes += _estimate_cells(rate.estimate, _decimals(rate))
    return replace(cell, notes=tuple(notes))


def _estimate_cells(estimate: Estimate, decimals: int) -> list[Cell]:
    if estimate.rate is None:
        return []
    worth = f"{counted(estimate.labelled, 'label')}, worth {estimate.effective_labels:,}"
    return [
        Cell(f"by labels {percent(estimate.rate, decimals)}", span(estimate.interval, decimals)),
        Cell(worth, tone="quiet"),
    ]


def trials_cell(rate: Rate | None, rows: Selection) -> Cell:
    if rate is None or (trials := rate.trials) is None:
        return BLANK
    k = max(trials.pass_at_k)
    flaky = Cell(f"{trials.flaky:,} flaky", tone="warn", rows=rows.having("flaky"))
    return Cell(
        f"pass@{k} {percent(trials.pass_at_k[k])}  pass^{k} {percent(trials.pass_hat_k[k])}",
        rows=rows,
        notes=(flaky,) if trials.flaky else (),
    )


def change_cell(paired: Paired | None, rows: Selection) -> Cell:
    """It has a tone only when its interval leaves out zero."""
    if paired is None:
        return BLANK
    decimals = int(paired.cases >= _DECIMALS_FROM)
    rates = f"{percent(paired.before, decimals)} → {percent(paired.after, decimals)}"
    notes = [Cell(rates, tone="quiet", rows=rows)]
    flips: tuple[tuple[int, str, Tone, Result], ...] = (
        (paired.lost.count, "worse", "bad", "lost"),
        (paired.gained.count, "better", "good", "gained"),
    )
    for count, word, tone, result in flips:
        if count:
            text = f"{counted(count, 'case')} {word}"
            notes.append(Cell(text, tone=tone, rows=rows.having(result)))
    if paired.broken.count:
        notes.append(Cell(f"{paired.broken.count:,} broken", tone="bad", rows=notes[1].rows))
    if paired.unpaired:
        notes.append(Cell(f"{paired.unpaired:,} not paired", tone="warn"))
    if not paired.lost.count and not paired.gained.count and not paired.unpaired:
        return Cell("no change", tone="quiet", rows=rows)
    low, high = paired.interval or (0, 0)
    return Cell(
        points(paired.difference),
        f"[{points(low)}, {points(high)}]" if paired.interval else "",
        "good" if low > 0 else "bad" if high < 0 else "",
        rows=notes[1].rows,
        notes=tuple(notes),
    )


def count_cell(count: int, of: int, rows: Selection) -> Cell:
    return Cell(f"{count:,}", f"of {of:,}", "bad", rows) if count else Cell("0", tone="quiet")


def cost_cell(cost: Cost | None, rows: Selection) -> Cell:
    if cost is None:
        return BLANK
    if cost.usd is None:
        return Cell("unknown", tone="quiet")
    notes = []
    if cost.unpriced:
        notes.append(Cell(f"{cost.unpriced:,} of unknown cost", tone="warn"))
    if cost.replayed:
        notes.append(Cell(f"{cost.replayed:,} replayed", tone="quiet"))
        notes.append(Cell(f"{usd(cost.new_usd)} new spend", tone="quiet"))
    bound = "at least " if cost.unpriced else ""
    return Cell(f"{bound}{usd(cost.usd)}", rows=rows, notes=tuple(notes))


def _decimals(rate: Rate) -> int:
    return int(rate.scored >= _DECIMALS_FROM)
