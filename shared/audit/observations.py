"""What was seen on one case, and how like observations on many cases become one finding."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec.structs import replace

from calibrant.shared.audit.model import Finding

Severity = Literal["fault", "unscored", "note"]


class Observation(NamedTuple):
    severity: Severity
    finding: Finding


def merged(observations: Iterable[Observation], severity: Severity) -> tuple[Finding, ...]:
    """One finding for each thing said, with all its cases and the first one's example."""
    alike: dict[str, list[Finding]] = {}
    for observation in observations:
        if observation.severity == severity:
            alike.setdefault(observation.finding.detail, []).append(observation.finding)
    return tuple(
        replace(
            found[0],
            cases=tuple(dict.fromkeys(case for each in found for case in each.cases)),
            controls=tuple(dict.fromkeys(name for each in found for name in each.controls)),
        )
        for found in alike.values()
    )
