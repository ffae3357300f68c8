"""What is kept of a run to compare another with: outcomes and scores by case, and no text."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import msgspec

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.records import read_records
from calibrant.shared.rows import UNANSWERED, Row
from calibrant.shared.scorecard.columns import overall_outcome

_USE_OUT = "Name a folder that `calibrant run --out` wrote."


class Results(msgspec.Struct, frozen=True):
    """A value for each scored row: 1 or 0 for a check, the score for a dimension."""

    cases: list[int] = []
    """Positions in `Baseline.cases`."""
    values: list[int] = []

    def __post_init__(self) -> None:
        if len(self.cases) != len(self.values):
            raise ValueError("`cases` and `values` differ in length")

    def add(self, case: int, value: int) -> None:
        self.cases.append(case)
        self.values.append(value)


class TargetResults(msgspec.Struct, frozen=True):
    overall: Results = msgspec.field(default_factory=Results)
    checks: dict[str, Results] = {}
    dimensions: dict[str, Results] = {}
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


class Baseline(msgspec.Struct, frozen=True, kw_only=True):
    format_version: Literal[1] = 1
    name: str
    judge: str | None = None
    """The fingerprint of the judge that gave the scores, where that is known."""
    pass_score: int | None = None
    cases: list[BaselineCase] = []
    targets: dict[str, TargetResults] = {}

    def __post_init__(self) -> None:
        for target in self.targets.values():
            measures = (target.overall, *target.checks.values(), *target.dimensions.values())
            for positions in (target.unanswered, *(results.cases for results in measures)):
                if positions and not 0 <= min(positions) <= max(positions) < len(self.cases):
                    raise ValueError("a result names a case that is not in `cases`")


class BaselineBuilder:
    """Fills in `baseline` a row at a time. The rows may come in any order."""

    def __init__(self, name: str, judge: str | None = None, pass_score: int | None = None) -> None:
        self.baseline = Baseline(name=name, judge=judge, pass_score=pass_score)
        self._positions: dict[str, int] = {}

    def add(self, row: Row) -> None:
        cases, targets = self.baseline.cases, self.baseline.targets
        case = self._positions.setdefault(row.case, len(cases))
        if case == len(cases):
            cases.append(BaselineCase(row.case, row.case_hash, row.cluster))
        target = targets.get(row.target) or targets.setdefault(row.target, TargetResults())
        if row.checks and (outcome := overall_outcome(row.checks)) != "error":
            target.overall.add(case, int(outcome == "pass"))
        for name, result in row.checks.items():
            if result.outcome != "error":
                _results(target.checks, name).add(case, int(result.outcome == "pass"))
        if row.status in UNANSWERED:
            target.unanswered.append(case)
            return
        for name, judged in row.judge.items():
            if judged.score is not None:
                _results(target.dimensions, name).add(case, judged.score)


def _results(measures: dict[str, Results], name: str) -> Results:
    return measures.get(name) or measures.setdefault(name, Results())


def baseline_of(
    name: str, rows: Iterable[Row], judge: str | None = None, pass_score: int | None = None
) -> Baseline:
    builder = BaselineBuilder(name, judge, pass_score)
    for row in rows:
        builder.add(row)
    return builder.baseline


class _Heading(msgspec.Struct):
    """All that a baseline needs of scorecard.json."""

    format_version: Literal[1] = 1
    pass_score: int | None = None
    hashes: dict[str, str] = {}


def read_baseline(folder: Path) -> Baseline:
    """From an `--out` folder. Only rows.jsonl must be there."""
    path = folder / "rows.jsonl"
    if not path.is_file():
        raise BadInput(Problem("there is no rows.jsonl here", str(folder), remedy=_USE_OUT))
    heading = _read_heading(folder / "scorecard.json")
    # The name goes into scorecards, and so to places where one machine's folders mean nothing.
    name = folder.name if folder.is_absolute() else folder.as_posix()
    baseline = baseline_of(name, _read_rows(path), heading.hashes.get("judge"), heading.pass_score)
    if not baseline.cases:
        raise BadInput(Problem("there are no rows in it", str(path), remedy=_USE_OUT))
    return baseline


def _read_heading(path: Path) -> _Heading:
    if not path.is_file():
        return _Heading()
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Heading)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        remedy = f"{_USE_OUT} If a newer Calibrant wrote it, upgrade."
        raise BadInput(Problem(str(error), str(path), remedy=remedy)) from error


def _read_rows(path: Path) -> Iterator[Row]:
    for line, record in read_records(path):
        try:
            yield msgspec.convert(record, Row)
        except msgspec.ValidationError as error:
            raise BadInput(Problem(str(error), str(path), line, remedy=_USE_OUT)) from error
