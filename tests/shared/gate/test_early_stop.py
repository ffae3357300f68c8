import random
import statistics
from decimal import Decimal

import pytest
from msgspec.structs import replace

from calibrant.shared.calibration.status import DimensionStanding
from calibrant.shared.gate.decide import decide
from calibrant.shared.rows import CRASH, CheckResult
from calibrant.shared.scorecard.baseline import baseline_of
from calibrant.shared.stats.rates import wilson
from tests.support.judging import MEMBER
from tests.support.scoring import calibrated, row, rows, scored_rows, standing
from tests.support.stopping import Population

GOOD, BAD = "+" * 380 + "-" * 20, "+" * 80 + "-" * 320
JUDGE = {"chain": [MEMBER], "dimensions": {"tone": {"description": "Kind?"}}}


def gate_of(others=(), **rule):
    return {"checks": {"answer": rule}, **dict(others)}


def outcome(population, seed=0):
    card, verdict = population.run(seed)
    return verdict.verdict, "early" if card else "whole"


@pytest.mark.parametrize(("marks", "expected"), [(GOOD, "pass"), (BAD, "blocked")])
def test_a_clear_case_stops_and_says_so(marks, expected):
    given = rows(marks, cost_usd=Decimal("0.01"))
    card, verdict = Population(given, gate_of(min_rate=0.6)).run()
    assert (verdict.verdict, card.cases < 100) == (expected, True)
    assert [reason.code for reason in verdict.reasons] == ["below_minimum"] * (marks == BAD)
    [note] = [note.detail for note in verdict.notes if note.code == "stopped_early"]
    left = 400 - card.cases
    assert f"after {card.cases} of 400 cases, 99% sure" in note
    assert f"saved {left} rows, or about ${left / 100:.2f}" in note
    assert ("would crash or go unscored" in note) == (expected == "pass")
    assert "partial" in next(each.detail for each in card.warnings if each.code == "limited")
    rate = card.targets["agent"].checks["answer"]
    fixed = wilson(rate.rate, card.cases)
    assert rate.interval[1] - rate.interval[0] > 1.3 * (fixed[1] - fixed[0])


def test_a_close_call_runs_to_the_end():
    for passes, expected in (240, "pass"), (239, "blocked"):
        close = Population(rows("+" * passes + "-" * (400 - passes)), gate_of(min_rate=0.6))
        assert outcome(close) == (expected, "whole")


@pytest.mark.parametrize(
    "gate",
    [
        gate_of(min_rate=1),
        gate_of(min_rate=0.5, tags={"rare": {"min_rate": 1}}),
        gate_of(min_rate=0.5, min_reliability={"k": 1, "rate": 0.5}),
        gate_of(min_rate=0.5, max_new_failures=3),
        gate_of(min_rate=0.5, max_broken_cases=0),
        gate_of(min_rate=0.5, min_mean=0.1),
        gate_of({"max_crashes": 5}, min_rate=0.5),
        gate_of({"max_timeouts": 5}, min_rate=0.5),
        gate_of({"max_cost_usd": 5}, min_rate=0.5),
        gate_of({"max_p95_latency_ms": 500}, min_rate=0.5),
        {"checks": {"answer": {"min_rate": 0.5}, "unseen": {"min_rate": 0.5}}},
        gate_of({"min_coverage": 0.9}, min_rate=0.5),
        gate_of(min_rate=0.5, max_mean_drop=0.5),
        {},
    ],
    ids=str,
)
def test_a_rule_that_one_more_row_could_break_prevents_an_early_pass(gate):
    given = rows("+" * 200, tags=("rare",), latency_ms=1, cost_usd=Decimal(0))
    assert outcome(Population(given, gate, baseline_of("b", given)))[1] == "whole"


@pytest.mark.parametrize("gap", [{"marks": "!" * 8}, {"marks": "+" * 8, "faults": CRASH}], ids=str)
def test_clean_first_cases_do_not_settle_min_coverage(gap):
    given = [*rows("+" * 92), *rows(start=92, **gap)]
    population = Population(given, gate_of({"min_coverage": 0.95}, min_rate=0.1))
    card, verdict = population.run(order=list(population.cases))
    assert (card, verdict.verdict) == (None, "inconclusive")


