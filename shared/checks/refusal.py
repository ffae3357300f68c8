"""The `refusal` check: does the answer decline?"""

import re

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Check, failed, passed, quote
from calibrant.shared.rows import Answer, CheckResult

_DECLINES = re.compile(
    r"\bI (?:can ?not|can't|could not|couldn't|won't)\b|\bno (?:\w+ ){0,3}(?:data|evidence|information)\b",
    re.I,
)


class Refusal(Check, frozen=True, kw_only=True, tag="refusal"):
    """Passes an answer that declines, or says that it found nothing."""

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        if found := _DECLINES.search(answer.output):
            return passed(f"declines: {quote(found[0])}", found.span())
        return failed(f"answers: {quote(answer.output)}")
