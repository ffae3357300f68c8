"""The record of a draw of answers to label: how likely each was to be drawn, and its id."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec

from calibrant.shared.calibration.cells import squeezed
from calibrant.shared.calibration.labels import Label, episode_of
from calibrant.shared.calibration.stored import FORMAT_VERSION, read_stored, write_stored
from calibrant.shared.cases import Case
from calibrant.shared.checks.expected import text_of
from calibrant.shared.hashing import digest
from calibrant.shared.rows import Row


class Kind(msgspec.Struct, frozen=True, order=True, omit_defaults=True):
    """What the answers of one stratum have in common."""

    locale: str
    classes: tuple[tuple[str, int], ...]
    """The class that the judge gave on each dimension that it scored."""
    passed: bool
    target: str
    """The first that gave the answer."""
    long: bool = False
    """Too long for one cell, and so likelier to be passed over by people and by judges."""


class Stratum(msgspec.Struct, frozen=True, omit_defaults=True):
    """`drawn` and `labelled` give, for each label's id, how many of the rows hold its answer."""

    kind: Kind
    rows: int
    drawn: dict[str, int]
    labelled: dict[str, int]
    """Answers that had a label already, and so were not drawn from."""
    targets: dict[str, int] = {}
    """The rows by target."""
    shared: dict[str, dict[str, int]] = {}
    """The same for each of those answers that several targets gave."""


class Draw(msgspec.Struct, frozen=True, kw_only=True):
    """The record of one sheet. It shows the judge's classes, so it stays away from labellers."""

    format_version: int = FORMAT_VERSION
    population: str
    """The same for all runs with the same answers in the same strata."""
    strata: tuple[Stratum, ...]
    contents: dict[str, str] = {}
    """By id, the `content_mark` of each row of the sheet."""
    rubrics: dict[str, str] = {}
    """What labellers were told, by dimension."""
    reached: dict[str, tuple[str, ...]] = {}
    """Once it is back: by dimension, the rows that labellers came to, scored or skipped."""
    round: str | msgspec.UnsetType = msgspec.UNSET
    """If it was drawn for the labelling page."""
    answers: dict[str, str] = {}
    """By target, a fingerprint of the answers that it was drawn from, whatever their scores."""

    @property
    def ids(self) -> set[str]:
        return {name for stratum in self.strata for name in stratum.drawn}

    @property
    def rows(self) -> list[str]:
        """The ids in the order of the sheet."""
        return sorted(self.ids, key=digest)


class _File(msgspec.Struct, frozen=True):
    format_version: int
    draws: Sequence[Draw]


def _path(labels: Path) -> Path:
    """The records of the sheets that came back are kept beside the labels, and travel with them."""
    return labels.with_suffix(".draws.json")


def read_draws(labels: Path) -> list[Draw]:
    file = read_stored(_path(labels), _File)
    return list(file.draws) if file else []


def write_draws(labels: Path, draws: Sequence[Draw]) -> None:
    if draws or _path(labels).exists():
        write_stored(_path(labels), _File(FORMAT_VERSION, draws))


def content_mark(label: Label) -> str:
    """Tells one exchange from another, whatever saving a sheet did to its spaces and accents."""
    parts = label.with_episode(label.input, label.output, label.tool_calls)
    return digest([squeezed(text_of(part)) for part in parts])[:12]


def answer_label(case: Case, row: Row) -> tuple[str, Label]:
    """A hash of the row's answer, and the answer as a label with no score."""
    label = Label(
        id=case.id,
        input=case.input,
        output=row.output,
        tool_calls=row.tool_calls,
        turns=case.turns,
        **episode_of(row),
        labels={},
        expected=case.expected,
        claims=case.claims,
        criteria=case.criteria,
        locale=case.locale,
        cluster=case.cluster or case.id,
    )
    key = digest(label.with_episode(row.case, row.output, row.tool_calls))
    # The same answer to the same case has the same id in every run.
    return key, msgspec.structs.replace(label, id=f"{case.id}#{digest([case.input, key])[:8]}")


class AnswerPrints:
    """A fingerprint of each target's answers, in whatever order they come."""

    def __init__(self) -> None:
        self._sums: Counter[str] = Counter()

    def add(self, target: str, label_id: str) -> None:
        self._sums[target] += int(digest(label_id)[:24], 16)

    def by_target(self) -> dict[str, str]:
        return {target: f"{total:x}" for target, total in self._sums.items()}
