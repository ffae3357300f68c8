"""Whether a word or a number stands in a text as itself, or is only a piece of something else."""

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import TypeVar

from calibrant.shared.checks.amounts import keeps_decimals
from calibrant.shared.checks.base import Span
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.numbers import find_numbers

_T = TypeVar("_T")
_NEAR = 40
_MOST_NUMBERS = 20_000
# Not `\b`, which sees no edge at the underscore of emphasis or beside a Chinese character.
_ALNUM = "0-9A-Za-zÀ-ÖØ-öø-ɏЀ-ӿ"
_START, _END = f"(?<![{_ALNUM}])", f"(?![{_ALNUM}])"
_SCALE = (
    r"(?i:hundred|thousand|dozen|lakh|crore|mil|mill[oó]n|millones|milh[aã]o|milh[oõ]es"
    r"|[mb]ilh?[oõ]es|bilh[aã]o|(?:[mb]|tr)illi(?:on|ard)(?:s|en|es?)?|mio|mrd|bn|mln|тыс|млн|млрд)"
)
# C++, F#, A-, can't, Node.js, user_id, x^2 and what is struck out.
_WORD_GOES_ON = lazy_re(
    rf"[*`]*+\+\+|[+#♯♭]{_END}|(?<={_START}[A-Z])['’][A-Z][a-z]"
    rf"|(?:(?<={_START}[A-Z])|(?<={_START}AB))[-−](?![->]){_END}"
    rf"|(?<=[nN])['’][tT]{_END}|(?<=\w)(?:\.[a-z\d]|_[A-Za-z\d]|\^(?!\[))|~~"
)
_WORD_BEGAN = lazy_re(rf"(?:{_START}(?i:non|un|anti)[-‐‑]|[A-Za-z\d]_)\Z")
_NUMBER_GOES_ON = lazy_re(
    rf"[⁰¹²³⁴-⁹⁻]|\^(?!\[|\{{?\\circ)|\*\*\d|[:_]\d|[ijxyn]{_END}|[A-Za-z]{{1,3}}\d|~~"
    rf"|[*_]*+ ?(?:[π√‰十百千万萬亿億兆만억](?![米克瓦])|\\(?:pi|sqrt|[dt]?frac)|pi{_END})"
    rf"|[*_]*+[ -]{_SCALE}{_END}"
    r"|[*_`]++(?:\.\d|,\d{3})|\.[*_`]++\d|[*_]*+ ?[kKM] ?[€£]"
)
_SCALE_OF_MONEY = lazy_re(rf"[*_]*+\s?(?:[kKMBT]|MM|[Mm]n){_END}(?![-'’]\w)")
_PRICE = lazy_re(r"[$€£¥₹][ *_]*+[\d.,]++\Z")
_STAR = lazy_re(rf"(?:\\\*|\*(?:\*\*)?(?!\*)){_END}")
_IN_ITALICS = lazy_re(r"(?<![\w*\\])\*(?:\*\*)?(?![\s*])(?>(?:[^*\n]|\*\*)*)\Z")
_NUMBER_BEGAN = lazy_re(
    rf"(?:\d:|\d\.[*_`]+|[A-Za-z\d]_\{{?|\d\*\*|\^[{{(]?-?|[√∛±] ?\(?|{_START}"
    r"(?:sqrt|ln|log|sin|cos|tan|exp) ?[{(]?|[A-Z]-|frac\{-?|\}\{)\Z"
)
# "Al menos 9" is at least nine, and the minus of "10 minus 9" is no sign.
_MINUS = lazy_re(
    rf"(?:(?<![{_ALNUM})%年月日至])[-‐‑‒−﹣－]|[负負]|(?<![\d)] )(?<!\b[Aa][lou] )(?<!lo )"
    rf"{_START}(?i:minus|negative|menos|moins|минус) )[$€£¥*]{{0,3}}\Z"
)
_CLEAR_END = lazy_re(r"[.,;:!?]\s|[.!?]?\Z|(?<!\d)\s")
_CHAIN = lazy_re(r"\d++(?>(?:[-‐‑/]\d++){2,})|\b(?:19|20)\d\d[-‐‑/](?:0\d|1[0-2])\b")
_DATE = lazy_re(r"(\d{4})(?:\D\d\d?){1,2}|(?:\d\d?\D){2}(\d{4})")
_PAIR = lazy_re(r"([1-9]\d*),([1-9]\d?|[1-9]\d{3,})")
_MONEY = lazy_re(r"[$€£¥₹] ?\Z")
_UNIT = lazy_re(r" ?(?:[%€£$°]|(?:[kcm]?[mglL]|h|s|EUR|USD|[Ee]uros?|reais)\b)")
_DECIMAL_COMMA = frozenset(
    {"cs", "da", "de", "es", "fi", "fr", "id", "it", "nb", "nl", "pl", "pt", "ru", "sv", "tr", "uk"}
)


