"""`contains`: the answer holds a phrase or a number, or each one of a list."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from calibrant.shared.cases import Case
from calibrant.shared.checks.amounts import becomes_a_rate, has_digit, spellings
from calibrant.shared.checks.base import Span, blanked, erred, failed, passed, quote
from calibrant.shared.checks.expected import ExpectsValue, listed
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.legible import Legible, legible, legible_text
from calibrant.shared.checks.numbers import plain_number
from calibrant.shared.checks.phrases import find_phrase, in_context
from calibrant.shared.checks.scope import Results, Said
from calibrant.shared.checks.whole_values import (
    TooManyNumbersError,
    bounded,
    find_value,
    is_whole_phrase,
)
from calibrant.shared.rows import Answer, CheckResult

_ITEM = lazy_re(r"(?m)^[ \t#*>]{0,12}(\d{1,3})[.)]\**[ \t]+\S")


class Contains(ExpectsValue, frozen=True, kw_only=True, tag="contains"):
    match: Literal["all", "any"] = "all"
    ignore_case: bool = True
    whole_words: bool = True

    def wanted(self, case: Case) -> Any:
        wanted = super().wanted(case)
        return wanted if self.scope == "last" else listed(wanted, list[str])

    def applies_to(self, case: Case) -> bool:
        """Many tasks have nothing that must be said, and a pass for those would mean nothing."""
        return super().applies_to(case) and (self.scope == "last" or self.wanted(case) != [])

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        return self._grade(case, answer.output, set())

    def each_message(self, case: Case, answer: Answer, said: Sequence[Said]) -> Iterator[Results]:
        seen: set[str] = set()
        return ({self.label: self._grade(case, each.text, seen)} for each in said)

    def _grade(self, case: Case, text: str, seen: set[str]) -> CheckResult:
        """`seen` are the values that earlier messages had. It gains those of this one."""
        read = legible(text) if self.whole_words else None
        try:
            places = {each: self._place(each, text, read, case) for each in self.wanted_texts(case)}
        except TooManyNumbersError as error:
            return erred(str(error))
        seen.update(wanted for wanted, span in places.items() if span)
        spans = sorted(span for span in places.values() if span)
        missing = [wanted for wanted in places if wanted not in seen]
        if not spans or (missing and self.match == "all"):
            return failed(f"does not contain {', '.join(map(quote, missing))}: {quote(text)}")
        found = ", ".join(quote(wanted) for wanted in places if wanted in seen)
        return passed(f"contains {found}: {in_context(text, spans[0])}", *spans)

    def _place(self, wanted: str, text: str, read: Legible | None, case: Case) -> Span | None:
        if read is None:
            return self._find(wanted, text, case)
        if span := self._find(wanted, read.text, case):
            return read.original(span)
        asks_for_the_spelling = "\\" in wanted or legible_text(wanted) != wanted
        return self._find(wanted, text, case) if asks_for_the_spelling else None

    def _find(self, wanted: str, text: str, case: Case) -> Span | None:
        whole = self.whole_words
        if whole and has_digit(wanted):
            return self._find_amount(wanted, text, case)
        for span in find_phrase(wanted, text, whole_words=whole, ignore_case=self.ignore_case):
            if not whole or is_whole_phrase(text, span):
                return span
        return None

    def _find_amount(self, wanted: str, text: str, case: Case) -> Span | None:
        if (value := plain_number(wanted)) is not None:
            # As words, 5 would be found in -5 and in 1.5, and 1000 would not be found in 1,000.
            text = text if self.scope == "last" else _without_item_numbers(text)
            return find_value(value, text, case.locale, wanted)
        for way in spellings(wanted):
            for span in bounded(find_phrase(way, text, ignore_case=self.ignore_case)):
                if is_whole_phrase(text, span) and not becomes_a_rate(way, text, span[1]):
                    return span
        return None


def _without_item_numbers(text: str) -> str:
    """Most conversations have a numbered list somewhere, and its fourth item does not say 4."""
    items = list(_ITEM.finditer(text))
    return blanked(text, (item.span(1) for item in items)) if len(items) > 1 else text
