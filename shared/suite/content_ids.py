"""Ids for cases that have none, and finding such a case again by its input."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from calibrant.shared.cases import Case
from calibrant.shared.files.coercion import scalar_text
from calibrant.shared.hashing import digest
from calibrant.shared.suite.approval import as_in_a_table
from calibrant.shared.suite.ids import IdSet


class ContentIds:
    """An id hangs on no other case, but for the number that tells full twins apart.

    Labels and metadata are no part of it, so editing those keeps a case paired with its baseline.
    Recordings and baselines hold these ids: the recipe must never change.
    """

    def __init__(self) -> None:
        self._seen = IdSet()
        self._twins: Counter[str] = Counter()

    def named(self, case: Case) -> Case:
        plain = as_in_a_table(case)
        parts = [plain.input, plain.expected, plain.claims, plain.checks, *plain.criteria]
        name = digest([*parts, plain.turns] if plain.turns else parts)[:12]
        if not self._seen.add(name):
            self._twins[name] += 1
            name = f"{name}-{self._twins[name] + 1}"
        return replace(case, id=name)


class CasesByInput:
    """Gives the answers to a repeated question to its cases in turn."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self._ids: defaultdict[str, list[str]] = defaultdict(list)
        self._answered: Counter[tuple[str, str]] = Counter()
        self._disputed: set[str] = set()
        truths: dict[str, str] = {}
        for case in cases:
            self._ids[question := _question(case.input)].append(case.id)
            truth = digest([case.expected, case.claims, case.checks, case.criteria])
            if truths.setdefault(question, truth) != truth:
                self._disputed.add(question)

    def is_ambiguous(self, given: Any) -> bool:
        """Whether cases that are graded differently share this input."""
        return bool(self._disputed) and _question(given) in self._disputed

    def next_id(self, given: Any, repeat: object) -> str | None:
        if not (ids := self._ids.get(question := _question(given))):
            return None
        turn = self._answered[question, str(repeat)]
        self._answered[question, str(repeat)] += 1
        return ids[min(turn, len(ids) - 1)]


def _question(given: Any) -> str:
    if isinstance(given, dict):
        return digest({name: _question(value) for name, value in given.items()})
    text = scalar_text(given)
    return digest(text.strip() if isinstance(text, str) else text)
