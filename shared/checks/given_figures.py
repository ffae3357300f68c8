"""The numbers that an agent was given: in the input, in contexts, by tools and by the user."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from calibrant.shared.cases import Case
from calibrant.shared.checks.evidence import Written, is_known, traffic
from calibrant.shared.checks.legible import legible_text
from calibrant.shared.checks.numbers import Number, find_numbers
from calibrant.shared.checks.sources import input_texts
from calibrant.shared.checks.told_numbers import Found, answers, numbers_in
from calibrant.shared.rows import Answer

_OF_THE_SEARCH = ("id", "score")
"""Fields of a context that say nothing of its subject."""
_FIRST, _ZERO = itemgetter(0), Fraction(0)


class _Given(NamedTuple):
    number: Number
    step: int
    """How many steps the agent had taken when it was given."""
    is_name: bool = False


class GivenFigures:
    def __init__(self, case: Case, answer: Answer) -> None:
        sized: list[tuple[float, Number, int]] = []
        self._names: dict[Fraction, int] = {}
        for number, step, is_name in _given(case, answer):
            if is_name:
                self._names.setdefault(number.value, step)
            else:
                sized.append((_size(number.value), number, step))
        self._given = sorted(sized, key=_FIRST)
        self._sizes = list(map(_FIRST, self._given))

    def names(self, figure: Number, step: int | None) -> bool:
        """Whether it was given as an id or a code, which is no source for an amount."""
        return is_known(self._names.get(figure.value), step)

    def has(self, figure: Number, step: int | None) -> bool:
        """Perhaps rounded, or as a share where the figure is a percentage."""
        if any(
            given.value == figure.value for given in self._between(figure.value, figure.value, step)
        ):
            return True
        size, slack = abs(figure.value), figure.step / 2
        near = self._between(max(size - slack, _ZERO), size + slack, step)
        if any(abs(abs(given.value) - size) <= slack for given in near):
            return True
        converted = size / 100 if figure.percent else size * 100
        return any(map(figure.same_as, self._between(converted, converted, step)))

    def _between(self, low: Fraction, high: Fraction, step: int | None) -> Iterator[Number]:
        places = range(bisect_left(self._sizes, _size(low)), bisect_right(self._sizes, _size(high)))
        found = map(self._given.__getitem__, places)
        return (number for _, number, since in found if is_known(since, step))


def _given(case: Case, answer: Answer) -> Iterator[_Given]:
    contexts = [_of_its_subject(each) for each in answer.contexts or ()]
    for text in map(legible_text, chain(input_texts(case.input), input_texts(contexts))):
        yield from (_Given(number, 0) for number in find_numbers(text))
    written: dict[str | None, dict[float, list[Found]]] = defaultdict(lambda: defaultdict(list))
    seen: set[tuple[tuple[int, int], bool, bool]] = set()
    for each in traffic(case, answer):
        own = written[each.channel]
        if isinstance(each, Written):
            for found in numbers_in(each.data):
                own[_size(found.number.value)].append(found)
            continue
        # A tool that found what it was asked for by its id has shown that it exists.
        opened = {f.number.value for f in numbers_in(each.granted) if f.role == "name"}
        for found in numbers_in(each.data):
            number = found.number
            echoes = any(_echoes(found, first) for first in own.get(_size(number.value), ()))
            is_name = echoes or found.role == "name"
            key = number.value.as_integer_ratio(), number.percent, is_name
            if key not in seen and (not echoes or number.value in opened):
                seen.add(key)
                yield _Given(number, each.step, is_name)


def _of_its_subject(context: object) -> object:
    if not isinstance(context, dict):
        return context
    return [_of_its_subject(v) for key, v in context.items() if key not in _OF_THE_SEARCH]


def _echoes(told: Found, written: Found) -> bool:
    """Whether a tool or a user may only be saying back what the agent wrote."""
    if written.role == "paging":
        return told.role == "paging" or (not told.is_alone and not answers(told, ""))
    return written.role != "query" or not answers(told, written.text)


def _size(value: Fraction) -> float:
    """To sort and look up by, which exact fractions are many times too slow for."""
    try:
        return abs(value.numerator / value.denominator)
    except OverflowError:
        return math.inf
