"""What is kept of a run to compare another with: outcomes and scores by case, and no text."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from calibrant.shared.calibration.prompts import REPLY
from calibrant.shared.episodes import took_a_step
from calibrant.shared.hashing import digest
from calibrant.shared.rows import (
    UNANSWERED,
    UNCOVERED,
    CheckResult,
    Count,
    GradedBy,
    JudgedBy,
    Row,
    Scale,
    ScoreValue,
    faults_of,
    is_copy,
    is_outage,
)
from calibrant.shared.scorecard.columns import overall_outcome


class Scores(msgspec.Struct):
    """What a check that measures answers adds to its outcomes."""

    values: list[ScoreValue | None]
    """One for each outcome."""
    errors: list[int] = []
    """The case of each row that has no outcome."""
    scale: Scale | None = None


class Outcomes(msgspec.Struct):
    """A value for each scored row: 1 or 0 for a check, the score for a dimension."""

    cases: list[int] = []
    """Positions in `Baseline.cases`."""
    values: list[int] = []
    scores: Scores | UnsetType = UNSET

    def __post_init__(self) -> None:
        if self.scores and len(self.scores.values) != len(self.cases):
            raise ValueError("`cases` and `scores.values` differ in length")
        if len(self.cases) != len(self.values):
            raise ValueError("`cases` and `values` differ in length")

    def add(self, case: int, value: int) -> None:
        self.cases.append(case)
        self.values.append(value)

    def add_result(self, case: int, result: CheckResult, errors: list[int]) -> None:
        """`errors` is the list in which the caller keeps this check's, now and later."""
        if result.score is not None and not self.scores:
            self.scores = Scores([None] * len(self.cases), errors, result.scale)
        self.add(case, int(result.outcome == "pass"))
        if scores := self.scores:
            scores.values.append(result.score)
            if result.score is not None and result.scale != scores.scale:
                scores.scale = _widened(scores.scale, result.scale)


def _widened(one: Scale | None, other: Scale | None) -> Scale | None:
    """Cases may bring checks of one name and different scales."""
    return (min(one[0], other[0]), max(one[1], other[1])) if one and other else None


class TargetOutcomes(msgspec.Struct, frozen=True):
    overall: Outcomes = msgspec.field(default_factory=Outcomes)
    checks: dict[str, Outcomes] = {}
    dimensions: dict[str, Outcomes] = {}
    unanswered: list[int] = []
    """The case of each empty or blocked row. It fails every dimension without a score."""

    def __post_init__(self) -> None:
        if any({*results.values} - {0, 1} for results in (self.overall, *self.checks.values())):
            raise ValueError("a check's `values` are 1 for a pass and 0 for a failure")


class BaselineCase(msgspec.Struct, frozen=True, array_like=True, gc=False):
    id: str
    hash: str = ""
    """Empty in a file made by hand. Such a case is taken to be unchanged."""
    cluster: str | None = None


class Gaps(msgspec.Struct, frozen=True, omit_defaults=True):
    """The case of each row of a target that was not scored, unless an outage was the cause."""

    calls: list[int] = []
    """Rows without an answer."""
    checks: dict[str, list[int]] = {}
    blameless: list[int] = []
    """Those of `calls` that are episodes which broke off by no known fault of the agent."""
    after_crash: list[int] = []
    """Rows that were scored, but that the gate takes for uncovered. Only a candidate has them."""

    def own(self) -> "Gaps":
        """Without those. In a baseline they are no failures, on which a later run would gain."""

        def rest(cases: list[int]) -> list[int]:
            return list((Counter(cases) - Counter(self.blameless)).elements())

        return Gaps(rest(self.calls), {name: rest(cases) for name, cases in self.checks.items()})


