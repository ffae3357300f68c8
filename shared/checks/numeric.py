"""`numeric`: the number in the answer is within a tolerance of the expected one."""

from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import failed, passed, quote
from calibrant.shared.checks.expected import ExpectsValue
from calibrant.shared.checks.stated_number import NoSingleAnswer, expected_number, stated_number
from calibrant.shared.checks.statements import check_marker, find_statement
from calibrant.shared.rows import Answer, CheckResult


class Numeric(ExpectsValue, frozen=True, kw_only=True, tag="numeric"):
    tolerance: Decimal = Decimal(0)
    relative_tolerance: Decimal = Decimal(0)
    marker: str | None = None

    def __post_init__(self) -> None:
        if not all(t.is_finite() and t >= 0 for t in (self.tolerance, self.relative_tolerance)):
            raise ValueError("a tolerance is a number, zero or more")
        if self.marker:
            check_marker(self.marker)

    def value_problems(self, case: Case) -> Iterator[str]:
        texts = self.wanted_texts(case)
        if len(texts) > 1 or expected_number(texts[0]) is None:
            yield (
                f"the expected {quote(', '.join(texts))} is not a number. "
                "Correct it, or limit the check with `tags`."
            )

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        text, wanted = answer.output, self.wanted_texts(case)[0]
        span = find_statement(text, self.marker) if self.marker else (0, len(text))
        if span is None:
            return failed(f"no {quote(self.marker or '')} in the answer: {quote(text)}")
        stated = text[slice(*span)]
        try:
            number = stated_number(stated)
        except NoSingleAnswer as error:
            return failed(f"expected {wanted}, got {quote(stated)}, which {error}", span)
        target = stated_number(wanted)
        relative = abs(target.value) * Fraction(self.relative_tolerance)
        allowed = max(Fraction(self.tolerance), relative)
        if number.distance_to(target) <= allowed:
            return passed(f"{quote(stated)} is within {float(allowed):g} of {wanted}", span)
        return failed(f"{quote(stated)} is not within {float(allowed):g} of {wanted}", span)
