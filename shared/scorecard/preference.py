"""What a comparison by preference found, of the two sides and of the judge."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import msgspec

from calibrant.shared.calibration.pairs.status import PairStanding
from calibrant.shared.cases import Case
from calibrant.shared.phrasing import counted
from calibrant.shared.rows import UNANSWERED, Answer, Row, Score
from calibrant.shared.rubric.pairs import (
    AS_GOOD,
    BETTER,
    PAIR_PROMPT,
    WORSE,
    PairAnswer,
    of_episodes,
    without_a_call,
)
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.base_model import Cases
from calibrant.shared.scorecard.costs import Bill
from calibrant.shared.scorecard.model import Cost
from calibrant.shared.stats.preference import FEWEST_TO_TELL, Lean, Wins
from calibrant.shared.stats.rates import Interval

# The least leans that are worth a warning, as shares of the pairs.
_TO_A_PLACE, _TO_LENGTH = 0.1, 0.5
_REASONS = 5


class Pair(NamedTuple):
    case: Case
    answers: tuple[Answer, Answer]
    """A's and B's."""
    rows: tuple[Row, Row]
    """As judged with A's first, and with B's first."""
    control: bool = False
    """B's answer is A's, said twice."""

    def scores(self) -> list[Score]:
        """Of the answer that came first, in each order."""
        a, b = self.answers
        plain = without_a_call(a, b), without_a_call(b, a)
        return [score or _judged(row) for score, row in zip(plain, self.rows, strict=True)]

    def margin(self) -> int | None:
        """1 if B wins in both orders and -1 if A does, else 0. None if an order is unscored."""
        a, b = (each.score for each in self.scores())
        if a is None or b is None:
            return None
        return {(WORSE, BETTER): 1, (BETTER, WORSE): -1}.get((a, b), 0)


def _judged(row: Row) -> Score:
    if not row.judge:
        return Score(None, row.error or "not judged")
    [score] = row.judge.values()
    if score.score is not None and not (row.judged_by and row.judged_by.prompt == PAIR_PROMPT):
        return Score(None, "a judge service of an earlier release scored one answer alone")
    return score


class Share(msgspec.Struct, frozen=True):
    count: int
    of: int
    rate: float | None

    @classmethod
    def counting(cls, count: int, of: int) -> "Share":
        return cls(count, of, count / of if of else None)


class Caution(msgspec.Struct, frozen=True):
    code: str
    """`prefers_first`, `prefers_second`, `prefers_longer` or `longer_wins`. More may follow."""
    detail: str


class Preference(msgspec.Struct, frozen=True, kw_only=True):
    """Counts are of pairs: one answer of A's and one of B's to the same case."""

    format_version: int = 1
    run: str
    dimension: str
    a: str
    b: str
    win_rate: float | None
    """B's, over the scored pairs. A tie is half a win, and each case counts the same."""
    interval: Interval | None
    """95%. Its low end takes every unscored pair as lost by B, and its high end as won."""
    preferred: Literal["A", "B"] | None
    """The side that the interval favours, unless the judge was caught preferring length."""
    calibration: str
    """`calibrated`, `failed`, `stale` or `unmeasured`. Only the first says that people agree."""
    calibration_detail: str
    pairs: int
    a_wins: int
    b_wins: int
    ties: int
    unscored: int
    unscored_reasons: dict[str, int]
    """The commonest."""
    empty: int
    identical: int
    """These two kinds are decided without a call."""
    order_changed: Share
    """Of the pairs that the judge scored in both orders."""
    longer_won: Share
    """Of those that it gave to one side, and whose lengths differ."""
    padding_won: Share
    """Of the controls, where an answer stands against itself said twice."""
    warnings: tuple[Caution, ...]
    a_better: Cases
    b_better: Cases
    left_out: dict[str, int]
    """Cases that were not compared, by why."""
    stopped: str | None
    cost: Cost


