"""A check or a judge dimension of one target, as a rule sees it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeVar

from calibrant.shared.gate.verdict import Code, Finding
from calibrant.shared.scorecard.comparison_model import Paired, PairedMean, Sides, TargetComparison
from calibrant.shared.scorecard.model import Rate, Slice, TargetCard

T = TypeVar("T")

TOLERANCE = 1e-9
"""A mean of fractions can miss an exact limit by a rounding error."""


class Measure(NamedTuple):
    target: str
    kind: Literal["check", "dimension"]
    name: str

    def __str__(self) -> str:
        return f"{self.target}: {self.name}"

    def rates(self, figures: TargetCard | Slice) -> dict["Measure", Rate]:
        return self._among(figures.checks if self.kind == "check" else figures.dimensions)

    def pairs(self, comparison: TargetComparison) -> dict["Measure", Paired]:
        return self._among(comparison.checks if self.kind == "check" else comparison.dimensions)

    def pairs_at_worst(self, comparison: TargetComparison) -> dict["Measure", Paired]:
        on_checks = self.kind == "check"
        worst = comparison.checks_at_worst if on_checks else comparison.dimensions_at_worst
        return self.pairs(comparison) | self._among(worst)

    def means(self, comparison: TargetComparison) -> dict["Measure", PairedMean]:
        return self._among(comparison.means if self.kind == "check" else {})

    def sides(self, comparison: TargetComparison) -> dict["Measure", Sides]:
        on_checks = self.kind == "check"
        return self._among(comparison.check_cases if on_checks else comparison.dimension_cases)

    def finding(
        self,
        code: Code,
        detail: str,
        remedy: str,
        locale: str | None = None,
        tag: str | None = None,
        *,
        rule: str | None = None,
    ) -> Finding:
        return Finding(
            code,
            f"{self} {detail}",
            remedy,
            dimension=self.name if self.kind == "dimension" else None,
            check=self.name if self.kind == "check" else None,
            target=self.target,
            locale=locale,
            tag=tag,
            rule=rule,
        )

    def _among(self, figures: Mapping[str, T]) -> dict["Measure", T]:
        """A rule on a check with several results, as `claims` has, covers each `claims.NAME`."""
        return {
            self._replace(name=name): value
            for name, value in figures.items()
            if name == self.name or (self.kind == "check" and name.startswith(f"{self.name}."))
        }


def percent(share: float) -> str:
    """Never rounded to 0% or 100%, so that a near miss does not read as a hit."""
    digits = 1
    while 0 < share < 1 and round(share * 100, digits) in (0, 100):
        digits += 1
    return f"{round(share * 100, digits):.10g}%"
