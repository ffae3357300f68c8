"""calibration.json, and the draft that precedes it. One measurement always gives the same bytes."""

from pathlib import Path
from typing import Annotated

import msgspec

from calibrant.shared.calibration.figures import Measurement
from calibrant.shared.calibration.stored import FORMAT_VERSION, read_stored, write_stored
from calibrant.shared.suite.judge import Design, Judge

CALIBRATION_FILE = "calibration.json"
DRAFT_FILE = ".calibrant/calibration.draft.json"


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """One dimension's figures, with the fingerprints of all that they depend on."""

    chain: str
    reference: str
    lock: str | None
    design: Design
    members: Annotated[tuple[Measurement, ...], msgspec.Meta(min_length=1)]


class _File(msgspec.Struct, frozen=True):
    format_version: int
    dimensions: dict[str, Entry]


def read_calibration(folder: Path, file: str = CALIBRATION_FILE) -> dict[str, Entry]:
    return _read(folder / file)


def read_draft(folder: Path) -> dict[str, Entry]:
    return _read(folder / DRAFT_FILE)


def save(folder: Path, judge: Judge, measured: dict[str, Entry], *, commit: bool) -> None:
    """Add the entries to the calibration, or to its draft.

    The rubric's other dimensions keep theirs, even when stale: dropping one would take it out of
    the default lane, and so turn a block into a pass. A commit supersedes its dimensions' drafts.
    """
    path = folder / (CALIBRATION_FILE if commit else DRAFT_FILE)
    add(path, judge, measured)
    if commit and (draft := read_draft(folder)):
        _write(folder / DRAFT_FILE, judge, {n: e for n, e in draft.items() if n not in measured})


def add(path: Path, judge: Judge, measured: dict[str, Entry]) -> None:
    _write(path, judge, _read(path) | measured)


def _write(path: Path, judge: Judge, entries: dict[str, Entry]) -> None:
    kept = {name: entries[name] for name in sorted(entries) if name in judge.dimensions}
    write_stored(path, _File(FORMAT_VERSION, kept))


def _read(path: Path) -> dict[str, Entry]:
    file = read_stored(path, _File)
    return file.dimensions if file else {}
