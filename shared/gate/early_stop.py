"""The rules on a run that stopped early. Only what is settled for the whole suite counts."""

from collections.abc import Iterable, Iterator

from calibrant.shared.gate.measures import Measure, percent
from calibrant.shared.gate.minimums import MEND
from calibrant.shared.gate.regression import regression_findings
from calibrant.shared.gate.verdict import Decision, Finding, Note
from calibrant.shared.phrasing import counted
from calibrant.shared.scorecard.model import EarlyStop, RuleTest, Scorecard
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.suite.gate import Gate, Rule
from calibrant.shared.suite.targets import RecordedTarget

_RULE = "early_stop"
_ONLY_GROW = ("max_cost_usd", "max_timeouts", "max_crashes")
_WHOLE_RUN_LIMITS = (*_ONLY_GROW, "max_p95_latency_ms", "min_coverage")
_DEFAULTS = Gate()


def settled_findings(
    measure: Measure, rule: Rule, scorecard: Scorecard, gate: Gate
) -> Iterator[Finding]:
    assert scorecard.stopped_early
    results = measure.rates(scorecard.targets[measure.target])
    tests = [t for t in scorecard.stopped_early.tests if (t.target, t.kind, t.name) == measure]
    yield from (_broken(test, rule, scorecard) for test in tests if test.holds is False)
    new_failures = Rule(max_new_failures=rule.max_new_failures)
    yield from (f for f in regression_findings(measure, new_failures, scorecard, gate) if f.blocks)
    # A later case may bring a result of its own, as a claim that no earlier one had.
    whole = results.keys() == {measure}
    if not (whole and all(test.holds for test in tests)) or _needs_every_row(rule, scorecard):
        yield _unsettled(str(measure), scorecard)


def settled_ceilings(breaches: Iterable[Finding]) -> Iterator[Finding]:
    """Those that no further row could undo."""
    return (each for each in breaches if each.blocks and each.rule in _ONLY_GROW)


def settled_reasons(reasons: list[Finding], scorecard: Scorecard, gate: Gate) -> list[Finding]:
    """One broken rule blocks, whatever the others.

    A pass rests on at least one rule that was tested, and the suite must have set no limit that
    the cases which were not asked could break.
    """
    assert scorecard.stopped_early
    if any(reason.blocks for reason in reasons):
        return [reason for reason in reasons if reason.rule != _RULE]
    limits = [key for key in _WHOLE_RUN_LIMITS if getattr(gate, key) != getattr(_DEFAULTS, key)]
    reasons = [*reasons, *(_unsettled(key, scorecard) for key in limits)]
    if reasons or any(test.holds for test in scorecard.stopped_early.tests):
        return reasons
    return [_unsettled("The gate", scorecard)]


def early_notes(snapshot: Snapshot, scorecard: Scorecard, verdict: Decision) -> Iterator[Note]:
    if not (stop := scorecard.stopped_early) or verdict == "inconclusive":
        return
    targets = snapshot.suite.targets
    made = [name for name in scorecard.targets if isinstance(targets.get(name), RecordedTarget)]
    but = f", but no call to {', '.join(made)}, whose answers were already made" if made else ""
    proviso = ", provided that no other case would crash or go unscored" * (verdict == "pass")
    detail = (
        f"The run stopped after {scorecard.cases:,} of {scorecard.suite_cases:,} cases, "
        f"{percent(stop.confidence)} sure of the whole run's verdict{proviso}. "
        f"That saved {_saved(stop)}{but}. Its rates are partial; a resume finishes it."
    )
    yield Note("stopped_early", detail)


def _saved(stop: EarlyStop) -> str:
    rows = counted(stop.saved_rows, "row")
    if not stop.saved_usd:
        return rows
    return f"{rows}, or about ${stop.saved_usd:,.{2 if stop.saved_usd >= 0.1 else 4}f}"


def _needs_every_row(rule: Rule, scorecard: Scorecard) -> bool:
    """Whether it has a part that no test covers."""
    compared = (rule.max_new_failures, rule.max_broken_cases, rule.max_mean_drop)
    if scorecard.comparison and any(limit is not None for limit in compared):
        return True
    return bool(rule.min_means or rule.min_reliability)


def _unsettled(what: str, scorecard: Scorecard) -> Finding:
    detail = f"{what} is not settled by the {scorecard.cases:,} cases that were asked."
    remedy = f"Finish the run with --resume {scorecard.run}."
    return Finding("insufficient_evidence", detail, remedy, rule=_RULE)


def _broken(test: RuleTest, rule: Rule, scorecard: Scorecard) -> Finding:
    measure, card = Measure(test.target, test.kind, test.result), scorecard.targets[test.target]
    if test.rule == "max_drop":
        assert scorecard.comparison
        paired = measure.pairs(scorecard.comparison.targets[test.target])[measure]
        detail = (
            f"changed by {100 * paired.difference:+.1f} points on {counted(paired.cases, 'case')}, "
            f"which puts the whole suite beyond the allowed drop of {100 * (rule.max_drop or 0):g}."
        )
        return measure.finding("regression", detail, MEND, rule=test.rule)
    least, rates, where = rule.min_rate, measure.rates(card), ""
    if tag := test.tag:
        least, rates = rule.tags[tag].min_rate, measure.rates(card.tags[tag])
        where = f" under the tag {tag}"
    elif locale := test.locale:
        least, rates = rule.locales[locale].min_rate, measure.rates(card.locales[locale])
        where = f" in locale {locale}"
    rate = rates[measure]
    detail = (
        f"passed {percent(rate.rate or 0)}{where} ({rate.passed} of {rate.scored} rows), "
        f"which puts the whole suite below the minimum of {percent(least or 0)}."
    )
    return measure.finding("below_minimum", detail, MEND, test.locale, test.tag, rule=test.rule)
