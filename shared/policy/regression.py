"""Rules against a baseline. "Not significantly worse" is not enough to pass one."""

import math
from collections.abc import Iterator

from calibrant.shared.errors import Problem
from calibrant.shared.phrasing import counted, first_few
from calibrant.shared.policy.measures import TOLERANCE, Measure
from calibrant.shared.policy.verdict import Finding
from calibrant.shared.scorecard.model import Comparison, Paired, Scorecard
from calibrant.shared.stats.paired import Flips
from calibrant.shared.stats.rates import Z_ONE_SIDED
from calibrant.shared.suite.gate import Gate, Rule
from calibrant.shared.suite.spec import Suite

_NAMED = 5
_MEND = "Read the cases that flipped (`calibrant compare`), and mend the target."
_REFRESH = "Make a new baseline from the released version, with the suite as it is now."


def needs_baseline(rule: Rule) -> bool:
    return rule.max_drop is not None or rule.max_new_failures is not None


def regression_findings(
    measure: Measure, rule: Rule, scorecard: Scorecard, min_coverage: float
) -> Iterator[Finding]:
    if (comparison := scorecard.comparison) is None or not needs_baseline(rule):
        return
    against = comparison.targets.get(measure.target)
    pairs = measure.pairs(against) if against else {}
    if not pairs:
        yield measure.finding("insufficient_evidence", _why_unpaired(measure, comparison), _REFRESH)
        return
    # A new concept comes with new or changed cases, and those are reported for themselves.
    if not (comparison.added.count or comparison.changed.count):
        for result in measure.rates(scorecard.targets[measure.target]):
            if result not in pairs:
                detail = _why_unpaired(result, comparison)
                yield result.finding("insufficient_evidence", detail, _REFRESH)
    for result, paired in pairs.items():
        yield from _unpaired(result, paired, min_coverage)
        if rule.max_drop is not None:
            yield from _drop(result, paired, rule.max_drop)
    if rule.max_new_failures is not None:
        yield from _new_failures(measure, list(pairs.values()), rule.max_new_failures)


def baseline_advisories(gate: Gate, comparison: Comparison | None) -> Iterator[Finding]:
    """A rule with no baseline cannot block, or no first run could ever make one."""
    if comparison is None:
        rules = (*gate.checks.items(), *gate.dimensions.items())
        if names := [name for name, rule in rules if needs_baseline(rule)]:
            detail = f"No baseline was given, so {', '.join(names)} had no test for regression."
            yield Finding("no_baseline", detail, "Pass an earlier run or folder as --baseline.")
        return
    kinds = {
        "added": comparison.added,
        "removed": comparison.removed,
        "changed": comparison.changed,
    }
    for kind, cases in kinds.items():
        if cases.count:
            detail = (
                f"{counted(cases.count, 'case')} {kind} since the baseline, and so not compared: "
                f"{first_few(cases.ids, cases.count, _NAMED)}."
            )
            yield Finding("cases_changed", detail, _REFRESH)


def margin_warnings(suite: Suite, case_count: int) -> Iterator[Problem]:
    """Each `max_drop` that a run could not pass even if it equalled its baseline."""
    if suite.gate is None or not case_count:
        return
    unchanged = Flips(0, 0, case_count)
    for section, rules in (("checks", suite.gate.checks), ("dimensions", suite.gate.dimensions)):
        for name, rule in rules.items():
            if rule.max_drop is None or unchanged.score(-rule.max_drop) > Z_ONE_SIDED:
                continue
            needed = unchanged.cases_to_decide(rule.max_drop)
            grow = f", or grow the set to {math.ceil(needed)} cases" if needed < math.inf else ""
            yield Problem(
                f"{counted(case_count, 'case')} cannot show that a drop is within "
                f"{rule.max_drop:g}: even a run with no change would be inconclusive",
                field=f"gate.{section}.{name}.max_drop",
                remedy=f"Use max_new_failures instead{grow}.",
            )


def _why_unpaired(measure: Measure, comparison: Comparison) -> str:
    if measure.target not in comparison.targets:
        return "cannot be compared: the baseline has no such target."
    if measure.kind == "dimension" and comparison.judge_changed:
        return "cannot be compared: the baseline was scored by another judge."
    return "cannot be compared: no unchanged case was scored on it in both runs."


def _unpaired(measure: Measure, paired: Paired, min_coverage: float) -> Iterator[Finding]:
    cases = paired.cases + paired.unpaired
    if paired.cases / cases < min_coverage - TOLERANCE:
        detail = f"was scored in both runs on only {paired.cases} of the {cases} cases they share."
        yield measure.finding("coverage", detail, "Resume whichever run has unscored rows.")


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


def _new_failures(measure: Measure, pairs: list[Paired], most: int) -> Iterator[Finding]:
    if (count := sum(paired.lost.count for paired in pairs)) > most:
        ids = tuple(case for paired in pairs for case in paired.lost.ids)
        named = first_few(ids, count, _NAMED)
        detail = f"has {counted(count, 'new failure')}, with {most} allowed: {named}."
        yield measure.finding("regression", detail, _MEND)
