"""A comparison, as a type: a scorecard's with its baseline, or what `compare --json` prints."""

from typing import Literal

import msgspec

from calibrant.shared.scorecard.base_model import Cases, ScorecardPart
from calibrant.shared.stats.rates import Interval


class Paired(ScorecardPart, frozen=True, kw_only=True):
    """One measure, before and after, on the `cases` that both sides scored."""

    cases: int
    before: float
    after: float
    difference: float
    """After minus before."""
    interval: Interval | None
    """At 95%. Unknown when all the cases are one cluster."""
    standard_error: float | None
    p_value: float | None
    gained: Cases
    lost: Cases
    """Cases that pass less often than before: the new failures."""
    broken: Cases = Cases()
    """Those of them that fell by more than chance explains."""
    testable: int = 0
    """Cases with enough scored repeats to be found broken."""
    unpaired: int = 0
    """Cases in both runs that only one side scored."""
    discordance: float
    """The mean size of a case's change, up or down."""
    effective_cases: float | None
    """How many independent cases the evidence is worth."""


class PairedMean(ScorecardPart, frozen=True, kw_only=True):
    """One check's mean score, before and after, on the `cases` that have a score on both sides."""

    cases: int
    before: float
    after: float
    difference: float
    """After minus before."""
    interval: Interval | None
    """At 95%. Unknown when all the cases are one cluster."""
    p_value: float | None
    bounds: Interval | None
    """Each one-sided at 95%. The gate decides on these."""
    higher: Cases
    lower: Cases
    """The largest changes come first."""
    unscored: int = 0
    """Rows of either side that have no score."""
    at_worst: float | None
    """The lower bound, had those all gone against the later side."""


class Sides(ScorecardPart, frozen=True, kw_only=True):
    """On how many cases each side scored a measure, whether they pair or not."""

    before: int
    after: int


class TargetComparison(ScorecardPart, frozen=True, kw_only=True):
    """A measure that no case has on both sides is left out."""

    against: str
    """The baseline's target."""
    overall: Paired | None = None
    checks: dict[str, Paired] = {}
    dimensions: dict[str, Paired] = {}
    check_cases: dict[str, Sides] = {}
    dimension_cases: dict[str, Sides] = {}
    means: dict[str, PairedMean] = {}
    """Of the checks that gave scores on both sides."""
    means_left_out: tuple[str, ...] = ()
    """The checks that gave scores on one side only."""
    checks_at_worst: dict[str, Paired] = {}
    """Had unscored rows failed, but for outages, and had the baseline passed what it left out."""
    dimensions_at_worst: dict[str, Paired] = {}
    prompts_differ: bool | msgspec.UnsetType = msgspec.UNSET
    """The judge saw replies on one side and episodes on the other, so no dimension is compared."""
    judged_otherwise: tuple[str, ...] | msgspec.UnsetType = msgspec.UNSET
    """With `separate_calls`: the dimensions that are not compared, as their prompts differ."""


class Comparison(ScorecardPart, frozen=True, kw_only=True):
    """A run against a baseline. Added, removed and changed cases cannot be paired."""

    format_version: Literal[1] = 1
    baseline: str
    candidate: str
    targets: dict[str, TargetComparison] = {}
    unmatched: tuple[str, ...] = ()
    """Targets that the baseline has no counterpart for."""
    added: Cases = Cases()
    removed: Cases = Cases()
    changed: Cases = Cases()
    judge_changed: bool = False
    """The two sides had different judges, so no dimension is compared."""
    named: str | None = None
    """The baseline's name, if it was chosen by one."""
    instead_of: str | None = None
    """The baseline that was asked for, where the lane's own took its place."""
    regraded: bool = False
    """The checks had changed, so the baseline's answers were graded again."""
    checks_differ: bool = False
    """The two sides were graded by different checks, so a change may be theirs."""
    baseline_suite: str | None = None
    baseline_answers_of: str | None = None
    """The run that first got the baseline's answers."""
    baseline_left_out: int = 0
    """How many of its suite's cases the baseline did not run. They count among the `added`."""
