"""Why a target's calls failed, in its own words: rows counted by message, in bounded memory."""

from dataclasses import dataclass, field

from calibrant.shared.phrasing import shortened
from calibrant.shared.rows import LONGEST_ERROR, Row
from calibrant.shared.scorecard.base_model import Cases
from calibrant.shared.scorecard.model import ErrorMessage

_TRACKED = 1000
_LISTED = 20
_CASES_NAMED = 10
_UNSAID = "no message was given"


@dataclass(slots=True)
class _Group:
    rows: int = 0
    cases: int = 0
    last_case: str | None = None
    ids: list[str] = field(default_factory=list)


class ErrorMessages:
    """All the rows of one case must be added together."""

    def __init__(self) -> None:
        self._groups: dict[str, _Group] = {}
        self._rows = 0

    def add(self, row: Row) -> None:
        self._rows += 1
        # A recording's message may be of any length.
        message = shortened((row.error or "").strip(), LONGEST_ERROR) or _UNSAID
        if message not in self._groups and len(self._groups) >= _TRACKED:
            return
        group = self._groups.setdefault(message, _Group())
        group.rows += 1
        if group.last_case != row.case:
            group.cases, group.last_case = group.cases + 1, row.case
            if len(group.ids) < _CASES_NAMED:
                group.ids.append(row.case)

    def commonest(self) -> tuple[tuple[ErrorMessage, ...], int]:
        """The most common messages first, and how many rows have another."""
        ranked = sorted(self._groups.items(), key=lambda entry: -entry[1].rows)[:_LISTED]
        listed = tuple(
            ErrorMessage(message=text, rows=g.rows, cases=Cases(count=g.cases, ids=tuple(g.ids)))
            for text, g in ranked
        )
        return listed, self._rows - sum(message.rows for message in listed)
