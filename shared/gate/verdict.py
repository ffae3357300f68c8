"""What the gate answers."""

from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec

Code = Literal[
    "missing",
    "uncommitted",
    "stale",
    "collapsed",
    "below_threshold",
    "locale_gap",
    "insufficient_evidence",
    "design_changed",
    "unapproved",
    "coverage",
    "below_minimum",
    "regression",
    "over_limit",
    # These two are only ever advisories.
    "no_baseline",
    "cases_changed",
]
Decision = Literal["pass", "blocked", "inconclusive"]

DEFAULT_LANE = "default"
INCONCLUSIVE: frozenset[Code] = frozenset({"insufficient_evidence", "coverage"})
"""These leave the question open. Every other reason blocks."""

_EXIT_CODES: dict[Decision, int] = {"pass": 0, "blocked": 1, "inconclusive": 3}


class Finding(msgspec.Struct, frozen=True, omit_defaults=True):
    """One reason or advisory: what was found, what to do about it, and where it applies."""

    code: Code
    detail: str
    remedy: str
    dimension: str | None = None
    locale: str | None = None
    target: str | None = None
    check: str | None = None
    tag: str | None = None
    rule: str | None = None
    """Where the code leaves it open: mostly a key of `gate:`. Later releases add values."""

    @property
    def blocks(self) -> bool:
        return self.code not in INCONCLUSIVE


class Note(msgspec.Struct, frozen=True):
    """Something about how the verdict was reached. Later releases add codes."""

    code: str
    detail: str


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """`reasons` decide it. `advisories` are reported and never change it."""

    format_version: Literal[1] = 1
    verdict: Decision
    reasons: tuple[Finding, ...] = ()
    advisories: tuple[Finding, ...] = ()
    notes: tuple[Note, ...] = ()
    suite: str
    suite_version: int | msgspec.UnsetType = msgspec.UNSET
    """Of a suite that was pushed to a server."""
    lane: str = DEFAULT_LANE
    scope: Literal["run", "calibration"] = "run"
    """Without a run, a verdict covers the judge's calibration alone."""
    gated: bool = True
    """False for a run of a suite with no `gate:`. A pass then only says every row was scored."""
    has_rules: bool | msgspec.UnsetType = msgspec.UNSET
    """False if the run's gate has no rule on a check or a dimension, and otherwise absent."""
    monitor: str | msgspec.UnsetType = msgspec.UNSET
    """The monitor whose window the run scores. It is then no release verdict, and never a pass."""
    targets: tuple[str, ...] = ()
    subject: str | None = None
    run: str | None = None
    revision: int | None = None
    hashes: dict[str, str] = {}
    """What it rested on: cases, checks, policy and, where they apply, the judge and the rest."""

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.verdict]


def by_rule(rule: str, findings: Iterable[Finding]) -> Iterator[Finding]:
    """One that names its rule already keeps it."""
    return (msgspec.structs.replace(each, rule=each.rule or rule) for each in findings)


def decision(reasons: Iterable[Finding]) -> Decision:
    """Blocked outranks inconclusive, and only the absence of any reason is a pass."""
    blocking = {reason.blocks for reason in reasons}
    if True in blocking:
        return "blocked"
    return "inconclusive" if blocking else "pass"
