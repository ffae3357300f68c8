"""Runs that today's server makes and every released client must read. A feature adds an entry."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Feature:
    """One run of a suite of eight sums, whose target is `agent` and whose check is `contains`."""

    status: int
    """What `calibrant run` exits with."""
    shows: Callable
    """Given the run's `rows`, `scorecard` and `verdict` as JSON, whether it used the feature."""
    suite: dict = field(default_factory=dict)
    """Sections of suite.yaml."""
    before: tuple[str, ...] = ()
    """Today's commands, which are run first in the suite's folder while the agent is right."""
    faults: dict = field(default_factory=dict)
    """The cases, by number, in which the agent is then `wrong` or its provider is `failing`."""
    options: str = ""
    """For the released `calibrant run --server`."""


def _rule(**keys):
    return {"checks": {"contains": keys}}


def _codes(findings):
    return [finding["code"] for finding in findings]


FEATURES = {
    "repeats": Feature(
        suite={"repeats": 2, "gate": _rule(min_rate=1)},
        faults={"wrong": [2], "failing": [3]},
        status=1,
        shows=lambda run: run["scorecard"]["targets"]["agent"]["overall"]["trials"],
    ),
}
