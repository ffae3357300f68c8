"""What a run's page says in place of a verdict: how the run is going, or what it found."""

import msgspec

from calibrant.shared.audit.model import Audit
from calibrant.shared.calibration.assessment import Assessment
from calibrant.shared.report.preference import cautions, figures, finding
from calibrant.shared.report.wording import Tone
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.preference import Preference
from calibrant.shared.store import Store

_HEADLINES: dict[str | None, tuple[str, Tone]] = {
    "interrupted": ("Interrupted", "warn"),
    "stalled": ("Waiting for services", "warn"),
}
_AUDITS: dict[str, tuple[str, Tone]] = {
    "pass": ("The audit found no fault", "good"),
    "faulty": ("The audit found faults", "bad"),
    "inconclusive": ("The audit is inconclusive", "warn"),
}


class RunState(msgspec.Struct, frozen=True):
    headline: str
    tone: Tone = ""
    label: str | None = None
    """As in the list of runs."""
    awaited: tuple[str, ...] = ()
    """The services that it cannot finish without."""
    audit: Audit | None = None
    assessment: Assessment | None = None
    preference: Preference | None = None

    @property
    def figures(self) -> list[str]:
        return list(figures(self.preference)) if self.preference else []

    @property
    def cautions(self) -> list[str]:
        return list(cautions(self.preference)) if self.preference else []


async def state_of(store: Store, run: Run, *, decided: bool) -> RunState | None:
    """None for an evaluation or a monitor's window that has its verdict."""
    if not decided:
        label = await store.run_list.label(run)
        awaited = await store.run_list.awaited(run) if label == "stalled" else []
        return RunState(*_HEADLINES.get(label, ("Running", "")), label, tuple(awaited))
    if run.plan.has_own_answers:
        return None
    findings = await store.findings.get(run)
    if isinstance(findings, Audit):
        return RunState(*_AUDITS[findings.verdict], audit=findings)
    if isinstance(findings, Preference):
        return RunState(finding(findings), preference=findings)
    if isinstance(findings, Assessment):
        return RunState(*_agreement(findings), assessment=findings)
    return RunState(f"No findings of this {run.plan.made_for} are stored")


def _agreement(assessment: Assessment) -> tuple[str, Tone]:
    if assessment.outages:
        return "The judge could not be measured", "warn"
    members = [member for name in assessment.dimensions for member in assessment.members(name)]
    codes = {shortfall.code for member in members for shortfall in member.shortfalls}
    if codes:
        tone: Tone = "warn" if codes == {"insufficient_evidence"} else "bad"
        return "The judge is not shown to agree", tone
    if assessment.unmeasured:
        return "The judge agrees where it was measured", "warn"
    return "The judge agrees with its reference", "good"
