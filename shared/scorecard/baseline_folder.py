"""A baseline from the folder that `--out` wrote."""

import datetime
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.records import read_records
from calibrant.shared.rows import Count, Row
from calibrant.shared.scorecard.baseline import Baseline, baseline_of
from calibrant.shared.scorecard.run_hashes import grading_in, judges_in
from calibrant.shared.suite.selection import CaseSelection

_ROWS = "rows.jsonl"
_USE_OUT = "Name a folder that `calibrant run --out` wrote."
_Moment = Annotated[datetime.datetime, msgspec.Meta(tz=True)]


class _Heading(msgspec.Struct):
    """All that a baseline needs of scorecard.json."""

    format_version: Literal[1] = 1
    run: str | None = None
    answers_of: str | None = None
    suite: str | None = None
    monitor: str | None = None
    cases: Count = 0
    suite_cases: Count = 0
    pass_score: int | None = None
    hashes: dict[str, str] = {}
    created_at: Any = None
    selection: CaseSelection | None = None


def is_out_folder(text: str) -> bool:
    """Unlike `Path.is_file`, this does not raise for a text too long to be a file's name."""
    return os.path.isfile(f"{text}/{_ROWS}")  # noqa: PTH113


def read_baseline(folder: Path) -> Baseline:
    """From an `--out` folder. Only rows.jsonl must be there."""
    path = folder / _ROWS
    if not path.is_file():
        raise BadInput(Problem("there is no rows.jsonl here", str(folder), remedy=_USE_OUT))
    heading = read_heading(folder / "scorecard.json")
    if heading.monitor:
        message = f"these are traces that the monitor {heading.monitor} scored, not an evaluation"
        raise BadInput(Problem(message, str(folder), remedy=_USE_OUT))
    # The name goes into scorecards, and so to places where one machine's folders mean nothing.
    name = folder.name if folder.is_absolute() else folder.as_posix()
    judge, graded_by = heading.hashes.get("judge"), grading_in(heading.hashes)
    baseline = baseline_of(name, read_rows(folder), judge, heading.pass_score, graded_by)
    if not baseline.cases:
        raise BadInput(Problem("there are no rows in it", str(path), remedy=_USE_OUT))
    return baseline.with_origin(
        judges=judges_in(heading.hashes),
        suite=heading.suite,
        suite_cases=heading.suite_cases,
        answers_of=heading.answers_of or heading.run,
    )


def started_at(folder: Path) -> datetime.datetime | None:
    """When the run that wrote the folder was started, if its scorecard says."""
    try:
        return msgspec.convert(read_heading(folder / "scorecard.json").created_at, _Moment)
    except msgspec.ValidationError:
        return None


def read_heading(path: Path) -> _Heading:
    if not path.is_file():
        return _Heading()
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Heading)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        remedy = f"{_USE_OUT} If a newer Calibrant wrote it, upgrade."
        raise BadInput(Problem(str(error), str(path), remedy=remedy)) from error


def read_rows(folder: Path) -> Iterator[Row]:
    path = folder / _ROWS
    for line, record in read_records(path):
        try:
            yield msgspec.convert(record, Row)
        except msgspec.ValidationError as error:
            raise BadInput(Problem(str(error), str(path), line, remedy=_USE_OUT)) from error
