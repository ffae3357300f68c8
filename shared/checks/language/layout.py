"""Cuts an answer into parts, and links labels to values across lines, lists and tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, cast

from calibrant.shared.checks.language.cues import languages
from calibrant.shared.checks.language.words import MARKS, TERM, key_of
from calibrant.shared.checks.lazy import lazy_re

Ending = Literal["stop", "semicolon", "question", "colon", "dash", "heading", "cell", "open"]

_LINE = lazy_re(r"^([ \t>]*)(#{1,6} |[-+•–]|\*(?= )|\d{1,3}[.)] )?[ \t]*(.*)", re.MULTILINE)
_BOUNDARY = lazy_re(
    r"(?P<stop>[.!…](?=[*_\"'”’)\]]{0,4}(?:\s|$)))|(?P<question>\?)|(?P<semicolon>;)"
    r"|(?P<colon>:(?!\d\d\b)|(?<= )=(?= ))|(?P<dash>(?<=\s)(?:--?|–|->|=>)(?=\s)|[—→|\t])"
)
_CONTENT = lazy_re(rf"[^\W_]|[{TERM}{MARKS}]")
_LAST_WORD = lazy_re(r"[\w.]*$")
_BOLD = lazy_re(r"(\*\*|__)[^*_.!?]+\1")
_RULE = lazy_re(r"[-:| \t]+")
_LABELLED = lazy_re(r"[^:.\n]{1,40}:")
_WRAP_WIDTH = 60


@dataclass(slots=True, eq=False)
class Part:
    """A sentence, a label, a value or a table cell."""

    start: int
    end: int
    ending: Ending
    lead: "Part | None" = None
    """The label, heading or introduction that this part stands under."""
    values: "list[Part]" = field(default_factory=list)
    """What may answer this part, should it be a label or a question."""
    listed: bool = False
    """It opens an item of a list."""


@dataclass(slots=True)
class _Line:
    start: int
    end: int
    depth: int
    """0 for a paragraph; more for a list item, by its indent."""
    heading: bool
    after_gap: bool


def parts_of(text: str) -> list[Part]:
    """Every part that holds a word, in order."""
    parts: list[Part] = []
    leads: list[tuple[int, Part]] = []
    header: list[Part | None] = []
    above: _Line | None = None
    for line in _lines(text):
        if text.count("|", line.start, line.end) >= 2:
            cells = _cells(text, line, header)
            header = header if header and not line.after_gap else cells
            parts += filter(None, cells)
            continue
        header = []
        new = _split(text, line)
        if not new:
            continue
        while leads and not _governs(*leads[-1], line):
            leads.pop()
        new[0].lead = leads[-1][1] if leads and not line.heading else None
        if parts and above and _awaits_value(parts[-1], above, line):
            parts[-1].values.append(new[0])
        if new[-1].ending in ("colon", "heading"):
            leads = [lead for lead in leads if lead[0] < line.depth] + [(line.depth, new[-1])]
        parts += new
        above = line
    return parts


def _governs(depth: int, lead: Part, line: _Line) -> bool:
    """A list item leads those indented under it; a paragraph leads up to the next paragraph."""
    if depth:
        return line.depth > depth or not (line.depth or lead.values)
    return bool(line.depth) or not (line.after_gap and lead.values)


def _awaits_value(part: Part, above: _Line, line: _Line) -> bool:
    sibling = 0 < line.depth <= above.depth
    return part.ending not in ("stop", "semicolon", "cell") and not (sibling or line.heading)


def _lines(text: str) -> list[_Line]:
    """The lines that hold text, with a wrapped sentence put back on one."""
    lines: list[_Line] = []
    gap = False
    for found in _LINE.finditer(text):
        indent, marker, body = found[1], found[2] or "", found[3].rstrip()
        if not body or _RULE.fullmatch(body):
            gap = "|" not in body
            continue
        start, end = found.start(3), found.start(3) + len(body)
        if lines and not (gap or marker) and _wraps(text, lines[-1], body):
            lines[-1].end = end
        else:
            depth = len(indent) + 1 if marker and "#" not in marker else 0
            heading = "#" in marker or (not depth and bool(_BOLD.fullmatch(body)))
            lines.append(_Line(start, end, depth, heading, gap))
        gap = False
    return lines


def _wraps(text: str, above: _Line, body: str) -> bool:
    last = text[above.end - 1]
    if above.heading or _LABELLED.match(body) or not _CONTENT.match(body):
        return False
    if not (last.isalnum() or last in (",", TERM)):
        return False
    if last == "," or above.end - above.start >= _WRAP_WIDTH:
        return True
    if body[0].islower() and text.find(" ", above.start, above.end) >= 0:
        return True
    word = _word_before(text, above.end)
    return word.islower() and any(key_of(word) in language.common for language in languages())


def _split(text: str, line: _Line) -> list[Part]:
    parts: list[Part] = []
    lead: Part | None = None
    for start, end, ending in _pieces(text, line):
        if not _CONTENT.search(text, start, end):
            continue
        part = Part(start, end, ending, lead, listed=not parts and line.depth > 0)
        if parts:
            parts[-1].values.append(part)
        parts.append(part)
        if ending != "semicolon":
            lead = part if ending in ("colon", "dash") else None
    if parts and line.heading and parts[-1].ending == "open":
        parts[-1].ending = "heading"
    return parts


def _pieces(text: str, line: _Line) -> Iterator[tuple[int, int, Ending]]:
    start, previous = line.start, None
    for found in _BOUNDARY.finditer(text, line.start, line.end):
        ending = cast(Ending, found.lastgroup)
        if ending == "stop" and _word_before(text, found.start()).lower() in _abbreviations():
            continue
        # In "remote: yes, hybrid: no" the comma ends a value and starts the next label.
        if ending == previous == "colon" and (comma := text.rfind(",", start, found.start())) > 0:
            yield start, comma, "stop"
            start = comma + 1
        yield start, found.start(), ending
        start, previous = found.end(), ending
    yield start, line.end, "open"


def _cells(text: str, line: _Line, header: list[Part | None]) -> list[Part | None]:
    """A cell is answered by the next few in its row, and a header by the cells under it."""
    cells: list[Part | None] = []
    start = line.start + (text[line.start] == "|")
    for column, content in enumerate(text[start : line.end].split("|")):
        cell = Part(start, start + len(content), "cell") if _CONTENT.search(content) else None
        start += len(content) + 1
        if cell:
            top = header[column] if column < len(header) and not line.after_gap else None
            for label in filter(None, [*cells[-3:], top]):
                label.values.append(cell)
            if cells and (top or not header):
                cell.lead = top or (cells[0] if text[line.start] != "|" else None)
        cells.append(cell)
    return cells


def _word_before(text: str, end: int) -> str:
    found = _LAST_WORD.search(text, max(0, end - 16), end)
    return found[0] if found else ""


@cache
def _abbreviations() -> frozenset[str]:
    return frozenset().union(*(language.abbreviations for language in languages()))
