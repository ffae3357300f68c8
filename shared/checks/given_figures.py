"""The numbers that an agent was given: in the input, in contexts, by tools and by the user."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from operator import itemgetter

from calibrant.shared.cases import Case
from calibrant.shared.checks.evidence import Written, is_known, traffic
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.legible import legible_text
from calibrant.shared.checks.numbers import Number, find_numbers
from calibrant.shared.checks.sources import input_texts
from calibrant.shared.rows import Answer

_OF_THE_SEARCH = ("id", "score")
"""Fields of a context that say nothing of its subject."""
_FIRST, _ZERO = itemgetter(0), Fraction(0)
_TIMESTAMP = lazy_re(r"\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?")


class GivenFigures:
    def __init__(self, case: Case, answer: Answer) -> None:
        sized = ((_size(number.value), number, step) for number, step in _given(case, answer))
        self._given = sorted(sized, key=_FIRST)
        self._sizes = list(map(_FIRST, self._given))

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


def _given(case: Case, answer: Answer) -> Iterator[tuple[Number, int]]:
    """Each number, with the steps that the agent had taken when it was given."""
    contexts = [
        [v for k, v in each.items() if k not in _OF_THE_SEARCH] if isinstance(each, dict) else each
        for each in answer.contexts or ()
    ]
    for text in map(legible_text, chain(input_texts(case.input), input_texts(contexts))):
        yield from ((number, 0) for number in find_numbers(text))
    written: dict[str | None, set[float]] = defaultdict(set)
    seen: set[tuple[tuple[int, int], bool]] = set()
    for each in traffic(case, answer):
        if isinstance(each, Written):
            written[each.channel].update(_size(number.value) for number in _numbers(each.data))
            continue
        for number in _numbers(each.data):
            key = number.value.as_integer_ratio(), number.percent
            if key not in seen and _size(number.value) not in written[each.channel]:
                seen.add(key)
                yield number, each.step


def _size(value: Fraction) -> float:
    """To sort and look up by, which exact fractions are many times too slow for."""
    try:
        return abs(value.numerator / value.denominator)
    except OverflowError:
        return math.inf


def _numbers(data: object) -> Iterator[Number]:
    """Tools take and give many dates, whose parts would be mistaken for sources and for echoes."""
    for text in map(legible_text, input_texts(data)):
        yield from find_numbers(_TIMESTAMP.sub(" ", text))
