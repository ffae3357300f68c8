"""The gate's rules on the judge's agreement with its reference."""

from collections.abc import Iterator

from calibrant.shared.calibration.prompts import Prompts, describe_prompts, not_measured
from calibrant.shared.calibration.shortfalls import shortfalls
from calibrant.shared.calibration.status import Change, DimensionStanding, Standing
from calibrant.shared.gate.verdict import Finding
from calibrant.shared.suite.judge import Judge

_CHANGES: dict[Change, str] = {
    "chain": "the judge's models, parameters, prompt or rubric",
    "reference": "its labels or floor check",
    "lock": "the lock",
    "design": "the agreement design",
}
_UNLOCKED = {
    "missing": Finding(
        "design_changed",
        "the agreement design has no lock",
        "Run `calibrant lock`, then `calibrant calibrate --commit`.",
    ),
    "changed": Finding(
        "design_changed",
        "the agreement design or the locales differ from the lock",
        "Restore what calibration.lock holds. A stricter design can be locked and calibrated anew.",
    ),
}


def agreement_findings(
    judge: Judge | None, standing: Standing | None, required: tuple[str, ...]
) -> tuple[list[Finding], list[Finding]]:
    """The reasons and the advisories, for a lane that requires those dimensions.

    A lane that requires none is held to every committed dimension.
    """
    if judge is None:
        return [], []
    standing = standing or Standing(lock="missing", chain="")
    known = {name: standing.dimensions.get(name, DimensionStanding()) for name in judge.dimensions}
    gating = set(required) or {name for name, each in known.items() if each.members}
    if not gating and not judge.chain:
        return [], []

    reasons: list[Finding] = []
    advisories: list[Finding] = []
    if not gating:
        detail = "the suite has a judge, and no calibration of it is committed"
        remedy = "Run `calibrant lock`, then `calibrant calibrate --commit`."
        reasons.append(Finding("insufficient_evidence", detail, remedy))
    # With nothing locked and nothing committed, there is no design yet that could have changed.
    if standing.lock == "changed" or (standing.lock == "missing" and gating):
        reasons.append(_UNLOCKED[standing.lock])
    for name, dimension in known.items():
        if name in gating:
            reasons += _findings(judge, name, dimension)
        elif dimension.members or not required:
            advisories += _findings(judge, name, dimension)
    return reasons, advisories


def prompt_findings(name: str, dimension: DimensionStanding, used: Prompts) -> Iterator[Finding]:
    """A calibration that holds says nothing of a prompt that it did not measure."""
    if dimension.holds and (lacking := not_measured(dimension.members, used)):
        kinds = describe_prompts(lacking)
        detail = f"{name} has no calibration that holds on {kinds}, which have their own prompt"
        remedy = f"Calibrate on enough {kinds}: label a sheet of a run that has them."
        yield Finding("insufficient_evidence", detail, remedy, name)


def _findings(judge: Judge, name: str, dimension: DimensionStanding) -> Iterator[Finding]:
    if dimension.loosened:
        detail = f"{name} was locked again over the same labels: {', '.join(dimension.loosened)}"
        remedy = "Restore the earlier design and lock it, or measure against new labels."
        yield Finding("design_changed", detail, remedy, name)
    if judge.chain and dimension.state == "calibrated" and dimension.members:
        yield from _measured(judge, name, dimension)
    else:
        yield from _unmeasured(judge, name, dimension)


def _measured(judge: Judge, name: str, dimension: DimensionStanding) -> Iterator[Finding]:
    # Any member may be the one that scores a row, so each is held to the whole design.
    for member in dimension.members:
        who = f"{name}, judged by {member.model}"
        for found in shortfalls(member, judge.agreement, judge.locales):
            detail = f"{who}: {found.detail}"
            yield Finding(
                found.code, detail, found.remedy, name, found.locale, found.target, rule="agreement"
            )


def _unmeasured(judge: Judge, name: str, dimension: DimensionStanding) -> Iterator[Finding]:
    run = " --run RUN" if judge.dimensions[name].floor else ""
    calibrate = f"`calibrant calibrate{run} --commit`"
    if not judge.chain:
        remedy = f"Name a model under `judge.chain`, then run {calibrate}."
        yield Finding("missing", f"{name} has no judge model to score it", remedy, name)
    elif dimension.draft:
        detail = f"{name} has been measured, but only as a draft"
        yield Finding("uncommitted", detail, f"Run {calibrate}.", name)
    elif not dimension.members:
        remedy = f"Run {calibrate}." if run else f"Label answers for it, then run {calibrate}."
        yield Finding("missing", f"{name} has not been calibrated", remedy, name)
    if dimension.members:
        changes = "; ".join(_CHANGES[change] for change in dimension.changed)
        detail = f"{name} was calibrated before a change to {changes or 'the judge'}"
        yield Finding("stale", detail, f"Undo the change, or run {calibrate} again.", name)
