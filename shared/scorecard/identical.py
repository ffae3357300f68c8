"""Finds one answer given to many cases: a canned error or a limit message, scored as an answer."""

import heapq
from dataclasses import dataclass

_TRACKED = 1024
_SHORT = 40
_EXCERPT = 200


@dataclass(slots=True)
class Repeated:
    excerpt: str
    last_case: int
    cases: int
    right: int

    def is_suspect(self, of_cases: int) -> bool:
        share = self.cases / of_cases
        if self.cases < 3:
            return False
        if len(self.excerpt) > _SHORT:
            return share >= 0.05
        # "Yes" or "B" is rightly common if it is often right, unless nothing else is ever said.
        if self.right >= 0.2 * self.cases:
            return share >= 0.9 and self.right < self.cases
        return share >= 0.1


class CommonAnswers:
    """Counts cases by answer in bounded memory, by forgetting the rarest answers now and then."""

    def __init__(self) -> None:
        self._seen: dict[int, Repeated] = {}

    def add(self, case: int, output: str, earlier: tuple[str, ...] = (), *, right: bool) -> None:
        """`earlier` is what was said before it in an episode, which has to be the same too."""
        text = output.strip()
        seen = self._seen.get(key := hash((text, earlier)))
        if seen is None:
            if len(self._seen) >= _TRACKED:
                common = heapq.nlargest(_TRACKED // 8, self._seen.items(), lambda e: e[1].cases)
                self._seen = dict(common)
            self._seen[key] = Repeated(text[:_EXCERPT], case, 1, right)
        elif seen.last_case != case:
            seen.last_case = case
            seen.cases += 1
            seen.right += right

    def suspects(self, of_cases: int) -> list[Repeated]:
        """The most common first."""
        suspects = [seen for seen in self._seen.values() if seen.is_suspect(of_cases)]
        return sorted(suspects, key=lambda seen: -seen.cases)
