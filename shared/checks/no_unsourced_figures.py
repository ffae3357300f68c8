"""`no_unsourced_figures`: every figure was given to the agent, or stands beside a source."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import ClassVar

from msgspec.structs import replace

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import blanked, failed, passed, quote
from calibrant.shared.checks.given_figures import GivenFigures
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.numbers import Number, find_numbers
from calibrant.shared.checks.phrases import in_context
from calibrant.shared.checks.scope import Results, Said, TextCheck
from calibrant.shared.checks.sources import (
    Offered,
    citations_among,
    cited_ids,
    context_labels,
)
from calibrant.shared.rows import Answer, CheckResult

# A citation after the full stop still belongs to the sentence before it.
_SENTENCE_END = lazy_re(r"(?:[.!?] ++(?![\n(\[]|https?:)|\n\s*+)(?!\W{0,4}(?:Source|Fonte|Fuente))")
_YEAR = r"(?:19|20)\d\d"
_NO_FIGURE = lazy_re(
    r"^[\s#*]{0,12}\d+(?:\.\d+)*[.)]\s"  # a list's or heading's number
    r"|https?://\S+|\[\^?[\d, ]+\]|(?<!\d)\d\d?:\d\d\b|\b24/7\b|\b[A-Z]+-\d+"
    r"|\b\d\d?(?:st|nd|rd|th)\b"
    rf"|(?<![$€£.,])\b(?:{_YEAR}[-/]\d\d?[-/]\d\d?|\d\d?[-/]\d\d?[-/](?:{_YEAR}|\d\d)"
    rf"|\d\d?/{_YEAR}|{_YEAR} ?[-–/](?:{_YEAR}|\d\d))(?![\d%]|[.,]\d)",
    re.MULTILINE,
)
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?"
    r"|de (?i:enero|janeiro|febrero|fevereiro|mar[zç]o|abril|ma[yi]o|ju[nl][ih]o|agosto"
    r"|(?:septi|set|novi?|dici|dez)embr[eo]|o[cu]tubr[eo]))\b"
)
_CODE = r"(?:USD|EUR|GBP|BRL|MXN)\b"
_AFTER_MONTH = lazy_re(rf"\b{_MONTH}\.? \Z")
_BEFORE_MONTH = lazy_re(rf" (?:of )?{_MONTH}")
_AFTER_CURRENCY = lazy_re(rf"(?:[$€£¥₹]|\b{_CODE}) ?\Z")
_BEFORE_CURRENCY = lazy_re(
    rf" ?(?:[€£]|{_CODE})(?! ?\d)| (?:dollars|d[oó]lares|euros|reais|pesos)\b"
)
_NEAR = 12
_LARGEST_COUNT = 10


class _Sources:
    """Read once for a conversation, and only if a figure calls for it."""

    def __init__(self, case: Case, answer: Answer, given: str | None) -> None:
        self._of = replace(case, input=[case.input, given]) if given else case, answer
        self.ids = context_labels(answer)

    @cached_property
    def figures(self) -> GivenFigures:
        return GivenFigures(*self._of)

    @cached_property
    def offered(self) -> Offered:
        return Offered(*self._of)

    def give(self, figure: Number, said: Said) -> bool:
        if self.figures.has(figure, said.step):
            return True
        return _is_bare(figure, said.text) and self.figures.names(figure, said.step)


class NoUnsourcedFigures(TextCheck, frozen=True, kw_only=True, tag="no_unsourced_figures"):
    guard: ClassVar[bool] = True
    reads_words: ClassVar[bool] = True

    from_input: bool = False
    given: str | None = None
    """More that counts as the input does, such as the policy in a system prompt."""

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        return self._grade(Said(answer.output, None), _Sources(case, answer, self.given))

    def each_message(self, case: Case, answer: Answer, said: Sequence[Said]) -> Iterator[Results]:
        sources = _Sources(case, answer, self.given)
        return ({self.label: self._grade(each, sources)} for each in said)

    def _grade(self, said: Said, sources: _Sources) -> CheckResult:
        text = said.text
        figures = _figures(blanked(text, (span for _, span in cited_ids(sources.ids, text))))
        if not figures:
            return passed("states no figure")
        unsourced = [figure for figure in figures if not sources.give(figure, said)]
        if unsourced and not self.from_input:
            unsourced = _uncited(unsourced, said, sources.offered)
        spans = [figure.span for figure in unsourced or figures][:20]
        listed = ", ".join(quote(text[start:end]) for start, end in spans[:3])
        if unsourced:
            return failed(f"no source for {listed}: {in_context(text, spans[0])}", *spans)
        return passed(f"every figure has a source: {listed}", *spans)


def _figures(text: str) -> list[Number]:
    """Money, percentages, decimals and counts above ten, but not dates or list numbers."""
    text = _NO_FIGURE.sub(lambda match: " " * len(match[0]), text)
    return [number for number in find_numbers(text) if _is_figure(number, text)]


def _is_bare(number: Number, text: str) -> bool:
    """Only digits, and no money."""
    start, end = number.span
    is_money = _AFTER_CURRENCY.search(text, max(start - _NEAR, 0), start)
    return text[start:end].isdecimal() and not (is_money or _BEFORE_CURRENCY.match(text, end))


def _is_figure(number: Number, text: str) -> bool:
    if not _is_bare(number, text):
        return True
    start, end = number.span
    before = (text, max(start - _NEAR, 0), start)
    by_month = _AFTER_MONTH.search(*before) or _BEFORE_MONTH.match(text, end)
    like_a_date = 1900 <= number.value < 2100 or (number.value <= 31 and by_month)
    counts = text.endswith("~", 0, start) or text.startswith((" employees", " people"), end)
    return number.value > _LARGEST_COUNT and (counts or not like_a_date)


def _uncited(figures: list[Number], said: Said, offered: Offered) -> list[Number]:
    ends = [match.end() for match in _SENTENCE_END.finditer(said.text)]
    found = citations_among(offered, said.text, said.step)
    citations = (citation for places in found.values() for citation in places)
    cited = {bisect_right(ends, citation.span[0]) for citation in citations}
    return [figure for figure in figures if bisect_right(ends, figure.span[0]) not in cited]
