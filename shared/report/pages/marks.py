"""A verdict's findings, set on the figures that they are about, so that none looks sound."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from calibrant.shared.gate.verdict import Code, Finding, Verdict
from calibrant.shared.report.cells import Cell
from calibrant.shared.report.grids import Grid, Line
from calibrant.shared.report.reasons import Topic, behind_finding, topic_of
from calibrant.shared.report.selection import Selection, result_facets
from calibrant.shared.report.wording import Tone
from calibrant.shared.scorecard.model import Scorecard

_GRIDS: dict[str, Topic] = {
    "Checks": "rate",
    "Judge": "rate",
    "Means": "mean",
    "Repeats": "reliability",
    "Baseline": "change",
}
_CALLS: dict[str, Topic] = {
    "p50 / p95": "latency",
    "cost": "cost",
    "crashes": "crashes",
    "timeouts": "timeouts",
}
_WORDS: dict[Code, str] = {
    "below_minimum": "under its minimum",
    "regression": "regressed",
    "over_limit": "over its ceiling",
    "coverage": "not fully measured",
    "insufficient_evidence": "too little evidence",
}
_SIGNS: dict[Tone, str] = {"bad": "✗", "warn": "?", "quiet": "advisory:"}


class _Mark(NamedTuple):
    finding: Finding
    topic: Topic
    rows: Selection | None
    tone: Tone

    def note(self, *, where: bool) -> Cell:
        finding = self.finding
        words = _WORDS.get(finding.code, finding.code.replace("_", " "))
        if self.topic == "mean":
            words = f"mean {words}"
        if where and (part := finding.locale or finding.tag):
            words += f" in {part}"
        return Cell(f"{_SIGNS[self.tone]} {words}", tone=self.tone, rows=self.rows)

    def is_on(self, figure: Selection) -> bool:
        if self.rows is None or self.rows.target != figure.target:
            return False
        named = self.rows.measure
        return not named or f"{named}=" in result_facets(figure.measure, "")


class Marks:
    def __init__(self, card: Scorecard, verdict: Verdict) -> None:
        tones: list[tuple[Finding, Tone]] = [
            *((reason, "bad" if reason.blocks else "warn") for reason in verdict.reasons),
            *((advisory, "quiet") for advisory in verdict.advisories),
        ]
        self._marks = [
            _Mark(finding, topic_of(finding), behind_finding(finding, card), tone)
            for finding, tone in tones
        ]
        self._reasons = self._marks[: len(verdict.reasons)]
        self._blamed = [
            (mark.rows.facets, mark.tone)
            for mark in self._reasons
            if mark.rows and (mark.rows.result or mark.rows.status)
        ]

    def of_target(self, name: str) -> Tone:
        """Bad if a reason blocks it, and a warning if one leaves it in doubt."""
        return _gravest({mark.tone for mark in self._reasons if mark.finding.target == name})

    def of_judge(self, dimension: str) -> Tone:
        """A calibration may hold by its own figures, and the gate refuse it all the same."""
        return _gravest({mark.tone for mark in self._against_judge(dimension)})

    def of_rows(self, facets: list[frozenset[str]]) -> Tone:
        """The same, if one of those rows stands behind a reason."""
        return _gravest({tone for wanted, tone in self._blamed for row in facets if wanted <= row})

    def on_totals(self, grid: Grid) -> Grid:
        lines = []
        for line in grid.lines:
            topic = _CALLS.get(line.label.text) if grid.title == "Calls" else _GRIDS.get(grid.title)
            if topic == "mean" and line.label.notes:
                topic = "mean change"
            label = self._on_dimension(line.label) if grid.title == "Judge" else line.label
            cells = (_marked(cell, [*self._on(cell, topic)], where=True) for cell in line.cells)
            lines.append(Line(label, tuple(cells)))
        return replace(grid, lines=lines)

    def on_slices(self, grid: Grid) -> Grid:
        """The lines that a finding is about come first, so that no limit leaves them out."""

        def own(cell: Cell) -> Iterator[_Mark]:
            for mark in self._on(cell, "rate", "mean"):
                if _slice_of(mark.rows) == _slice_of(cell.rows):
                    yield mark

        lines = [
            Line(line.label, tuple(_marked(cell, [*own(cell)], where=False) for cell in line.cells))
            for line in grid.lines
        ]
        pairs = sorted(zip(grid.lines, lines, strict=True), key=lambda pair: pair[0] == pair[1])
        return replace(grid, lines=[line for _, line in pairs])

    def _on(self, cell: Cell, *topics: Topic | None) -> Iterator[_Mark]:
        for mark in self._marks:
            if mark.topic in topics and cell.rows and mark.is_on(cell.rows):
                yield mark

    def _against_judge(self, dimension: str) -> list[_Mark]:
        return [
            mark
            for mark in self._reasons
            if mark.topic == "judge" and mark.finding.dimension in (dimension, None)
        ]

    def _on_dimension(self, label: Cell) -> Cell:
        doubts = self._against_judge(label.text)
        if not doubts or label.notes[0].tone != "good":
            return label
        notes = (replace(label.notes[0], tone="quiet"), *label.notes[1:])
        return _marked(replace(label, notes=notes), doubts, where=True)


def tone_of(grid: Grid) -> Tone:
    """That of the gravest mark in a table of tags or locales."""
    return _gravest({cell.tone for line in grid.lines for cell in line.cells})


def _slice_of(rows: Selection | None) -> tuple[str, str] | None:
    return (rows.tag, rows.locale) if rows else None


def _marked(cell: Cell, marks: list[_Mark], *, where: bool) -> Cell:
    notes = dict.fromkeys(mark.note(where=where) for mark in marks)
    tone = _gravest({mark.tone for mark in marks}) or cell.tone
    return replace(cell, tone=tone, notes=(*notes, *cell.notes))


def _gravest(tones: set[Tone]) -> Tone:
    return "bad" if "bad" in tones else "warn" if "warn" in tones else ""
