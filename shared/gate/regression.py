"""Rules against a baseline. "Not significantly worse" is not enough to pass one."""

import math
from collections.abc import Iterator

from calibrant.shared.gate.coverage import CRASHED, standing_crashes
from calibrant.shared.gate.means import drop_breach
from calibrant.shared.gate.measures import TOLERANCE, Measure, percent
from calibrant.shared.gate.verdict import Finding, by_rule
from calibrant.shared.phrasing import counted, first_few
from calibrant.shared.scorecard.base_model import Cases
from calibrant.shared.scorecard.comparison_model import Comparison, Paired, TargetComparison
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.stats.broken import FEWEST_REPEATS
from calibrant.shared.stats.paired import Flips
from calibrant.shared.stats.rates import Z_ONE_SIDED
from calibrant.shared.suite.gate import Gate, Rule

NAMED = 5
_MEND = "Read the cases that flipped (`calibrant compare`), and mend the target."
REFRESH = "Make a new baseline from the released version, with the suite as it is now."
_WHOLE_BASELINE = "Make a baseline of all the cases."
_BRING_ANSWERS = "Give a baseline with its answers: a stored run, or a whole --out folder."


def regression_findings(
    measure: Measure, rule: Rule, scorecard: Scorecard, gate: Gate
) -> Iterator[Finding]:
    if (comparison := scorecard.comparison) is None or not rule.needs_baseline:
        return
    if measure.kind == "check" and comparison.checks_differ:
        detail = "cannot be compared: the baseline's outcomes come from other checks."
        yield measure.finding("insufficient_evidence", detail, _BRING_ANSWERS)
        return
    against = comparison.targets.get(measure.target)
    if against is None or not (pairs := measure.pairs(against)):
        yield measure.finding("insufficient_evidence", _why_unpaired(measure, comparison), REFRESH)
        return
    paired_cases = sum(paired.cases for paired in pairs.values())
    too_few = list(_too_few_pairs(measure, paired_cases, against, gate.min_paired))
    yield from too_few
    # A new concept comes with new or changed cases, and those are reported for themselves.
    if not (comparison.added.count or comparison.changed.count):
        for result in measure.rates(scorecard.targets[measure.target]):
            if result not in pairs:
                detail = _why_unpaired(result, comparison)
                yield result.finding("insufficient_evidence", detail, REFRESH)
    for result, paired in pairs.items():
        yield from _unpaired(result, paired, gate.min_coverage)
    unseen = comparison.added.count if comparison.baseline_left_out else 0
    if breaches := list(_breaches(measure, rule, pairs)):
        yield from breaches
    elif not too_few and (unseen or gate.min_coverage < 1):  # Or there is a reason already.
        crashed = standing_crashes(scorecard.targets[measure.target], gate)
        yield from _doubts(measure, rule, against, unseen, crashed)
    if rule.max_broken_cases is not None:
        yield from _too_few_repeats(measure, against, gate.min_paired)
    # A regrade of an early stop has no bounds on a mean, and never passes as it is partial.
    if rule.max_mean_drop is not None and not scorecard.cut_short:
        yield from _mean_drop(measure, against, rule.max_mean_drop, gate.min_paired)
        if unseen:
            cases = counted(unseen, "case")
            detail = f"cannot be compared on its mean: the baseline did not run {cases}."
            yield measure.finding(
                "insufficient_evidence", detail, _WHOLE_BASELINE, rule="baseline.mean"
            )


def _breaches(measure: Measure, rule: Rule, pairs: dict[Measure, Paired]) -> Iterator[Finding]:
    if rule.max_drop is not None:
        for result, paired in pairs.items():
            yield from by_rule("max_drop", _drop(result, paired, rule.max_drop))
    if rule.max_new_failures is not None:
        lost = [paired.lost for paired in pairs.values()]
        found = _too_many(measure, "new failure", lost, rule.max_new_failures)
        yield from by_rule("max_new_failures", found)
    if rule.max_broken_cases is not None:
        broken = [paired.broken for paired in pairs.values()]
        found = _too_many(measure, "broken case", broken, rule.max_broken_cases)
        yield from by_rule("max_broken_cases", found)


def _doubts(
    measure: Measure, rule: Rule, against: TargetComparison, unseen: int, crashed: int
) -> Iterator[Finding]:
    """A rule that holds on the rows compared must also hold on those that could not be."""
    worst = measure.pairs_at_worst(against)
    if not any(_breaches(measure, rule, worst)):
        return
    compared = measure.pairs(against)
    lost = [
        case
        for result, paired in worst.items()
        for case in paired.lost.ids
        if result not in compared or case not in compared[result].lost.ids
    ]
    named = f", such as {', '.join(dict.fromkeys(lost[:NAMED]))}" if lost else ""
    where = "have rows without a score"
    remedy = "Read their errors in the report. Mend the cause, and resume or start a new run."
    if crashed:
        where, remedy = f"{where} or with a crash before their answer", CRASHED
    if unseen:
        where, remedy = f"the baseline did not run, or that {where}", _WHOLE_BASELINE
    yield measure.finding("coverage", f"may have regressed on cases that {where}{named}.", remedy)


