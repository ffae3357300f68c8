"""What `validate` says of rules that cannot do what their author hopes."""

import math
from collections.abc import Iterator

from calibrant.shared.errors import Problem
from calibrant.shared.phrasing import counted
from calibrant.shared.rows import Scale
from calibrant.shared.scorecard.means import USUAL_SCALE
from calibrant.shared.stats.broken import FEWEST_REPEATS
from calibrant.shared.stats.means import cases_to_bound
from calibrant.shared.stats.paired import Flips
from calibrant.shared.stats.rates import Z_ONE_SIDED
from calibrant.shared.suite.gate import Rule
from calibrant.shared.suite.spec import Suite

Advice = tuple[str, str, str]
"""A rule's key, what is wrong with it, and the remedy."""


def gate_warnings(suite: Suite, case_count: int) -> Iterator[Problem]:
    if (gate := suite.gate) is None or not case_count:
        return
    scales = {check.label: check.score_scale for check in suite.checks}
    for section, rules in (("checks", gate.checks), ("dimensions", gate.dimensions)):
        for name, rule in rules.items():
            for key, message, remedy in (
                *_margin(rule, case_count),
                *_mean_margin(rule, scales.get(name) or USUAL_SCALE, case_count),
                *_repeats(rule, suite.repeats),
            ):
                yield Problem(message, field=f"gate.{section}.{name}.{key}", remedy=remedy)
    if not gate.regression_rules:
        for name, lane in gate.lanes.items():
            if lane.baseline:
                yield Problem(
                    "no rule compares a run with the baseline, so no regression would block",
                    field=f"gate.lanes.{name}.baseline",
                    remedy="Give a check max_new_failures, max_broken_cases or max_drop.",
                )


def _margin(rule: Rule, case_count: int) -> Iterator[Advice]:
    unchanged = Flips(0, 0, case_count)
    if rule.max_drop is None or unchanged.score(-rule.max_drop) > Z_ONE_SIDED:
        return
    needed = unchanged.cases_to_decide(rule.max_drop)
    grow = f", or grow the set to {math.ceil(needed)} cases" if needed < math.inf else ""
    yield "max_drop", _too_few(case_count, rule.max_drop), f"Use max_new_failures instead{grow}."


def _mean_margin(rule: Rule, scale: Scale, case_count: int) -> Iterator[Advice]:
    if (margin := rule.max_mean_drop) is None:
        return
    if case_count < (needed := cases_to_bound(margin, scale[1] - scale[0])):
        grow = f", or grow the set to {math.ceil(needed)} cases" if needed < math.inf else ""
        yield "max_mean_drop", _too_few(case_count, margin), f"Use min_mean instead{grow}."


def _too_few(case_count: int, margin: float) -> str:
    return (
        f"{counted(case_count, 'case')} cannot show that a drop is within "
        f"{margin:g}: even a run with no change would be inconclusive"
    )


def _repeats(rule: Rule, repeats: int) -> Iterator[Advice]:
    having = f"with {counted(repeats, 'repeat')}"
    if rule.max_new_failures is not None and repeats > 1:
        message = f"{having}, a case that passes less often by mere chance counts as a new failure"
        remedy = f"Use max_broken_cases, with {FEWEST_REPEATS} repeats or more."
        yield "max_new_failures", message, remedy
    if rule.max_broken_cases is not None and repeats < FEWEST_REPEATS:
        message = f"{having}, no fall can be told from chance, so every run is inconclusive"
        yield "max_broken_cases", message, f"Set `repeats` to {FEWEST_REPEATS} or more."
    if rule.min_reliability and repeats < (k := rule.min_reliability.k):
        message = f"{having}, pass^{k} cannot be measured, so every run is inconclusive"
        yield "min_reliability", message, f"Set `repeats` to {k} or more."
