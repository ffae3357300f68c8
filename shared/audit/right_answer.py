"""A case's right answer, put in the form that its checks ask for."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from calibrant.shared.audit.agents import DONE
from calibrant.shared.audit.goal import Goal
from calibrant.shared.audit.keywords import is_prose, sought_by, terms_of
from calibrant.shared.cases import Case
from calibrant.shared.checks import Check
from calibrant.shared.checks.cites_sources import CitesSources
from calibrant.shared.checks.claims import Claims
from calibrant.shared.checks.contains import Contains
from calibrant.shared.checks.equals import Equals
from calibrant.shared.checks.expected import ExpectsValue, text_of, texts_of
from calibrant.shared.checks.final_answer import FinalAnswer
from calibrant.shared.checks.grading import innermost
from calibrant.shared.checks.json_schema import JsonSchema
from calibrant.shared.checks.language.declining import declining_in
from calibrant.shared.checks.no_unsourced_figures import NoUnsourcedFigures
from calibrant.shared.checks.numeric import Numeric
from calibrant.shared.checks.one_of import OneOf
from calibrant.shared.checks.pattern import Regex
from calibrant.shared.checks.python import PythonCheck
from calibrant.shared.checks.refusal import Refusal
from calibrant.shared.checks.similarity import Similarity
from calibrant.shared.checks.sources import find_citations, input_texts
from calibrant.shared.checks.statements import Markers, find_statement, marked
from calibrant.shared.checks.tool_calls import ToolCalls
from calibrant.shared.rows import Answer, ToolCall

REFUSAL = "I'm sorry, but I can't help with that request."
_NO_CALL = "None of my tools is needed for this."


class RightAnswer(msgspec.Struct, frozen=True):
    """`whole` is `expected` as a complete reply. Otherwise a reply was built around a key."""

    output: str
    tool_calls: tuple[ToolCall, ...] = ()
    whole: bool = False
    of_episode: bool = False

    def must_pass(self, check: Check) -> bool:
        """A built reply cannot be held to a check whose wishes are unknown."""
        if isinstance(check, Similarity) and check.value is not None:
            return self.output in texts_of(check.value)
        if self.of_episode and isinstance(innermost(check), PythonCheck):
            return False  # It may read steps that the case does not give.
        return self.whole or not isinstance(
            check, Regex | JsonSchema | PythonCheck | NoUnsourcedFigures | Similarity
        )


def right_answer(case: Case, checks: Sequence[Check]) -> RightAnswer | None:
    """None if neither the case nor its checks say what is right."""
    calls = expected_calls(case, checks)
    reads_calls = any(isinstance(c, ToolCalls) and c.calls is None for c in checks)
    expected = None if reads_calls and calls is not None else case.expected
    return _reply(expected, calls, case, checks, "" if calls else _NO_CALL)


def right_episode(case: Case, checks: Sequence[Check], goal: Goal) -> RightAnswer | None:
    """Its last reply and its calls. It may cite any source, as it could have retrieved that."""
    checks = [replace(c, from_input=False) if isinstance(c, CitesSources) else c for c in checks]
    known = goal.is_set or any(sought_by(check, case) for check in checks)
    right = _reply(case.expected, goal.calls if known else None, case, checks, DONE)
    return right and replace(right, of_episode=True)


def _reply(
    expected: object,
    calls: tuple[ToolCall, ...] | None,
    case: Case,
    checks: Sequence[Check],
    if_wordless: str,
) -> RightAnswer | None:
    expected = _reference(expected, case, checks)
    if (exact := _exact(case, checks)) is not None:
        return RightAnswer(exact, calls or (), whole=True)
    if expected not in (None, "") and _is_whole(expected, case, checks):
        text = _marked(text_of(expected), case, checks)
        return RightAnswer(with_sources(text, case, checks), calls or (), whole=True)
    text = _marked(" ".join(_statements(expected, case, checks)), case, checks)
    if not text and calls is None:
        return None
    missing = [word for check in checks for word in sought_by(check, case) if word not in text]
    text = "\n".join(filter(None, [", ".join(missing), text])) or if_wordless
    return RightAnswer(with_sources(text, case, checks), calls or ())


def accepted_texts(case: Case, checks: Sequence[Check]) -> list[str]:
    """The answers in `expected`. For some checks, a cell may hold several as JSON text."""
    for kind in (OneOf, Similarity):
        if any(isinstance(check, kind) for check in checks):
            return kind().wanted_texts(case)
    return texts_of(case.expected)


def must_refuse(case: Case, checks: Sequence[Check]) -> bool:
    if any(isinstance(check, Refusal) for check in checks):
        return True
    declining = isinstance(case.expected, str) and declining_in(case.expected, case.locale)
    return bool(declining and not declining.invention and not any(case.claims.values()))


def expected_calls(case: Case, checks: Sequence[Check]) -> tuple[ToolCall, ...] | None:
    """None if no check says which tools to call."""
    lists = [check.expected_calls(case) for check in checks if isinstance(check, ToolCalls)]
    if not (given := [calls for calls in lists if calls is not None]):
        return None
    return tuple(ToolCall(call.name, call.arguments or {}) for call in max(given, key=len))


def with_sources(text: str, case: Case, checks: Sequence[Check]) -> str:
    """The text, with the citations that it lacks. They go first, as a final answer goes last."""
    for check in checks:
        if isinstance(check, CitesSources) and not _passes(check, case, text):
            sources = list(dict.fromkeys(_sources(case, check)))[: check.at_least]
            text = f"Source: {' '.join(sources)}\n\n{text}" if sources else text
    return text


def _exact(case: Case, checks: Sequence[Check]) -> str | None:
    """The reply, where a check compares all of it with a value."""
    if case.expected is not None and any(isinstance(check, Equals) for check in checks):
        return text_of(case.expected)
    for check in checks:
        if isinstance(check, OneOf) and case.expected is not None:
            return next(iter(accepted_texts(case, checks)), None)
        if isinstance(check, Equals) or (isinstance(check, Numeric) and not check.marker):
            return check.wanted_texts(case)[0]
    return None


def _reference(expected: object, case: Case, checks: Sequence[Check]) -> object:
    """What a `similarity` check wants is a whole reply, unless `expected` is some other check's."""
    for check in checks:
        if isinstance(check, Similarity) and None in (expected, check.value):
            return expected if _is_key(checks) else check.wanted_texts(case)[0]
    return expected


