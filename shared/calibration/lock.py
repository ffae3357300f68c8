"""The lock: an agreement design, frozen before measuring, with every design that it replaced."""

from collections.abc import Iterator, Mapping, Set
from pathlib import Path
from typing import Literal

import msgspec

from calibrant.shared.calibration.record import Entry
from calibrant.shared.calibration.references import Reference
from calibrant.shared.calibration.stored import FORMAT_VERSION, read_stored, write_stored
from calibrant.shared.hashing import digest
from calibrant.shared.suite.judge import Design, Judge

LOCK_FILE = "calibration.lock"

LockState = Literal["locked", "missing", "changed"]


class Locked(msgspec.Struct, frozen=True):
    """A design, with the marks of the labels that the suite held while it was in force."""

    design: Design
    locales: tuple[str, ...]
    marks: tuple[str, ...]


class Lock(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    current: Locked
    replaced: tuple[Locked, ...] = ()
    """Oldest first."""

    @property
    def fingerprint(self) -> str:
        """New with every new lock, even one that returns to an earlier design."""
        return digest([each.design for each in (*self.replaced, self.current)])


def read_lock(folder: Path) -> Lock | None:
    return read_stored(folder / LOCK_FILE, Lock)


def write_lock(folder: Path, lock: Lock) -> None:
    write_stored(folder / LOCK_FILE, lock)


def lock_state(lock: Lock | None, judge: Judge) -> LockState:
    if lock is None:
        return "missing"
    return "locked" if _covers(lock.current, judge) else "changed"


def next_lock(
    lock: Lock | None,
    judge: Judge,
    references: Mapping[str, Reference],
    committed: Mapping[str, Entry],
) -> Lock:
    """The lock on today's design. Locking the same design again voids nothing."""
    marks = {mark for reference in references.values() for mark in reference.marks}
    today = Locked(judge.agreement, tuple(sorted(judge.locales)), tuple(sorted(marks)))
    if lock is None:
        return Lock(current=today, replaced=_remembered(judge, references, committed))
    # Labels that came after the old lock was made were measured under it too.
    old = msgspec.structs.replace(lock.current, marks=tuple(sorted({*lock.current.marks, *marks})))
    if _covers(old, judge):
        renewed = msgspec.structs.replace(old, locales=today.locales)
        return Lock(current=renewed, replaced=lock.replaced)
    return Lock(current=today, replaced=(*lock.replaced, old))


def loosenings(lock: Lock, marks: Set[str]) -> tuple[str, ...]:
    """How the lock is looser than any that it replaced over mostly the same labels.

    "Mostly", so that editing a label is no way round it; "any", so that locking twice is none.
    """
    earlier = [old for old in lock.replaced if 2 * len(marks & set(old.marks)) > len(marks)]
    return tuple(dict.fromkeys(_loosenings(lock.current, earlier))) if earlier else ()


def _loosenings(now: Locked, earlier: list[Locked]) -> Iterator[str]:
    # These have no looser or stricter, so the first choice stands, and going back to it mends it.
    # Between two classes there is one kind of miss, so the weights cannot move kappa.
    for name in ("scale", "bins", "weights") if len(now.design.bins) > 1 else ("scale", "bins"):
        first, chosen = getattr(earlier[0].design, name), getattr(now.design, name)
        if chosen != first:
            yield f"{name} {_spelled(first)} became {_spelled(chosen)}"
    for name in ("threshold", "min_per_class", "held_out"):
        highest = max(getattr(old.design, name) or 0 for old in earlier)
        if (chosen := getattr(now.design, name) or 0) < highest:
            yield f"{name} {highest} became {chosen}"
    for old in earlier:
        yield from (f"locale {name} was dropped" for name in old.locales if name not in now.locales)


def _covers(locked: Locked, judge: Judge) -> bool:
    """A further locale only asks for more, so it needs no new lock."""
    return locked.design == judge.agreement and set(locked.locales) <= set(judge.locales)


def _remembered(
    judge: Judge, references: Mapping[str, Reference], committed: Mapping[str, Entry]
) -> tuple[Locked, ...]:
    """The designs that calibration.json still knows of when the lock file has been deleted."""
    return tuple(
        Locked(entry.design, (), tuple(sorted(references[name].marks)))
        for name, entry in committed.items()
        if name in references
        and entry.reference == references[name].fingerprint
        and entry.design != judge.agreement
    )


def _spelled(value: object) -> str:
    return str(list(value) if isinstance(value, tuple) else value)
