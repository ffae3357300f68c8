"""The `gate:` of a suite: what a release must show."""

import re
from decimal import Decimal

from calibrant.shared.rows import Count
from calibrant.shared.suite.section import Positive, Section, Share


class Minimum(Section, frozen=True, kw_only=True):
    min_rate: Share


class Reliability(Section, frozen=True, kw_only=True):
    """pass^k: the chance that `k` tries at a case all pass must be `rate` or more."""

    k: Positive
    rate: Share


class Rule(Section, frozen=True, kw_only=True):
    """What one check or judge dimension must reach."""

    min_rate: Share | None = None
    locales: dict[str, Minimum] = {}
    tags: dict[str, Minimum] = {}
    max_drop: Share | None = None
    max_new_failures: Count | None = None
    max_broken_cases: Count | None = None
    min_reliability: Reliability | None = None

    @property
    def needs_baseline(self) -> bool:
        return (self.max_drop, self.max_new_failures, self.max_broken_cases) != (None, None, None)


class Lane(Section, frozen=True, kw_only=True):
    """A lane changes scope only: it has no say over a threshold or the bins."""

    require: tuple[str, ...] = ()
    approval: bool = False
    baseline: str | None = None
    """The named baseline that every run in the lane is compared with."""

    def __post_init__(self) -> None:
        if self.baseline is not None:
            check_baseline_name(self.baseline)


class Gate(Section, frozen=True, kw_only=True):
    """Every rule and ceiling holds for each of `targets`, or else for each target that ran."""

    targets: tuple[str, ...] = ()
    min_coverage: Share = 1.0
    min_paired: Share = 0.9
    checks: dict[str, Rule] = {}
    dimensions: dict[str, Rule] = {}
    max_p95_latency_ms: Positive | None = None
    max_cost_usd: Decimal | None = None
    max_timeouts: Count | None = None
    max_crashes: Count | None = None
    lanes: dict[str, Lane] = {}

    def __post_init__(self) -> None:
        ceiling = self.max_cost_usd
        if ceiling is not None and not (ceiling.is_finite() and ceiling >= 0):
            raise ValueError(f"`max_cost_usd` must be zero or more, not {ceiling}")


def check_baseline_name(name: str) -> None:
    """It goes into URLs and commands, where `latest` already means a run."""
    if name == "latest" or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise ValueError(
            f"{name[:100]!r} cannot name a baseline: use up to 100 letters, digits, dots, dashes "
            "and underscores, starting with a letter or a digit, and not `latest`"
        )