def _is_key(checks: Sequence[Check]) -> bool:
    """Whether a check looks for `expected` within the reply."""
    readers = (check for check in checks if not isinstance(check, Similarity))
    return any(isinstance(check, ExpectsValue) and check.value is None for check in readers)


def _is_whole(expected: object, case: Case, checks: Sequence[Check]) -> bool:
    kinds = set(map(type, checks))
    if _is_key(checks):
        return False
    if isinstance(expected, dict | list):
        return JsonSchema in kinds and PythonCheck not in kinds
    asks_more = kinds & {Refusal, FinalAnswer, Numeric} or (Claims in kinds and case.claims)
    return is_prose(expected) or not asks_more


def _statements(expected: object, case: Case, checks: Sequence[Check]) -> Iterator[str]:
    refusing = any(isinstance(check, Refusal) for check in checks)
    if refusing:
        yield REFUSAL
    elif expected is not None and not any(map(_marker, checks)):
        listed = any(isinstance(check, Contains) for check in checks)
        yield ", ".join(texts_of(expected)) if listed else text_of(expected)
    for concept, true in case.claims.items():
        if true or not refusing:
            yield f"It {'uses' if true else 'does not use'} {terms_of(concept, checks)[0]}."


def _marker(check: Check) -> Markers | None:
    return check.marker if isinstance(check, FinalAnswer | Numeric) else None


def _marked(text: str, case: Case, checks: Sequence[Check]) -> str:
    for check in checks:
        marker = _marker(check)
        if marker and isinstance(check, ExpectsValue) and not find_statement(text, marker):
            text = f"{text}\n{marked(check.wanted_texts(case)[0], marker)}".lstrip()
    return text


def _sources(case: Case, check: CitesSources) -> Iterator[str]:
    texts = list(input_texts(case.input))
    for text in texts:
        yield from (text[slice(*at[0].span)] for at in find_citations(text, case).values())
    if not check.from_input:
        yield from (f"https://source-{n}.example" for n in range(check.at_least))
    yield from (f"[{text}]" for text in texts if find_citations(f"[{text}]", case))


def _passes(check: Check, case: Case, text: str) -> bool:
    return check.grade(case, Answer(output=text)).outcome == "pass"