def test_a_cap_that_is_passed_blocks_at_once():
    before = baseline_of("b", rows("+" * 400))
    for gate, code in [
        (gate_of(min_rate=1), "below_minimum"),
        (gate_of(max_new_failures=2), "regression"),
        (gate_of({"max_cost_usd": 5}, min_rate=0.1), "over_limit"),
    ]:
        card, verdict = Population(rows("+-" * 200, cost_usd=Decimal(1)), gate, before).run()
        assert (card.cases, [reason.code for reason in verdict.reasons]) == (32, [code])


def test_a_slow_start_does_not_block_on_latency():
    given = [row(f"c{n}", latency_ms=900 if n < 15 else 1) for n in range(400)]
    population = Population(given, gate_of({"max_p95_latency_ms": 500}, min_rate=0.5))
    card, verdict = population.run(order=list(population.cases))
    assert (card, verdict.verdict) == (None, "pass")


def test_every_tag_and_every_gated_target_must_hold():
    given = [*rows("+" * 700), *rows("-" * 90 + "+" * 10, 700, tags=("hard",))]
    card, verdict = Population(given, gate_of(min_rate=0.5, tags={"hard": {"min_rate": 0.5}})).run()
    assert (bool(card), [reason.tag for reason in verdict.reasons]) == (True, ["hard"])
    both = [*rows(GOOD), *rows(BAD, target="other")]
    assert outcome(Population(both, gate_of(min_rate=0.6))) == ("blocked", "early")
    chosen = gate_of({"targets": ["agent"]}, min_rate=0.6)
    assert outcome(Population(both, chosen)) == ("pass", "early")


def test_a_check_with_several_results_can_block_early_and_cannot_pass_early():
    def claims(mark, rare):
        given = rows(mark * 400, check="answer.common")
        more = {"answer.rare": CheckResult(rare, "because")}
        given[-1] = replace(given[-1], checks=given[-1].checks | more)
        population = Population(given, gate_of(min_rate=0.5))
        card, verdict = population.run(order=list(population.cases))
        return verdict.verdict, bool(card)

    assert claims("+", rare="fail") == ("blocked", False)
    assert claims("-", rare="pass") == ("blocked", True)


def test_errors_earn_no_pass_and_no_block():
    assert outcome(Population(rows("+++!" * 100), gate_of(min_rate=0.5)))[0] == "inconclusive"
    lenient = gate_of({"min_coverage": 0.1}, min_rate=0.5)
    assert outcome(Population(rows("+!!" * 130), lenient)) == ("pass", "whole")


@pytest.mark.parametrize(
    ("known", "score", "expected"),
    [
        (calibrated([[40, 0], [0, 40]]), 5, ("pass", "early")),
        (calibrated([[40, 0], [0, 40]]), 1, ("blocked", "early")),
        (DimensionStanding(), 5, ("inconclusive", "whole")),
    ],
)
def test_a_dimension_settles_only_if_it_is_calibrated(known, score, expected):
    gate = {"dimensions": {"tone": {"min_rate": 0.7}}}
    given = rows("+" * 300, scores={"tone": score})
    population = Population(given, gate, standing=standing(tone=known), judge=JUDGE)
    assert outcome(population)[0] == population.whole.verdict
    assert outcome(population) == expected


