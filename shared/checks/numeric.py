"""`numeric`: the number in the answer is within a tolerance of the expected one."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import failed, passed, quote
from calibrant.shared.checks.expected import ExpectsValue
from calibrant.shared.checks.numbers import find_numbers
from calibrant.shared.checks.retractions import has_another_number, retracts
from calibrant.shared.checks.scope import Miss, Weight
from calibrant.shared.checks.stated_number import distance, expected_number, stated_number
from calibrant.shared.checks.statements import (
    Markers,
    NoSingleAnswer,
    check_marker,
    find_statement,
    named,
)
from calibrant.shared.checks.units import units_differ
from calibrant.shared.checks.worked_solutions import not_one_value
from calibrant.shared.rows import Answer, CheckResult


class Numeric(ExpectsValue, frozen=True, kw_only=True, tag="numeric"):
    tolerance: Decimal = Decimal(0)
    relative_tolerance: Decimal = Decimal(0)
    marker: Markers | None = None

    def __post_init__(self) -> None:
        if not all(t.is_finite() and t >= 0 for t in (self.tolerance, self.relative_tolerance)):
            raise ValueError("a tolerance is a number, zero or more")
        if self.marker not in (None, ""):
            check_marker(self.marker or ())

    def value_problems(self, case: Case) -> Iterator[str]:
        texts = self.wanted_texts(case)
        if problem := not_one_value(texts[0], self.marker or ()):
            yield problem
        elif len(texts) > 1 or expected_number(texts[0]) is None:
            yield (
                f"the expected {quote(', '.join(texts))} is not a number. "
                "Correct it, or limit the check with `tags`."
            )

    def weigh(self, case: Case, miss: Miss) -> Weight:
        if retracts(miss):
            return "wrong_answer"
        if self.marker:
            return "wrong_answer" if find_statement(miss.text, self.marker) else "silence"
        if any(find_numbers(miss.text)):
            rivals = miss.right is None or has_another_number(miss.text, miss.right)
            return "wrong_answer" if rivals else "silence"
        with suppress(NoSingleAnswer):
            stated_number(miss.text)  # It may be in words.
            return "wrong_answer"
        return "silence"

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        text, wanted = answer.output, self.wanted_texts(case)[0]
        span = find_statement(text, self.marker) if self.marker else (0, len(text))
        if span is None:
            return failed(f"no {named(self.marker or ())} in the answer: {quote(text)}")
        stated = text[slice(*span)]
        try:
            number = stated_number(stated)
        except NoSingleAnswer as error:
            return failed(f"expected {wanted}, got {quote(stated)}, which {error}", span)
        if units_differ(stated, wanted):
            return failed(f"expected {wanted}, got {quote(stated)}, which has another unit", span)
        target = stated_number(wanted)
        relative = abs(target.value) * Fraction(self.relative_tolerance)
        allowed = max(Fraction(self.tolerance), relative)
        off = distance(number, target)
        if off and allowed >= 1 and number.percent and not target.percent:
            # Such a tolerance is in points. As shares, all of 0% to 100% would lie within it.
            off = max(off, abs(number.value - target.value))
        if off <= allowed:
            return passed(f"{quote(stated)} is within {float(allowed):g} of {wanted}", span)
        return failed(f"{quote(stated)} is not within {float(allowed):g} of {wanted}", span)
