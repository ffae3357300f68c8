"""The sheet on which people say which of two answers is better."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from calibrant.shared.calibration.cells import (
    CRITERIA,
    REMARKS,
    joined_pieces,
    normal_name,
    squeezed,
    to_cell,
)
from calibrant.shared.calibration.merging import joined
from calibrant.shared.calibration.pairs.labels import PairLabel
from calibrant.shared.calibration.returns import NOT_REACHED, reached_rows
from calibrant.shared.calibration.sheet import as_csv
from calibrant.shared.calibration.transcript import transcript_of
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.files.records import scan_records
from calibrant.shared.files.sheets import cell, uncell
from calibrant.shared.phrasing import counted
from calibrant.shared.rubric.pairs import CHOICES, Choice
from calibrant.shared.suite.judge import Judge

PAIR_DATA = "pair.data"
"""The pair as JSON, for importing. It is also how such a sheet is told from one of scores."""
_PREFERS, _RUBRIC = "prefers", "rubric"
_SHOWN = (
    *("id", "input", "expected", "claims", CRITERIA),
    *("first.transcript", "first.output", "first.tool_calls"),
    *("second.transcript", "second.output", "second.tool_calls"),
)
_RESTORE = (
    "Was a column sorted alone or removed, or text edited or cut? "
    "Undo that, or export the sheet again and copy the choices onto it."
)


class _Data(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pair: PairLabel
    near: tuple[str, ...]
    """The ids of the rows around it: enough to tell a few deleted rows from a part not reached."""


class PairRow(NamedTuple):
    line: int
    label: PairLabel
    near: tuple[str, ...]


def write_pair_sheet(labels: Sequence[PairLabel], judge: Judge) -> str:
    """`labels` are in the order of their ids, and `judge` is a `pair_judge`."""
    ids = tuple(label.id for label in labels)
    [(name, dimension)] = judge.dimensions.items()
    rubric = cell(f"{name}: {dimension.description}\nWhich is better? Write first, second or tie.")
    items = (_cells(label) | {PAIR_DATA: _data(label, ids, n)} for n, label in enumerate(labels))
    asked = dict.fromkeys((_PREFERS, *REMARKS), "") | {_RUBRIC: rubric}
    filled = ({field: text for field, text in item.items() if text} for item in items)
    return as_csv(filled, _SHOWN, asked, PAIR_DATA)


def read_pair_sheet(path: Path, by: str | None) -> list[PairRow]:
    problems, found = Problems(), dict[str, PairRow]()
    for line, pieces in scan_records(path, (*_SHOWN, _PREFERS, *REMARKS, PAIR_DATA), problems):
        try:
            label, near = _label(joined_pieces(pieces, {*_SHOWN, PAIR_DATA}), by)
            if label.id in found:
                raise ValueError(f"this pair is already on line {found[label.id][0]}", "Keep one.")
            found[label.id] = PairRow(line, label, near)
        except ValueError as error:
            message, remedy = error.args
            problems.add(Problem(message, str(path), line, remedy=remedy))
    problems.raise_any()
    return list(found.values())


def merge_pairs(
    held: Sequence[PairLabel],
    sheet: Sequence[PairRow],
    path: Path,
    judge: Judge,
    *,
    overrule: bool,
) -> list[PairLabel]:
    """The held labels in their order, then the new. Raises `BadInput` for any row at odds."""
    problems, merged = Problems(), {label.id: label for label in held}
    for line, label, _ in _reached(held, sheet, path):
        old = merged.get(label.id)
        for message, remedy in _objections(old, label, judge, overrule):
            problems.add(Problem(message, str(path), line, _PREFERS, remedy))
        if old is None or label.prefers not in (None, old.prefers):
            merged[label.id] = replace(label, note=joined(old.note if old else None, label.note))
        else:
            by = joined(old.labelled_by, label.prefers and label.labelled_by)
            merged[label.id] = replace(old, labelled_by=by, note=joined(old.note, label.note))
    problems.raise_any()
    return list(merged.values())


def _reached(held: Sequence[PairLabel], sheet: Sequence[PairRow], path: Path) -> list[PairRow]:
    """The rows that people came to. One that was deleted cannot be kept as skipped."""
    rows, known = {row.label.id: row for row in sheet}, {label.id for label in held}
    labels = (*held, *(row.label for row in sheet))
    met = {label.id for label in labels if label.prefers} & rows.keys()
    drawn = sorted({*rows, *(name for row in sheet for name in row.near)})
    reached = list(reached_rows(drawn, met))
    if gone := [name for name in reached if name not in rows and name not in known]:
        message = f"lacks {counted(len(gone), 'row')} of the sheet, starting with {gone[0]}"
        remedy = (
            "Leaving out the hard pairs would flatter the judge. Put them back, blank if nobody "
            "can choose, or export the sheet again and copy the choices onto it."
        )
        raise BadInput(Problem(message, str(path), remedy=remedy))
    return [rows[name] for name in reached if name in rows]


def _objections(
    old: PairLabel | None, new: PairLabel, judge: Judge, overrule: bool
) -> Iterator[tuple[str, str]]:
    if new.dimension not in judge.dimensions:
        message = f"is on {excerpt(new.dimension)}, which is no dimension of the rubric"
        yield message, "Import it into the suite that it was drawn for."
    if old and old.prefers and new.prefers not in (None, old.prefers) and not overrule:
        message = f"is {new.prefers} here, and {old.prefers} in the suite's preferences"
        yield message, "Settle which is right. To take the sheet's, pass --replace."


def _label(row: dict[str, str], by: str | None) -> tuple[PairLabel, tuple[str, ...]]:
    """Raises `ValueError` with a message and a remedy."""
    try:
        data = msgspec.json.decode(row.get(PAIR_DATA, ""), type=_Data)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"`{PAIR_DATA}` was edited or cut ({error})", _RESTORE) from None
    # People choose by what they are shown, and the judge is sent the data.
    for column, text in _cells(data.pair).items():
        if squeezed(uncell(row.get(column, ""))) != squeezed(uncell(text)):
            raise ValueError(f"`{column}` is not what was drawn", _RESTORE)
    known = {*_SHOWN, _PREFERS, *REMARKS, _RUBRIC, PAIR_DATA}
    added = (f"{name}: {text}" for name, text in row.items() if name not in known and text.strip())
    label = replace(
        data.pair,
        prefers=_choice(row.get(_PREFERS, "")),
        labelled_by=row.get("labelled_by", "").strip() or by,
        note=joined(row.get("note", "").strip(), *added),
    )
    return label, data.near


def _choice(text: str) -> Choice | None:
    word = normal_name(text).removesuffix(".")
    if word and word not in CHOICES:
        raise ValueError(f"`{_PREFERS}` is {excerpt(text)}", "Write first, second or tie.")
    return next((choice for choice in CHOICES if choice == word), None)


def _data(label: PairLabel, ids: tuple[str, ...], place: int) -> str:
    near = ids[max(place - NOT_REACHED, 0) : place + NOT_REACHED + 1]
    return msgspec.json.encode(_Data(label, near)).decode()


def _cells(label: PairLabel) -> dict[str, str]:
    case = label.case
    cells = {
        field: to_cell(field, getattr(case, field)) for field in ("input", "expected", "claims")
    }
    cells |= {"id": label.id, CRITERIA: to_cell(CRITERIA, case.criteria)}
    for place, answer in (("first", label.first), ("second", label.second)):
        cells[f"{place}.transcript"] = transcript_of(case.turns, answer.answer())
        for field in ("output", "tool_calls"):
            cells[f"{place}.{field}"] = to_cell(field, getattr(answer, field))
    return cells
