"""Drawing answers to label from a run, and the record of how likely each was to be drawn."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from pathlib import Path

import msgspec

from calibrant.shared.calibration.cells import LONGEST_CELL, squeezed
from calibrant.shared.calibration.labels import Label, episode_of
from calibrant.shared.calibration.sheet import rubric
from calibrant.shared.calibration.stored import FORMAT_VERSION, read_stored, write_stored
from calibrant.shared.calibration.transcript import transcript_of
from calibrant.shared.cases import Case
from calibrant.shared.checks.expected import text_of
from calibrant.shared.hashing import digest
from calibrant.shared.rows import ANSWERED, Row
from calibrant.shared.suite.judge import Judge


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


def draws_path(labels: Path) -> Path:
    """The records of the sheets that came back are kept beside the labels, and travel with them."""
    return labels.with_suffix(".draws.json")


def read_draws(labels: Path) -> list[Draw]:
    file = read_stored(draws_path(labels), _File)
    return list(file.draws) if file else []


def write_draws(labels: Path, draws: Sequence[Draw]) -> None:
    if draws or draws_path(labels).exists():
        write_stored(draws_path(labels), _File(FORMAT_VERSION, draws))


def content_mark(label: Label) -> str:
    """Tells one exchange from another, whatever saving a sheet did to its spaces and accents."""
    parts = label.with_episode(label.input, label.output, label.tool_calls)
    return digest([squeezed(text_of(part)) for part in parts])[:12]


def answer_label(case: Case, row: Row) -> tuple[str, Label]:
    """A hash of the row's answer, and the answer as a label with no score."""
    label = _blank_label(case, row)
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


@dataclass
class _Answer:
    label: Label
    kind: Kind
    copies: Counter[str] = field(default_factory=Counter)


@dataclass
class _Pool:
    targets: Counter[str] = field(default_factory=Counter)
    candidates: dict[str, _Answer] = field(default_factory=dict)
    labelled: list[_Answer] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return self.targets.total()

    def stratum(self, kind: Kind, sheet: Sequence[_Answer]) -> Stratum:
        drawn, labelled = _copies([a for a in sheet if a.kind == kind]), _copies(self.labelled)
        return Stratum(
            kind,
            self.rows,
            {name: copies.total() for name, copies in drawn.items()},
            {name: copies.total() for name, copies in labelled.items()},
            dict(self.targets),
            {name: dict(by) for name, by in (drawn | labelled).items() if set(by) != {kind.target}},
        )


