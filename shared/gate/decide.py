"""The gate: one pure function from a suite and a run's figures to a verdict."""

from collections.abc import Iterator

import msgspec

from calibrant.shared.gate.agreement import agreement_findings, prompt_findings
from calibrant.shared.gate.baseline import (
    baseline_advisories,
    named_baseline_findings,
    of_a_part,
    stand_in_findings,
)
from calibrant.shared.gate.ceilings import ceiling_findings
from calibrant.shared.gate.coverage import (
    absent_targets,
    crash_coverage,
    dimension_coverage,
    judged_by_another,
    limit_findings,
    stale_findings,
    stop_findings,
    target_coverage,
    was_stopped,
)
from calibrant.shared.gate.crashes import crash_doubts
from calibrant.shared.gate.early_stop import (
    early_notes,
    settled_ceilings,
    settled_findings,
    settled_reasons,
)
from calibrant.shared.gate.lanes import check_lane
from calibrant.shared.gate.measures import Measure
from calibrant.shared.gate.minimums import minimum_findings
from calibrant.shared.gate.notes import calibration_notes, run_notes, version_notes
from calibrant.shared.gate.regression import regression_findings
from calibrant.shared.gate.reliability import reliability_findings
from calibrant.shared.gate.verdict import DEFAULT_LANE, Finding, Verdict, by_rule, decision
from calibrant.shared.hashing import digest
from calibrant.shared.rubric.prompt import episode_prompt
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.scorecard.run_hashes import run_hashes
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.suite.gate import Gate, Lane, Rule


def decide(snapshot: Snapshot, lane: str | None, scorecard: Scorecard | None) -> Verdict:
    """Every reason that a release may not ship. Without a scorecard, of the calibration alone."""
    gate = snapshot.suite.gate
    review = _Review(snapshot, check_lane(snapshot.suite, lane))
    targets = () if scorecard is None else (gate and gate.targets) or tuple(scorecard.targets)
    if scorecard is None:
        review.calibration_alone()
    elif gate is None:
        review.ungated_run(scorecard)
    else:
        review.gated_run(scorecard, gate, targets)
        if scorecard.stopped_early:
            review.reasons = settled_reasons(review.reasons, scorecard, gate)
    outcome = decision(review.reasons)
    return Verdict(
        verdict=outcome,
        reasons=tuple(sorted(dict.fromkeys(review.reasons), key=lambda reason: not reason.blocks)),
        advisories=tuple(dict.fromkeys(review.advisories)),
        notes=(
            *version_notes(snapshot),
            *(early_notes(snapshot, scorecard, outcome) if scorecard else ()),
            *(run_notes(scorecard) if scorecard else ()),
            *calibration_notes(snapshot.standing),
        ),
        suite=snapshot.suite.name,
        suite_version=snapshot.version.version if snapshot.version else msgspec.UNSET,
        lane=lane or DEFAULT_LANE,
        scope="run" if scorecard else "calibration",
        gated=gate is not None or scorecard is None,
        has_rules=False if scorecard and gate and not gate.judges_answers else msgspec.UNSET,
        targets=targets,
        subject=scorecard.subject if scorecard else None,
        run=scorecard.run if scorecard else None,
        revision=scorecard.revision if scorecard else None,
        hashes=_hashes(snapshot, scorecard),
    )


