"""`max_latency` and `max_cost`: ceilings on one call. An unknown figure is an error."""

from decimal import Decimal
from typing import Annotated, ClassVar

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Check, erred, failed, passed
from calibrant.shared.rows import Answer, CheckResult
from calibrant.shared.usage import why_unpriced


class MaxLatency(Check, frozen=True, kw_only=True, tag="max_latency"):
    guard: ClassVar[bool] = True

    ms: Annotated[int, msgspec.Meta(ge=1)]

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        if answer.latency_ms is None:
            return erred(
                "the latency is unknown: a recording needs `latency_ms`, "
                "and a call has none if Calibrant was suspended during it"
            )
        if answer.latency_ms > self.ms:
            return failed(f"took {answer.latency_ms} ms, over the limit of {self.ms} ms")
        return passed(f"took {answer.latency_ms} ms, within {self.ms} ms")


class MaxCost(Check, frozen=True, kw_only=True, tag="max_cost"):
    guard: ClassVar[bool] = True

    usd: Decimal

    def __post_init__(self) -> None:
        if not self.usd.is_finite() or self.usd < 0:
            raise ValueError("`usd` is an amount, zero or more")

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        if answer.cost_usd is None:
            why = why_unpriced(answer) or "it needs the target's `price` and reported usage"
            return erred(f"the cost is unknown: {why}")
        if answer.cost_usd > self.usd:
            return failed(f"cost ${answer.cost_usd:f}, over the limit of ${self.usd:f}")
        return passed(f"cost ${answer.cost_usd:f}, within ${self.usd:f}")
