"""`final_answer`: what follows the last marker is the expected value."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Literal

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import erred, failed, passed, quote
from calibrant.shared.checks.choices import expected_choice, stated_choice
from calibrant.shared.checks.expected import ExpectsValue
from calibrant.shared.checks.explanations import describes, explains, rules_out
from calibrant.shared.checks.maths.formulas import formula_of, reads_as_number, restates
from calibrant.shared.checks.maths.process import Undecided, same_formula
from calibrant.shared.checks.normalize import comparable, normalized
from calibrant.shared.checks.numbers import plain_number
from calibrant.shared.checks.retractions import retracts
from calibrant.shared.checks.scope import Miss, Weight
from calibrant.shared.checks.sources import input_texts
from calibrant.shared.checks.stated_number import alters, distance, expected_number, stated_number
from calibrant.shared.checks.statements import (
    Markers,
    NoSingleAnswer,
    check_length,
    check_marker,
    find_statement,
    named,
    split_explanation,
)
from calibrant.shared.checks.units import units_differ
from calibrant.shared.checks.worked_solutions import not_one_value
from calibrant.shared.rows import Answer, CheckResult

Comparison = Literal["text", "number", "choice", "math", "chess_move"]

_VERSION = re.compile(r"\d+\.\d+0")  # As text, 3.10 is not 3.1.

_DUNDER = re.compile(r"\b__\w+__\b")  # In an expected value it is a name, not Markdown's bold.


class FinalAnswer(ExpectsValue, frozen=True, kw_only=True, tag="final_answer"):
    marker: Markers = "FINAL ANSWER:"
    compare: Comparison = "text"

    def __post_init__(self) -> None:
        check_marker(self.marker)

    def value_problems(self, case: Case) -> Iterator[str]:
        if self.compare == "math" and find_spec("math_verify") is None:
            yield "`compare: math` needs Math-Verify. Run: pip install 'calibrant[math]'"
        for wanted in self.wanted_texts(case):
            comparison = self._comparison(wanted)
            if problem := not_one_value(wanted, self.marker):
                yield problem
            elif comparison == "chess_move":
                yield from _move_problems(wanted, case)
            elif comparison == "number" and expected_number(wanted) is None:
                yield (
                    f"the expected {quote(wanted)} is not a number. "
                    "Correct it, use `compare: text` or `math`, or limit the check with `tags`."
                )
            elif comparison == "choice" and expected_choice(wanted) is None:
                yield (
                    f"the expected {quote(wanted)} is not an option's letter. If it counts from 0, "
                    "map it under `cases.fields`: expected: \"{{ 'ABCDEFGHIJ'[answer | int] }}\""
                )

    @property
    def most_seconds(self) -> float:
        return 30 if self.compare == "math" else super().most_seconds

    def weigh(self, case: Case, miss: Miss) -> Weight:
        anew = find_statement(miss.text, self.marker)
        return "wrong_answer" if anew or retracts(miss) else "silence"

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        span = find_statement(answer.output, self.marker)
        if span is None:
            ending = quote(answer.output.rstrip()[-60:])
            return failed(f"no {named(self.marker)} in the answer, which ends {ending}")
        stated = answer.output[slice(*span)]
        if not stated.strip():
            return failed(f"nothing follows {named(self.marker)}")
        accepted = self.wanted_texts(case)
        expected = " or ".join(map(quote, accepted))
        fault = undecided = ""
        for wanted in accepted:
            try:
                if self._matches(stated, wanted, case):
                    return passed(f"the final answer {quote(stated)} matches {quote(wanted)}", span)
            except NoSingleAnswer as error:
                fault = f", which {error}"
            except Undecided as error:
                undecided = f"{quote(stated)} could not be compared with {quote(wanted)}: {error}"
        if undecided:
            return erred(undecided)
        return failed(f"expected {expected}, got {quote(stated)}{fault}", span)

    def _comparison(self, wanted: str) -> Comparison:
        """A numeral is compared as a number, so one check serves a set of mixed questions."""
        if self.compare in ("choice", "math"):
            return self.compare
        if self.compare == "text" and _VERSION.fullmatch(wanted):
            return "text"
        return "number" if plain_number(wanted) is not None else self.compare

    def _matches(self, stated: str, wanted: str, case: Case) -> bool:
        if self.compare != "math" and stated != wanted:  # `math` has a limit of its own.
            check_length(stated)
        match self._comparison(wanted):
            case "number":
                return _same_number(stated, wanted)
            case "choice":
                return stated_choice(stated, case.input) == expected_choice(wanted)
            case "math":
                return _same_math(stated, wanted, case)
            case "chess_move":
                from calibrant.shared.checks.chess_moves import stated_move

                return stated_move(stated, _fen(case)) == stated_move(wanted, _fen(case))
            case "text":
                return _same_text(stated, wanted, case)


def _same_number(stated: str, wanted: str) -> bool:
    same = distance(stated_number(stated), stated_number(wanted)) == 0
    return same and _same_unit(stated, wanted)


def _same_unit(stated: str, wanted: str) -> bool:
    if units_differ(stated, wanted):
        raise NoSingleAnswer("has another unit")
    return True


def _same_text(stated: str, wanted: str, case: Case) -> bool:
    plain = comparable(wanted)
    if any(name.casefold() not in stated.casefold() for name in _DUNDER.findall(wanted)):
        return False
    if comparable(stated) == plain:
        return True
    if letter := expected_choice(wanted):
        return stated_choice(stated, case.input) == letter
    answer, explanation = split_explanation(normalized(stated), len(plain))
    if explanation and not any(map(str.isalpha, explanation)):  # The (2+3) of "x (2+3)".
        return False
    if comparable(answer) != plain or alters(explanation) or rules_out(explanation, answer):
        return False
    if not explains(explanation, lambda part: describes(part, input_texts(case.input))):
        raise NoSingleAnswer(f"goes on with {quote(explanation, 40)}")
    return True


def _same_math(stated: str, wanted: str, case: Case) -> bool:
    if plain_number(wanted) is not None and reads_as_number(stated):
        return _same_number(stated, wanted)
    ours, theirs = formula_of(wanted), formula_of(stated)
    same = same_formula(ours, theirs) if ours and theirs else None
    if same is None:  # One of them is words, or a notation that is not read.
        return _same_text(stated, wanted, case)
    if same and ours and theirs and restates(theirs, ours, input_texts(case.input)):
        raise NoSingleAnswer("only repeats the question")
    return same and _same_unit(stated, wanted)


def _fen(case: Case) -> str:
    return str(case.input.get("fen") or "") if isinstance(case.input, dict) else ""


def _move_problems(wanted: str, case: Case) -> Iterator[str]:
    if find_spec("chess") is None:
        yield "`compare: chess_move` needs python-chess. Run: pip install 'calibrant[chess]'"
        return
    from calibrant.shared.checks.chess_moves import stated_move

    if not _fen(case):
        yield "the input has no `fen`. Add the position, or limit the check with `tags`."
        return
    try:
        stated_move(wanted, _fen(case))
    except NoSingleAnswer as error:
        yield f"the expected {quote(wanted)} {error}. Correct it or the `fen`."
    except ValueError as error:
        yield f"the input's `fen` is not a position ({error}). Correct it."
