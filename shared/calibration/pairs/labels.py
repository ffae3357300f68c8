"""People's preferences between two answers: the reference of `compare --prefer`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, Self

import msgspec
from msgspec.structs import asdict, replace

from calibrant.shared.calibration.labels import Label, Opinion
from calibrant.shared.calibration.merging import joined
from calibrant.shared.calibration.opinions import resolved
from calibrant.shared.calibration.stored import replace_file
from calibrant.shared.cases import Case
from calibrant.shared.errors import Problem
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.files.records import scan_records
from calibrant.shared.hashing import digest
from calibrant.shared.rows import Answer
from calibrant.shared.rubric.pairs import CHOICES, Choice, PairAnswer

PAIR_LABELS_FILE = "preferences.jsonl"


class PairLabel(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Nothing in it tells which side gave which answer, or what the judge chose."""

    format_version: Literal[1] = 1
    dimension: str
    case: Case
    first: PairAnswer
    second: PairAnswer
    prefers: Choice | None = None
    """None if it was skipped, which counts against the judge."""
    labelled_by: str | None = None
    note: str | None = None
    opinions: tuple[Opinion, ...] = ()
    """Where `prefers` came from, if from the labelling page."""

    @classmethod
    def blank(cls, dimension: str, case: Case, answers: Iterable[Answer]) -> Self:
        """The order goes by hash: it is by chance, and the same whichever side is A."""
        case = replace(case, checks=(), tags=(), metadata={})
        first, second = sorted(map(PairAnswer.of, answers), key=lambda a: digest([case, a]))
        return cls(dimension=dimension, case=case, first=first, second=second)

    @property
    def id(self) -> str:
        """It starts with a letter, so that no spreadsheet takes it for a number."""
        return f"p{digest([self.dimension, self.case, self.first, self.second])[:12]}"

    def halves(self) -> tuple[Label, Label]:
        """Each answer with the case, as sheets and pages show one."""
        case = {name: value for name, value in asdict(self.case).items() if name in _SHOWN}
        first, second = (
            Label(id=self.id, labels={}, **case, **asdict(answer))
            for answer in (self.first, self.second)
        )
        return first, second

    def with_opinions(self, opinions: Sequence[Opinion]) -> Self:
        score = resolved(opinions).get(self.dimension)
        return replace(
            self,
            prefers=None if score is None else CHOICES[int(score) - 1],
            labelled_by=joined(*(opinion.by for opinion in opinions)),
            note=joined(*(opinion.note for opinion in opinions)),
            opinions=tuple(opinions),
        )


_SHOWN = ("input", "expected", "claims", "criteria", "turns", "locale", "cluster")


def score_of(choice: Choice) -> int:
    """A choice as a number, for kappa and for the keys of the labelling page."""
    return CHOICES.index(choice) + 1


def read_pair_labels(folder: Path, dimension: str | None = None) -> list[PairLabel]:
    path, problems = folder / PAIR_LABELS_FILE, Problems()
    found: dict[str, PairLabel] = {}
    for line, record in scan_records(path, (), problems) if path.exists() else ():
        try:
            label = msgspec.convert(record, PairLabel)
        except msgspec.ValidationError as error:
            problems.add(Problem(str(error).replace("$.", ""), str(path), line))
            continue
        if found.setdefault(label.id, label) is not label:
            message = f"this pair of answers to {excerpt(label.case.id)} is on an earlier line"
            problems.add(Problem(message, str(path), line, remedy="Keep one of them."))
    problems.raise_any()
    return [label for label in found.values() if dimension in (None, label.dimension)]


def write_pair_labels(folder: Path, labels: Iterable[PairLabel]) -> None:
    replace_file(folder / PAIR_LABELS_FILE, msgspec.json.Encoder().encode_lines(labels))


def gather_pairs(
    held: Sequence[PairLabel], rounds: set[str], given: Iterable[PairLabel]
) -> list[PairLabel]:
    """What those rounds gave before is replaced by what they give now.

    A choice that came from a sheet, or was edited in the file, stands.
    """
    labels = {label.id: label for label in held}
    said: dict[str, list[Opinion]] = {}
    for label in given:
        labels.setdefault(label.id, replace(label, prefers=None, opinions=()))
        said.setdefault(label.id, []).extend(label.opinions)
    gathered = []
    for name, label in labels.items():
        others = [opinion for opinion in label.opinions if opinion.round not in rounds]
        touched = name in said or len(others) < len(label.opinions)
        if not touched or label.prefers != label.with_opinions(label.opinions).prefers:
            gathered.append(label)
        elif opinions := [*others, *said.get(name, ())]:
            gathered.append(label.with_opinions(opinions))
    return gathered


def describe_pairs(folder: Path, labels: Sequence[PairLabel]) -> str:
    chosen = sum(label.prefers is not None for label in labels)
    skipped = f", and {len(labels) - chosen:,} skipped, which count against the judge"
    return (
        f"{folder / PAIR_LABELS_FILE}: {chosen:,} preferences{skipped * (chosen < len(labels))}. "
        "`calibrant calibrate --prefer DIMENSION` measures the judge on them."
    )
