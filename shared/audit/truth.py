"""What is known to be right for a case, and which other case's answer is wrong for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import Self

from msgspec.structs import replace

from calibrant.shared.audit.agents import DONE
from calibrant.shared.audit.goal import Goal, expects_words
from calibrant.shared.audit.keywords import true_keywords
from calibrant.shared.audit.right_answer import (
    RightAnswer,
    accepted_texts,
    must_refuse,
    right_answer,
    right_episode,
)
from calibrant.shared.cases import Case
from calibrant.shared.checks import Check
from calibrant.shared.checks.expected import text_of
from calibrant.shared.checks.grading import Grading
from calibrant.shared.checks.one_of import meaning

_DONORS = 32


@dataclass(frozen=True)
class Truth:
    case: Case
    checks: list[Check]
    right: RightAnswer | None
    must_refuse: bool
    keywords: list[str]
    accepted: frozenset[Fraction | str]
    """Each answer that is known to be right, in a form that ignores how it is written."""
    written: Case
    """As the suite has it. In episodes, `case` lacks an `expected` that is not about words."""
    goal: Goal | None = None
    """None unless the suite is one of episodes."""

    @classmethod
    def of(cls, case: Case, grading: Grading, *, in_episodes: bool = False) -> Self:
        checks = grading.checks_for(case)
        if in_episodes:
            return cls._of_episode(case, checks)
        right = right_answer(case, checks)
        texts = accepted_texts(case, checks)
        if right:
            texts = [text_of(right.tool_calls)] if right.tool_calls else [*texts, right.output]
        accepted = frozenset(map(meaning, texts))
        keywords = true_keywords(case, checks)
        return cls(case, checks, right, must_refuse(case, checks), keywords, accepted, case)

    @classmethod
    def _of_episode(cls, written: Case, checks: list[Check]) -> Self:
        """Another case is surely wrong only if it shares no word, call or passage with this."""
        goal = Goal.of(written, checks)
        case = written if expects_words(checks) else replace(written, expected=None)
        right, keywords = right_episode(case, checks, goal), true_keywords(case, checks)
        texts = [*accepted_texts(case, checks), *keywords, *map(text_of, goal.calls)]
        texts += [*goal.passages, *([right.output] if right and right.output != DONE else [])]
        accepted = frozenset(map(meaning, texts))
        refuses = must_refuse(case, checks)
        return cls(case, checks, right, refuses, keywords, accepted, written, goal)

    def rules_out(self, other: "Truth") -> bool:
        """Whether the other case's right answer is surely wrong for this one."""
        mine, theirs = self.case, other.case
        if self.right is None or (mine.cluster or mine.id) == (theirs.cluster or theirs.id):
            return False
        if self.must_refuse:
            return not other.must_refuse
        if mine.claims:
            return any(theirs.claims.get(name, False) != true for name, true in mine.claims.items())
        return self.accepted.isdisjoint(other.accepted)


def donors_among(truths: Iterable[Truth]) -> list[Truth]:
    """A few cases with unlike right answers. A set sorted by label is read until it has them."""
    seen: set[frozenset[Fraction | str]] = set()

    def is_new(truth: Truth) -> bool:
        new = truth.right is not None and truth.accepted not in seen
        seen.add(truth.accepted)
        return new

    return list(islice(filter(is_new, truths), _DONORS))


def donor_for(truth: Truth, donors: Sequence[Truth], turn: int) -> Truth | None:
    """Donors take turns. Of numbers the farthest is best, since a near one may be in tolerance."""

    def fitness(donor: Truth) -> tuple[Fraction, bool]:
        gaps = [
            abs(mine - theirs)
            for mine in truth.accepted
            for theirs in donor.accepted
            if isinstance(mine, Fraction) and isinstance(theirs, Fraction)
        ]
        return min(gaps, default=Fraction(0)), donor.case.locale == truth.case.locale

    start = turn % (len(donors) or 1)
    wrong = filter(truth.rules_out, [*donors[start:], *donors[:start]])
    return max(wrong, key=fitness, default=None)
