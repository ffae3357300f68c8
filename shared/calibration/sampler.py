"""Drawing a stratified sample of a run's answers, for people to label."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

import msgspec

from calibrant.shared.calibration.cells import LONGEST_CELL
from calibrant.shared.calibration.draws import (
    AnswerPrints,
    Draw,
    Kind,
    Stratum,
    answer_label,
    content_mark,
)
from calibrant.shared.calibration.labels import Label
from calibrant.shared.calibration.rubric_text import rubrics_of
from calibrant.shared.calibration.transcript import transcript_of
from calibrant.shared.cases import Case
from calibrant.shared.hashing import digest
from calibrant.shared.rows import ANSWERED, Row
from calibrant.shared.suite.judge import Judge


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
        self._rubrics = rubrics_of(judge)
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


def _content(label: Label) -> str:
    return digest(label.with_episode(label.input, label.output.split(), label.tool_calls))


def _copies(answers: Sequence[_Answer]) -> dict[str, Counter[str]]:
    copies: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for answer in answers:
        copies[answer.label.id] += answer.copies
    return copies
