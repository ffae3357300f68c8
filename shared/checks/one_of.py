"""`one_of`: the whole answer is one of a few, whatever its case, emphasis or full stop."""

from fractions import Fraction
from typing import Any

from calibrant.shared.cases import Case
from calibrant.shared.checks.amounts import keeps_decimals
from calibrant.shared.checks.base import failed, passed, quote
from calibrant.shared.checks.expected import ExpectsValue, listed
from calibrant.shared.checks.normalize import comparable
from calibrant.shared.checks.numbers import plain_number
from calibrant.shared.checks.retractions import weigh_by_form
from calibrant.shared.checks.scope import Miss, Weight
from calibrant.shared.rows import Answer, CheckResult


class OneOf(ExpectsValue, frozen=True, kw_only=True, tag="one_of"):
    values: tuple[str | int | float | bool, ...] | None = None

    def __post_init__(self) -> None:
        if self.value is not None or self.values == ():
            raise ValueError("`one_of` takes `values`, a list of at least one answer")

    def wanted(self, case: Case) -> Any:
        return listed(self.values or case.expected, list[str | int | float | bool])

    def weigh(self, case: Case, miss: Miss) -> Weight:
        return weigh_by_form(miss)

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        text, options = answer.output, self.wanted_texts(case)
        given = meaning(text)
        if any(given == meaning(each) and keeps_decimals(each, text) for each in options):
            return passed(f"{quote(text)} is one of the accepted answers", (0, len(text)))
        return failed(f"{quote(text)} is none of {quote(', '.join(options))}", (0, len(text)))


def meaning(text: str) -> Fraction | str:
    """A short answer in a form that ignores how it is written."""
    plain = comparable(text)
    number = plain_number(plain)
    return plain if number is None else number