def _mean_drop(
    measure: Measure, against: TargetComparison, margin: float, min_paired: float
) -> Iterator[Finding]:
    means = measure.means(against)
    for result in measure.pairs(against):
        if result not in means:
            detail = "cannot be compared on its mean: no unchanged case has a score in both runs."
            remedy = f"Have the check give scores. {_BRING_ANSWERS}"
            yield result.finding("insufficient_evidence", detail, remedy, rule="baseline.mean")
        elif breach := drop_breach(margin, means[result]):
            yield result.finding(*breach, rule="max_mean_drop")
    if paired_cases := sum(paired.cases for paired in means.values()):
        yield from _too_few_pairs(measure, paired_cases, against, min_paired)


def _too_few_pairs(
    measure: Measure, paired: int, against: TargetComparison, least: float
) -> Iterator[Finding]:
    """Of the cases that the rule applies to, so a small check cannot hide in a large suite."""
    sides = measure.sides(against).values()
    before, after = sum(side.before for side in sides), sum(side.after for side in sides)
    if paired / max(before, after) < least - TOLERANCE:
        detail = (
            f"pairs only {paired:,} of the baseline's {counted(before, 'result')} and this run's "
            f"{after:,}. `min_paired` asks for {percent(least)} of each."
        )
        yield measure.finding("insufficient_evidence", detail, REFRESH)


def _too_few_repeats(
    measure: Measure, against: TargetComparison, least: float
) -> Iterator[Finding]:
    pairs = measure.pairs(against).values()
    testable, cases = sum(pair.testable for pair in pairs), sum(pair.cases for pair in pairs)
    if not testable or testable / cases < least - TOLERANCE:
        detail = (
            f"has too few scored repeats to tell a broken case from chance, "
            f"on {cases - testable:,} of {counted(cases, 'case')}."
        )
        remedy = f"Give the run and its baseline {FEWEST_REPEATS} repeats or more."
        yield measure.finding("insufficient_evidence", detail, remedy)


def _why_unpaired(measure: Measure, comparison: Comparison) -> str:
    if measure.target not in comparison.targets:
        return "cannot be compared: the baseline has no such target."
    if measure.kind == "dimension" and comparison.judge_changed:
        return "cannot be compared: the baseline was scored by another judge."
    if measure.kind == "dimension" and comparison.targets[measure.target].prompts_differ:
        return "cannot be compared: the judge saw replies in one run and episodes in the other."
    otherwise = comparison.targets[measure.target].judged_otherwise or ()
    if measure.kind == "dimension" and measure.name in otherwise:
        return "cannot be compared: the baseline was scored on it by another rubric or prompt."
    return "cannot be compared: no unchanged case was scored on it in both runs."


def _unpaired(measure: Measure, paired: Paired, min_coverage: float) -> Iterator[Finding]:
    cases = paired.cases + paired.unpaired
    if paired.cases / cases < min_coverage - TOLERANCE:
        detail = f"was scored in both runs on only {paired.cases} of the {cases} cases they share."
        remedy = (
            "Resume whichever run has unscored rows. "
            "If the check now applies to other cases, make a new baseline."
        )
        yield measure.finding("coverage", detail, remedy)


def _drop(measure: Measure, paired: Paired, margin: float) -> Iterator[Finding]:
    if paired.effective_cases is None:
        detail = "has only one independent case or cluster, which cannot bound a drop."
        yield measure.finding(
            "insufficient_evidence", detail, "Add cases, or use max_new_failures."
        )
        return
    flips = Flips.from_shares(paired.difference, paired.discordance, paired.effective_cases)
    low, high = flips.interval(Z_ONE_SIDED)
    if low > -margin + TOLERANCE:
        return
    change = (
        f"changed by {100 * paired.difference:+.1f} points on {counted(paired.cases, 'case')} "
        f"(one-sided 95% bounds {100 * low:+.1f} and {100 * high:+.1f})"
    )
    allowed = f"the allowed drop of {100 * margin:g}"
    if high < -margin:
        yield measure.finding("regression", f"{change}, beyond {allowed}.", _MEND)
        return
    needed = flips.cases_to_decide(margin) * paired.cases / paired.effective_cases
    remedy = "No number of cases like these would decide it: use max_new_failures."
    if needed < math.inf:
        remedy = f"About {math.ceil(needed)} cases would decide it. Or use max_new_failures."
    yield measure.finding("insufficient_evidence", f"{change}, which may exceed {allowed}.", remedy)


def _too_many(measure: Measure, what: str, found: list[Cases], most: int) -> Iterator[Finding]:
    if (count := sum(cases.count for cases in found)) > most:
        named = first_few([case for cases in found for case in cases.ids], count, NAMED)
        detail = f"has {counted(count, what)}, with {most} allowed: {named}."
        yield measure.finding("regression", detail, _MEND)
