"""Reads the one number that a statement commits to. Whatever else it says must be understood."""

import re
import unicodedata
from fractions import Fraction
from itertools import pairwise

from calibrant.shared.checks.base import quote
from calibrant.shared.checks.explanations import DOUBT, HEDGE, commits, explains, rules_out
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.normalize import comparable, normalized
from calibrant.shared.checks.number_words import changes_value, leads_in, trails
from calibrant.shared.checks.numbers import Number, find_numbers, plain_number
from calibrant.shared.checks.statements import (
    NoSingleAnswer,
    alternatives,
    check_length,
    split_explanation,
)

_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_VAGUE = lazy_re(rf"\b(?:more|less|fewer|higher|lower|not|{'|'.join(_WORDS)})\b", re.IGNORECASE)
_LISTED = lazy_re(r"[,;]\s|\band\b")
_RESTATED = lazy_re(r" \(|[^\W\d]")
_TWO_LETTERS = lazy_re(r"\W*[a-z]{2}\W*")
_FULL_WIDTH = lazy_re("[！-～]")
_UNIT_POWER = lazy_re(r"(?:(?<=[a-z]{2})|(?<=[ /\d][ms]))(?:\^[23]\b|[²³])")
_ARITHMETIC = lazy_re(r"[-+×x*/÷^()\d\s.,$]+")
_RANGE = lazy_re(r"\$?([\d.,]++) ?- ?\$?([\d.,]++)")
_UNKNOWN = lazy_re(
    r"(?<![^\W\d])(?<!['’])(?!(?<=\d )[mgsh]\b|[aAI] \w\w|x ?\$?\d)[^\W\d](?![^\W\d])"
)
_NAME = lazy_re(r"[^\W\d](?:_?\w)?(?:\([^()]*\))?\s*\Z")
_SPELLED_SIGN = lazy_re(
    r"(?:\b(?:minus|negative)|(?:^|(?<=[=≈] )|(?<=^\$))-) (?=\$?\d)", re.IGNORECASE
)


def stated_number(statement: str) -> Number:
    """Units, currency, working and a trailing explanation are allowed; a second answer is not."""
    if (value := plain_number(statement)) is not None:  # As nearly every expected value is.
        return Number(value, (0, len(statement)))
    check_length(statement)
    text = _FULL_WIDTH.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), statement)
    text = _SPELLED_SIGN.sub("-", _UNIT_POWER.sub("", normalized(text)))
    first = next(find_numbers(text), None)
    if first is None:
        return _spelled_number(text)
    if first.span == (0, len(text)):
        return first
    answer, explanation = split_explanation(text, first.span[1])
    if not commits(answer):
        raise NoSingleAnswer("does not commit to a number")
    number = _only_number(_result_of(answer))
    if alters(explanation, number.value) or rules_out(explanation, answer):
        raise NoSingleAnswer(f"goes on with {quote(explanation, 40)}")
    for offered in (alternatives(answer[first.span[1] :]), alternatives(explanation)):
        others = list(find_numbers(offered))
        if not all(map(number.same_as, others)) or (not others and _VAGUE.search(offered)):
            raise NoSingleAnswer("hedges between numbers")
    result = (
        next(find_numbers(explanation.rpartition("=")[2]), None) if "=" in explanation else None
    )
    if result and not result.same_as(number):
        raise NoSingleAnswer("goes on to another result")
    if not explains(explanation, lambda part: _restates(part, number)):
        raise NoSingleAnswer(f"goes on with {quote(explanation, 40)}")
    return number


def distance(stated: Number, expected: Number) -> Fraction:
    """18% answers "how many per cent?" with 18. Any other bare number is a share: 0.5 is 50%."""
    counts_per_cent = expected.value.denominator == 1 and abs(expected.value) != 1
    if stated.percent and not (expected.percent or counts_per_cent):
        return abs(stated.value / 100 - expected.value)
    return stated.distance_to(expected)


def _restates(part: str, number: Number) -> bool:
    """Whether it is the number again, its unit, or arithmetic with no other result."""
    if DOUBT.search(part):
        return False
    if part.lower() in _WORDS:
        return _WORDS.index(part.lower()) == number.value
    if not any(find_numbers(part)):
        return " " not in part and not part[:3].istitle() and trails(part)
    if ends := _RANGE.fullmatch(part):  # The 40-45 of "42 (40-45)" is no subtraction.
        low, high = map(plain_number, ends.groups())
        if low is not None and high is not None and low < high:
            return low - high == number.value
    if _ARITHMETIC.fullmatch(part) and len(list(find_numbers(part))) > 1:
        return True
    try:
        return _only_number(_result_of(part)).same_as(number)
    except NoSingleAnswer:
        return False


def _names_or_works_out(left: str) -> bool:
    """Whether what it equals is the answer: true of x and of 9 + 9, and not of 2x or log x."""
    if _UNKNOWN.search(left):
        name = _NAME.search(left)
        return name is not None and leads_in(left[: name.start()])
    if first := next(find_numbers(left), None):
        return leads_in(left[: first.span[0]]) or "\\" in left
    return not any(map(changes_value, left.split()))


def _result_of(working: str) -> str:
    """The 7 of "3 + 4 = 7". In "x = 3, y = 4" neither is the result."""
    left, *steps = re.split(r"(?<![<>!])[=≈]", working)
    if not steps or HEDGE.search(working) or any(map(_LISTED.search, steps[:-1])):
        return working
    if not _names_or_works_out(left):
        raise NoSingleAnswer("is an equation or a step of working, not a number")
    return steps[-1] if any(find_numbers(steps[-1])) else working


def _only_number(text: str) -> Number:
    numbers = list(find_numbers(text))
    number = numbers[0]
    if not all(map(number.same_as, numbers[1:])):
        raise NoSingleAnswer("gives more than one number")
    edges = [0, *(edge for each in numbers for edge in each.span), len(text)]
    around = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    for place, (before, after) in enumerate(pairwise(around)):
        if not (leads_in(before) or (place and before.rstrip("$€£").endswith(" ("))):
            raise NoSingleAnswer(f"has {quote(before[-40:])} before its number")
        if not trails(after, singular=abs(number.value) <= 1):
            raise NoSingleAnswer(f"has {quote(after, 40)} after its number, and that is no unit")
    rest = "".join(around)
    paired = all(rest.count(left) == rest.count(right) for left, right in ("()", "[]"))
    if not (paired and all(map(_RESTATED.search, around[1:-1]))):
        raise NoSingleAnswer("is an expression, not a number")
    return number


def alters(explanation: str, number: Fraction | None = None) -> bool:
    """Whether it is really more of the value, as in "9 (in millions)" and "6 - sqrt(2)"."""
    words = re.findall(r"[^\W\d]{2,}", explanation.lower())
    if len(words) == 1 and words[0] in _WORDS:  # "6 (six)" only spells it out.
        return _WORDS.index(words[0]) != number
    algebra = _TWO_LETTERS.fullmatch(explanation) and not trails(words[0])
    return bool(algebra) or (len(words) <= 2 and any(map(changes_value, words)))


def _spelled_number(text: str) -> Number:
    word = comparable(text)
    if word not in _WORDS:
        raise NoSingleAnswer("holds no number")
    return Number(Fraction(_WORDS.index(word)), (0, len(text)))


def expected_number(text: str) -> Number | None:
    try:
        return stated_number(text)
    except NoSingleAnswer:
        return None
