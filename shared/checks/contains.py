"""`contains`: the answer holds a phrase or a number, or each one of a list."""

from typing import Literal

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Span, failed, passed, quote
from calibrant.shared.checks.expected import ExpectsValue
from calibrant.shared.checks.numbers import find_numbers, plain_number
from calibrant.shared.checks.phrases import find_phrase, in_context
from calibrant.shared.rows import Answer, CheckResult


class Contains(ExpectsValue, frozen=True, kw_only=True, tag="contains"):
    match: Literal["all", "any"] = "all"
    ignore_case: bool = True
    whole_words: bool = True

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        text = answer.output
        places = {wanted: self._find(wanted, text) for wanted in self.wanted_texts(case)}
        spans = sorted(span for span in places.values() if span)
        missing = [wanted for wanted, span in places.items() if not span]
        if not spans or (missing and self.match == "all"):
            return failed(f"does not contain {', '.join(map(quote, missing))}: {quote(text)}")
        found = ", ".join(quote(wanted) for wanted, span in places.items() if span)
        return passed(f"contains {found}: {in_context(text, spans[0])}", *spans)

    def _find(self, wanted: str, text: str) -> Span | None:
        value = plain_number(wanted) if self.whole_words else None
        if value is not None:
            # As words, 5 would be found in -5 and in 1.5, and 1000 would not be found in 1,000.
            return next((n.span for n in find_numbers(text) if n.value == value), None)
        spans = find_phrase(
            wanted, text, whole_words=self.whole_words, ignore_case=self.ignore_case
        )
        return spans[0] if spans else None
