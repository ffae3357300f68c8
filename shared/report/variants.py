"""How each variant differs from its model's first, as the cells of a grid and in words."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from calibrant.shared.report.cells import BLANK, Cell, change_cell
from calibrant.shared.report.means import mean_change_cell
from calibrant.shared.report.selection import Selection, measured, parts
from calibrant.shared.scorecard.comparison_model import Paired, PairedMean
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.scorecard.pairing import SIGNIFICANCE

_REFERENCE = Cell("reference", tone="quiet")


def variant_lines(
    card: Scorecard, measures: Mapping[str, str]
) -> Iterator[tuple[str, dict[str, Cell]]]:
    """A label and each target's cell, for every measure's rate and for its mean if it has one."""
    rest = dict.fromkeys(card.targets, BLANK)
    rest |= {each.against: _REFERENCE for each in card.variants.values()}
    for measure, label in measures.items():
        (kind, name), rates, means = parts(measure), {}, {}
        for target, comparison in card.variants.items():
            rows = Selection(target=target, measure=measure)
            if paired := measured(comparison, measure):
                rates[target] = _tested(change_cell(paired, rows), paired, rows)
            if kind == "check" and (mean := comparison.means.get(name)):
                means[target] = _tested(mean_change_cell(mean, rows), mean, rows)
        yield label, rest | rates
        if means:
            yield f"{label}, mean score", rest | means


def _tested(cell: Cell, paired: Paired | PairedMean, rows: Selection) -> Cell:
    if not cell.notes:
        return cell
    # A link to cases that are worse or better would find those that moved since the baseline.
    notes = [replace(note, rows=None) for note in cell.notes]
    if (p := paired.p_value) is not None:
        notes.append(Cell("p < 0.001" if p < 0.001 else f"p = {p:.3f}", tone="quiet"))
    # The leaderboard's test decides, since on few flips the interval can be the bolder of the two.
    tone = cell.tone if p is not None and p < SIGNIFICANCE else ""
    return replace(cell, rows=rows, notes=tuple(notes), tone=tone)


def variant_sentences(card: Scorecard, measures: Mapping[str, str]) -> Iterator[str]:
    """The same cells, for a format that has no tables."""
    for label, cells in variant_lines(card, measures):
        for target, comparison in card.variants.items():
            if (cell := cells[target]) is not BLANK:
                said = (f"{cell.text} {cell.detail}".strip(), *(note.text for note in cell.notes))
                yield f"{target} against {comparison.against}, {label}: {', '.join(said)}"


def variant_footnotes(card: Scorecard) -> Iterator[str]:
    compared = {*card.variants, *(each.against for each in card.variants.values())}
    if alone := [name for name in card.targets if name not in compared]:
        yield f"There is no other variant to compare with for {', '.join(alone)}."
