"""The sheet of a run's answers that people label. Nothing on it shows the judge or the target."""

import csv
import io
import re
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
    how_to_score,
    in_pieces,
    normal_name,
    piece_column,
    score_column,
    to_cell,
)
from calibrant.shared.calibration.labels import Label
from calibrant.shared.calibration.transcript import transcript_of
from calibrant.shared.checks.expected import text_of
from calibrant.shared.files.records import is_table, read_records
from calibrant.shared.files.sheets import cell, uncell
from calibrant.shared.suite.judge import Judge

_SCALE = re.compile(r"Score from (-?\d+) \(worst\) to (-?\d+) \(best\)[^|]*$")


def write_sheet(labels: Iterable[Label], judge: Judge, dimensions: Sequence[str]) -> str:
    """Every row has the rubric, so that it survives sorting the sheet or sharing out its rows."""
    rows = [
        {
            piece_column(field, place): piece
            for field, text in _cells(label).items()
            for place, piece in enumerate(in_pieces(text))
        }
        for label in labels
    ]

    def columns(*fields: str) -> list[str]:
        most = max(map(len, rows), default=0)
        pieces = (piece_column(field, place) for field in fields for place in range(most))
        return [column for column in pieces if any(column in row for row in rows)]

    # The data is for no reader, so it stands out of the way.
    context, data = columns(*CONTEXT, CRITERIA, TRANSCRIPT) or CONTEXT, columns(DATA)
    asked = [*map(score_column, dimensions), *REMARKS, *(RUBRIC + d for d in dimensions)]
    text = io.StringIO()
    sheet = csv.writer(text)
    sheet.writerow([*context, *asked, *data])
    rest = [""] * (len(dimensions) + len(REMARKS)) + [cell(rubric(judge, d)) for d in dimensions]
    sheet.writerows(
        [*(row.get(c, "") for c in context), *rest, *(row.get(c, "") for c in data)] for row in rows
    )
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


def scale_of(text: str) -> tuple[int, int] | None:
    """The scale that a `rubric` asks for."""
    found = _SCALE.search(text)
    return (int(found[1]), int(found[2])) if found else None


def wording_of(text: str) -> list[str]:
    """The description and anchors of a `rubric`, however they are spaced."""
    return _SCALE.sub("", text).split()


def rubric(judge: Judge, name: str) -> str:
    dimension = judge.dimensions[name]
    anchors = (f"{score}: {text}" for score, text in sorted(dimension.anchors.items()))
    criteria = ["An answer that misses one of the case's criteria is not acceptable."]
    parts = (
        dimension.description,
        *criteria * dimension.needs_criteria,
        *anchors,
        f"Score {how_to_score(judge.agreement)}.",
    )
    return " | ".join(part.strip() for part in parts)
