"""`min_reliability`: a floor under pass^k, the chance that k tries at a case all pass."""

from collections.abc import Iterator

from calibrant.shared.gate.measures import TOLERANCE, Measure, percent
from calibrant.shared.gate.verdict import Finding
from calibrant.shared.phrasing import counted
from calibrant.shared.scorecard.model import Rate, Scorecard, Tries
from calibrant.shared.stats.trials import pass_hat_k
from calibrant.shared.suite.gate import Reliability

_MEND = "Read the flaky and the failed cases in the report, and mend the target."


def reliability_findings(
    measure: Measure, least: Reliability, scorecard: Scorecard
) -> Iterator[Finding]:
    """A repeat that was not scored may have gone either way, so the rule must hold both ways."""
    k, floor = least.k, least.rate - TOLERANCE
    if scorecard.repeats < k:
        detail = f"has a minimum for pass^{k}, and only {counted(scorecard.repeats, 'repeat')}."
        yield measure.finding(
            "insufficient_evidence", detail, f"Run it with --repeats {k} or more."
        )
        return
    card = scorecard.targets[measure.target]
    if card.copies and k > 1:
        copies = counted(card.copies, "row")
        detail = f"has a minimum for pass^{k}, and {copies} with only a copy of another's answer."
        remedy = "Record an answer for each repeat, numbered with `repeat` from 0."
        yield measure.finding("insufficient_evidence", detail, remedy)
        return
    for result, rate in measure.rates(card).items():
        low, high = reliability_bounds(rate, k, 1 if card.copies else scorecard.repeats)
        if high < floor:
            figure = percent(high) if high == low else f"at most {percent(high)}"
            detail = f"has a pass^{k} of {figure}, below the minimum of {percent(least.rate)}."
            yield result.finding("below_minimum", detail, _MEND)
        elif low < floor:
            detail = (
                f"has a pass^{k} between {percent(low)} and {percent(high)}, as some repeats were "
                f"not scored, and the minimum is {percent(least.rate)}."
            )
            yield result.finding("coverage", detail, f"Run again with --resume {scorecard.run}.")


def reliability_bounds(rate: Rate, k: int, repeats: int) -> tuple[float, float]:
    """pass^k if every unscored repeat had failed, and if every one had passed."""
    cases: tuple[Tries, ...]
    if repeats == 1:
        cases = (Tries(1, 0, rate.passed), Tries(0, 1, rate.failed), Tries(0, 0, rate.errors))
    elif rate.trials:
        cases = rate.trials.cases
    else:
        return 0.0, 1.0
    total = sum(tries.cases for tries in cases)
    low = sum(tries.cases * pass_hat_k(tries.passed, repeats, k) for tries in cases)
    high = sum(tries.cases * pass_hat_k(repeats - tries.failed, repeats, k) for tries in cases)
    return low / total, high / total
