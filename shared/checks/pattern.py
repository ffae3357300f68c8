"""`regex`: the answer matches a regular expression, within a time limit."""

from typing import Annotated

import msgspec
import regex

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Check, erred, failed, passed, quote
from calibrant.shared.rows import Answer, CheckResult


class Regex(Check, frozen=True, kw_only=True, tag="regex"):
    pattern: Annotated[str, msgspec.Meta(min_length=1)]
    ignore_case: bool = False
    timeout_s: Annotated[float, msgspec.Meta(gt=0, le=5)] = 0.25

    def __post_init__(self) -> None:
        try:
            self._compiled()
        except (regex.error, RecursionError) as error:
            raise ValueError(f"`pattern` is not a regular expression: {error}") from None

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        try:
            match = self._compiled().search(answer.output, timeout=self.timeout_s)
        except TimeoutError:
            return erred(f"{quote(self.pattern)} took over {self.timeout_s:g} s; simplify it")
        if match is None:
            return failed(f"nothing matches {quote(self.pattern)}: {quote(answer.output)}")
        return passed(f"{quote(match[0])} matches {quote(self.pattern)}", match.span())

    def _compiled(self) -> regex.Pattern[str]:
        """The package keeps its own cache of compiled patterns."""
        return regex.compile(self.pattern, regex.IGNORECASE if self.ignore_case else 0)
