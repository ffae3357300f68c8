"""Two runs, or two targets, case by case."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal, NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.scorecard.base_model import Cases
from calibrant.shared.scorecard.baseline import (
    Baseline,
    BaselineCase,
    Gaps,
    Outcomes,
    TargetOutcomes,
)
from calibrant.shared.scorecard.comparison_model import Comparison, Paired, Sides, TargetComparison
from calibrant.shared.scorecard.mean_pairing import mean_changes, paired_mean
from calibrant.shared.scorecard.pairing import CaseList, Pairing
from calibrant.shared.stats.broken import Table, broken
from calibrant.shared.suite.judge import Design

Tries = tuple[list[int], list[int]]
"""For each case of one side, how many of its rows passed and how many were scored."""


class _Worst(NamedTuple):
    """The cases of the rows that are to count as failed."""

    unscored_before: Sequence[int] = ()
    unscored_after: Sequence[int] = ()
    after_crash: Sequence[int] = ()


class Change(NamedTuple):
    """Every case of a target that went one way on a measure. A scorecard names only the first."""

    target: str
    kind: Literal["overall", "check", "dimension"]
    name: str
    way: Literal["lost", "gained", "lower", "higher", "flaky"]
    cases: list[int]
    """Their positions on the later side."""


def counterparts(
    before: Iterable[str], after: Iterable[str], bases: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Pair targets by name. A baseline's only target stands against any, whatever its name.

    A variant that the baseline lacks stands against its model in `bases`, as that was before.
    """
    earlier = list(before)
    if len(earlier) == 1:
        return dict.fromkeys(after, earlier[0])
    others = {name: name if name in earlier else (bases or {}).get(name) for name in after}
    return {name: other for name, other in others.items() if other and other in earlier}


def compare(before: Baseline, after: Baseline, against: Mapping[str, str]) -> Comparison:
    """`against` maps targets of `after` to targets of `before`."""
    matching = _Matching(before, after)
    return Comparison(
        baseline=before.name,
        candidate=after.name,
        targets={name: matching.target(other, name) for name, other in against.items()},
        added=matching.added.cases(),
        removed=matching.removed.cases(),
        changed=matching.changed.cases(),
        judge_changed=matching.judge_changed,
        named=before.made.named,
        instead_of=before.made.instead_of,
        regraded=before.made.regraded,
        baseline_suite=before.made.suite,
        baseline_answers_of=before.made.answers_of,
        baseline_left_out=matching.left_out,
        checks_differ=any(
            old.differs(new) for old in before.made.graded_by for new in after.made.graded_by
        ),
    )


def changes(before: Baseline, after: Baseline, against: Mapping[str, str]) -> Iterator[Change]:
    """The cases that `compare` counts as lost, gained, lower and higher."""
    matching = _Matching(before, after)
    for name, other in against.items():
        yield from matching.changes(other, name)


def paired_cases(before: Baseline, after: Baseline) -> list[tuple[int, int]]:
    """The two positions of each case that is on both sides, and unchanged."""
    return _Matching(before, after).same


def shares_of(side: Baseline, target: str, name: str, pass_score: int | None) -> dict[str, float]:
    """By id, each scored case's rate on a check, or with `pass_score` on a dimension."""
    outcomes = side.targets[target]
    if pass_score is None:
        tries = _tries(side, outcomes.checks[name], 1)
    else:
        tries = _tries(side, outcomes.dimensions[name], pass_score, outcomes.unanswered)
    found = zip(side.cases, *tries, strict=True)
    return {case.id: passed / scored for case, passed, scored in found if scored}


def _differ(old: object, new: object) -> bool:
    """What either side does not say counts as unchanged."""
    return bool(old and new and old != new)