def paired(lost, gained, size=1500, clusters=0, repeats=1):
    """Half of the rest pass on both sides."""
    rest = size - lost - gained
    flips = ["+-"] * lost + ["-+"] * gained + ["++"] * (rest // 2) + ["--"] * (rest - rest // 2)
    return [
        [
            row(
                f"c{n}",
                flip[side],
                repeat=r,
                case_hash="h",
                cluster=clusters and f"k{n // clusters}",
            )
            for n, flip in enumerate(flips)
            for r in range(repeats)
        ]
        for side in (0, 1)
    ]


@pytest.mark.parametrize(
    ("lost", "gained", "expected"),
    [
        (10, 10, ("pass", "early")),
        (500, 20, ("blocked", "early")),
        (90, 15, ("inconclusive", "whole")),
    ],
)
def test_a_drop_is_settled_against_the_baseline(lost, gained, expected):
    before, after = paired(lost, gained)
    population = Population(after, gate_of(max_drop=0.05), baseline_of("b", before))
    assert outcome(population) == expected
    assert population.whole.verdict == expected[0]
    if card := population.run()[0]:
        assert card.comparison.targets["agent"].checks["answer"].p_value is None


def test_a_baseline_that_would_not_pair_with_the_rest_settles_nothing():
    before, after = paired(0, 0, size=600)
    edited = [*before[:500], *(replace(each, case_hash="old") for each in before[500:])]
    for earlier in edited, before[:500], [*before[:599], row("c599", "!", case_hash="h")]:
        population = Population(after, gate_of(max_drop=0.2), baseline_of("b", earlier))
        card, verdict = population.run(order=list(population.cases))
        assert (card, verdict.verdict) == (None, "inconclusive")


def test_a_stricter_gate_is_not_settled_by_an_early_stop_under_a_laxer_one():
    lax = Population(rows(GOOD), gate_of(min_rate=0.5))
    order = random.Random(0).sample(list(lax.cases), 400)
    plan = replace(lax.plan, cases=lax.run(order=order)[0].cases, stopped_early=True)
    strict = Population(rows(GOOD), gate_of(min_rate=0.9))
    card, verdict = strict.decide(plan, order)
    assert (verdict.verdict, verdict.notes) == ("inconclusive", ())
    assert "--resume r1" in verdict.reasons[0].remedy
    assert decide(lax.pinned, None, replace(card, stopped_early=None)).verdict == "inconclusive"


@pytest.mark.parametrize("score", [0.9, 0.1])
def test_a_regrade_of_an_early_stop_gives_no_finding_on_a_drop_in_its_mean(score):
    before = baseline_of("b", scored_rows([0.9] * 100))
    gate = gate_of(max_mean_drop=0.2) | {"min_paired": 0.1}
    population = Population(scored_rows([score] * 100), gate, before)
    assert population.whole.verdict == ("pass" if score == 0.9 else "blocked")
    card, verdict = population.decide(replace(population.plan, cases=32), list(population.cases))
    assert card.comparison.targets["agent"].means["answer"].bounds is None
    assert [(reason.code, reason.detail) for reason in verdict.reasons] == [
        ("coverage", "Only 32 of the suite's 100 cases were run.")
    ]


def simulate(name, population, orders=1000):
    runs = [population.run(seed) for seed in range(orders)]
    wrong = sum(verdict.verdict != population.whole.verdict for _, verdict in runs)
    asked = statistics.median(card.cases if card else population.plan.cases for card, _ in runs)
    print(f"{name}: {population.whole.verdict}, {wrong} of {orders} differ, median {asked} cases")
    assert wrong <= orders / 100
    return asked


@pytest.mark.soak
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("least", [0.2, 0.3, 0.39, 0.391, 0.5, 0.6])
def test_early_verdicts_on_a_set_like_gsm8k_are_the_whole_runs(least):
    population = Population(rows("+" * 515 + "-" * 804), gate_of(min_rate=least))
    asked = simulate(f"min_rate {least}", population)
    assert asked < 131.9 or least not in (0.2, 0.6)


@pytest.mark.soak
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    "shape",
    [
        {"lost": 15, "gained": 15},
        {"lost": 180, "gained": 15},
        {"lost": 62, "gained": 15},
        {"lost": 95, "gained": 15},
        {"lost": 50, "gained": 10, "clusters": 5},
    ],
    ids=str,
)
def test_early_verdicts_on_a_drop_are_the_whole_runs(shape):
    before, after = paired(size=600, **shape)
    simulate(shape, Population(after, gate_of(max_drop=0.1), baseline_of("b", before)))
