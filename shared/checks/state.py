"""`state`: the world is as it should be when the agent is done."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from msgspec import UNSET

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Check, failed, passed, quote, unreported
from calibrant.shared.checks.expected import text_of
from calibrant.shared.checks.json_values import ABSENT, Unlike, read_json, unlike_parts, worded
from calibrant.shared.rows import Answer, CheckResult

_INDEX = re.compile(r"\[(-?\d+)\]")
_PLACE = re.compile(r"-?\d{1,9}")
_BEGINS_AS_JSON = re.compile(r"\s*(?:\{|\[\s*[\[{\"'])")
_MOST_NAMED = 5
_LONGEST_PATH = 500


class State(Check, frozen=True, kw_only=True, tag="state"):
    value: Any | None = UNSET
    """Unlike other checks' it may be null, as a state's values may."""
    path: str | None = None
    subset: bool = False
    """An object may have keys that the value lacks."""

    def __post_init__(self) -> None:
        if len(self.path or "") > _LONGEST_PATH or not all(self.steps):
            raise ValueError("`path` is keys with a dot between them, as in `orders.A1.items[0]`")

    @property
    def steps(self) -> list[str]:
        """The keys and indexes of `path`."""
        path = re.sub(r"^\$(?=\.|$)", "", _INDEX.sub(r".\1", self.path or "")).removeprefix(".")
        return path.split(".") if path else []

    def wanted(self, case: Case) -> Any:
        """What belongs at `path`. An `expected` that has that path too is a whole state."""
        given = self._given(case)
        if isinstance(given, str) and isinstance(data := _data(given), dict | list):
            given = data
        if self.value is UNSET and isinstance(given, dict):
            return given if (part := follow(given, self.steps)) is ABSENT else part
        return given

    def problems(self, case: Case) -> Iterator[str]:
        wanted = self.wanted(case)
        if self.value is UNSET and case.expected is None:
            yield (
                "there is nothing to compare the state with. Give the case an `expected`, "
                "give the check a `value`, or limit the check with `tags`."
            )
        elif self.subset and wanted == {}:
            yield "with `subset`, an empty value would pass every state. Say what must be in it."
        elif (
            isinstance(wanted, str)
            and wanted is self._given(case)
            and _BEGINS_AS_JSON.match(wanted)
        ):
            yield f"the expected state {quote(wanted)} is not valid JSON. Correct it."

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        if answer.state is UNSET or answer.state is None:
            return unreported(answer, "state")
        unlike = map(worded, self.unlike(case, answer.state))
        if named := list(islice(unlike, _MOST_NAMED)):
            more = f"; and at {count:,} more" if (count := sum(1 for _ in unlike)) else ""
            return failed(f"the state differs {'; '.join(named)}{more}")
        wanted, _ = self._sides(case, answer.state)
        where = f" at {self._root}" if self.steps else ""
        return passed(f"the state{where} {'has' if self.subset else 'is'} {quote(text_of(wanted))}")

    def unlike(self, case: Case, state: Any) -> Iterator[Unlike]:
        return unlike_parts(*self._sides(case, state), extra_keys=self.subset, root=self._root)

    @property
    def _root(self) -> str:
        return ".".join(["$", *self.steps])

    def _sides(self, case: Case, state: Any) -> tuple[Any, Any]:
        wanted, got = self.wanted(case), follow(state, self.steps)
        if isinstance(wanted, str) and wanted is self._given(case) and wanted != got:
            # A table's cell is text, whatever it stands for.
            wanted = _data(wanted.lower() if isinstance(got, bool) else wanted, unless=got)
        return wanted, got

    def _given(self, case: Case) -> Any:
        return case.expected if self.value is UNSET else self.value


def _data(text: str, unless: object = None) -> Any:
    """What the text is as JSON. Beside a state that is text, `7` stays text."""
    with suppress(ValueError):
        data = read_json(text)
        if isinstance(data, str) or not isinstance(unless, str):
            return data
    return text


def follow(value: Any, steps: Sequence[str]) -> Any:
    """A key that has dots in it, such as an address, comes before a path."""
    if not steps:
        return value
    if isinstance(value, dict):
        for end in range(len(steps), 0, -1):
            if (key := ".".join(steps[:end])) in value:
                return follow(value[key], steps[end:])
    elif isinstance(value, list) and _PLACE.fullmatch(steps[0]):
        with suppress(IndexError):
            return follow(value[int(steps[0])], steps[1:])
    return ABSENT