class _Matching:
    """The cases that are the same on both sides, and what became of the rest."""

    def __init__(self, before: Baseline, after: Baseline) -> None:
        self._before, self._after = before, after
        marks = (after.pass_score, before.pass_score, Design().pass_mark)
        self._pass_score = next(mark for mark in marks if mark is not None)
        apart = before.made.judges.keys() | after.made.judges.keys()
        some_alike = any(before.judge_of(name) == after.judge_of(name) for name in apart)
        self.judge_changed = _differ(before.judge, after.judge) and not some_alike
        self.added, self.removed, self.changed = CaseList(), CaseList(), CaseList()
        self.left_out = max(before.made.suite_cases - len(before.cases), 0)
        self.same: list[tuple[int, int]] = []
        self._unseen: list[int] = []
        positions = {case.id: position for position, case in enumerate(before.cases)}
        for new, case in enumerate(after.cases):
            old = positions.pop(case.id, None)
            if old is None:
                self.added.add(case.id)
                if self.left_out:
                    self._unseen.append(new)
            elif self._is_edited(before.cases[old], case):
                self.changed.add(case.id)
            else:
                self.same.append((old, new))
        for case_id in positions:
            self.removed.add(case_id)

    def _is_edited(self, old: BaselineCase, new: BaselineCase) -> bool:
        if not (old.hash and new.hash) or old.hash == new.hash:
            return False
        was = self._before.made.pair_hashes.get(old.id, old.hash)
        return was != self._after.made.pair_hashes.get(new.id, new.hash)

    def target(self, old_name: str, new_name: str) -> TargetComparison:
        old, new = self._before.targets[old_name], self._after.targets[new_name]
        checks = {
            name: self._check(old.checks[name], results)
            for name, results in new.checks.items()
            if name in old.checks
        }
        means = {
            name: paired_mean(old.checks[name], new.checks[name], self.same, self._after)
            for name in checks
        }
        judged = self._judged(old_name, new_name)
        dimensions = {name: self._dimension(old, new, name) for name in judged}
        was = self._before.made.gaps.get(old_name, Gaps()).own()
        now = self._after.made.gaps.get(new_name, Gaps())
        worst_checks = {
            name: self._check(
                old.checks[name],
                new.checks[name],
                _Worst(was.checks.get(name, ()), now.checks.get(name, ()), now.after_crash),
            )
            for name in checks
            if self._unseen or name in now.checks or now.after_crash
        }
        worst_dimensions = {
            name: self._dimension(old, new, name, _Worst(was.calls, now.calls, now.after_crash))
            for name in dimensions
            if self._unseen or now.calls or now.after_crash
        }
        # To pass every check means something else once the checks are not the same.
        same_checks = old.checks.keys() == new.checks.keys()
        return TargetComparison(
            against=old_name,
            overall=self._check(old.overall, new.overall) if same_checks else None,
            checks=_found(checks),
            dimensions=_found(dimensions),
            checks_at_worst=_found(worst_checks),
            dimensions_at_worst=_found(worst_dimensions),
            prompts_differ=self._prompts_differ(old_name, new_name) or UNSET,
            judged_otherwise=self._judged_otherwise(old_name, new_name) or UNSET,
            check_cases=_sides(old.checks, new.checks),
            dimension_cases=_sides(old.dimensions, new.dimensions, old.unanswered, new.unanswered),
            means={name: paired for name, paired in means.items() if paired},
            means_left_out=tuple(
                name
                for name in means
                if bool(old.checks[name].scores) != bool(new.checks[name].scores)
            ),
        )

    def changes(self, old_name: str, new_name: str) -> Iterator[Change]:
        old, new = self._before.targets[old_name], self._after.targets[new_name]
        if old.checks.keys() == new.checks.keys():
            lost, gained = self._flips(*self._check_tries(old.overall, new.overall))
            yield Change(new_name, "overall", "", "lost", lost)
            yield Change(new_name, "overall", "", "gained", gained)
        for name in old.checks.keys() & new.checks.keys():
            sides = old.checks[name], new.checks[name]
            lost, gained = self._flips(*self._check_tries(*sides))
            lower, higher = _by_sign(mean_changes(*sides, self.same))
            yield Change(new_name, "check", name, "lost", lost)
            yield Change(new_name, "check", name, "gained", gained)
            yield Change(new_name, "check", name, "lower", lower)
            yield Change(new_name, "check", name, "higher", higher)
        for name in self._judged(old_name, new_name):
            lost, gained = self._flips(*self._dimension_tries(old, new, name))
            yield Change(new_name, "dimension", name, "lost", lost)
            yield Change(new_name, "dimension", name, "gained", gained)

    def _flips(self, before: Tries, after: Tries) -> tuple[list[int], list[int]]:
        (old_passed, old_scored), (new_passed, new_scored) = before, after
        # The difference of two shares, times both counts. It is 0 where either has no row.
        return _by_sign(
            (new, new_passed[new] * old_scored[old] - old_passed[old] * new_scored[new])
            for old, new in self.same
        )

    def _judged(self, old_name: str, new_name: str) -> list[str]:
        """The dimensions that can be compared."""
        if self.judge_changed or self._prompts_differ(old_name, new_name):
            return []
        old, new = self._before.targets[old_name], self._after.targets[new_name]
        unlike = self._judged_otherwise(old_name, new_name)
        names = (name for name in old.dimensions if name not in unlike)
        return [name for name in names if name in new.dimensions or self._after.judge]

    def _judged_otherwise(self, old_name: str, new_name: str) -> tuple[str, ...]:
        before, after = self._before, self._after
        if self.judge_changed or self._prompts_differ(old_name, new_name):
            return ()
        return tuple(
            name
            for name in before.targets[old_name].dimensions
            if _differ(before.judge_of(name), after.judge_of(name))
            or _differ(before.prompts_of(old_name, name), after.prompts_of(new_name, name))
        )

    def _prompts_differ(self, old_name: str, new_name: str) -> bool:
        before, after = self._before.made.prompts, self._after.made.prompts
        return _differ(before.get(old_name), after.get(new_name))

    def _check(self, old: Outcomes, new: Outcomes, worst: _Worst | None = None) -> Paired | None:
        return self._pair(*self._check_tries(old, new, worst), self._unseen if worst else ())

    def _check_tries(
        self, old: Outcomes, new: Outcomes, worst: _Worst | None = None
    ) -> tuple[Tries, Tries]:
        was, now, crashed = worst or _Worst()
        return _tries(self._before, old, 1, was), _tries(self._after, new, 1, now, crashed)

    def _dimension(
        self, old: TargetOutcomes, new: TargetOutcomes, name: str, worst: _Worst | None = None
    ) -> Paired | None:
        tries = self._dimension_tries(old, new, name, worst)
        return self._pair(*tries, self._unseen if worst else ())

    def _dimension_tries(
        self, old: TargetOutcomes, new: TargetOutcomes, name: str, worst: _Worst | None = None
    ) -> tuple[Tries, Tries]:
        was, now, crashed = worst or _Worst()
        scores = new.dimensions.get(name, Outcomes())
        return (
            _tries(self._before, old.dimensions[name], self._pass_score, [*old.unanswered, *was]),
            _tries(self._after, scores, self._pass_score, [*new.unanswered, *now], crashed),
        )

    def _pair(self, before: Tries, after: Tries, unseen: Iterable[int]) -> Paired | None:
        """The baseline is taken to have passed the `unseen` cases, as often as they were tried."""
        (old_passed, old_scored), (new_passed, new_scored) = before, after
        found = chain(
            (
                (new, Table(old_passed[old], old_scored[old], new_passed[new], new_scored[new]))
                for old, new in self.same
            ),
            (
                (new, Table(new_scored[new], new_scored[new], new_passed[new], new_scored[new]))
                for new in unseen
            ),
        )
        pairing, unpaired = Pairing(), 0
        tables: Counter[Table] = Counter()
        fallen: list[tuple[str, Table]] = []
        for new, table in found:
            was, now = table.tries_before, table.tries_after
            if was and now:
                case = self._after.cases[new]
                shares = table.passed_before / was, table.passed_after / now
                pairing.add(*shares, max(was, now), case.cluster, case.id)
                tables[table] += 1
                if shares[1] < shares[0]:
                    fallen.append((case.id, table))
            elif was or now:
                unpaired += 1
        if (paired := pairing.paired(unpaired)) is None:
            return None
        flagged = broken(tables)
        cases = Cases.of([case_id for case_id, table in fallen if table in flagged])
        testable = sum(count for table, count in tables.items() if table.testable)
        return replace(paired, broken=cases, testable=testable)


