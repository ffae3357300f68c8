"""Applies a suite's checks, and a case's own, to an answer."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType

import msgspec
from msgspec.structs import replace

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Check, erred, failed
from calibrant.shared.checks.claims import Claims
from calibrant.shared.checks.kinds import Not, parse_check
from calibrant.shared.checks.legible import legible
from calibrant.shared.checks.masked import despite_masks
from calibrant.shared.checks.python import PythonCheck
from calibrant.shared.checks.scope import TextCheck, conversation_results
from calibrant.shared.checks.similarity import Similarity
from calibrant.shared.rows import ANSWERED, Answer, CheckResult, Scale

Called = Mapping[PythonCheck, CheckResult]
"""What users' functions gave for a row. They run elsewhere, so that grading stays pure."""

_WITHOUT_AN_ANSWER = {
    "empty": failed("the answer is empty"),
    "blocked": failed("the provider's filter blocked the answer"),
    "timeout": erred("not graded: the call timed out"),
    "error": erred("not graded: the call failed"),
    "cancelled": erred("not graded: the call was cancelled"),
}


class Grading:
    def __init__(self, checks: Sequence[Check]) -> None:
        self._checks = tuple(checks)
        self._has_functions = any(isinstance(innermost(check), PythonCheck) for check in checks)

    def checks_for(self, case: Case) -> list[Check]:
        """The suite's checks that apply to the case, then its own."""
        checks = (*self._checks, *map(_own_check, case.checks))
        return [check for check in checks if check.applies_to(case)]

    def result_names(self, case: Case) -> list[str]:
        return [name for check in self.checks_for(case) for name in check.result_names(case)]

    def problems(self, case: Case) -> Iterator[str]:
        """Everything that would keep the case from being graded, each with its remedy."""
        checks = self.checks_for(case)
        for check in checks:
            yield from (f"check `{check.label}`: {problem}" for problem in check.problems(case))
        yield from _claims_without_concept(case, checks)
        for name, count in Counter(self.result_names(case)).items():
            if count > 1:
                yield f"{count} checks are named `{name}`. Give each its own `name`."

    def functions(self, case: Case) -> list[PythonCheck]:
        """The users' functions whose results `grade` needs for the case."""
        if not (self._has_functions or case.checks):
            return []
        found = self._of_kind("python", case)
        return list(dict.fromkeys(check for check in found if isinstance(check, PythonCheck)))

    def to_embed(self, case: Case) -> list[str]:
        """The references that an answer to the case must be embedded with before `grade`."""
        return [
            text
            for check in self._of_kind("similarity", case)
            if isinstance(check, Similarity) and check.metric == "embedding"
            for text in check.wanted_texts(case)
        ]

    def _of_kind(self, kind: str, case: Case) -> Iterator[Check]:
        """Those that apply, under a `not` too, with the suite's own of any kind."""
        # Reading any other check of the case's own may mean compiling a pattern or a schema.
        own = [_own_check(raw) for raw in case.checks if raw.get("kind") in (kind, "not")]
        return (innermost(check) for check in (*self._checks, *own) if check.applies_to(case))

    def grade(
        self, case: Case, answer: Answer, called: Called = MappingProxyType({})
    ) -> dict[str, CheckResult]:
        """One result for each of `result_names`. Never raises."""
        return dict(self.one_by_one(case, answer, called))

    def one_by_one(
        self, case: Case, answer: Answer, called: Called
    ) -> Iterator[tuple[str, CheckResult]]:
        """For a caller that may have to stop, and keep the results so far."""
        for check in self.checks_for(case):
            if answer.status in ANSWERED:
                its = _results(check, case, answer, called)
            else:
                its = dict.fromkeys(check.result_names(case), _without_an_answer(answer))
            if masked := answer.masked_parts:
                its = {n: despite_masks(r, innermost(check), case, masked) for n, r in its.items()}
            scale = check.score_scale
            for name, result in its.items():
                scaled = _on_scale(result, scale) if scale else result
                yield name, _blaming(scaled) if answer.messages else scaled


def _blaming(result: CheckResult) -> CheckResult:
    """Only a failure has a step at fault. A pass keeps its own this far, for a `not`."""
    return result if result.outcome == "fail" else replace(result, step=None)


def _without_an_answer(answer: Answer) -> CheckResult:
    result = _WITHOUT_AN_ANSWER[answer.status]
    if answer.ended_by and answer.error:
        own = result.outcome == "fail"
        return failed(answer.error) if own else erred(f"not graded: {answer.error}")
    if answer.status == "empty" and answer.finish_reason and answer.error:
        return failed(f"{result.reason}: {answer.error}")
    return result


def _on_scale(result: CheckResult, scale: Scale) -> CheckResult:
    """A failure with no score gets the lowest, or saying nothing would raise a target's mean."""
    if result.outcome == "error":
        return result
    lowest = result.outcome == "fail" and result.score is None
    return replace(result, score=scale[0] if lowest else result.score, scale=scale)


def _results(
    check: Check, case: Case, answer: Answer, called: Called, *, negated: bool = False
) -> dict[str, CheckResult]:
    if isinstance(check, Not):
        return check.inverted(_results(check.check, case, answer, called, negated=not negated))
    if isinstance(check, PythonCheck):
        return {check.label: called.get(check, erred(f"`{check.shown}` was not run"))}
    try:
        if isinstance(check, TextCheck) and check.scope == "conversation":
            return conversation_results(check, case, answer, negated=negated)
        if not (check.reads_words and (read := legible(answer.output))):
            return check.results(case, answer)
        return {
            name: replace(result, spans=tuple(map(read.original, result.spans)))
            for name, result in check.results(case, replace(answer, output=read.text)).items()
        }
    except Exception as error:  # One broken check must not cost the row its other results.
        broken = erred(f"the check could not run: {type(error).__name__}: {error}")
        return dict.fromkeys(check.result_names(case), broken)


def _claims_without_concept(case: Case, checks: list[Check]) -> Iterator[str]:
    readers = [check for check in map(innermost, checks) if isinstance(check, Claims)]
    concepts = [concept for check in readers for concept in check.concepts]
    for claim in case.claims if readers else ():
        if claim not in concepts:
            others = f", or use one of {', '.join(concepts)}" if concepts else ""
            yield f"the claim '{claim}' has no concept. Add it to the check's `concepts`{others}."


def innermost(check: Check) -> Check:
    return innermost(check.check) if isinstance(check, Not) else check


class _Unreadable(Check, frozen=True, kw_only=True, tag="unreadable"):
    """Stands in for a case's own check that does not parse."""

    error: str

    def problems(self, case: Case) -> Iterator[str]:
        yield self.error

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        return erred(self.error)


def _own_check(raw: dict[str, object]) -> Check:
    try:
        return parse_check(raw)
    except msgspec.ValidationError as error:
        name = str(raw.get("name") or raw.get("kind") or "unnamed")
        return _Unreadable(name=name, error=f"{error}. Correct it in the case's `checks`.")