class BaselineOrigin(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How a baseline was made and chosen. What it does not say counts as unchanged."""

    graded_by: list[GradedBy] = []
    pair_hashes: dict[str, str] = {}
    """By id, for the cases that have tags, a locale or a cluster."""
    named: str | None = None
    instead_of: str | None = None
    """The baseline that was asked for, where the lane's own took its place."""
    regraded: bool = False
    """The checks have changed, and these are the outcomes of its answers under today's."""
    original: str | None = None
    """Its identity before any answer was graded again."""
    suite: str | None = None
    suite_cases: Count = 0
    """How many cases its suite had, run or not."""
    answers_of: str | None = None
    """The run that first got its answers."""
    gaps: dict[str, Gaps] = {}
    prompts: dict[str, list[str]] = {}
    """By target, the judge's prompts that its rows took."""
    judges: dict[str, str] = {}
    """The fingerprint of each dimension that had a call of its own."""
    dimension_prompts: dict[str, dict[str, list[str]]] = {}
    """For those, `prompts` by target and dimension."""


class Baseline(msgspec.Struct, frozen=True, kw_only=True):
    format_version: Literal[1] = 1
    name: str
    judge: str | None = None
    """The fingerprint of the judge that gave the scores, where that is known."""
    pass_score: int | None = None
    cases: list[BaselineCase] = []
    targets: dict[str, TargetOutcomes] = {}
    origin: BaselineOrigin | UnsetType = UNSET

    def __post_init__(self) -> None:
        for positions in self._positions():
            if positions and not 0 <= min(positions) <= max(positions) < len(self.cases):
                raise ValueError("a result names a case that is not in `cases`")

    def _positions(self) -> Iterator[list[int]]:
        for target in self.targets.values():
            yield target.unanswered
            for results in (target.overall, *target.checks.values(), *target.dimensions.values()):
                yield results.cases
                if results.scores:
                    yield results.scores.errors
        for gaps in self.made.gaps.values():
            yield from (gaps.calls, gaps.after_crash, *gaps.checks.values())

    @property
    def made(self) -> BaselineOrigin:
        return self.origin or BaselineOrigin()

    def with_origin(self, **changes: Any) -> "Baseline":
        return replace(self, origin=replace(self.made, **changes))

    def judge_of(self, dimension: str) -> str | None:
        return self.made.judges.get(dimension, self.judge)

    def prompts_of(self, target: str, dimension: str) -> list[str] | None:
        own = self.made.dimension_prompts.get(target, {})
        return own.get(dimension) or self.made.prompts.get(target)

    def identity(self) -> str:
        """The same for the same run or folder, however it was chosen or graded since."""
        return self.made.original or digest(replace(self, origin=UNSET))


class BaselineBuilder:
    """Fills in `baseline` a row at a time. The rows may come in any order."""

    def __init__(
        self,
        name: str,
        judge: str | None = None,
        pass_score: int | None = None,
        graded_by: GradedBy | None = None,
        judges: dict[str, str] | None = None,
        *,
        crashes_stand: bool = False,
    ) -> None:
        """`graded_by` speaks for the rows that do not say."""
        self._crashes_stand = crashes_stand
        self._origin, self._graded_by = BaselineOrigin(judges=judges or {}), graded_by
        self.baseline = Baseline(name=name, judge=judge, pass_score=pass_score, origin=self._origin)
        self._positions: dict[str, int] = {}
        self._errors: defaultdict[tuple[str, str], list[int]] = defaultdict(list)

    def add(self, row: Row) -> None:
        cases, targets = self.baseline.cases, self.baseline.targets
        case = self._positions.setdefault(row.case, len(cases))
        if case == len(cases):
            cases.append(BaselineCase(row.case, row.case_hash, row.cluster))
            if row.pair_hash:
                self._origin.pair_hashes[row.case] = row.pair_hash
        if (by := row.graded_by or self._graded_by) and by not in self._origin.graded_by:
            self._origin.graded_by.append(by)
        target = targets.get(row.target) or targets.setdefault(row.target, TargetOutcomes())
        if is_copy(row):
            return
        if row.status in UNCOVERED and not _excused(row):
            self._gaps(row).calls.append(case)
            if row.ended_by or is_outage(row):
                self._gaps(row).blameless.append(case)
        if self._crashes_stand and row.status not in UNCOVERED and faults_of(row).crashes:
            self._gaps(row).after_crash.append(case)
        if row.checks and (outcome := overall_outcome(row.checks)) != "error":
            target.overall.add(case, int(outcome == "pass"))
        for name, result in row.checks.items():
            errors = self._errors[row.target, name]
            if result.outcome == "error":
                errors.append(case)
                if not _excused(row):
                    self._gaps(row).checks.setdefault(name, []).append(case)
            else:
                _results(target.checks, name).add_result(case, result, errors)
        if row.status in UNANSWERED:
            target.unanswered.append(case)
            return
        if row.judged_by and row.judged_by.dimensions:
            own = self._origin.dimension_prompts.setdefault(row.target, {})
            for name, part in row.judged_by.dimensions.items():
                _add_prompt(own.setdefault(name, []), part)
        elif row.judged_by:
            _add_prompt(self._origin.prompts.setdefault(row.target, []), row.judged_by)
        for name, judged in row.judge.items():
            if judged.score is not None:
                _results(target.dimensions, name).add(case, judged.score)

    def _gaps(self, row: Row) -> Gaps:
        return self._origin.gaps.setdefault(row.target, Gaps())


def _add_prompt(prompts: list[str], by: JudgedBy) -> None:
    if (prompt := by.prompt or REPLY) not in prompts:
        insort(prompts, prompt)


def _excused(row: Row) -> bool:
    """Whether an outage, of the target's provider or the embeddings', explains a check's error.

    It never does in an episode under way. The agent may have brought down its environment, or
    made a conversation that the provider refuses.
    """
    if row.status not in UNCOVERED:
        return bool(row.embedded and row.embedded.error)
    return is_outage(row) and not (row.ended_by or took_a_step(row))


def _results(measures: dict[str, Outcomes], name: str) -> Outcomes:
    return measures.get(name) or measures.setdefault(name, Outcomes())


def baseline_of(
    name: str,
    rows: Iterable[Row],
    judge: str | None = None,
    pass_score: int | None = None,
    graded_by: GradedBy | None = None,
) -> Baseline:
    builder = BaselineBuilder(name, judge, pass_score, graded_by)
    for row in rows:
        builder.add(row)
    return builder.baseline
