"""The sheet of a run's answers that people label. Nothing on it shows the judge or the target."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from calibrant.shared.calibration.cells import (
    CONTEXT,
    CRITERIA,
    DATA,
    REMARKS,
    RUBRIC,
    TRANSCRIPT,
    in_pieces,
    normal_name,
    piece_column,
    score_column,
    to_cell,
)
from calibrant.shared.calibration.labels import Label
from calibrant.shared.calibration.rubric_text import rubric
from calibrant.shared.calibration.transcript import transcript_of
from calibrant.shared.checks.expected import text_of
from calibrant.shared.files.records import is_table, read_records
from calibrant.shared.files.sheets import cell, uncell
from calibrant.shared.suite.judge import Judge


def write_sheet(labels: Iterable[Label], judge: Judge, dimensions: Sequence[str]) -> str:
    asked = dict.fromkeys([*map(score_column, dimensions), *REMARKS], "")
    asked |= {RUBRIC + name: cell(rubric(judge, name)) for name in dimensions}
    return as_csv(map(_cells, labels), (*CONTEXT, CRITERIA, TRANSCRIPT), asked, DATA)


def as_csv(
    items: Iterable[dict[str, str]], shown: Sequence[str], asked: dict[str, str], data: str
) -> str:
    """The `shown` fields that any item has, then the `asked` columns, then the `data` field.

    Every row has all of `asked`, so that a rubric survives sorting the rows or sharing them out.
    """
    rows = [
        {
            piece_column(field, place): piece
            for field, text in item.items()
            for place, piece in enumerate(in_pieces(text))
        }
        for item in items
    ]
    most = max(map(len, rows), default=0)

    def columns(*fields: str) -> list[str]:
        pieces = (piece_column(field, place) for field in fields for place in range(most))
        return [column for column in pieces if any(column in row for row in rows)]

    text = io.StringIO()
    sheet = csv.DictWriter(text, [*columns(*shown), *asked, *columns(data)])
    sheet.writeheader()
    sheet.writerows(row | asked for row in rows)
    return text.getvalue()


def _cells(label: Label) -> dict[str, str]:
    cells = {field: to_cell(field, getattr(label, field)) for field in CONTEXT}
    if label.criteria:
        cells[CRITERIA] = text_of(label.criteria)
    if episode := label.episode():
        # One starts with a bracket and the other with a brace, so neither can be a formula.
        cells |= {TRANSCRIPT: transcript_of(label.turns, label.answer()), DATA: text_of(episode)}
    return cells


def headings(path: Path) -> set[str]:
    """The plain names of a table's columns. A file of another kind has none."""
    rows = read_records(path) if is_table(path) else iter(())
    return next(({normal_name(name) for name in row} for _, row in rows), set())


def shown_rubrics(path: Path, judge: Judge) -> dict[str, set[str]]:
    """By dimension, what a table's rows told the labeller."""
    columns = {normal_name(RUBRIC + name): name for name in judge.dimensions}
    shown = defaultdict(set)
    for _, row in read_records(path) if is_table(path) else ():
        for column, text in row.items():
            if (name := columns.get(normal_name(column))) and text.strip():
                shown[name].add(uncell(text))
    return dict(shown)
