"""`regex`: the answer matches a regular expression, within a time limit."""

from typing import Annotated

import msgspec
import regex

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import erred, failed, passed, quote
from calibrant.shared.checks.scope import TextCheck
from calibrant.shared.files.surrogates import in_halves, mend_surrogates
from calibrant.shared.rows import Answer, CheckResult


class Regex(TextCheck, frozen=True, kw_only=True, tag="regex"):
    pattern: Annotated[str, msgspec.Meta(min_length=1)]
    ignore_case: bool = False
    lower_case: bool = False
    """Match against the answer in lower case. Unlike `ignore_case`, it folds no other letters."""
    utf16: bool = False
    """An emoji is two characters of the answer, as it is to JavaScript."""
    timeout_s: Annotated[float, msgspec.Meta(gt=0, le=5)] = 0.25

    def __post_init__(self) -> None:
        try:
            self._compiled()
        except (regex.error, RecursionError) as error:
            raise ValueError(f"`pattern` is not a regular expression: {error}") from None

    @property
    def most_seconds(self) -> float:
        return 4 * self.timeout_s

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        text = answer.output.lower() if self.lower_case else answer.output
        text = in_halves(text) if self.utf16 else text
        try:
            match = self._compiled().search(text, timeout=self.timeout_s)
        except TimeoutError:
            return erred(f"{quote(self.pattern)} took over {self.timeout_s:g} s; simplify it")
        if match is None:
            return failed(f"nothing matches {quote(self.pattern)}: {quote(answer.output)}")
        spans = [match.span()] if len(text) == len(answer.output) else []
        found = mend_surrogates(match[0]) if self.utf16 else match[0]
        return passed(f"{quote(found)} matches {quote(self.pattern)}", *spans)

    def _compiled(self) -> regex.Pattern[str]:
        """The package keeps its own cache of compiled patterns."""
        return regex.compile(self.pattern, regex.IGNORECASE if self.ignore_case else 0)
