"""`forbidden_phrases`: none of these may appear as whole words."""

from typing import ClassVar

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Check, failed, passed, quote
from calibrant.shared.checks.phrases import find_phrase, in_context
from calibrant.shared.rows import Answer, CheckResult


class ForbiddenPhrases(Check, frozen=True, kw_only=True, tag="forbidden_phrases"):
    guard: ClassVar[bool] = True

    phrases: tuple[str | int, ...]

    def __post_init__(self) -> None:
        if not self.phrases or not all(str(phrase).strip() for phrase in self.phrases):
            raise ValueError("`phrases` needs at least one phrase, and none may be blank")

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        text = answer.output
        found = {p: spans for p in map(str, self.phrases) if (spans := find_phrase(p, text))}
        if not found:
            return passed("no forbidden phrase appears")
        spans = sorted(spans[0] for spans in found.values())
        return failed(f"says {', '.join(map(quote, found))}: {in_context(text, spans[0])}", *spans)
