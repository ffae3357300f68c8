"""`json_schema`: the answer is JSON that fits a schema."""

from collections.abc import Iterator
from typing import Any

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import erred, failed, passed, quote
from calibrant.shared.checks.json_values import read_bare_json, read_json
from calibrant.shared.checks.retractions import weigh_by_form
from calibrant.shared.checks.scope import Miss, TextCheck, Weight
from calibrant.shared.rows import Answer, CheckResult


class JsonSchema(TextCheck, frozen=True, kw_only=True, tag="json_schema"):
    schema: dict[str, Any] = msgspec.field(default_factory=dict)
    bare: bool = False
    """The answer must be JSON as it stands, with no code fence."""

    def __post_init__(self) -> None:
        from calibrant.shared.checks.schemas import validator_for

        validator_for(msgspec.json.encode(self.schema))

    @property
    def most_seconds(self) -> float:
        return 2

    def problems(self, case: Case) -> Iterator[str]:
        from calibrant.shared.checks.schemas import ignored_keywords

        for key, remedy in ignored_keywords(msgspec.json.encode(self.schema)).items():
            yield f"`{key}` is no keyword in the schema's dialect, so it checks nothing. {remedy}"

    def weigh(self, case: Case, miss: Miss) -> Weight:
        return weigh_by_form(miss)

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        from calibrant.shared.checks.schemas import main_violation

        try:
            value = (read_bare_json if self.bare else read_json)(answer.output)
        except ValueError as error:
            return failed(f"not JSON ({error}): {quote(answer.output)}")
        try:
            violation = main_violation(msgspec.json.encode(self.schema), value)
        except TimeoutError:
            return erred("a `pattern` in the schema took too long; simplify it")
        if violation:
            return failed(f"breaks the schema at {violation.json_path}: {quote(violation.message)}")
        return passed(f"fits the schema: {quote(answer.output)}")
