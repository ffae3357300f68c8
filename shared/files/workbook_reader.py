"""A sheet of an .xlsx workbook as a table. Every cell is text, as it is in a CSV file."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.compression import check_expansion
from calibrant.shared.files.layout import Layout
from calibrant.shared.files.problems import Problems, excerpt, suggest
from calibrant.shared.files.table_reader import LINES_ABOVE_HEADER, named_rows
from calibrant.shared.files.text import reading
from calibrant.shared.files.workbook_parts import MAX_WORKBOOK, Parts, Place

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, ParseError, CalamineError),
    *(LookupError, ValueError, RuntimeError),
)


def read_workbook(
    path: Path, problems: Problems, layout: Layout
) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under the header, each with its number in the sheet."""
    try:
        with reading(path):
            rows, merged = _sheet(path, layout.sheet)
    except _DAMAGE as error:
        message = f"is not a workbook that can be read ({error})"
        remedy = "Save it again as .xlsx, with no password."
        raise BadInput(Problem(message, str(path), remedy=remedy)) from None
    start = _header_row(rows, merged, layout)
    if layout.wanted and not layout.columns and start < len(rows):
        # A remark beside the table is one more field that is not mapped.
        for column, name in enumerate(rows[start]):
            if not name.strip() and any(row[column].strip() for row in rows[start + 1 :]):
                rows[start][column] = f"column {column + 1}"
    filled = (
        (number, cells)
        for number, cells in enumerate(rows[start:], start + 1)
        if any(map(str.strip, cells))
    )
    return named_rows(path, filled, layout, problems, "Name its column.")


def _sheet(path: Path, wanted: str | None) -> tuple[list[list[str]], list[tuple[Place, Place]]]:
    parts = Parts(path)
    if (name := _choose(path, parts.filled_sheets(), wanted)) is None:
        return [], []
    survey = parts.survey(name)
    sheet = CalamineWorkbook.from_filelike(parts.repacked()).get_sheet_by_name(name)
    rows = [
        [_text(value, survey.formats.get((row, column))) for column, value in enumerate(values)]
        for row, values in enumerate(sheet.to_python(skip_empty_area=False))
    ]
    width = max([len(rows[0]) if rows else 0, *(column + 1 for _, column in survey.errors)])
    rows += [[] for _ in range(len(rows), max((row + 1 for row, _ in survey.errors), default=0))]
    for cells in rows:
        cells += [""] * (width - len(cells))
    for (row, column), error in survey.errors.items():
        rows[row][column] = error
    merged = sheet.merged_cell_ranges or []
    for (top, left), (bottom, _) in merged:
        # Downwards only. Across, a heading would become a question and its own answer.
        if top < len(rows) and left < width and (text := rows[top][left]):
            below = rows[top + 1 : bottom + 1]
            survey.size += len(below) * (len(text) + 20)
            check_expansion(path, survey.size, survey.size, MAX_WORKBOOK)
            for cells in below:
                cells[left] = text
    return rows, merged


def _choose(path: Path, names: list[str], wanted: str | None) -> str | None:
    if wanted is None:
        if len(names) > 1:
            message = f"has several sheets: {', '.join(map(excerpt, names))}"
            remedy = "Choose one with `sheet` beside `path`, or with `--sheet` for `init`."
            raise BadInput(Problem(message, str(path), remedy=remedy))
        return names[0] if names else None
    alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if wanted not in names and len(alike) != 1:
        message = f"has no sheet {excerpt(wanted)} with anything on it"
        raise BadInput(Problem(message, str(path), remedy=suggest(wanted, names)))
    return wanted if wanted in names else alike[0]


def _header_row(rows: list[list[str]], merged: list[tuple[Place, Place]], layout: Layout) -> int:
    if layout.header or layout.columns or not rows:
        return (layout.header or 1) - 1

    def likeness(row: int) -> tuple[int, int]:
        return layout.wanted_among(rows[row]), min(2, sum(bool(c.strip()) for c in rows[row]))

    first = next((row for row, cells in enumerate(rows) if any(cells)), 0)
    start = max(range(first, min(len(rows), first + LINES_ABOVE_HEADER)), key=likeness)
    # A header of two tiers ends where its merged cells do.
    last = max([start, *(bottom for (top, _), (bottom, _) in merged if top <= start)])
    if start < last < len(rows):
        tiers = zip(rows[start], rows[last], strict=True)
        rows[last] = [lower or upper for upper, lower in tiers]
    return last


def _text(value: object, shown: str | None) -> str:
    if isinstance(value, str):
        return value.replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, shown)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _number(value: float, shown: str | None) -> str:
    """To the 15 digits that a spreadsheet shows, so that 0.1 + 0.2 is 0.3."""
    whole = abs(value) < 2**53 and value == int(value)
    number = Decimal(int(value) if whole else f"{value:.15g}")
    if shown == "%":
        return f"{(number * 100).normalize():f}%"
    if shown and whole and value >= 0:
        digits = list(str(number).zfill(shown.count("0")))
        filled = re.sub("0", lambda _: digits.pop(), shown[::-1])[::-1]
        return "".join(digits) + filled
    return f"{number:f}"
