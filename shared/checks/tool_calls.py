"""`tool_calls`: the model called the right tools with the right arguments."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Check, failed, passed, quote
from calibrant.shared.checks.expected import text_of
from calibrant.shared.checks.json_values import differences, read_arguments, same_json
from calibrant.shared.phrasing import first_few
from calibrant.shared.rows import Answer, CheckResult, ToolCall


class ExpectedCall(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Without `arguments`, any will do that can be read."""

    name: str
    arguments: dict[str, Any] | None = None


Calls = tuple[ExpectedCall | str, ...]


class ToolCalls(Check, frozen=True, kw_only=True, tag="tool_calls"):
    calls: Calls | None = None
    match: Literal["exact", "in_order", "any_order"] = "exact"
    arguments: Literal["exact", "subset"] = "exact"
    forbidden: tuple[str, ...] = ()

    @property
    def guard(self) -> bool:  # type: ignore[override]
        return self.calls == () or (self.calls is None and bool(self.forbidden))

    def problems(self, case: Case) -> Iterator[str]:
        try:
            expected = self.expected_calls(case) or []
        except msgspec.DecodeError as error:
            yield (
                f"the case's `expected` is not a list of tool calls ({error}). "
                "Write `[{name: …, arguments: {…}}]` there or in the check's `calls`."
            )
            return
        for name in sorted({call.name for call in expected}.intersection(self.forbidden)):
            yield f"`{name}` is both expected and forbidden. Remove one."

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        made = [ToolCall(call.name, read_arguments(call.arguments)) for call in answer.tool_calls]
        if banned := [call for call in made if call.name in self.forbidden]:
            return failed(f"called a forbidden tool: {_shown(banned)}")
        expected = self.expected_calls(case)
        fault = None if expected is None else self._fault(expected, made)
        return (
            failed(f"{fault}; called {_shown(made)}") if fault else passed(f"called {_shown(made)}")
        )

    def expected_calls(self, case: Case) -> list[ExpectedCall] | None:
        """None when the check only forbids, and the case expects no particular calls."""
        calls = self.calls
        if calls is None:
            try:
                calls = _calls_in(case.expected)
            except msgspec.DecodeError:
                if self.forbidden and not isinstance(case.expected, list | dict):
                    return None
                raise
        return [ExpectedCall(call) if isinstance(call, str) else call for call in calls]

    def _fault(self, expected: list[ExpectedCall], made: Sequence[ToolCall]) -> str | None:
        fits = [[i for i, call in enumerate(made) if self._fits(e, call)] for e in expected]
        holders = _holders(fits)
        if missing := [call for i, call in enumerate(expected) if i not in holders.values()]:
            spare = [call for i, call in enumerate(made) if i not in holders]
            return f"missing {_shown(missing)}{self._nearest(missing, spare)}"
        if len(made) > len(expected) and (self.match == "exact" or not expected):
            return f"expected {_shown(expected)} and no more"
        if self.match != "any_order" and not _in_order(fits):
            return f"expected the order {_shown(expected)}"
        return None

    def _nearest(self, missing: list[ExpectedCall], spare: list[ToolCall]) -> str:
        """How the most alike call of the same tool differs, which a shortened call may not show."""
        for call in spare:
            if _is_broken(call) and any(call.name == wanted.name for wanted in missing):
                return f": the arguments of {call.name} are not valid JSON"
        subset = self.arguments == "subset"
        unlike = [
            (wanted.name, list(found))
            for wanted in missing
            for call in spare
            if call.name == wanted.name
            for found in [differences(wanted.arguments, call.arguments, extra_keys=subset)]
        ]
        if not unlike:
            return ""
        name, places = min(unlike, key=lambda each: len(each[1]))
        return f": {name} differs {first_few(places[:3], len(places), 3)}"

    def _fits(self, expected: ExpectedCall, call: ToolCall) -> bool:
        if expected.name != call.name or _is_broken(call):
            return False
        return expected.arguments is None or same_json(
            expected.arguments, call.arguments, extra_keys=self.arguments == "subset"
        )


def _is_broken(call: ToolCall) -> bool:
    """It began as JSON and could not be decoded. Other text may be what the tool takes."""
    return isinstance(call.arguments, str) and call.arguments.lstrip().startswith(("{", "["))


def _calls_in(expected: object) -> Calls:
    """A list of calls or just one. A spreadsheet's cell holds them as JSON text."""
    value = msgspec.json.decode(expected) if isinstance(expected, str) else expected
    calls: Calls = msgspec.convert([value] if isinstance(value, dict) else value, Calls)
    return calls


def _holders(fits: list[list[int]]) -> dict[int, int]:
    """For each made call, the expected one that it serves, when as many as possible are served.

    Taking the first fit is not enough: a loose expectation may hold the only call that a strict
    one could use, and must then move to another.
    """
    holder: dict[int, int] = {}

    def place(wanted: int, tried: set[int]) -> bool:
        for call in sorted(fits[wanted], key=holder.__contains__):
            if call not in tried:
                tried.add(call)
                if call not in holder or place(holder[call], tried):
                    holder[call] = wanted
                    return True
        return False

    for wanted in range(len(fits)):
        place(wanted, set())
    return holder


def _in_order(fits: list[list[int]]) -> bool:
    position = -1
    for calls in fits:
        later = [call for call in calls if call > position]
        if not later:
            return False
        position = later[0]
    return True


def _shown(calls: Sequence[ToolCall | ExpectedCall]) -> str:
    written = (f"{call.name}({text_of(call.arguments or '')})" for call in calls)
    return quote(", ".join(written), 240) if calls else "no tool"
