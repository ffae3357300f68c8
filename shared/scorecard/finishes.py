"""Warnings about replies that ran out of their cap, or ended for a reason that is not known."""

from collections.abc import Iterator

from calibrant.shared.files.problems import excerpt
from calibrant.shared.finish_reasons import meaning_of
from calibrant.shared.phrasing import shortened
from calibrant.shared.rows import LONGEST_ERROR, Row
from calibrant.shared.scorecard.model import Notice

_NAMED = 5


class Finishes:
    def __init__(self) -> None:
        self._capped = self._unknown = 0
        self._advice = ""
        self._reasons: set[str] = set()

    def add(self, row: Row) -> None:
        if not (row.finish_reason and row.error and row.status in ("empty", "truncated")):
            return
        if row.ended_by:  # `error` is then about the episode, not about its last reply.
            return
        meaning = meaning_of(row.finish_reason)
        if meaning == "capped":
            self._capped, self._advice = self._capped + 1, row.error
        elif meaning == "unknown":
            self._unknown += 1
            if len(self._reasons) < _NAMED:
                self._reasons.add(row.finish_reason)

    def notices(self, target: str) -> Iterator[Notice]:
        if self._capped:
            advice = shortened(self._advice, LONGEST_ERROR)
            detail = f"{self._capped} of {target}'s answers are empty because {advice}."
            yield Notice(code="output_cap", detail=detail, target=target)
        if self._unknown:
            detail = (
                f"{self._unknown} of {target}'s replies ended for a reason that Calibrant does not "
                f"know, such as {', '.join(map(excerpt, sorted(self._reasons)))}. They may not be "
                "whole, and are graded as they stand."
            )
            yield Notice(code="unknown_finish_reason", detail=detail, target=target)
