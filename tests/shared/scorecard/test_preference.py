"""By seeded simulation: how often a win rate's interval holds, and a fair judge is accused."""

import datetime
import random

import pytest

from calibrant.shared.calibration.pairs.status import PairStanding
from calibrant.shared.cases import Case
from calibrant.shared.rows import Answer, JudgedBy, Row, Score
from calibrant.shared.rubric.pairs import PAIR_PROMPT
from calibrant.shared.runs import SIDES, Plan, Run, Sides
from calibrant.shared.scorecard.preference import Pair, PreferenceTally
from calibrant.shared.stats.preference import Wins

SIDES_OF = Sides(dimension="d", a="a", b="b")
PLAN = Plan(suite="s", snapshot="", targets=SIDES, cases=0, prefer=SIDES_OF)
RUN = Run(id="r", plan=PLAN, created_at=datetime.datetime.now(datetime.UTC))
SHORT, LONG = Answer(output="a"), Answer(output="a a")
DRAWS = [100, pytest.param(2000, marks=pytest.mark.soak)]


def pair(name, scores, answers=(SHORT, LONG), *, control=False, prompt=PAIR_PROMPT):
    by = JudgedBy(member=0, prompt=prompt)
    rows = (
        Row(case=name, target=side, judge={"d": Score(score, "")}, judged_by=by)
        for side, score in zip(SIDES, scores, strict=True)
    )
    return Pair(Case(name, "q"), answers, tuple(rows), control)


def found(pairs):
    tally = PreferenceTally()
    for each in pairs:
        tally.add([each])
    return tally.preference(RUN, PairStanding("unmeasured", ""))


def judged(random, lead, indifference):
    """A fair judge's scores in both orders, where B leads by that much and its sight is noisy."""
    seen = (-lead + random.gauss(0, 1), lead + random.gauss(0, 1))
    return [2 + (each > indifference) - (each < -indifference) for each in seen]


@pytest.mark.parametrize("draws", DRAWS)
@pytest.mark.parametrize("cases", [4, 10, 100])
@pytest.mark.parametrize(("spread", "indifference"), [(0, 0), (2, 0), (2, 0.5)])
def test_a_fair_judge_is_seldom_accused(draws, cases, spread, indifference):
    """The hardest case for it: the better answer is always the longer."""
    draw, accused = random.Random(cases), 0
    draws //= 5 if cases == 100 else 1
    for _ in range(draws):
        leads = [draw.gauss(0, spread) for _ in range(cases)]
        pairs = [
            pair(f"c{n}", judged(draw, lead, indifference), (SHORT, LONG)[:: 1 if lead > 0 else -1])
            for n, lead in enumerate(leads)
        ]
        pairs += (
            pair(f"k{n}", judged(draw, 0, indifference), control=True) for n in range(12)[:cases]
        )
        accused += bool(found(pairs).warnings)
    print(f"{cases} cases, spread {spread}, ties {indifference}: {accused / draws:.1%} accused")
    assert accused / draws <= 0.06


@pytest.mark.parametrize("draws", DRAWS)
@pytest.mark.parametrize(("clusters", "size", "repeats"), [(20, 1, 1), (30, 1, 5), (12, 5, 2)])
@pytest.mark.parametrize(("wins", "ties"), [(0.5, 0), (0.9, 0), (0.7, 0.6)])
def test_the_interval_holds(draws, clusters, size, repeats, wins, ties):
    draw, truth, held = random.Random(clusters), ties / 2 + (1 - ties) * wins, 0
    for _ in range(draws):
        tally = Wins()
        for cluster in range(clusters):
            own = draw.betavariate(wins, 1 - wins)
            for _ in range(size):
                signs = [1 if draw.random() < own else -1 for _ in range(repeats)]
                tally.add([sign * (draw.random() >= ties) for sign in signs], f"k{cluster}")
        low, high = tally.interval()
        held += low <= truth <= high
    print(f"{clusters}x{size}x{repeats}, wins {wins}, ties {ties}: {held / draws:.1%} held")
    assert held / draws >= (0.93 if draws > 100 else 0.9)


@pytest.mark.parametrize(
    ("scores", "code"),
    [((3, 3), "prefers_first"), ((1, 1), "prefers_second"), ((1, 3), "prefers_longer")],
)
def test_four_cases_expose_a_judge_that_never_varies(scores, code):
    pairs = [pair(f"c{n}", scores, control=n < 4) for n in range(8)]
    assert [warning.code for warning in found(pairs).warnings] == [code]


def test_without_controls_length_that_always_wins_is_still_doubted():
    [warning] = found([pair(f"c{n}", (1, 3)) for n in range(9)]).warnings
    assert warning.code == "longer_wins"


def test_a_score_of_one_answer_alone_is_no_preference():
    assert found([pair("c", (1, 3), prompt="other")]).unscored == 1
