"""A label as a row of a spreadsheet, in cells that come back unchanged from being saved there."""

import difflib
import re
import unicodedata
from itertools import count, takewhile
from typing import Any, Literal

import msgspec

from calibrant.shared.checks.expected import text_of
from calibrant.shared.files.coercion import Misfit
from calibrant.shared.files.problems import suggest
from calibrant.shared.files.sheets import cell, uncell
from calibrant.shared.suite.judge import Design, Judge

CONTEXT = ("id", "cluster", "locale", "input", "expected", "claims", "output", "tool_calls")
REMARKS = ("labelled_by", "note")
FIELDS = (*CONTEXT, *REMARKS)
TRANSCRIPT, DATA = "episode.transcript", "episode.data"
"""An episode for people to read, and as JSON for importing. No dimension is likely named so."""
CRITERIA = "case.criteria"
"""Not plain `criteria`, which may well be a dimension."""
RUBRIC = "rubric."
"""Starts the name of a column that tells the labeller how to score a dimension."""
LONGEST_CELL = 32_000
"""Excel breaks up a row that has a cell of more than 32,767 characters."""

_EpisodeField = Literal["turns", "messages", "given_messages", "contexts", "state"]
_CONTINUED = "…"
_STRUCTURED = frozenset({"input", "expected", "claims", "tool_calls", CRITERIA})
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Spreadsheets respell what looks like a number, a date, a time or a truth value.
_RESPELLED = re.compile(
    rf"(?=.*\d)(?:[\d\s.,:/%$€£()+\-et]|[ap]m|{_MONTH}){{1,40}}|\s*(?:true|false)\s*", re.IGNORECASE
)
_SMALL_WHOLE_NUMBER = re.compile(r"0|[1-9]\d{0,10}")
_DECIMAL = re.compile(r"[-+]?\d{1,9}(?:[.,]\d*)?|[-+]?[.,]\d+|[-+]?\d(?:[.,]\d+)?[eE][-+]?\d\d?")


def to_cell(field: str, value: object) -> str:
    """Data is written as JSON. So is text that a spreadsheet, or `_from_cell`, would alter."""
    if value in (None, {}, ()):
        return ""
    text = text_of(value)
    respelled = _RESPELLED.fullmatch(text) and not _SMALL_WHOLE_NUMBER.fullmatch(text)
    if respelled or (isinstance(value, str) and _from_cell(field, cell(text)) != text):
        return msgspec.json.encode(text).decode()
    return cell(text)


def _from_cell(field: str, text: str) -> Any:
    text = uncell(text)
    if text.startswith(('"', "{", "[") if field in _STRUCTURED else '"'):
        try:
            return msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError):
            return text
    return text if field in ("input", "expected", "output") else text.strip()


def in_pieces(text: str) -> list[str]:
    """A cell's text in as many cells as it takes. The mark keeps each from reading as a formula."""
    # A spreadsheet counts an emoji as two characters.
    step = LONGEST_CELL if max(text, default="") <= "\uffff" else LONGEST_CELL // 2
    return [text[:step], *(_CONTINUED + text[n : n + step] for n in range(step, len(text), step))]


def piece_column(field: str, place: int) -> str:
    return f"{field}.{place + 1}" if place else field


def joined_pieces(row: dict[str, str], fields: set[str]) -> dict[str, str]:
    row = dict(row)
    for field in row.keys() & fields:
        for column in takewhile(row.__contains__, (piece_column(field, n) for n in count(1))):
            row[field] += row.pop(column).removeprefix(_CONTINUED)
    return row


def score_column(dimension: str) -> str:
    return f"labels.{dimension}" if normal_name(dimension) in FIELDS else cell(dimension)


def number(text: str) -> float | None:
    """A score as people and spreadsheets write it: `4`, `4.0`, `4,5`."""
    text = unicodedata.normalize("NFKC", text).strip().removeprefix("'").replace("−", "-")
    if not _DECIMAL.fullmatch(text):
        return None
    value = float(text.replace(",", "."))
    return int(value) if value.is_integer() else value


def verdict(text: str, design: Design) -> int | None:
    """With two classes, `fail` is the bottom of the scale and `pass` the top."""
    ends = dict(zip(("fail", "pass"), design.scale, strict=True))
    return ends.get(normal_name(text).removesuffix(".")) if len(design.bins) == 1 else None


def how_to_score(design: Design) -> str:
    low, high = design.scale
    return f"from {low} (worst) to {high} (best){', or pass or fail' * (len(design.bins) == 1)}"


def label_record(row: dict[str, str], judge: Judge, misfits: list[Misfit]) -> dict[str, Any]:
    """A row of a sheet as the fields of a label. Columns that people added join its note."""
    names = {normal_name(name): name for name in judge.dimensions}
    record: dict[str, Any] = {"labels": {}}
    remarks = []
    for column, text in joined_pieces(row, {*CONTEXT, CRITERIA, TRANSCRIPT, DATA}).items():
        heading = normal_name(uncell(column))
        if not text.strip() and column not in ("output", TRANSCRIPT):
            continue
        if column in FIELDS:
            record[column] = _from_cell(column, text)
        elif column == CRITERIA:
            given = _from_cell(column, text)
            record["criteria"] = [given] if isinstance(given, str) else given
        elif column == TRANSCRIPT:
            record[column] = text
        elif column == DATA:
            record |= _episode(text, misfits)
        elif name := names.get(heading.removeprefix("labels.")):
            end = verdict(text, judge.agreement)
            score = number(text) if end is None else end
            if record["labels"].setdefault(name, score) != score:
                misfits.append(Misfit((column,), f"is a second score for {name}", "Keep one."))
            if score is None:
                remedy = f"Give a score {how_to_score(judge.agreement)}, or none."
                misfits.append(Misfit((column,), "is not a number", remedy))
        elif heading.startswith(RUBRIC):
            continue
        elif heading.startswith("claims.") and not row.get("claims"):
            record.setdefault("claims", {})[column.partition(".")[2]] = text
        elif heading.startswith(("labels.", "claims.", TRANSCRIPT, DATA)) or _nearly(
            heading, [*names, *CONTEXT]
        ):
            misfits.append(Misfit((column,), "unknown column", suggest(column, [*names, *CONTEXT])))
        else:
            remarks.append(f"{column}: {text.strip()}")
    if remarks:
        record["note"] = "; ".join(filter(None, [record.get("note"), *remarks]))
    return record


def _episode(text: str, misfits: list[Misfit]) -> dict[str, Any]:
    try:
        return dict(msgspec.json.decode(text, type=dict[_EpisodeField, Any]))
    except (msgspec.DecodeError, RecursionError) as error:
        remedy = "Restore it, or export the sheet again and copy the scores onto it."
        misfits.append(Misfit((), f"`{DATA}` was edited or cut ({error})", remedy))
        return {}


def squeezed(text: str) -> str:
    """Without what saving a sheet may do to spaces and accents."""
    return "".join(unicodedata.normalize("NFKC", text).split())


def normal_name(name: str) -> str:
    """A name without what varies when people type it: capitals, spaces, forms of one letter."""
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())


def _nearly(heading: str, known: list[str]) -> bool:
    return bool(difflib.get_close_matches(heading, known, cutoff=0.8))
