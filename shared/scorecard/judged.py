"""One target's scores on one judge dimension, and how far they can be trusted."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from calibrant.shared.calibration.figures import AgreementFigures
from calibrant.shared.calibration.prompts import REPLY, not_measured, prompts_named
from calibrant.shared.calibration.status import DimensionStanding
from calibrant.shared.episodes import is_episode
from calibrant.shared.rows import UNANSWERED, Outcome, Row, is_copy
from calibrant.shared.scorecard.columns import Column, Count
from calibrant.shared.scorecard.model import Corrected, JudgeRate, Trust
from calibrant.shared.stats.rates import (
    Interval,
    Proportion,
    rogan_gladen,
    rogan_gladen_interval,
    wilson,
)
from calibrant.shared.stats.weighted import Ranged, corrected_interval


def trust_in(standing: DimensionStanding) -> Trust:
    """A judge that was measured and fell short must not read as calibrated."""
    return "failed" if standing.state == "calibrated" and not standing.holds else standing.state


class DimensionTally:
    def __init__(self, name: str, pass_score: int, standing: DimensionStanding) -> None:
        self.column = Column()
        self._name = name
        self._pass_score = pass_score
        self._standing = standing
        self._scores: Counter[int] = Counter()
        self._members: Counter[int] = Counter()
        self._prompts: set[str] = set()
        self._too_long = self._as_replies = 0
        self._target = ""

    def add(self, number: int, row: Row) -> None:
        self._target = row.target
        outcome: Outcome = "error"
        by = row.judged_by and row.judged_by.of(self._name)
        if row.status in UNANSWERED:
            outcome = "fail"
        elif (judged := row.judge.get(self._name)) and judged.score is not None:
            outcome = "pass" if judged.score >= self._pass_score else "fail"
            self._scores[judged.score] += 1
            self._members[(by and by.member) or 0] += 1
        if by:
            self._prompts.add(by.prompt or REPLY)
            self._too_long += outcome == "error" and bool(by.too_long)
            self._as_replies += not by.prompt and is_episode(row)
        self.column.add(number, row.case, outcome, copy=is_copy(row))

    def rate(self, count: Count) -> JudgeRate:
        judged = self._scores.total()
        mean = sum(score * n for score, n in self._scores.items()) / judged if judged else None
        rate = msgspec.structs.replace(count.rate(self.column.trials()), mean=mean)
        prompts, trust = prompts_named(self._prompts), trust_in(self._standing)
        if trust == "calibrated" and judged and not_measured(self._standing.members, prompts):
            trust = "unmeasured"
        return JudgeRate(
            **msgspec.structs.asdict(rate),
            scores=dict(sorted(self._scores.items())),
            calibration=trust,
            corrected=self._corrected(count) if judged and trust == "calibrated" else None,
            prompts=prompts,
            too_long=self._too_long or msgspec.UNSET,
            as_replies=self._as_replies or msgspec.UNSET,
        )

    def _corrected(self, count: Count) -> Corrected | None:
        """Only judged rows are corrected: that an empty answer fails is not the judge's opinion."""
        members = self._standing.members
        observed = count.sample.proportion()
        if observed is None or not all(m.passes.right and m.passes.wrong for m in members):
            return None
        answered = self._scores.total() / count.sample.rows
        among_judged = Proportion(min(observed.rate / answered, 1.0), observed.size * answered)
        used = [(members[n], rows / self._members.total()) for n, rows in self._members.items()]
        whose = [(_errors(member, self._target), share) for member, share in used]
        if all(each.right.weighted and each.wrong.weighted for each, _ in whose):
            rate, (low, high) = _by_weight(among_judged, whose)
        else:
            rate, (low, high) = _by_count(among_judged, used)
        if rate is None:
            return None
        # The share that was answered is uncertain too; on each side the two errors add in squares.
        fewest, most = wilson(answered, observed.size) if answered < 1 else (1.0, 1.0)
        below = math.hypot(answered * max(rate - low, 0), rate * (answered - fewest))
        above = math.hypot(answered * max(high - rate, 0), rate * (most - answered))
        rate *= answered
        # The judge may be wrong, either way, on every answer that no label stands for.
        unseen = answered * max(each.unlabelled for each, _ in whose)
        return Corrected(
            rate=rate,
            interval=(max(rate - below - unseen, 0.0), min(rate + above + unseen, 1.0)),
            borrowed=any(each.borrowed for each, _ in whose),
        )


class _Errors(NamedTuple):
    """The figures that say how often the judge passes a target's right and its wrong answers."""

    right: AgreementFigures
    wrong: AgreementFigures
    borrowed: bool

    @property
    def unlabelled(self) -> float:
        return max(f.unlabelled.share if f.unlabelled else 0 for f in (self.right, self.wrong))


def _errors(member: AgreementFigures, target: str) -> _Errors:
    """A judge may see through one target's mistakes and not another's, so its own come first."""
    targets = member.targets or {}
    if (own := targets.get(target)) is None or len(targets) == 1:
        return _Errors(member, member, borrowed=bool(targets) and own is None)
    right, wrong = (own if count else member for count in (own.passes.right, own.passes.wrong))
    if not (right.weighted and wrong.weighted):
        return _Errors(member, member, borrowed=True)
    return _Errors(right, wrong, borrowed=right is member or wrong is member)


def _by_count(
    observed: Proportion, members: Sequence[tuple[AgreementFigures, float]]
) -> tuple[float | None, Interval]:
    """The chain's sensitivity and specificity are each member's, by its share of the rows."""
    used = [(member.passes, share) for member, share in members]
    sensitivity = sum(share * p.right_passed / p.right for p, share in used)
    specificity = 1 - sum(share * p.wrong_passed / p.wrong for p, share in used)
    interval = rogan_gladen_interval(
        observed,
        Proportion(sensitivity, min(p.right for p, _ in used)),
        Proportion(specificity, min(p.wrong for p, _ in used)),
    )
    return rogan_gladen(observed.rate, sensitivity, specificity), interval


def _by_weight(
    observed: Proportion, members: Sequence[tuple[_Errors, float]]
) -> tuple[float | None, Interval]:
    """The same for weighted labels, whose counts say neither the rates nor how sure they are."""
    right = _blend([(w.when_right, share) for each, share in members if (w := each.right.weighted)])
    wrong = _blend([(w.when_wrong, share) for each, share in members if (w := each.wrong.weighted)])
    interval = corrected_interval(Ranged(observed.rate, *wilson(*observed)), right, wrong)
    return rogan_gladen(observed.rate, right.rate, 1 - wrong.rate), interval


def _blend(parts: list[tuple[Ranged | None, float]]) -> Ranged:
    return Ranged(*(sum(share * part[n] for part, share in parts if part) for n in range(3)))
