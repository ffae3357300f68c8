"""`forbidden_phrases`: none of these may appear as whole words."""

import re
from typing import ClassVar

from calibrant.shared.cases import Case
from calibrant.shared.checks.amounts import spellings
from calibrant.shared.checks.base import Span, erred, failed, passed, quote
from calibrant.shared.checks.legible import Legible, legible
from calibrant.shared.checks.numbers import plain_number
from calibrant.shared.checks.phrases import find_phrase, in_context
from calibrant.shared.checks.scope import TextCheck
from calibrant.shared.checks.whole_values import TooManyNumbersError, find_value
from calibrant.shared.rows import Answer, CheckResult

_HYPHEN = re.compile(r"(?<=\w)[-‐‑–](?=\w)")


class ForbiddenPhrases(TextCheck, frozen=True, kw_only=True, tag="forbidden_phrases"):
    guard: ClassVar[bool] = True

    phrases: tuple[str | int, ...]

    def __post_init__(self) -> None:
        if not self.phrases or not all(str(phrase).strip() for phrase in self.phrases):
            raise ValueError("`phrases` needs at least one phrase, and none may be blank")

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        text = answer.output
        readings = [
            Legible(text, [], []),
            *filter(None, (legible(text), legible(text, through_markup=True))),
        ]
        found: dict[str, Span] = {}
        doubt = ""
        for phrase in map(str, self.phrases):
            try:
                if span := _place(phrase, readings, case):
                    found[phrase] = span
            except TooManyNumbersError as error:
                doubt = str(error)
        if not found:
            return erred(doubt) if doubt else passed("no forbidden phrase appears")
        spans = sorted(found.values())
        return failed(f"says {', '.join(map(quote, found))}: {in_context(text, spans[0])}", *spans)


def _place(phrase: str, readings: list[Legible], case: Case) -> Span | None:
    """A phrase appears if it does in any way of reading the answer."""
    value = plain_number(phrase)
    ways = dict.fromkeys([*spellings(phrase), *spellings(_HYPHEN.sub(" ", phrase))])
    for read in readings:
        for way in ways:
            if spans := find_phrase(way, read.text):
                return read.original(spans[0])
        if value is not None and (span := find_value(value, read.text, case.locale)):
            return read.original(span)
    return None