class Sampler:
    """Draws evenly from each locale, and within it from each kind of answer.

    Failures are rare in a good run, and an even draw is what finds enough of them. The draw goes
    by hash, so the same run and labels give the same sheet, and memory does not grow with the run.
    All the rows of one case must be added together, as the store streams them.
    """

    def __init__(
        self, judge: Judge, size: int, held: Sequence[Label] = (), back: Sequence[Draw] = ()
    ) -> None:
        """`held` are the labels that there are already, and `back` the sheets that they came on."""
        self._design = judge.agreement
        self._rubrics = {name: rubric(judge, name) for name in judge.dimensions}
        self._size = size
        self._held = {label.id for label in held}
        self._reached: defaultdict[str, set[str]] = defaultdict(set)
        for draw in back:
            if draw.ids & self._held:
                self._reached[draw.population].update(*draw.reached.values())
        self._skipped: list[_Answer] = []
        self._by_content = defaultdict(list)
        for label in held:
            self._by_content[_content(label)].append(label)
        # Earlier sheets took the lowest hashes. In the same order, what two runs share would
        # seem rarer than it is.
        self._salt = digest(sorted(self._held)) if held else None
        self._pools: defaultdict[Kind, _Pool] = defaultdict(_Pool)
        self._case: str | None = None
        self._answers: dict[str, _Answer] = {}
        self._population = ""
        self._prints = AnswerPrints()

    def add(self, case: Case, row: Row) -> None:
        if row.status not in ANSWERED:
            return
        if row.case != self._case:
            self._case, self._answers = row.case, {}
        key, label = answer_label(case, row)
        self._prints.add(row.target, label.id)
        # An answer given twice is in one stratum, so that it has one chance of being drawn.
        if key not in self._answers:
            self._answers[key] = self._offer(key, label, self._kind(row, label))
        answer = self._answers[key]
        answer.copies[row.target] += 1
        self._pools[answer.kind].targets[row.target] += 1
        self._population = digest([self._population, key, answer.kind])

    @property
    def labelled(self) -> int:
        """How many of the run's answers have a label already."""
        return sum(len(pool.labelled) for pool in self._pools.values())

    def draw(self) -> tuple[list[Label], Draw]:
        """Blank labels, shuffled so that a row's place gives away nothing, and their record."""
        locales = sorted({kind.locale for kind in self._pools})
        in_turn = chain.from_iterable(zip_longest(*map(self._in_order, locales)))
        # Rows that were skipped are in this run's sample already, and count against the judge.
        again = [each for each in self._skipped if each.label.id in self._reached[self._population]]
        fresh = (each for each in in_turn if each and each not in again)
        drawn = list(islice(chain(again, fresh), self._size))
        labels = sorted((answer.label for answer in drawn), key=lambda label: digest(label.id))
        return labels, Draw(
            population=self._population,
            strata=tuple(pool.stratum(kind, drawn) for kind, pool in sorted(self._pools.items())),
            contents={label.id: content_mark(label) for label in labels},
            rubrics=self._rubrics,
            answers=self._prints.by_target(),
        )

    def _kind(self, row: Row, label: Label) -> Kind:
        classes = (
            (name, self._design.bin_of(given.score))
            for name, given in sorted(row.judge.items())
            if given.score is not None
        )
        passed = all(result.outcome == "pass" for result in row.checks.values())
        long = max(len(row.output), len(transcript_of(label.turns, row))) > LONGEST_CELL
        return Kind(row.locale or "", tuple(classes), passed, row.target, long)

    def _offer(self, key: str, label: Label, kind: Kind) -> _Answer:
        pool = self._pools[kind]
        if name := self._held_as(label):
            pool.labelled.append(answer := _Answer(msgspec.structs.replace(label, id=name), kind))
            return answer
        answer = _Answer(label, kind)
        if any(label.id in rows for rows in self._reached.values()):
            self._skipped.append(answer)
        pool.candidates[digest([self._salt, key]) if self._salt else key] = answer
        if len(pool.candidates) > self._size:
            del pool.candidates[max(pool.candidates)]
        return answer

    def _held_as(self, label: Label) -> str | None:
        """The id of the label that this answer has already, under whatever name."""
        if label.id in self._held:
            return label.id
        alike = self._by_content.get(_content(label), [])
        return next((each.id for each in alike if each.expected in (None, label.expected)), None)

    def _in_order(self, locale: str) -> Iterator[_Answer]:
        """The kinds take turns. Many rare ones must not crowd out a common one, whose few labels
        would then decide everything, so each has at least half the turns that its size is worth.
        One that has a label already sits out a turn, so that a further sheet reaches the others.
        """
        pools = {kind: pool for kind, pool in self._pools.items() if kind.locale == locale}
        rows = sum(pool.rows for pool in pools.values())
        turns = (
            ((place + 0.5) / max(1 / len(pools), pool.rows / rows / 2), -pool.rows, kind, key)
            for kind, pool in pools.items()
            for place, key in enumerate(sorted(pool.candidates), bool(pool.labelled))
        )
        return (pools[kind].candidates[key] for _, _, kind, key in sorted(turns))


def _blank_label(case: Case, row: Row) -> Label:
    return Label(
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


def _content(label: Label) -> str:
    return digest(label.with_episode(label.input, label.output.split(), label.tool_calls))


def _copies(answers: Sequence[_Answer]) -> dict[str, Counter[str]]:
    copies: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for answer in answers:
        copies[answer.label.id] += answer.copies
    return copies