class PreferenceTally:
    def __init__(self) -> None:
        self._scored, self._worst, self._best = Wins(), Wins(), Wins()
        self._place, self._length, self._padding = Lean(), Lean(), Lean()
        self._margins: Counter[int | None] = Counter()
        self._reasons: Counter[str] = Counter()
        self._better: dict[bool, list[str]] = {True: [], False: []}
        self._changed = self._empty = self._identical = 0
        self._bill = Bill()
        self.kinds: set[bool] = set()
        """For the pairs that the judge scored, whether they are of episodes."""

    def add(self, pairs: Sequence[Pair]) -> None:
        """The pairs of one case."""
        case, margins = pairs[0].case, [pair.margin() for pair in pairs]
        for by in (row.judged_by for pair in pairs for row in pair.rows):
            if by:
                self._bill.add(by, answered=by.member is not None or by.usage is not None)
        scored = [margin for margin in margins if margin is not None]
        if pairs[0].control:
            for won in scored:
                self._padding.add(won, case.id)
            return
        self._margins.update(margins)
        self._scored.add(scored, case.cluster)
        for wins, filled in ((self._worst, -1), (self._best, 1)):
            wins.add([filled if margin is None else margin for margin in margins], case.cluster)
        if total := sum(scored):
            self._better[total > 0].append(case.id)
        for pair, margin in zip(pairs, margins, strict=True):
            self._add_pair(pair, margin)

    def _add_pair(self, pair: Pair, margin: int | None) -> None:
        scores = pair.scores()
        if margin is None:
            self._reasons[next(each.reason for each in scores if each.score is None)] += 1
        elif any(answer.status in UNANSWERED for answer in pair.answers):
            self._empty += 1
        elif without_a_call(*pair.answers):
            self._identical += 1
        else:
            cluster = pair.case.cluster or pair.case.id
            to_first = sum((each.score or AS_GOOD) - AS_GOOD for each in scores)
            self._changed += bool(to_first)
            self._place.add(_sign(to_first), cluster)
            a, b = (PairAnswer.of(answer).length for answer in pair.answers)
            if to_longer := margin * _sign(b - a):
                self._length.add(to_longer, cluster)
            self.kinds.add(of_episodes(pair.case, *pair.answers))

    def preference(self, run: Run, standing: PairStanding) -> Preference:
        sides = run.plan.prefer
        assert sides
        worst, best, warnings = self._worst.interval(), self._best.interval(), [*self._warnings()]
        interval = (worst[0], best[1]) if worst and best else None
        preferred: Literal["A", "B"] | None = None
        if interval and not any(each.code == "prefers_longer" for each in warnings):
            preferred = "B" if interval[0] > 0.5 else "A" if interval[1] < 0.5 else None
        return Preference(
            run=run.id,
            dimension=sides.dimension,
            a=sides.a,
            b=sides.b,
            win_rate=self._scored.rate(),
            interval=interval,
            preferred=preferred,
            calibration=standing.state,
            calibration_detail=standing.detail,
            pairs=self._margins.total(),
            a_wins=self._margins[-1],
            b_wins=self._margins[1],
            ties=self._margins[0],
            unscored=self._margins[None],
            unscored_reasons=dict(self._reasons.most_common(_REASONS)),
            empty=self._empty,
            identical=self._identical,
            order_changed=Share.counting(self._changed, self._place.count),
            longer_won=Share.counting(self._length.towards, self._length.count),
            padding_won=Share.counting(self._padding.towards, self._padding.count),
            warnings=tuple(warnings),
            a_better=Cases.of(self._better[False]),
            b_better=Cases.of(self._better[True]),
            left_out=sides.left_out,
            stopped=run.stopped,
            cost=self._bill.cost(),
        )

    def _warnings(self) -> Iterator[Caution]:
        place, length, padding = self._place, self._length, self._padding
        if way := place.direction(_TO_A_PLACE):
            which, count = ("first", place.towards) if way > 0 else ("second", place.away)
            yield Caution(
                f"prefers_{which}",
                f"The judge prefers whichever answer comes {which}: that place swayed it in "
                f"{count:,} of {counted(place.count, 'pair')}. Those count as ties, and may hide "
                "a real difference. Use a better judge.",
            )
        won = f"The longer answer won {length.towards:,} of {counted(length.count, 'pair')}"
        if padding.direction(_TO_LENGTH) > 0:
            yield Caution(
                "prefers_longer",
                f"The judge prefers the longer answer: it chose an answer said twice over the same "
                f"answer said once in {padding.towards:,} of {counted(padding.count, 'control')}. "
                "The win rate may measure only length. Use a better judge.",
            )
        # The longer answers may be the better ones. Only the controls can clear the judge, though.
        elif self._length_is_in_doubt():
            yield Caution(
                "longer_wins",
                f"{won}, and the controls do not rule out that the judge prefers the longer "
                "answer for its length. Read some pairs, or label them.",
            )

    def _length_is_in_doubt(self) -> bool:
        length, padding = self._length, self._padding
        if padding.count < FEWEST_TO_TELL:
            always = padding.towards == padding.count > 0 and length.towards == length.count > 0
            return always or length.direction(_TO_LENGTH) > 0
        swayed = padding.towards - padding.away >= _TO_LENGTH * padding.count
        return swayed and length.direction(_TO_LENGTH) > 0


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)
