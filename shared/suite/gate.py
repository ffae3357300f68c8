"""The `gate:` of a suite: what a release must show."""

from decimal import Decimal

from calibrant.shared.rows import Count
from calibrant.shared.suite.section import Positive, Section, Share


class Minimum(Section, frozen=True, kw_only=True):
    min_rate: Share


class Rule(Section, frozen=True, kw_only=True):
    """What one check or judge dimension must reach."""

    min_rate: Share | None = None
    locales: dict[str, Minimum] = {}
    tags: dict[str, Minimum] = {}
    max_drop: Share | None = None
    max_new_failures: Count | None = None


class Lane(Section, frozen=True, kw_only=True):
    """A lane changes scope only: it has no say over a threshold or the bins."""

    require: tuple[str, ...] = ()
    approval: bool = False


class Gate(Section, frozen=True, kw_only=True):
    """Every rule and ceiling holds for each of `targets`, or else for each target that ran."""

    targets: tuple[str, ...] = ()
    min_coverage: Share = 1.0
    checks: dict[str, Rule] = {}
    dimensions: dict[str, Rule] = {}
    max_p95_latency_ms: Positive | None = None
    max_cost_usd: Decimal | None = None
    max_timeouts: Count | None = None
    lanes: dict[str, Lane] = {}

    def __post_init__(self) -> None:
        ceiling = self.max_cost_usd
        if ceiling is not None and not (ceiling.is_finite() and ceiling >= 0):
            raise ValueError(f"`max_cost_usd` must be zero or more, not {ceiling}")
