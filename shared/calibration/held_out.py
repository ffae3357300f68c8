"""Which labels are set aside to decide on a judge, and how often they have been asked to.

A label's side follows from its question, which no renaming or reordering changes. The record
keeps each question on the side where it was first used, whatever labels come later.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from calibrant.shared.calibration.cells import squeezed
from calibrant.shared.calibration.draws import Draw, read_draws
from calibrant.shared.calibration.figures import HeldOut
from calibrant.shared.calibration.labels import Label, labels_path, suite_labels
from calibrant.shared.calibration.record import Entry
from calibrant.shared.calibration.stored import FORMAT_VERSION, read_stored, write_stored
from calibrant.shared.checks.expected import text_of
from calibrant.shared.hashing import digest
from calibrant.shared.phrasing import counted
from calibrant.shared.suite.judge import Judge

if TYPE_CHECKING:
    from calibrant.shared.suite.loading import LoadedSuite

HELD_OUT_FILE = "calibration.held-out.json"
_LOCAL_COPY = f".calibrant/{HELD_OUT_FILE}"
"""Outside version control, so that throwing away a failed attempt does not forget it."""


class Record(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    uses: int = 0
    """One count for all dimensions, or renaming a dimension would start it again."""
    measured_before: bool = False
    held: tuple[str, ...] = ()
    """A short hash of each question that has ever been held out."""
    shown: tuple[str, ...] = ()
    """And of each that was open to tuning, and so can never be held out."""

    def joined(self, other: "Record | None") -> "Record":
        """All that either knows."""
        other = other or self
        return Record(
            uses=max(self.uses, other.uses),
            measured_before=self.measured_before or other.measured_before,
            held=tuple(sorted({*self.held, *other.held})),
            shown=tuple(sorted({*self.shown, *other.shown})),
        )


class Split(msgspec.Struct, frozen=True):
    """A suite's labels, and the ids of those that are held out."""

    labels: tuple[Label, ...]
    share: float
    held: frozenset[str]
    record: Record | None
    draws: tuple[Draw, ...] = ()

    def recorded(self, now: Record, *, used: bool) -> Record:
        """The record once every label has been given its side."""
        held = {_question_of(label) for label in self.labels if label.id in self.held}
        shown = {_question_of(label) for label in self.labels} - held
        return now.joined(Record(uses=now.uses + used, held=tuple(held), shown=tuple(shown)))

    def on(self, dimension: str) -> HeldOut:
        record = self.record or Record()
        held = [label for label in self.labels if label.id in self.held]
        count = sum(label.has(dimension) for label in held)
        return HeldOut(
            share=self.share,
            labels=count,
            rest=sum(label.has(dimension) for label in self.labels) - count,
            uses=record.uses,
            left=len(set(record.held) - set(map(_question_of, held))),
            measured_before=record.measured_before,
        )


def read_record(folder: Path) -> Record | None:
    record = read_stored(folder / HELD_OUT_FILE, Record)
    return record and record.joined(read_stored(folder / _LOCAL_COPY, Record))


def write_record(folder: Path, record: Record) -> None:
    write_stored(folder / HELD_OUT_FILE, remember(folder, record))


def remember(folder: Path, record: Record) -> Record:
    """Add to the local copy alone, as for a suite that holds nothing out yet."""
    record = record.joined(read_stored(folder / _LOCAL_COPY, Record))
    write_stored(folder / _LOCAL_COPY, record)
    return record


def first_record(entries: Iterable[Entry]) -> Record:
    """From what the calibration and its draft know, as when the record has been deleted."""
    known = [entry.members[0].held_out for entry in entries]
    return Record(
        uses=max((each.uses for each in known if each), default=0),
        measured_before=any(not each or each.measured_before for each in known),
    )


def read_split(suite: "LoadedSuite") -> Split:
    judge, labels = suite.spec.judge, suite_labels(suite)
    draws = read_draws(labels_path(suite)) if labels else []
    return split_of(judge, labels, draws, read_record(suite.folder) if judge else None)


def split_of(
    judge: Judge | None, labels: Iterable[Label], draws: Iterable[Draw], record: Record | None
) -> Split:
    share = (judge and judge.agreement.held_out) or 0
    ordered = tuple(sorted(labels, key=lambda label: label.id))
    return Split(ordered, share, held_ids(ordered, share, record), record, tuple(draws))


def held_ids(labels: Sequence[Label], share: float, record: Record | None) -> frozenset[str]:
    if not share:
        return frozenset()
    held, shown = map(set, (record.held, record.shown) if record else ((), ()))
    ids: set[str] = set()
    for group in _groups(labels):
        questions = set(map(_question_of, group))
        # Hashed again, since the lowest of many hashes is likelier to be under the share.
        drawn = int(digest(min(questions))[:12], 16) < share * 16**12
        if questions.isdisjoint(shown) and (drawn or not questions.isdisjoint(held)):
            ids.update(label.id for label in group)
    return frozenset(ids)


def _question_of(label: Label) -> str:
    return digest([squeezed(text_of(part)).casefold() for part in (label.input, *label.turns)])[:12]


def describe_held_out(held: HeldOut) -> str:
    said = f"The held-out labels have been used {counted(held.uses, 'time')}."
    if held.uses > 1:
        said += " Each use gives a judge one more chance to pass by luck."
    if held.left:
        said += f" Removed from them, or joined to the rest: {counted(held.left, 'question')}."
    if held.measured_before:
        said += " The judge had been measured before any label was set aside."
    return said


def _groups(labels: Sequence[Label]) -> Iterator[list[Label]]:
    """Labels that share a question, a cluster or a case, directly or through others."""
    sharing = defaultdict(list)
    for label in labels:
        for tie in _ties(label):
            sharing[tie].append(label)
    while sharing:
        group: dict[str, Label] = {}
        waiting = sharing.popitem()[1]
        while waiting:
            label = waiting.pop()
            group[label.id] = label
            waiting += (other for tie in _ties(label) for other in sharing.pop(tie, ()))
        yield list(group.values())


def _ties(label: Label) -> Iterator[tuple[str, str]]:
    yield "question", _question_of(label)
    yield "cluster", label.cluster or label.id
    if label.from_sheet:
        yield "cluster", label.id.rpartition("#")[0] or label.id