class _Review:
    """Sorts what each rule finds into reasons and advisories."""

    def __init__(self, snapshot: Snapshot, lane: Lane) -> None:
        self._snapshot, self._lane = snapshot, lane
        self._judge = snapshot.suite.judge
        self._standings = snapshot.standing.dimensions if snapshot.standing else {}
        self.reasons: list[Finding] = []
        self.advisories: list[Finding] = []

    def calibration_alone(self) -> None:
        self._before_any_run()
        if self._snapshot.suite.environment or self._snapshot.suite.user:
            for name, standing in self._standings.items():
                if name in (self._lane.require or self._standings):
                    self.reasons += prompt_findings(name, standing, (episode_prompt(),))
        if self._lane.baseline:
            self.reasons += named_baseline_findings(self._lane.baseline, None)
        if not (self.reasons or self._lane.approval or (self._judge and self._judge.chain)):
            detail = "With no judge to hold to a calibration and no run, there is nothing to pass."
            self.reasons.append(Finding("coverage", detail, "Name a run with --run."))

    def ungated_run(self, scorecard: Scorecard) -> None:
        self.reasons += stale_findings(self._snapshot, scorecard)
        self.reasons += stop_findings(scorecard)
        for target, card in scorecard.targets.items():
            self.reasons += target_coverage(target, scorecard, 1)
            for name in card.dimensions:
                self.reasons += dimension_coverage(Measure(target, "dimension", name), scorecard, 1)
        self.advisories += baseline_advisories(Gate(), scorecard.comparison)

    def gated_run(self, scorecard: Scorecard, gate: Gate, targets: tuple[str, ...]) -> None:
        if was_stopped(scorecard, targets):
            # Or stopping it in time would leave out the last cases.
            gate = msgspec.structs.replace(gate, min_coverage=1)
        self._before_any_run()
        self.reasons += stale_findings(self._snapshot, scorecard)
        self.reasons += stop_findings(scorecard)
        if not scorecard.stopped_early:
            self.reasons += limit_findings(scorecard)
        for target in targets:
            if target in scorecard.targets:
                self._target(target, scorecard, gate)
        self.reasons += absent_targets(gate, scorecard)
        if self._lane.baseline:
            self.reasons += named_baseline_findings(self._lane.baseline, scorecard)
        if scorecard.comparison or not self._lane.baseline:
            self.advisories += baseline_advisories(gate, scorecard.comparison)

    def _before_any_run(self) -> None:
        snapshot = self._snapshot
        reasons, advisories = agreement_findings(self._judge, snapshot.standing, self._lane.require)
        self.reasons += reasons
        self.advisories += advisories
        # No approval could cover answers to an earlier prompt. Those are `stale`.
        old_prompt = "prompt" in (snapshot.outdated or ())
        if self._lane.approval and snapshot.approval is None and not old_prompt:
            detail = "This lane needs a person's approval of the golden set as it stands."
            remedy = "Have someone review the cases and run `calibrant approve --by NAME`."
            self.reasons.append(Finding("unapproved", detail, remedy))

    def _target(self, target: str, scorecard: Scorecard, gate: Gate) -> None:
        card = scorecard.targets[target]
        stand = gate.max_crashes is None
        self.reasons += target_coverage(target, scorecard, gate.min_coverage, crashes_stand=stand)
        self.reasons += crash_coverage(target, scorecard, gate, every_row=bool(self._lane.require))
        if not (card.checks or card.dimensions):
            detail, remedy = f"Nothing checked or judged {target}.", "Run it without --no-judge."
            self.reasons.append(Finding("coverage", detail, remedy, target=target))
        if gate.regression_rules:
            self.reasons += stand_in_findings(target, self._snapshot, scorecard, self._lane)
        for name, rule in gate.checks.items():
            self.reasons += _breaches(Measure(target, "check", name), rule, scorecard, gate)
        for name in self._judge.dimensions if self._judge else ():
            self._dimension(Measure(target, "dimension", name), scorecard, gate)
        over = ceiling_findings(gate, target, card)
        self.reasons += settled_ceilings(over) if scorecard.stopped_early else over

    def _dimension(self, measure: Measure, scorecard: Scorecard, gate: Gate) -> None:
        name, required = measure.name, measure.name in self._lane.require
        rule, standing = gate.dimensions.get(name), self._standings.get(name)
        committed = standing is not None and bool(standing.members)
        gates = required if self._lane.require else committed or rule is not None
        findings = self.reasons if gates else self.advisories

        judged = scorecard.targets[measure.target].dimensions.get(name)
        if judged or required or rule:
            findings += dimension_coverage(measure, scorecard, 1 if required else gate.min_coverage)
        unproven = []
        if standing and judged and judged.scores:
            findings += (unproven := list(prompt_findings(name, standing, judged.prompts)))
        rule = gate.rule_on(name)
        if not (judged and rule):
            return
        holds = standing is not None and standing.holds and not unproven
        # What a judge says that is not known to be sound is reported, and decides nothing.
        trusted = holds and not judged_by_another(self._snapshot, scorecard)
        (findings if trusted else self.advisories).extend(_breaches(measure, rule, scorecard, gate))
        if gates and not holds and all(reason.dimension != name for reason in self.reasons):
            detail = f"The rule on {name} cannot be applied while its calibration does not hold."
            remedy = "Measure the judge on it with `calibrant calibrate --commit`."
            findings.append(Finding("insufficient_evidence", detail, remedy, dimension=name))


def _breaches(measure: Measure, rule: Rule, scorecard: Scorecard, gate: Gate) -> Iterator[Finding]:
    if scorecard.stopped_early:
        yield from settled_findings(measure, rule, scorecard, gate)
        return
    breaches = list(_of_a_whole_run(measure, rule, scorecard, gate))
    yield from breaches or crash_doubts(measure, rule, scorecard, gate)


def _of_a_whole_run(
    measure: Measure, rule: Rule, scorecard: Scorecard, gate: Gate
) -> Iterator[Finding]:
    card = scorecard.targets[measure.target]
    yield from minimum_findings(measure, rule, card)
    if measure.rates(card):
        regressions = regression_findings(measure, rule, scorecard, gate)
        yield from by_rule("baseline", of_a_part(regressions, scorecard))
        if rule.min_reliability:
            found = reliability_findings(measure, rule.min_reliability, scorecard)
            yield from by_rule("min_reliability", found)


def _hashes(snapshot: Snapshot, scorecard: Scorecard | None) -> dict[str, str]:
    hashes = dict(scorecard.hashes) if scorecard else run_hashes(snapshot, judged=True)
    hashes["policy"] = digest(snapshot.suite.gate)
    if snapshot.version:
        hashes["suite"] = snapshot.version.content
    if snapshot.approval:
        hashes["approval"] = snapshot.approval.content
    if snapshot.suite.judge:
        hashes["design"] = digest(snapshot.suite.judge.agreement)
    if snapshot.standing and snapshot.standing.calibration:
        hashes["calibration"] = snapshot.standing.calibration
    return hashes
