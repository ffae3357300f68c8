"""A check's mean score and its change, worded once for every format."""

from msgspec.structs import replace

from calibrant.shared.phrasing import counted, figure
from calibrant.shared.report.cells import BLANK, Cell
from calibrant.shared.report.selection import Result, Selection
from calibrant.shared.report.wording import TONES
from calibrant.shared.scorecard.comparison_model import PairedMean
from calibrant.shared.scorecard.model import Rate
from calibrant.shared.stats.rates import Interval


def mean_cell(rate: Rate | None, rows: Selection) -> Cell:
    if rate is None or rate.mean is None or (basis := rate.mean_basis) is None:
        return BLANK
    notes = []
    if basis.unscored:
        behind = rows.having("error") if rate.errors else rows
        notes.append(Cell(f"{basis.unscored:,} without a score", tone="warn", rows=behind))
    low, high = basis.scale

    def along(score: float) -> float:
        return (score - low) / (high - low)

    interval = rate.mean_interval
    return Cell(
        figure(rate.mean),
        _bracketed(interval),
        rows=rows,
        notes=tuple(notes),
        bar=(along(rate.mean), interval and (along(interval[0]), along(interval[1]))),
    )


def with_mean(cell: Cell, rate: Rate | None, rows: Selection) -> Cell:
    """A rate's cell, with the mean under it if there is one."""
    if (mean := mean_cell(rate, rows)) is BLANK:
        return cell
    return replace(cell, notes=(*cell.notes, Cell(f"mean {mean.text}", mean.detail, rows=rows)))


def mean_change_cell(paired: PairedMean | None, rows: Selection) -> Cell:
    """It has a tone only when its interval leaves out zero."""
    if paired is None:
        return BLANK
    if not (paired.lower.count or paired.higher.count or paired.unscored):
        return Cell("no change", tone="quiet", rows=rows)
    notes = [Cell(f"{figure(paired.before)} → {figure(paired.after)}", tone="quiet", rows=rows)]
    moves: dict[Result, int] = {"lower": paired.lower.count, "higher": paired.higher.count}
    for way, count in moves.items():
        if count:
            text = f"{counted(count, 'case')} {way}"
            notes.append(Cell(text, tone=TONES[way], rows=rows.having(way)))
    if paired.unscored:
        notes.append(Cell(f"{paired.unscored:,} without a score", tone="warn"))
    low, high = paired.interval or (0, 0)
    return Cell(
        figure(paired.difference, signed=True),
        _bracketed(paired.interval, signed=True),
        "good" if low > 0 else "bad" if high < 0 else "",
        rows=notes[1].rows,
        notes=tuple(notes),
    )


def _bracketed(interval: Interval | None, *, signed: bool = False) -> str:
    return f"[{', '.join(figure(end, signed=signed) for end in interval)}]" if interval else ""
