"""Reads the one number that a statement commits to."""

import re
from fractions import Fraction

from calibrant.shared.checks.numbers import Number, find_numbers, plain_number
from calibrant.shared.checks.statements import (
    DENIAL,
    HEDGE,
    alternatives,
    comparable,
    split_explanation,
    undressed,
)

_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_BOUND = re.compile(
    r"\b(?:(?:more|less|fewer|greater) than|at (?:least|most)|up to|over|under|above|below)\b"
    r"[\s$€£]*$|(?<![-=])[<>≤≥]=?[\s$€£]*$",
    re.IGNORECASE,
)
_VAGUE = re.compile(rf"\b(?:more|less|fewer|higher|lower|not|{'|'.join(_WORDS)})\b", re.IGNORECASE)
_LISTED = re.compile(r"[,;]\s|\band\b")
# In a text whose numbers have each been replaced by \0.
_ARITHMETIC = re.compile(
    r"[+×÷*^√π±]|\\[a-z]|\bsqrt|\0[xyn²³]\b|\0\s?[-−/]\s?[xyn]\b|\b[xyn]\s?[-−/]\s?\0"
    r"|\0\s?(?:[-−–x/:·]|times|plus|(?:multiplied |divided )?by|of)\s?[$€£]?\0"
)
_UNIT_POWER = re.compile(r"(?<=[a-z])\^[23]\b")
_SPELLED_SIGN = re.compile(
    r"(?:\b(?:minus|negative)|(?:^|(?<=[=≈] ))[-−]) (?=\$?\d)", re.IGNORECASE
)


class NoSingleAnswer(ValueError):
    """The statement commits to no one answer. The message completes "the answer …"."""


def stated_number(statement: str) -> Number:
    """Units, currency, working and a trailing explanation are allowed; a second answer is not."""
    if (value := plain_number(statement)) is not None:  # As nearly every expected value is.
        return Number(value, (0, len(statement)))
    text = _SPELLED_SIGN.sub("-", _UNIT_POWER.sub("", undressed(statement)))
    first = next(find_numbers(text), None)
    if first is None:
        return _spelled_number(text)
    if first.span == (0, len(text)):
        return first
    answer, explanation = split_explanation(text, first.span[1])
    if DENIAL.search(text, 0, first.span[0]):
        raise NoSingleAnswer("does not commit to a number")
    number = _only_number(_result_of(answer))
    for offered in (alternatives(answer[first.span[1] :]), alternatives(explanation)):
        others = list(find_numbers(offered))
        if not all(map(number.same_as, others)) or (not others and _VAGUE.search(offered)):
            raise NoSingleAnswer("hedges between numbers")
    return number


def _result_of(working: str) -> str:
    """The 7 of "3 + 4 = 7". In "x = 3, y = 4" neither is the result."""
    _, *steps = re.split(r"(?<![<>!])[=≈]", working)
    if not steps or HEDGE.search(working) or any(map(_LISTED.search, steps[:-1])):
        return working
    return steps[-1] if any(find_numbers(steps[-1])) else working


def _only_number(text: str) -> Number:
    numbers = list(find_numbers(text))
    number = numbers[0]
    if not all(map(number.same_as, numbers[1:])):
        raise NoSingleAnswer("gives more than one number")
    edges = [0, *(edge for each in numbers for edge in each.span), len(text)]
    around = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    if _BOUND.search(around[0]):
        raise NoSingleAnswer("does not commit to a number")
    if _ARITHMETIC.search("\0".join(around)):
        raise NoSingleAnswer("is an expression, not a number")
    return number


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
