"""calibration.json, and the draft that precedes it. One measurement always gives the same bytes."""

from collections.abc import Container
from pathlib import Path
from typing import Annotated

import msgspec

from calibrant.shared.calibration.figures import Measurement
from calibrant.shared.calibration.stored import FORMAT_VERSION, read_stored, write_stored
from calibrant.shared.hashing import digest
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
    seals: dict[str, str] = {}


def read_calibration(folder: Path, file: str = CALIBRATION_FILE) -> dict[str, Entry]:
    return _read(folder / file).dimensions


def read_draft(folder: Path) -> dict[str, Entry]:
    return read_calibration(folder, DRAFT_FILE)


def read_seals(folder: Path) -> dict[str, str]:
    return _read(folder / CALIBRATION_FILE).seals


def sealed(entries: dict[str, Entry], seals: dict[str, str]) -> set[str]:
    """The dimensions that are as a measurement left them, among the same others."""
    return {name for name in entries if seals.get(name) == _seal(name, entries)}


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
    """Measuring one dimension does not seal an edit to another."""
    old = _read(path)
    _write(path, judge, old.dimensions | measured, {*sealed(old.dimensions, old.seals), *measured})


def _write(path: Path, judge: Judge, entries: dict[str, Entry], sound: Container[str] = ()) -> None:
    kept = {name: entries[name] for name in sorted(entries) if name in judge.dimensions}
    seals = {name: _seal(name, kept) for name in kept if name in sound}
    write_stored(path, _File(FORMAT_VERSION, kept, seals))


def _seal(name: str, entries: dict[str, Entry]) -> str:
    """With the others' names, since deleting an entry takes it out of the default lane."""
    # Read back first, so that a whole number in place of a float makes no difference.
    entry = msgspec.json.decode(msgspec.json.encode(entries[name]), type=Entry)
    return digest([name, entry, sorted(entries)])


def _read(path: Path) -> _File:
    return read_stored(path, _File) or _File(FORMAT_VERSION, {})
