"""The numbers that an agent was given: in the input, in contexts, by tools and by the user."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction

from calibrant.shared.cases import Case
from calibrant.shared.checks.evidence import Written, is_known, traffic
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.legible import legible_text
from calibrant.shared.checks.numbers import Number, find_numbers
from calibrant.shared.checks.sources import input_texts
from calibrant.shared.rows import Answer

_OF_THE_SEARCH = ("id", "score")
"""Fields of a context that say nothing of its subject."""
_TIMESTAMP = lazy_re(r"\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?")


class GivenFigures:
    def __init__(self, case: Case, answer: Answer) -> None:
        self._since: dict[tuple[Fraction, bool], int] = {}
        """For each value, and whether it is a percentage, the steps taken when it was given."""
        contexts = [
            [v for k, v in each.items() if k not in _OF_THE_SEARCH]
            if isinstance(each, dict)
            else each
            for each in answer.contexts or ()
        ]
        for text in map(legible_text, input_texts([case.input, contexts])):
            self._since.update(((n.value, n.percent), 0) for n in find_numbers(text))
        written: dict[str | None, set[Fraction]] = defaultdict(set)
        for each in traffic(case, answer):
            if isinstance(each, Written):
                written[each.channel].update(abs(number.value) for number in _numbers(each.data))
                continue
            for number in _numbers(each.data):
                if abs(number.value) not in written[each.channel]:
                    self._since.setdefault((number.value, number.percent), each.step)
        self._by_size = sorted(self._since, key=_size)

    def has(self, figure: Number, step: int | None) -> bool:
        """Perhaps rounded, or as a share where the figure is a percentage."""
        size, slack = abs(figure.value), figure.step / 2
        low = bisect_left(self._by_size, size - slack, key=_size)
        high = bisect_right(self._by_size, size + slack, key=_size)
        converted = figure.value / 100 if figure.percent else figure.value * 100
        alike = [(converted, not figure.percent), *self._by_size[low:high]]
        return any(is_known(self._since.get(given), step) for given in alike)


def _size(given: tuple[Fraction, bool]) -> Fraction:
    return abs(given[0])


def _numbers(data: object) -> Iterator[Number]:
    """Tools take and give many dates, whose parts would be mistaken for sources and for echoes."""
    for text in map(legible_text, input_texts(data)):
        yield from find_numbers(_TIMESTAMP.sub(" ", text))
