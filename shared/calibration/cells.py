"""A label as a row of a spreadsheet, in cells that come back unchanged from being saved there."""

import re
from collections.abc import Collection
from typing import Any

import msgspec

from calibrant.shared.files.fitting import Misfit
from calibrant.shared.files.problems import suggest
from calibrant.shared.files.sheets import cell, uncell

CONTEXT = ("id", "cluster", "locale", "input", "expected", "claims", "output", "tool_calls")
REMARKS = ("labelled_by", "note")
FIELDS = (*CONTEXT, *REMARKS)

_STRUCTURED = frozenset({"input", "expected", "claims", "tool_calls"})
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Spreadsheets respell what looks like a number, a date, a time or a truth value.
_RESPELLED = re.compile(
    rf"(?=.*\d)(?:[\d\s.,:/%$€£()+\-et]|[ap]m|{_MONTH}){{1,40}}|\s*(?:true|false)\s*", re.IGNORECASE
)
_SMALL_WHOLE_NUMBER = re.compile(r"0|[1-9]\d{0,10}")
_DECIMAL = re.compile(r"[-+]?\d{1,9}(?:[.,]\d*)?|[-+]?[.,]\d+|[-+]?\d(?:[.,]\d+)?[eE][-+]?\d\d?")


def to_cell(field: str, value: object) -> str:
    """Data is written as JSON. So is text that a spreadsheet, or `from_cell`, would alter."""
    if value in (None, {}, ()):
        return ""
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    respelled = _RESPELLED.fullmatch(text) and not _SMALL_WHOLE_NUMBER.fullmatch(text)
    if respelled or (isinstance(value, str) and from_cell(field, cell(text)) != text):
        return msgspec.json.encode(text).decode()
    return cell(text)


def from_cell(field: str, text: str) -> Any:
    text = uncell(text)
    if text.startswith(('"', "{", "[") if field in _STRUCTURED else '"'):
        try:
            return msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError):
            return text
    return text if field in ("input", "expected", "output") else text.strip()


def score_column(dimension: str) -> str:
    return f"labels.{dimension}" if _plain(dimension) in FIELDS else cell(dimension)


def number(text: str) -> float | None:
    """A score as people and spreadsheets write it: `4`, `4.0`, `4,5`."""
    text = text.strip().removeprefix("'").replace("−", "-")
    if not _DECIMAL.fullmatch(text):
        return None
    value = float(text.replace(",", "."))
    return int(value) if value.is_integer() else value


def label_record(
    row: dict[str, str], dimensions: Collection[str], misfits: list[Misfit]
) -> dict[str, Any]:
    """A row of a sheet as the fields of a label. A blank cell gives nothing."""
    names = {_plain(name): name for name in dimensions}
    record: dict[str, Any] = {"labels": {}}
    for column, text in row.items():
        if not text.strip() and column != "output":
            continue
        if column in FIELDS:
            record[column] = from_cell(column, text)
        elif (name := names.get(_plain(uncell(column)).removeprefix("labels."))) is None:
            remedy = f"{suggest(column, [*dimensions, *FIELDS])} Remarks go under `note`."
            misfits.append(Misfit((column,), "unknown column", remedy))
        elif (score := number(text)) is None:
            misfits.append(Misfit((column,), "is not a number", "Give a score, or leave it blank."))
        else:
            record["labels"][name] = score
    return record


def _plain(name: str) -> str:
    return "_".join(name.lower().split())
