"""`no_unsourced_figures`: every figure is in the case's input or stands beside a source."""

import re
from bisect import bisect_right
from typing import ClassVar

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import failed, passed, quote
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.legible import legible_text
from calibrant.shared.checks.numbers import Number, find_numbers
from calibrant.shared.checks.phrases import in_context
from calibrant.shared.checks.scope import TextCheck
from calibrant.shared.checks.sources import find_citations, input_texts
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


class NoUnsourcedFigures(TextCheck, frozen=True, kw_only=True, tag="no_unsourced_figures"):
    guard: ClassVar[bool] = True
    reads_words: ClassVar[bool] = True

    from_input: bool = False

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        text = answer.output
        figures = _figures(text)
        if not figures:
            return passed("states no figure")
        parts = map(legible_text, input_texts(case.input))
        given = [number for part in parts for number in find_numbers(part)]
        unsourced = [f for f in figures if not any(_rounds_to(number, f) for number in given)]
        if unsourced and not self.from_input:
            unsourced = _uncited(unsourced, text, case)
        spans = [figure.span for figure in unsourced or figures][:20]
        listed = ", ".join(quote(text[start:end]) for start, end in spans[:3])
        if unsourced:
            return failed(f"no source for {listed}: {in_context(text, spans[0])}", *spans)
        return passed(f"every figure has a source: {listed}", *spans)


def _figures(text: str) -> list[Number]:
    """Money, percentages, decimals and counts above ten, but not dates or list numbers."""
    text = _NO_FIGURE.sub(lambda match: " " * len(match[0]), text)
    return [number for number in find_numbers(text) if _is_figure(number, text)]


def _is_figure(number: Number, text: str) -> bool:
    start, end = number.span
    before = (text, max(start - _NEAR, 0), start)
    is_money = _AFTER_CURRENCY.search(*before) or _BEFORE_CURRENCY.match(text, end)
    if is_money or not text[start:end].isdecimal():
        return True
    by_month = _AFTER_MONTH.search(*before) or _BEFORE_MONTH.match(text, end)
    like_a_date = 1900 <= number.value < 2100 or (number.value <= 31 and by_month)
    counts = text.endswith("~", 0, start) or text.startswith((" employees", " people"), end)
    return number.value > _LARGEST_COUNT and (counts or not like_a_date)


def _rounds_to(given: Number, figure: Number) -> bool:
    size = abs(given.value)
    return figure.same_as(given) or abs(size - abs(figure.value)) <= figure.step / 2


def _uncited(figures: list[Number], text: str, case: Case) -> list[Number]:
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    citations = (c for places in find_citations(text, case).values() for c in places)
    cited = {bisect_right(ends, citation.span[0]) for citation in citations}
    return [figure for figure in figures if bisect_right(ends, figure.span[0]) not in cited]
