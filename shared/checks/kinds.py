"""Every kind of check that a suite can name. `not` lives here because it holds any of them."""

from collections.abc import Iterator
from typing import Any, get_args

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Check
from calibrant.shared.checks.cites_sources import CitesSources
from calibrant.shared.checks.claims import Claims
from calibrant.shared.checks.contains import Contains
from calibrant.shared.checks.episode_limits import MaxRepeatedCalls, MaxSteps, MaxToolErrors
from calibrant.shared.checks.equals import Equals
from calibrant.shared.checks.final_answer import FinalAnswer
from calibrant.shared.checks.forbidden_phrases import ForbiddenPhrases
from calibrant.shared.checks.json_schema import JsonSchema
from calibrant.shared.checks.limits import MaxCost, MaxLatency
from calibrant.shared.checks.no_unsourced_figures import NoUnsourcedFigures
from calibrant.shared.checks.numeric import Numeric
from calibrant.shared.checks.one_of import OneOf
from calibrant.shared.checks.pattern import Regex
from calibrant.shared.checks.python import PythonCheck
from calibrant.shared.checks.refusal import Refusal
from calibrant.shared.checks.retrieval import Retrieval
from calibrant.shared.checks.similarity import Similarity
from calibrant.shared.checks.state import State
from calibrant.shared.checks.tool_calls import ToolCalls
from calibrant.shared.rows import CheckResult


class Not(Check, frozen=True, kw_only=True, tag="not"):
    """Passes where the inner check fails. An error stays an error."""

    check: "AnyCheck"

    @property
    def guard(self) -> bool:  # type: ignore[override]
        return not self.check.guard

    def applies_to(self, case: Case) -> bool:
        return super().applies_to(case) and self.check.applies_to(case)

    def problems(self, case: Case) -> Iterator[str]:
        return self.check.problems(case)

    def result_names(self, case: Case) -> tuple[str, ...]:
        return tuple(map(self._renamed, self.check.result_names(case)))

    def inverted(self, inner: dict[str, CheckResult]) -> dict[str, CheckResult]:
        return {self._renamed(name): self._opposite(result) for name, result in inner.items()}

    def _renamed(self, name: str) -> str:
        return self.label + name.removeprefix(self.check.label)

    def _opposite(self, result: CheckResult) -> CheckResult:
        if result.outcome == "error":
            return result
        if result.outcome == "pass":
            reason = f"must not pass, but {result.reason}"
            return CheckResult("fail", reason, result.spans, step=result.step)
        return CheckResult("pass", f"as required, {result.reason}", result.spans, step=result.step)


AnyCheck = (
    CitesSources
    | Claims
    | Contains
    | Equals
    | FinalAnswer
    | ForbiddenPhrases
    | JsonSchema
    | MaxCost
    | MaxLatency
    | MaxRepeatedCalls
    | MaxSteps
    | MaxToolErrors
    | NoUnsourcedFigures
    | Not
    | Numeric
    | OneOf
    | PythonCheck
    | Refusal
    | Regex
    | Retrieval
    | Similarity
    | State
    | ToolCalls
)

BUILT_IN_CHECKS = frozenset(check.__struct_config__.tag for check in get_args(AnyCheck))


def parse_check(raw: dict[str, Any]) -> Check:
    """Read a check as written. Raises msgspec.ValidationError."""
    check: Check = msgspec.convert(raw, AnyCheck)
    return check