class TooManyNumbersError(Exception):
    """Reading each one would hold up every other answer, and none can be skipped safely."""


def bounded(numbers: Iterable[_T]) -> Iterator[_T]:
    for count, number in enumerate(numbers):
        if count == _MOST_NUMBERS:
            raise TooManyNumbersError(
                f"the answer has more than {_MOST_NUMBERS:,} numbers, which is too many to search"
            )
        yield number


def is_whole_phrase(text: str, span: Span) -> bool:
    """C is not all of C++, nor is `5 km` all of `-1.5 km`."""
    start, end = span
    if text[start].isalpha() and text[start - 1 : start] in " \n" and _CLEAR_END.match(text, end):
        return True  # As nearly every word is, and the rest costs as much as finding it did.
    if _WORD_GOES_ON.match(text, end) or _is_starred(text, start, end):
        return False
    if text.endswith(("-", "‐", "‑", "_"), 0, start) and _before(_WORD_BEGAN, text, start):
        return False
    if text[start - 1 : start] == "°" or (text[start] == "." and text[start - 1 : start].isalnum()):
        return False
    if text[end - 1] in "+#" and text.startswith(text[end - 1], end):
        return False
    first, last = text[start : start + 2].lstrip("$€£¥₹")[:1].isdecimal(), text[end - 1].isdecimal()
    if (first and _is_continued(text, start)) or (last and _goes_on(text, end)):
        return False
    if not (first or last):
        return True
    offset = max(start - _NEAR, 0)
    near = (number.span for number in find_numbers(text[offset : end + _NEAR]))
    cuts = start - offset, end - offset
    return not any(low < cut < high for low, high in near for cut in cuts)


def find_value(
    value: Fraction, text: str, locale: str | None = None, written: str = ""
) -> Span | None:
    """The first place where the number stands, and not as a piece of a date, a power or a code."""
    for found, (start, end) in _readings(text, locale):
        if abs(found.numerator) != abs(value.numerator):
            continue
        if (-found if _before(_MINUS, text, start) else found) != value:
            continue
        is_piece = _before(_NUMBER_BEGAN, text, start) or _goes_on(text, end)
        if is_piece or _is_in_a_chain(text, start, end):
            continue
        if keeps_decimals(written, text[start:end]):
            return start, end
    return None


def _readings(text: str, locale: str | None) -> Iterator[tuple[Fraction, Span]]:
    """`11,12` is also a list of two, unless a unit or the locale makes it a decimal."""
    for number in bounded(find_numbers(text)):
        yield number.value, number.span
        start, end = number.span
        if (pair := _PAIR.fullmatch(text, start, end)) and not (
            (locale or "")[:2].lower() in _DECIMAL_COMMA
            or _before(_MONEY, text, start)
            or _UNIT.match(text, end)
        ):
            yield from ((Fraction(int(pair[part])), pair.span(part)) for part in (1, 2))


def _is_in_a_chain(text: str, start: int, end: int) -> bool:
    """Of a date, only the year means by itself what it means there."""
    for chain in _CHAIN.finditer(text, max(start - _NEAR, 0), end + _NEAR):
        if chain.start() <= start and end <= chain.end():
            date = _DATE.fullmatch(text, *chain.span())
            return not (date and (start, end) in (date.span(1), date.span(2)))
    return False


def _goes_on(text: str, end: int) -> bool:
    if _NUMBER_GOES_ON.match(text, end):
        return True
    return bool(_SCALE_OF_MONEY.match(text, end)) and _before(_PRICE, text, end)


def _is_starred(text: str, start: int, end: int) -> bool:
    """A* is a grade or an algorithm, unless the star ends emphasis."""
    if end - start > 1 or not text[start].isalpha() or not _STAR.match(text, end):
        return False
    return not _IN_ITALICS.search(text, max(start - 400, 0), end)


def _is_continued(text: str, start: int) -> bool:
    after_a_point = start > 1 and text[start - 1] == "." and text[start - 2].isdecimal()
    return after_a_point or _before(_MINUS, text, start) or _before(_NUMBER_BEGAN, text, start)


def _before(pattern: re.Pattern[str], text: str, at: int) -> bool:
    return bool(pattern.search(text, max(at - 16, 0), at))
