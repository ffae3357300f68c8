"""Which rows stand behind a figure. Every link and filter of a report is a `Selection`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Literal, Protocol, Self, TypeVar
from urllib.parse import urlencode

import msgspec

from calibrant.shared.episodes import counts_of
from calibrant.shared.report.wording import faults
from calibrant.shared.rows import NO_FAULTS, UNANSWERED, UNCOVERED, Outcome, Row, faults_of
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.columns import overall_outcome
from calibrant.shared.scorecard.comparison import Change
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.suite.gate import Gate

T = TypeVar("T", covariant=True)
Result = Literal["", "pass", "fail", "error", "lost", "gained", "lower", "higher", "flaky"]

OVERALL = ""
"""Of a figure: all the checks together. In a selection, no measure means any."""
CHECKS = "checks"
"""How a selection names all the checks together."""
TOOL_ERRORS = "tool_errors"
SLOW, UNTIMED, UNPRICED = "slow", "untimed", "unpriced"
"""What a gate's ceilings may hold against a row."""


class Measured(Protocol[T]):
    @property
    def overall(self) -> T | None: ...
    @property
    def checks(self) -> Mapping[str, T]: ...
    @property
    def dimensions(self) -> Mapping[str, T]: ...


def check(name: str) -> str:
    """The measure that a check gives. A check and a dimension may have the same name."""
    return f"check:{name}"


def dimension(name: str) -> str:
    return f"judge:{name}"


def parts(measure: str) -> tuple[str, str]:
    """Its kind and its name."""
    kind, _, name = measure.partition(":")
    return kind, name


def measured(of: Measured[T], measure: str) -> T | None:
    """What a target, a slice or a comparison holds for the measure."""
    kind, name = parts(measure)
    return (of.checks if kind == "check" else of.dimensions).get(name) if measure else of.overall


def measure_of(change: Change) -> str:
    if change.kind == "overall":
        return OVERALL
    return check(change.name) if change.kind == "check" else dimension(change.name)


def query_of(**fields: object) -> str:
    """For an address, of the fields that are set."""
    return urlencode({name: value for name, value in fields.items() if value})


def troubles(row: Row) -> Iterator[str]:
    """The kinds of fault that its attempts had, what cut it short, and whether a tool erred."""
    if faults_of(row) is not NO_FAULTS:
        yield from faults(row)
    if row.ended_by:
        yield row.ended_by
    if (counts := counts_of(row)) and counts.tool_errors:
        yield TOOL_ERRORS


class Selection(msgspec.Struct, frozen=True, kw_only=True):
    """The rows that meet every field that is set. `result` is that of `measure`."""

    target: str = ""
    measure: str = OVERALL
    result: Result = ""
    status: str = ""
    """A row's own, or one of its `troubles`."""
    tag: str = ""
    locale: str = ""
    text: str = ""

    def having(self, result: Result) -> "Selection":
        """The rows that a figure counts. Those of the overall rate owe nothing to the judge."""
        return msgspec.structs.replace(self, measure=self.measure or CHECKS, result=result)

    @property
    def query(self) -> str:
        return query_of(**msgspec.structs.asdict(self))

    @property
    def facets(self) -> set[str]:
        """What `Facets.of` must give for a row. The static report's script builds the same."""
        fields = ("target", "status", "tag", "locale")
        wanted = {f"{field}={value}" for field in fields if (value := getattr(self, field))}
        return wanted | (
            {f"{self.measure}={self.result}"} if self.measure or self.result else set()
        )


def family(name: str) -> str:
    """The measure of all of a check's several results, as `claims` has `claims.NAME`."""
    return check(f"{name}.*")


@lru_cache(maxsize=4096)
def result_facets(measure: str, result: str) -> frozenset[str]:
    """What finds a row that has this result. To pass on one measure is not to pass."""
    kind, name = parts(measure)
    dots = (at for at, letter in enumerate(name) if letter == "." and kind == "check")
    measures = (measure or CHECKS, *(family(name[:at]) for at in dots))
    facets = {f"{each}={found}" for each in measures for found in ("", result)}
    return frozenset(facets if result == "pass" else {*facets, f"={result}"})


@lru_cache(maxsize=4096)
def _facets(
    target: str,
    statuses: tuple[str, ...],
    tags: tuple[str, ...],
    locale: str | None,
    results: tuple[tuple[str, Outcome], ...],
) -> frozenset[str]:
    """Most rows of a run are alike in all of these."""
    facets = {f"target={target}", *(f"status={status}" for status in statuses)}
    facets.update(f"tag={tag}" for tag in tags)
    if locale:
        facets.add(f"locale={locale}")
    for measure, result in results:
        facets |= result_facets(measure, result)
    if results and not ("=fail" in facets or "=error" in facets):
        facets.add("=pass")
    return frozenset(facets)


class Facets:
    """Everything that a row can be selected by."""

    def __init__(self, pass_score: int | None) -> None:
        self._pass_score = pass_score
        self._dimensions: tuple[str, ...] = ()
        self._gate: Gate | None = None
        self.notable: dict[tuple[str, str], set[str]] = defaultdict(set)
        """By case and target: its flips and flakiness, which a caller copies from the index."""

    @classmethod
    def of_run(cls, run: Run, snapshot: Snapshot) -> Self:
        judge = snapshot.suite.judge
        facets = cls(judge.agreement.pass_mark if judge else None)
        facets._dimensions = tuple(judge.dimensions) if judge and run.plan.judge else ()
        facets._gate = snapshot.suite.gate
        return facets

    def of(self, row: Row) -> frozenset[str]:
        statuses = (row.status, *troubles(row), *self._against_ceilings(row))
        results = [(check(name), result.outcome) for name, result in row.checks.items()]
        if row.checks:
            results.append((OVERALL, overall_outcome(row.checks)))
        for name in self._dimensions or row.judge:
            results.append((dimension(name), self.judged(row, name)))
        facets = _facets(row.target, statuses, row.tags, row.locale, tuple(results))
        for change in self.notable.get((row.case, row.target), ()):
            measure, _, way = change.rpartition("=")
            facets |= result_facets(measure, way)
        return facets

    def _against_ceilings(self, row: Row) -> Iterator[str]:
        if self._gate is None or row.status in UNCOVERED:
            return
        if (most := self._gate.max_p95_latency_ms) is not None:
            if row.latency_ms is None:
                yield UNTIMED
            elif row.latency_ms > most:
                yield SLOW
        if self._gate.max_cost_usd is not None and row.cost_usd is None:
            yield UNPRICED

    def judged(self, row: Row, name: str) -> Outcome:
        score = row.judge[name].score if name in row.judge else None
        if row.status in UNANSWERED:
            return "fail"
        if score is None or self._pass_score is None:
            return "error"
        return "pass" if score >= self._pass_score else "fail"
