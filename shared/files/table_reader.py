"""CSV and TSV as spreadsheets save them. Every cell is text."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.layout import PLAIN, Layout, plain_name
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.files.text import MAX_RECORD, read_lines

_DELIMITERS = "\t,;|"
_QUOTED = re.compile(r'"[^"]*"')
LINES_ABOVE_HEADER = 50
_QUOTE_IT = 'Put such a cell in double quotes, and write a quote inside it as "".'
_UNQUOTED = (
    "If the file quotes no cells, set `quoted: false` beside `path`, or give `init` --no-quoted."
)

Rows = Iterator[tuple[int, list[str]]]


def read_table(
    path: Path, problems: Problems, layout: Layout = PLAIN
) -> Iterator[tuple[int, dict[str, str]]]:
    """Stream the rows under the header, each with every named column."""
    lines = read_lines(path)
    skipped = sum(1 for _ in itertools.islice(lines, (layout.header or 1) - 1))
    top = list(itertools.islice(lines, LINES_ABOVE_HEADER))
    if layout.columns:
        start = int(bool(top) and top[0].startswith("sep="))
        delimiter = _dividing(top[start:], layout, ".tsv" in path.name.lower())
    else:
        among = top[:1] if layout.header else top
        start, delimiter = _header_with(among, layout) or _find_header(among)
    # A header with spaces after its delimiters was typed by hand, and so were the rows.
    padded = start < len(top) and f"{delimiter} " in _QUOTED.sub("", top[start])
    rest = itertools.chain(top[start:], lines)
    rows = _rows(path, rest, skipped + start, delimiter, padded, layout, problems)
    remedy = f"Name its column, or put a cell that holds {excerpt(delimiter)} in quotes."
    return named_rows(path, rows, layout, problems, remedy)


def named_rows(
    path: Path, rows: Rows, layout: Layout, problems: Problems, remedy: str
) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows by their columns' names. `remedy` is for a cell that has none."""
    header_line, names = (0, []) if layout.columns and not layout.header else next(rows, (0, []))
    names = list(layout.columns) or names
    where = "`columns`" if layout.columns else f"the header on line {header_line}"
    header = _header(names, path, header_line)
    unnamed = "" in header
    for line, cells in rows:
        if cells == names:
            continue  # The header again, where two files were joined.
        if layout.columns and [*map(plain_name, cells)] == [*map(plain_name, names)]:
            continue
        cells += [""] * (len(header) - len(cells))
        if (unnamed or len(cells) > len(header)) and (stray := _stray(header, cells)):
            message = f"cell {stray} has no name in {where}"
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


def _cells(line: str, delimiter: str, layout: Layout) -> list[str]:
    if not layout.quoted:
        return line.split(delimiter)
    csv.field_size_limit(MAX_RECORD)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _header_with(top: list[str], layout: Layout) -> tuple[int, str] | None:
    """The first line that has the most of the wanted names, and what divides them."""
    found, most = None, 0
    for index, line in enumerate(top if layout.wanted else ()):
        # A header with one name has no delimiter, and then a comma is the likeliest.
        for delimiter in sorted(",\t;|", key=_QUOTED.sub("", line).count, reverse=True):
            if (count := layout.wanted_among(_cells(line, delimiter, layout))) > most:
                found, most = (index, delimiter), count
    return found


def _dividing(top: list[str], layout: Layout, tabs_first: bool) -> str:
    """With no header to go by, the delimiter that gives the most lines a cell for each column."""
    if tabs_first and (len(layout.columns) == 1 or any("\t" in line for line in top)):
        return "\t"

    def fitting(delimiter: str) -> int:
        return sum(len(_cells(line, delimiter, layout)) == len(layout.columns) for line in top)

    return max("\t;,|", key=fitting) if len(layout.columns) > 1 else ","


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
    path: Path,
    lines: Iterator[str],
    skipped: int,
    delimiter: str,
    padded: bool,
    layout: Layout,
    problems: Problems,
) -> Rows:
    csv.field_size_limit(MAX_RECORD)
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        skipinitialspace=padded,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE,
    )
    line, width = skipped + 1, len(layout.columns)
    try:
        for cells in reader:
            last = skipped + reader.line_num
            if last > line and _holds_rows(cells, delimiter, padded, width or len(cells)):
                message = f"a quote makes one row of lines {line} to {last}, which look like rows"
                problems.warn(Problem(message, str(path), line, remedy=_UNQUOTED))
            if any(map(str.strip, cells)):
                width = width or len(cells)
                yield line, [cell.strip() for cell in cells] if padded else cells
            line = last + 1
    except csv.Error as error:
        cause = str(error).replace("\t", "\\t")
        message = f"a cell starts with a quote that does not end it ({cause})"
        remedy = f"{_QUOTE_IT} {_UNQUOTED}"
        raise BadInput(Problem(message, str(path), line, remedy=remedy)) from None


def _holds_rows(cells: list[str], delimiter: str, padded: bool, width: int) -> bool:
    """Whether most lines of a row would be whole rows, were its quotes ordinary characters."""
    text = delimiter.join(cell if "\n" in cell or "\r" in cell else "_" for cell in cells)
    if delimiter != "\t" and not padded:
        text = text.replace(f"{delimiter} ", " ")  # The punctuation of prose.
    whole = [line.count(delimiter) == width - 1 for line in text.splitlines() if line.strip()]
    return width > 1 and sum(whole) > max(1, len(whole) / 2)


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
