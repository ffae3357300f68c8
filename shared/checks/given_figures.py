"""The numbers that an agent was given: in the input, in contexts, by tools and by the user."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator
from fractions import Fraction
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from calibrant.shared.cases import Case
from calibrant.shared.checks.evidence import Written, is_known, traffic
from calibrant.shared.checks.legible import legible_text
from calibrant.shared.checks.numbers import Number, find_numbers
from calibrant.shared.checks.sources import input_texts
from calibrant.shared.checks.tool_numbers import Found, answers, numbers_in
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
        sized: dict[Hashable, tuple[float, Number, int]] = {}
        self._since: dict[Hashable, int | None] = {}
        self._names: dict[Fraction, int] = {}
        for number, step, is_name in _given(case, answer):
            if is_name:
                self._names.setdefault(number.value, step)
            else:
                sized.setdefault(_key(number), (_size(number.value), number, step))
        self._given = sorted(sized.values(), key=_FIRST)
        self._sizes = list(map(_FIRST, self._given))

    def names(self, figure: Number, step: int | None) -> bool:
        """Whether it was given as an id or a code, which is no source for an amount."""
        return is_known(self._names.get(figure.value), step)

    def has(self, figure: Number, step: int | None) -> bool:
        """Perhaps rounded, or as a share where the figure is a percentage."""
        if (key := (_key(figure), figure.step.as_integer_ratio())) not in self._since:
            self._since[key] = self._first_given(figure)
        return is_known(self._since[key], step)

    def _first_given(self, figure: Number) -> int | None:
        first = None
        for since in self._times_given(figure):
            if since == 0:
                return 0
            first = min(since, first or since)
        return first

    def _times_given(self, figure: Number) -> Iterator[int]:
        same = self._between(figure.value, figure.value)
        yield from (since for _, given, since in same if given.value == figure.value)
        size, slack = abs(figure.value), figure.step / 2
        near = self._between(max(size - slack, _ZERO), size + slack)
        yield from (since for _, given, since in near if abs(abs(given.value) - size) <= slack)
        converted = size / 100 if figure.percent else size * 100
        shares = self._between(converted, converted)
        yield from (since for _, given, since in shares if figure.same_as(given))

    def _between(self, low: Fraction, high: Fraction) -> Iterator[tuple[float, Number, int]]:
        places = range(bisect_left(self._sizes, _size(low)), bisect_right(self._sizes, _size(high)))
        return map(self._given.__getitem__, places)


def _given(case: Case, answer: Answer) -> Iterator[_Given]:
    contexts = [_of_its_subject(each) for each in answer.contexts or ()]
    for text in map(legible_text, chain(input_texts(case.input), input_texts(contexts))):
        yield from (_Given(number, 0) for number in find_numbers(text))
    written: dict[str | None, dict[float, list[Found]]] = defaultdict(lambda: defaultdict(list))
    seen: set[tuple[Hashable, bool]] = set()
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
            if (_key(number), found.role == "name") in seen and (
                number.value not in opened or (_key(number), True) in seen
            ):
                continue  # Echo or not, it adds nothing.
            echoes = any(_echoes(found, first) for first in own.get(_size(number.value), ()))
            is_name = echoes or found.role == "name"
            key = _key(number), is_name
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


def _key(number: Number) -> Hashable:
    return number.value.as_integer_ratio(), number.percent


def _size(value: Fraction) -> float:
    """To sort and look up by, which exact fractions are many times too slow for."""
    try:
        return abs(value.numerator / value.denominator)
    except OverflowError:
        return math.inf
