"""What `try-judges --json` prints."""

from collections.abc import Collection, Sequence

import msgspec

from calibrant.shared.calibration.assessment import Assessed
from calibrant.shared.calibration.judge_differences import Difference
from calibrant.shared.rows import JudgedBy
from calibrant.shared.scorecard.costs import Bill, Timings
from calibrant.shared.scorecard.model import Cost, Latency
from calibrant.shared.suite.judge import Design


class TriedJudge(msgspec.Struct, frozen=True, kw_only=True):
    model: str
    dimensions: dict[str, Assessed]
    answers: int
    cost: Cost
    latency: Latency | None
    """Of all the calls about one answer."""
    outage: str | None
    """Why it answered no call. It then has no figures, and is compared with no other."""
    runs: tuple[str, ...]


class Tried(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = 1
    design: Design
    judges: dict[str, TriedJudge]
    differences: tuple[Difference, ...]
    unmeasured: dict[str, str]


def spending(answers: Collection[Sequence[JudgedBy]]) -> tuple[Cost, Latency | None]:
    """From the calls about each answer."""
    bill, timings = Bill(), Timings()
    for calls in answers:
        for by in calls:
            bill.add(by, answered=by.error is None)
        took = sum(by.latency_ms or 0 for by in calls)
        timings.add(took, answered=all(by.error is None for by in calls), timed_out=False)
    return bill.cost(), timings.latency()
