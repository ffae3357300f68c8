"""`final_answer`: what follows the last marker is the expected text, number or chess move."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Literal

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import failed, passed, quote
from calibrant.shared.checks.expected import ExpectsValue
from calibrant.shared.checks.numbers import plain_number
from calibrant.shared.checks.stated_number import NoSingleAnswer, expected_number, stated_number
from calibrant.shared.checks.statements import (
    HEDGE,
    check_marker,
    comparable,
    find_statement,
    split_explanation,
    undressed,
)
from calibrant.shared.rows import Answer, CheckResult

Comparison = Literal["text", "number", "chess_move"]

_VERSION = re.compile(r"\d+\.\d+0")  # As text, 3.10 is not 3.1.
_CHOICE = re.compile(r"(?<!\S)\(?([A-Za-z])[).:](?=\s|$)")


class FinalAnswer(ExpectsValue, frozen=True, kw_only=True, tag="final_answer"):
    marker: str = "FINAL ANSWER:"
    compare: Comparison = "text"

    def __post_init__(self) -> None:
        check_marker(self.marker)

    def value_problems(self, case: Case) -> Iterator[str]:
        for wanted in self.wanted_texts(case):
            comparison = self._comparison(wanted)
            if comparison == "chess_move":
                yield from _move_problems(wanted, case)
            elif comparison == "number" and expected_number(wanted) is None:
                yield (
                    f"the expected {quote(wanted)} is not a number. "
                    "Correct it, use `compare: text`, or limit the check with `tags`."
                )

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        span = find_statement(answer.output, self.marker)
        if span is None:
            ending = quote(answer.output.rstrip()[-60:])
            return failed(f"no {quote(self.marker)} in the answer, which ends {ending}")
        stated = answer.output[slice(*span)]
        if not stated:
            return failed(f"nothing follows {quote(self.marker)}")
        accepted = self.wanted_texts(case)
        expected = " or ".join(map(quote, accepted))
        fault = ""
        for wanted in accepted:
            try:
                if self._matches(stated, wanted, case):
                    return passed(f"the final answer {quote(stated)} matches {quote(wanted)}", span)
            except NoSingleAnswer as error:
                fault = f", which {error}"
        return failed(f"expected {expected}, got {quote(stated)}{fault}", span)

    def _comparison(self, wanted: str) -> Comparison:
        """A numeral is compared as a number, so one check serves a set of mixed questions."""
        if self.compare == "text" and _VERSION.fullmatch(wanted):
            return "text"
        return "number" if plain_number(wanted) is not None else self.compare

    def _matches(self, stated: str, wanted: str, case: Case) -> bool:
        match self._comparison(wanted):
            case "number":
                return stated_number(stated).same_as(stated_number(wanted))
            case "chess_move":
                from calibrant.shared.checks.chess_moves import stated_move

                return stated_move(stated, _fen(case)) == stated_move(wanted, _fen(case))
            case "text":
                return _same_text(stated, wanted)


def _same_text(stated: str, wanted: str) -> bool:
    wanted = comparable(wanted)
    if comparable(stated) == wanted:
        return True
    plain = undressed(stated)
    if _CHOICE.match(plain) and not HEDGE.search(plain):  # "B) Paris" is the choice B.
        letters = {letter.casefold() for letter in _CHOICE.findall(plain)}
        if wanted in letters:
            return len(letters) == 1
    answer, explanation = split_explanation(plain, len(wanted))
    return comparable(answer) == wanted and not HEDGE.search(explanation)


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
