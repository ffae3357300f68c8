"""The smallest regression that a plan's cases could show, for each `max_drop` of the gate."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from calibrant.shared.cases import Case
from calibrant.shared.checks.grading import Grading
from calibrant.shared.runs import Plan
from calibrant.shared.scorecard.dry_run import MeasureKind, Sensitivity
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.stats.power import Noise, cases_to_pass, detectable_drop
from calibrant.shared.stats.rates import ClusteredMean
from calibrant.shared.suite.gate import Gate
from calibrant.shared.suite.spec import Suite

ASSUMED_DISCORDANCE = 0.1
_ENOUGH_PAIRS = 100
"""A comparison of a few cases says little of how often a large suite's answers flip."""

_Rule = tuple[MeasureKind, str, float | None]
"""A measure, and its `max_drop`."""
_OVERALL: _Rule = ("overall", "overall", None)


class Measured:
    """The cases that each rule applies to. A target without such a rule is measured overall."""

    def __init__(self, suite: Suite, plan: Plan) -> None:
        self._plan, self._gate = plan, suite.gate or Gate()
        self._grading = Grading(suite.checks)
        self._cases: defaultdict[_Rule, ClusteredMean] = defaultdict(ClusteredMean)

    def add(self, cases: Iterable[Case]) -> None:
        for case in cases:
            for rule in (_OVERALL, *self._rules(case)):
                self._cases[rule].add(0, self._plan.repeats, case.cluster)

    def sensitivity(self, history: Sequence[Scorecard]) -> tuple[Sensitivity, ...]:
        rules = [rule for rule in self._cases if rule != _OVERALL]
        gated = self._gate.targets or self._plan.targets
        return tuple(
            self._sensitivity(target, rule, history)
            for target in self._plan.targets
            for rule in (rules if rules and target in gated else [_OVERALL])
        )

    def _rules(self, case: Case) -> Iterator[_Rule]:
        for name, rule in self._gate.checks.items():
            for result in self._grading.result_names(case) if rule.max_drop is not None else ():
                if result == name or result.startswith(f"{name}."):
                    yield "check", result, rule.max_drop
        for name, rule in self._gate.dimensions.items():
            if self._plan.judge and rule.max_drop is not None:
                yield "dimension", name, rule.max_drop

    def _sensitivity(self, target: str, rule: _Rule, history: Sequence[Scorecard]) -> Sensitivity:
        (kind, name, max_drop), cases, repeats = rule, self._cases[rule], self._plan.repeats
        assumed = Noise(ASSUMED_DISCORDANCE, ASSUMED_DISCORDANCE * cases.typical_cluster / repeats)
        run, noise = next(_noises(history, target, rule, cases.cases, repeats), (None, assumed))
        needed = None if max_drop is None else cases_to_pass(cases, max_drop)
        can_pass = needed is not None and needed <= cases.cases
        return Sensitivity(
            target=target,
            kind=kind,
            name=name,
            cases=cases.cases,
            clusters=cases.clusters,
            discordance=noise.discordance,
            measured_in=run,
            max_drop=max_drop,
            detectable_drop=detectable_drop(cases, noise, max_drop or 0),
            can_pass=None if max_drop is None else can_pass,
            cases_to_pass=needed,
        )


def _noises(
    history: Sequence[Scorecard], target: str, rule: _Rule, cases: int, repeats: int
) -> Iterator[tuple[str, Noise]]:
    kind, name, _ = rule
    enough = min(cases / 2, _ENOUGH_PAIRS)
    for card in history:
        against = card.comparison.targets.get(target) if card.comparison else None
        # The cache may have replayed the baseline's own answers, which cannot flip.
        if against is None or card.targets[target].cached:
            continue
        if card.selection and card.selection.failed:  # Those cases flip far more than the rest.
            continue
        pairs = against.checks if kind == "check" else against.dimensions
        paired = against.overall if kind == "overall" else pairs.get(name)
        if paired and paired.standard_error is not None and paired.cases >= enough:
            variance = paired.cases * paired.standard_error**2 * card.repeats / repeats
            yield card.run, Noise(paired.discordance, variance)
