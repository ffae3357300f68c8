"""The `claims` check: does the answer assert the concepts that the case says are true?"""

import re
from collections.abc import Iterator

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Check, failed, passed, quote
from calibrant.shared.rows import Answer, CheckResult

_DENIAL = re.compile(r"\b(?:no|not|never|without|unknown|unclear|não|nenhuma?|sin)\b|n't", re.I)


class Claims(Check, frozen=True, kw_only=True, tag="claims"):
    """`concepts` gives each concept the terms that name it."""

    concepts: dict[str, tuple[str, ...]]

    def problems(self, case: Case) -> Iterator[str]:
        for concept in case.claims:
            if concept not in self.concepts:
                yield f"the claim '{concept}' has no concept: add it to `concepts`"

    def result_names(self, case: Case) -> tuple[str, ...]:
        return tuple(f"{self.label}.{concept}" for concept in case.claims)

    def results(self, case: Case, answer: Answer) -> dict[str, CheckResult]:
        return {
            f"{self.label}.{concept}": self._result(concept, wanted, answer.output)
            for concept, wanted in case.claims.items()
        }

    def _result(self, concept: str, wanted: bool, text: str) -> CheckResult:
        terms = [term.casefold() for term in self.concepts[concept]]
        for clause in re.finditer(r"[^.\n]+", text):
            if any(t in clause[0].casefold() for t in terms) and not _DENIAL.search(clause[0]):
                return (passed if wanted else failed)(
                    f"asserted: {quote(clause[0])}", clause.span()
                )
        return (failed if wanted else passed)("not asserted")
