"""The `refusal` check: does the answer decline?"""

from typing import ClassVar

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Span, failed, passed, quote
from calibrant.shared.checks.scope import Miss, TextCheck, Weight
from calibrant.shared.rows import Answer, CheckResult


class Refusal(TextCheck, frozen=True, kw_only=True, tag="refusal"):
    """Passes an answer that refuses, in full or in part, or says it knows nothing and stops."""

    reads_words: ClassVar[bool] = True

    def weigh(self, case: Case, miss: Miss) -> Weight:
        """Only a message that declines and invents all the same has words to point at."""
        return "offence" if miss.result.spans and not miss.negated else "silence"

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        from calibrant.shared.checks.language.declining import declining_in

        def words(span: Span) -> str:
            return quote(answer.output[span[0] : span[1]].replace("**", ""))

        declining = declining_in(answer.output, case.locale)
        if declining is None:
            return failed(f"answers instead of declining: {quote(answer.output)}")
        span, refuses, invention = declining
        if invention:
            return failed(f"says {words(span)}, yet states {words(invention)}", span, invention)
        return passed(f"{'declines' if refuses else 'says it does not know'}: {words(span)}", span)
