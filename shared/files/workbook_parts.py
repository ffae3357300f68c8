"""What calamine does not tell of an .xlsx file: its size once expanded, errors and number formats.

Calamine reads `#REF!` as a blank and `007` as 7, and ends the process when it cannot allocate
a sheet, so it is given only what has been looked at here.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.compression import MB, check_expansion
from calibrant.shared.files.text import MAX_RECORD

MAX_WORKBOOK = 256 * MB
MAX_CELLS = 10_000_000
NOT_CALCULATED = "#NOT_CALCULATED"
"""Stands for a formula that was saved without its value, as programs that write workbooks do."""

Place = tuple[int, int]

_HOLDS_A_VALUE = re.compile(rb"<(?:\w+:)?(?:v|is|f)[ >]")
_REFERENCE = re.compile(r"([A-Za-z]{1,3})(\d+)")
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|\\.|_.')
_DIGIT_MASK = re.compile(r"\(?0[0() -]*0")


@dataclass
class Survey:
    """Of one sheet. Rows and columns count from 0."""

    errors: dict[Place, str] = field(default_factory=dict)
    formats: dict[Place, str] = field(default_factory=dict)
    """`%`, or a mask of digits such as `00000`."""
    size: int = 0


class Parts:
    def __init__(self, path: Path) -> None:
        self._path = path
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if m.filename.endswith((".xml", ".rels"))]
            packed = min(sum(member.compress_size for member in members), path.stat().st_size)
            check_expansion(path, packed, sum(m.file_size for m in members), MAX_WORKBOOK)
            self._parts = {}
            for member in members:
                with archive.open(member) as part:
                    # With a size, no more is expanded than the member says that it holds.
                    content = part.read(member.file_size)
                self._parts[member.filename.replace("\\", "/").lower()] = content
        links = self._elements("xl/_rels/workbook.xml.rels", "Relationship")
        files = {link.attrib["Id"]: link.attrib["Target"].lower() for link in links}
        self._sheets = {
            sheet.attrib["name"]: posixpath.normpath(posixpath.join("/xl", files[value]))[1:]
            for sheet in self._elements("xl/workbook.xml", "sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }

    def filled_sheets(self) -> list[str]:
        return [
            name
            for name, part in self._sheets.items()
            if "chartsheets/" not in part and _HOLDS_A_VALUE.search(self._parts[part])
        ]

    def repacked(self) -> io.BytesIO:
        """The parts as they were measured, whatever else the archive might be made to yield."""
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, content in self._parts.items():
                archive.writestr(name.replace("sharedstrings", "sharedStrings"), content)
        packed.seek(0)
        return packed

    def survey(self, sheet: str) -> Survey:
        survey, formats, lengths = Survey(), self._formats(), self._shared_lengths()
        height = width = 0
        for place, cell in self._cells(sheet):
            kind, value = cell.get("t", "n"), cell.findtext("{*}v")
            if kind == "e" and value:
                survey.errors[place] = value
            elif not value and kind != "str" and cell.find("{*}f") is not None:
                survey.errors[place] = NOT_CALCULATED
            elif shown := formats.get(cell.get("s", "0")):
                survey.formats[place] = shown
            size = lengths[int(value)] if kind == "s" and value else _length(cell)
            survey.size += size
            height, width = max(height, place[0] + 1), max(width, place[1] + 1)
            if size > MAX_RECORD:
                message = f"a cell is over the limit of {MAX_RECORD // MB} MB"
                raise BadInput(Problem(message, str(self._path), place[0] + 1))
            if height * width > MAX_CELLS:
                message = f"the sheet spans more than the limit of {MAX_CELLS:,} cells"
                remedy = "Delete stray cells far from the table, or save it as CSV."
                raise BadInput(Problem(message, str(self._path), place[0] + 1, remedy=remedy))
            if survey.size > MAX_WORKBOOK:
                check_expansion(self._path, survey.size, survey.size, MAX_WORKBOOK)
        return survey

    def _cells(self, sheet: str) -> Iterator[tuple[Place, Element]]:
        """Those that hold something. A row or a cell that gives no place follows the last."""
        row = -1
        for cells in self._elements(self._sheets[sheet], "row"):
            row, column = int(cells.get("r", row + 2)) - 1, -1
            for cell in cells:
                column += 1
                if reference := _REFERENCE.fullmatch(cell.get("r", "")):
                    row, column = int(reference[2]) - 1, _column_number(reference[1])
                if len(cell):
                    yield (row, column), cell

    def _shared_lengths(self) -> list[int]:
        part = "xl/sharedstrings.xml"
        return [*map(_length, self._elements(part, "si"))] if part in self._parts else []

    def _formats(self) -> dict[str, str]:
        """By the number of a style, the formats that change what a number says."""
        part, codes, found = "xl/styles.xml", dict(_BUILT_IN_FORMATS), {}
        if part not in self._parts:
            return {}
        for listed in self._elements(part, "numFmts"):
            codes |= {each.attrib["numFmtId"]: each.attrib["formatCode"] for each in listed}
        for styles in self._elements(part, "cellXfs"):
            for number, style in enumerate(styles):
                code = codes.get(style.get("numFmtId", ""), "").partition(";")[0]
                if "%" in _LITERAL.sub("", code):
                    found[str(number)] = "%"
                elif _DIGIT_MASK.fullmatch(mask := re.sub(r'[\\"]', "", code)):
                    found[str(number)] = mask
        return found

    def _elements(self, part: str, tag: str) -> Iterator[Element]:
        for _, element in iterparse(io.BytesIO(self._parts[part])):
            if element.tag.rpartition("}")[2] == tag:
                yield element
                element.clear()


def _length(element: Element) -> int:
    return sum(map(len, element.itertext()))


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
