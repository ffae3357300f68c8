"""The sheet of a run's answers that people label. Nothing on it shows the judge or the target."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from calibrant.shared.calibration.cells import (
    CONTEXT,
    REMARKS,
    RUBRIC,
    how_to_score,
    normal_name,
    score_column,
    to_cell,
)
from calibrant.shared.calibration.labels import Label
from calibrant.shared.files.records import is_table, read_records
from calibrant.shared.files.sheets import cell
from calibrant.shared.suite.judge import Judge


def write_sheet(labels: Iterable[Label], judge: Judge, dimensions: Sequence[str]) -> str:
    """Every row has the rubric, so that it survives sorting the sheet or sharing out its rows."""
    text = io.StringIO()
    sheet = csv.writer(text)
    sheet.writerow(
        [*CONTEXT, *map(score_column, dimensions), *REMARKS, *(RUBRIC + d for d in dimensions)]
    )
    rest = [""] * (len(dimensions) + len(REMARKS)) + [_rubric(judge, d) for d in dimensions]
    for label in labels:
        sheet.writerow([*(to_cell(field, getattr(label, field)) for field in CONTEXT), *rest])
    return text.getvalue()


def headings(path: Path) -> set[str]:
    """The plain names of a table's columns. A file of another kind has none."""
    rows = read_records(path) if is_table(path) else iter(())
    return next(({normal_name(name) for name in row} for _, row in rows), set())


def _rubric(judge: Judge, name: str) -> str:
    dimension = judge.dimensions[name]
    anchors = (f"{score}: {text}" for score, text in sorted(dimension.anchors.items()))
    parts = (dimension.description, *anchors, f"Score {how_to_score(judge.agreement)}.")
    return cell(" | ".join(part.strip() for part in parts))
