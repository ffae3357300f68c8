"""What became of every case between two sides, worked out once and then only looked up."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal, get_args

import msgspec

from calibrant.shared.report.pages.answer_sources import Absent, AnswerSource
from calibrant.shared.report.pages.contrasts import gist_of
from calibrant.shared.report.selection import CHECKS, check, dimension, measure_of
from calibrant.shared.scorecard.baseline import Baseline, TargetOutcomes
from calibrant.shared.scorecard.comparison import changes, compare, paired_cases

Way = Literal[
    "lost", "gained", "lower", "higher", "unscored", "changed", "edited", "added", "removed", "same"
]
WAYS: tuple[Way, ...] = get_args(Way)
"""In the order in which cases are listed."""
ANY = ""

Gists = dict[str, dict[str, int]]
"""By target and case, a hash of the different answers that were given."""


class CaseChange(msgspec.Struct, frozen=True, gc=False):
    case: str
    target: str
    """The new side's."""
    position: int | None
    """Where the case is likely to be in a run."""
    ways: tuple[tuple[Way, str], ...]
    """Each with its measure, if it has one. The first is the gravest."""


class CaseChanges:
    """`against` maps the targets of `after` to those of `before`."""

    def __init__(
        self,
        before: Baseline,
        after: Baseline,
        against: Mapping[str, str],
        gists: tuple[Gists, Gists] | None,
    ) -> None:
        self.comparison = compare(before, after, against)
        self._lists: defaultdict[tuple[str, str], list[CaseChange]] = defaultdict(list)
        for each in _case_changes(before, after, against, gists):
            for measure, way in {(m, w) for w, own in each.ways for m in (own, ANY)}:
                self._lists[measure, way].append(each)
        for measure in {measure for measure, _ in self._lists}:
            in_order = (each for way in WAYS for each in self.listed(measure, way))
            self._lists[measure, ANY] = list({id(each): each for each in in_order}.values())

    def listed(self, measure: str, way: str) -> list[CaseChange]:
        return self._lists.get((measure, way), [])


async def gists_of(source: AnswerSource, targets: set[str]) -> Gists:
    gists: Gists = {target: {} for target in targets}
    if isinstance(source, Absent):
        return gists
    case, seen = None, set[tuple[str, int]]()
    async for row in source.stream():
        if row.case != case:
            case, seen = row.case, set()
        if row.target in targets and (row.target, gist := hash(gist_of(row))) not in seen:
            seen.add((row.target, gist))
            gists[row.target][case] = gists[row.target].get(case, 0) + gist
    return gists


def _case_changes(
    before: Baseline, after: Baseline, against: Mapping[str, str], gists: tuple[Gists, Gists] | None
) -> Iterator[CaseChange]:
    same = {new: old for old, new in paired_cases(before, after)}
    moves = _moves(before, after, against, same)
    alone = {way: ((way, ANY),) for way in WAYS}
    earlier, later = ({case.id for case in side.cases} for side in (before, after))
    for position, case in enumerate(after.cases):
        for target, other in against.items():
            way: Way = "same"
            if position not in same:
                way = "edited" if case.id in earlier else "added"
            elif gists and gists[0][other].get(case.id) != gists[1][target].get(case.id):
                way = "changed"
            ways = moves.get((position, target))
            in_order = tuple(sorted(ways, key=_gravity)) if ways else alone[way]
            yield CaseChange(case.id, target, position, in_order)
    for position, case in enumerate(before.cases):
        if case.id not in later:
            yield from (CaseChange(case.id, name, position, alone["removed"]) for name in against)


def _moves(
    before: Baseline, after: Baseline, against: Mapping[str, str], same: Mapping[int, int]
) -> dict[tuple[int, str], list[tuple[Way, str]]]:
    moves = defaultdict[tuple[int, str], list[tuple[Way, str]]](list)
    for change in changes(before, after, against):
        measure = measure_of(change) or CHECKS
        if change.way != "flaky":
            for position in change.cases:
                moves[position, change.target].append((change.way, measure))
    for target, other in against.items():
        then, now = _scored(before.targets[other]), _scored(after.targets[target])
        for name in then.keys() & now.keys():
            for new, old in same.items():
                if (old in then[name]) != (new in now[name]):
                    moves[new, target].append(("unscored", name))
    return moves


def _scored(target: TargetOutcomes) -> dict[str, set[int]]:
    checks = {check(name): set(found.cases) for name, found in target.checks.items()}
    judged = target.dimensions.items()
    return checks | {dimension(name): {*found.cases, *target.unanswered} for name, found in judged}


def _gravity(move: tuple[Way, str]) -> tuple[int, str]:
    return WAYS.index(move[0]), move[1]
