"""Unless `max_crashes` allows for it, an answer that came after a crash does not cover its row.

So every rule must hold without those answers too, as it would have to with the crash alone.
"""

from collections.abc import Iterator

from calibrant.shared.gate.coverage import CRASHED, standing_crashes
from calibrant.shared.gate.measures import TOLERANCE, Measure
from calibrant.shared.gate.minimums import minimums_of
from calibrant.shared.gate.reliability import reliability_bounds
from calibrant.shared.gate.verdict import Finding
from calibrant.shared.phrasing import counted
from calibrant.shared.scorecard.model import MeanBasis, Scorecard
from calibrant.shared.suite.gate import Gate, Rule


def crash_doubts(
    measure: Measure, rule: Rule, scorecard: Scorecard, gate: Gate
) -> Iterator[Finding]:
    """On a rule that holds. The comparison's own worst case covers the rules that count cases."""
    crashed = standing_crashes(scorecard.targets[measure.target], gate)
    if crashed and gate.min_coverage < 1:  # Or there is a reason already.
        for key in dict.fromkeys(_within_reach(measure, rule, scorecard, crashed)):
            detail = f"may miss its `{key}` without {counted(crashed, 'answer')} after a crash."
            yield measure.finding("coverage", detail, CRASHED, rule="max_crashes")


def _within_reach(
    measure: Measure, rule: Rule, scorecard: Scorecard, crashed: int
) -> Iterator[str]:
    """The limits that could break if so many of the best rows were not covered."""
    card = scorecard.targets[measure.target]
    for minimum, figures, _, _ in minimums_of(rule, card):
        for rate in measure.rates(figures).values() if figures else ():
            if (least := minimum.min_rate) and rate.rate is not None:
                covered, passed = rate.scored - crashed, rate.rate * rate.scored - crashed
                if covered <= 0 or passed / covered < least - TOLERANCE:
                    yield "min_rate"
            basis, least = rate.mean_basis, minimum.min_mean
            if least is not None and basis and basis.at_worst is not None:
                fall = _width(basis) * crashed / rate.rows
                if basis.at_worst - fall < least - TOLERANCE * abs(least):
                    yield "min_mean"
    against = scorecard.comparison and scorecard.comparison.targets.get(measure.target)
    for result, rate in measure.rates(card).items():
        if streak := rule.min_reliability:
            # One repeat is in k of every `repeats` draws from its case.
            low, _ = reliability_bounds(rate, streak.k, 1 if card.copies else scorecard.repeats)
            if low - crashed * streak.k / rate.rows < streak.rate - TOLERANCE:
                yield "min_reliability"
        paired, margin = against and measure.means(against).get(result), rule.max_mean_drop
        if margin is not None and paired and paired.at_worst is not None and rate.mean_basis:
            fall = _width(rate.mean_basis) * crashed / (paired.cases * scorecard.repeats)
            if paired.at_worst - fall <= -margin:
                yield "max_mean_drop"


def _width(basis: MeanBasis) -> float:
    return basis.scale[1] - basis.scale[0]
