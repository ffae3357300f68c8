"""Which of the gate's rules the first cases of a shuffled suite settle for the whole of it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from msgspec.structs import replace

from calibrant.shared.scorecard.baseline import Baseline
from calibrant.shared.scorecard.columns import CaseIndex, Column
from calibrant.shared.scorecard.comparison import shares_of
from calibrant.shared.scorecard.model import EarlyStop, RuleTest, Scorecard
from calibrant.shared.scorecard.target import TargetTally
from calibrant.shared.stats.bisection import bisect
from calibrant.shared.stats.paired import Flips
from calibrant.shared.stats.rates import Z_ONE_SIDED
from calibrant.shared.stats.sequential import shows_positive
from calibrant.shared.suite.gate import Gate, Rule
from calibrant.shared.suite.selection import set_hash

ERROR = 0.01
"""The most that an early verdict differs from the whole run's, over all rules and looks."""
_RESULTS = 20
"""A check with several results shares its error among so many, as more may yet turn up."""
_DISCORDANCES = [0.75**n for n in range(24)]

Kind = Literal["check", "dimension"]


@dataclass(frozen=True)
class Settling:
    gate: Gate
    card: Scorecard
    index: CaseIndex
    baseline: Baseline | None
    asked: list[str]
    """The ids of the cases, in order. Only needed beside a baseline."""

    def early_stop(self, targets: Mapping[str, TargetTally]) -> EarlyStop:
        questions = [
            (about, limit, targets[name])
            for name in self.gate.targets or targets
            if name in targets
            for about, limit in self._questions(name, targets[name])
        ]
        tests = [test for each in questions for test in self._tests(*each, ERROR / len(questions))]
        card = self.card
        left = card.suite_cases - card.cases
        return EarlyStop(
            confidence=1 - ERROR,
            tests=tuple(tests),
            saved_rows=left * card.repeats * len(card.targets),
            saved_usd=None if (usd := _spent(card)) is None else round(usd * left / card.cases, 6),
        )

    def _questions(self, target: str, tally: TargetTally) -> Iterator[tuple[RuleTest, float]]:
        """Each part of a rule that can be tested, with its limit."""
        rules: list[tuple[Kind, str, Rule | None]] = [
            *(("check", name, rule) for name, rule in self.gate.checks.items()),
            *(("dimension", name, self.gate.rule_on(name)) for name in tally.dimensions),
        ]
        for kind, name, rule in rules:
            if rule is None:
                continue
            about = RuleTest(target=target, kind=kind, name=name, result=name, rule="min_rate")
            parts = [
                (about, rule.min_rate),
                *((replace(about, tag=tag), each.min_rate) for tag, each in rule.tags.items()),
                *((replace(about, locale=at), each.min_rate) for at, each in rule.locales.items()),
                (replace(about, rule="max_drop"), rule.max_drop if self.baseline else None),
            ]
            yield from ((part, limit) for part, limit in parts if limit is not None)

    def _tests(
        self, about: RuleTest, limit: float, tally: TargetTally, error: float
    ) -> Iterator[RuleTest]:
        if about.kind == "dimension":
            results = {about.name: tally.dimensions[about.name].column}
        else:
            checks = tally.checks.items()
            results = {n: column for n, column in checks if f"{n}.".startswith(f"{about.name}.")}
        if results.keys() != {about.name}:
            error /= max(len(results), _RESULTS)
        answer = self._drops_less if about.rule == "max_drop" else self._reaches
        for name, column in results.items():
            test = replace(about, result=name)
            yield replace(test, holds=answer(test, column, limit, error))

    def _reaches(self, about: RuleTest, column: Column, least: float, error: float) -> bool | None:
        """The rate reaches `least` if the cases' own rates exceed it by zero or more in all."""
        key = ("tags", about.tag) if about.tag else about.locale and ("locales", about.locale)
        over, under = [0.0] * len(self.index), [0.0] * len(self.index)
        for case, at_worst, share in column.rates():
            if not key or key in self.index.slices[case]:
                over[case] = at_worst - least
                under[case] = 0 if share is None else least - share
        return self._either((over, -least), (under, least - 1), error)

    def _drops_less(
        self, about: RuleTest, column: Column, margin: float, error: float
    ) -> bool | None:
        """The whole run's rule also depends on how many cases flip, so that is bounded first."""
        if (before := self._before(about)) is None or (size := self._least_size()) < 1:
            return None
        gains, losses, moves = ([0.0] * len(self.index) for _ in range(3))
        paired = []
        for case, at_worst, share in column.rates():
            paired.append((case, share is not None))
            gains[case] = at_worst - before[case]
            losses[case] = 0 if share is None else before[case] - share
            moves[case] = max(abs(gains[case]), abs(losses[case]))
        # A third for the flips, and one for each answer: the whole run may give neither.
        error /= 3
        discordance = self._most(moves, error)
        passes = _change_at(Z_ONE_SIDED, margin, discordance, size)
        blocks = _change_at(-Z_ONE_SIDED, margin, discordance, size)
        for case, scored in paired:
            gains[case] -= passes
            losses[case] += blocks * scored
        return self._either((gains, min(-1 - passes, 0)), (losses, min(-1 + blocks, 0)), error)

    def _either(
        self, holds: tuple[list[float], float], fails: tuple[list[float], float], error: float
    ) -> bool | None:
        if shows_positive(*fails, self.card.suite_cases, error):
            return False
        return shows_positive(*holds, self.card.suite_cases, error) or None

    def _most(self, values: list[float], error: float) -> float:
        """An upper bound on the mean of values from 0 to 1."""

        def is_open(bound: float) -> bool:
            room = [bound - value for value in values]
            return not shows_positive(room, bound - 1, self.card.suite_cases, error)

        return _DISCORDANCES[bisect_left(_DISCORDANCES, True, lo=1, key=is_open) - 1]

    def _before(self, about: RuleTest) -> list[float] | None:
        """The baseline's rate on each case asked, if the cases that were not would all pair too."""
        card, baseline = self.card, self.baseline
        if not (baseline and card.comparison and card.selection):
            return None
        against = card.comparison.targets.get(about.target)
        if against is None or (about.kind == "check" and card.comparison.checks_differ):
            return None
        pairs = against.checks if about.kind == "check" else against.dimensions
        same = set_hash((case.id, case.hash) for case in baseline.cases) == card.selection.shuffled
        if not (same and about.result in pairs):
            return None
        mark = card.pass_score if about.kind == "dimension" else None
        shares = shares_of(baseline, against.against, about.result, mark)
        return [shares[case] for case in self.asked] if len(shares) == card.suite_cases else None

    def _least_size(self) -> float:
        """The fewest independent cases that the whole run's pairs can be worth."""
        assert self.baseline
        clusters = Counter(case.cluster for case in self.baseline.cases if case.cluster)
        pairs = self.card.suite_cases * max(self.gate.min_coverage, self.gate.min_paired)
        return pairs / max(clusters.values(), default=1) - 1


def _change_at(z: float, margin: float, discordance: float, size: float) -> float:
    """The change that would lie `z` standard errors above the allowed drop."""

    def is_lower(change: float) -> bool:
        return Flips.from_shares(change, max(discordance, abs(change)), size).score(-margin) <= z

    low, high = bisect(is_lower, -1.0, 1.0, 40)
    return high if z > 0 else low


def _spent(card: Scorecard) -> Decimal | None:
    costs = [
        cost
        for each in card.targets.values()
        for cost in (each.cost, each.judge_cost, each.embedding_cost, each.user and each.user.cost)
        if cost
    ]
    known = [cost.new_usd for cost in costs if cost.new_usd is not None]
    return sum(known, Decimal(0)) if known and not any(c.unpriced for c in costs) else None
