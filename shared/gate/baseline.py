"""What a verdict says of the baseline as a whole: whether there was one, and what became of it."""

from collections.abc import Iterator

from calibrant.shared.gate.regression import NAMED, REFRESH
from calibrant.shared.gate.verdict import Finding, Note
from calibrant.shared.phrasing import counted, first_few
from calibrant.shared.scorecard.model import Comparison, Scorecard
from calibrant.shared.suite.gate import Gate


def named_baseline_findings(name: str, scorecard: Scorecard | None) -> Iterator[Finding]:
    """A lane that names a baseline passes only fresh answers that were compared with it."""
    lead = f"This lane compares a run with the baseline `{name}`"
    if scorecard is None:
        remedy = "Name one with --run, or use a lane with no `baseline` for the calibration alone."
        yield Finding("coverage", f"{lead}, and no run was given.", remedy)
        return
    if scorecard.comparison is None or scorecard.comparison.named != name:
        remedy = (
            f"Name a whole run of the released version with `calibrant baseline set {name} RUN`. "
            "`calibrant gate --run` then decides on this run without calling anything."
        )
        yield Finding("insufficient_evidence", f"{lead}, and none was set.", remedy)
    for target, card in scorecard.targets.items():
        if scorecard.cache and card.cost.replayed:
            detail = f"{target} may have answered from the cache, which cannot see that it changed."
            yield Finding("coverage", detail, "Run the suite in this lane.", target=target)


def baseline_advisories(gate: Gate, comparison: Comparison | None) -> Iterator[Finding]:
    """A rule with no baseline cannot block, or no first run could ever make one."""
    if comparison is None:
        rules = (*gate.checks.items(), *gate.dimensions.items())
        if names := [name for name, rule in rules if rule.needs_baseline]:
            detail = f"No baseline was given, so {', '.join(names)} had no test for regression."
            remedy = "Pass --baseline, or use a lane that names one."
            yield Finding("no_baseline", detail, remedy)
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
                f"{first_few(cases.ids, cases.count, NAMED)}."
            )
            yield Finding("cases_changed", detail, REFRESH)


def baseline_notes(comparison: Comparison) -> Iterator[Note]:
    lead = "The checks or their grader have changed since the baseline"
    if comparison.checks_differ:
        yield Note("checks_changed", f"{lead}, and its answers could not be graded again.")
    elif comparison.regraded:
        yield Note("checks_changed", f"{lead}, so its answers were graded again with today's.")
    if comparison.instead_of:
        detail = (
            f"This lane always compares with the baseline `{comparison.named}`, "
            f"so {comparison.instead_of} was not used."
        )
        yield Note("baseline_ignored", detail)