def _by_sign(moves: Iterable[tuple[int, float]]) -> tuple[list[int], list[int]]:
    """The cases that fell, and those that rose."""
    moved = [move for move in moves if move[1]]
    return [case for case, by in moved if by < 0], [case for case, by in moved if by > 0]


def _found(measures: Mapping[str, Paired | None]) -> dict[str, Paired]:
    return {name: paired for name, paired in measures.items() if paired}


def _sides(
    old: Mapping[str, Outcomes],
    new: Mapping[str, Outcomes],
    old_failed: Iterable[int] = (),
    new_failed: Iterable[int] = (),
) -> dict[str, Sides]:
    return {
        name: Sides(
            before=len({*old.get(name, Outcomes()).cases, *old_failed}),
            after=len({*new.get(name, Outcomes()).cases, *new_failed}),
        )
        for name in {**old, **new}
    }


def _tries(
    side: Baseline,
    results: Outcomes,
    least: int,
    failed: Iterable[int] = (),
    withdrawn: Iterable[int] = (),
) -> Tries:
    """Each of `failed` adds a failure to its case, and each of `withdrawn` makes a pass one."""
    passed, scored = [0] * len(side.cases), [0] * len(side.cases)
    for case, value in zip(results.cases, results.values, strict=True):
        passed[case] += value >= least
        scored[case] += 1
    for case in failed:
        scored[case] += 1
    for case in withdrawn:
        passed[case] = max(passed[case] - 1, 0)
    return passed, scored
