"""CSV and TSV as spreadsheets save them. Every cell is text."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.files.text import MAX_RECORD, read_lines

_DELIMITERS = "\t,;|"
_QUOTED = re.compile(r'"[^"]*"')
_LINES_ABOVE_HEADER = 50
_QUOTE_IT = 'Put such a cell in double quotes, and write a quote inside it as "".'


def read_table(path: Path, problems: Problems) -> Iterator[tuple[int, dict[str, str]]]:
    """Stream the rows under the header, each with every named column."""
    lines = read_lines(path)
    top = list(itertools.islice(lines, _LINES_ABOVE_HEADER))
    start, delimiter = _find_header(top)
    # A header with spaces after its delimiters was typed by hand, and so were the rows.
    padded = bool(top) and f"{delimiter} " in _QUOTED.sub("", top[start])
    rows = _rows(path, itertools.chain(top[start:], lines), start, delimiter, padded)
    header_line, names = next(rows, (0, []))
    header = _header(names, path, header_line)
    unnamed = "" in header
    for line, cells in rows:
        if cells == names:
            continue  # The header again, where two files were joined.
        cells += [""] * (len(header) - len(cells))
        if (unnamed or len(cells) > len(header)) and (stray := _stray(header, cells)):
            message = f"cell {stray} has no name in the header on line {header_line}"
            remedy = f"Name its column, or put a cell that holds {excerpt(delimiter)} in quotes."
            problems.add(Problem(message, str(path), line, remedy=remedy))
            continue
        row = dict(zip(header, cells, strict=False))
        row.pop("", None)
        yield line, row


def _stray(header: list[str], cells: list[str]) -> int | None:
    """The number of the first cell that has text but no name, a data frame's index aside."""
    for number, (name, cell) in enumerate(itertools.zip_longest(header, cells), 1):
        if not name and cell.strip() and not (number == 1 and cell.isdigit()):
            return number
    return None


def _find_header(top: list[str]) -> tuple[int, str]:
    """The first line with two names on it, and what divides them. Above it is a title at most."""
    for index, line in enumerate(top):
        bare = _QUOTED.sub("_", line)
        delimiter = max(_DELIMITERS, key=bare.count)
        if sum(bool(name.strip()) for name in bare.split(delimiter)) > 1 and line[0] != "#":
            return index, delimiter
        if re.match(r"#\s*[,;\t|]\s*\w", line):
            return index, delimiter  # No comment, but a column called `#`.
    return 0, ","


def _rows(
    path: Path, lines: Iterator[str], skipped: int, delimiter: str, padded: bool
) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_RECORD)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, [cell.strip() for cell in cells] if padded else cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        message = f"a cell starts with a quote that does not end it ({error})"
        raise BadInput(Problem(message, str(path), line, remedy=_QUOTE_IT)) from None


def _header(names: list[str], path: Path, line: int) -> list[str]:
    header = [name.strip() for name in names]
    seen = set()
    for name in filter(None, header):
        if "\0" in name:
            raise BadInput(Problem("is not in UTF-8", str(path), remedy="Save it as “CSV UTF-8”."))
        if name in seen:
            message = f"two columns are named {excerpt(name)}"
            raise BadInput(Problem(message, str(path), line, remedy="Rename or remove one."))
        seen.add(name)
    return header
