"""Whether a run scored enough of the suite, and of the suite as it is now, to be believed."""

from collections.abc import Iterable, Iterator

from calibrant.shared.gate.measures import TOLERANCE, Measure, percent
from calibrant.shared.gate.verdict import Finding
from calibrant.shared.phrasing import counted
from calibrant.shared.runs import AFTER_LATE_SPANS, LATE_SPANS
from calibrant.shared.scorecard.caveats import RUN_STOPPED
from calibrant.shared.scorecard.model import Scorecard, TargetCard
from calibrant.shared.scorecard.run_hashes import run_hashes
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.spend import OVER_BUDGET, TEAM_OVER_BUDGET, UNKNOWN_COST, UNKNOWN_TEAM_COST
from calibrant.shared.suite.gate import Gate

_REGRADE = "Score its answers again with `calibrant regrade {}`."
_OUTDATED = {
    "cases": ("other cases", "Run the suite again."),
    "prompt": ("another prompt or other tools", "Run the suite again."),
    "variants": ("other variants", "Run the suite again."),
    "checks": ("other checks", _REGRADE),
}
# A run that does not say counts as unchanged in these.
_OUTDATED_IF_SAID = {
    "check_code": ("other code in its Python checks", _REGRADE),
    "grader": ("another version of the built-in checks", _REGRADE),
}
CRASHED = "Mend the agent and start a new run, or say how many crashes `gate.max_crashes` allows."


def stale_findings(snapshot: Snapshot, scorecard: Scorecard) -> Iterator[Finding]:
    """A stored run speaks only for the suite that it was made on."""
    now = run_hashes(snapshot, judged=False)
    outdated = [
        what
        for key, what in _OUTDATED.items()
        if scorecard.hashes.get(key) != now.get(key) or key in (snapshot.outdated or ())
    ]
    said = now.keys() & scorecard.hashes.keys()
    outdated += [
        what
        for key, what in _OUTDATED_IF_SAID.items()
        if key in said and scorecard.hashes[key] != now[key]
    ]
    if judged_by_another(snapshot, scorecard):
        outdated.append(("another judge", _REGRADE))
    for what, remedy in outdated:
        detail = f"The run was made with {what} than the suite has now."
        yield Finding("stale", detail, remedy.format(scorecard.run))


def judged_by_another(snapshot: Snapshot, scorecard: Scorecard) -> bool:
    judge = snapshot.suite.judge
    return scorecard.pass_score is not None and (
        judge is None
        or scorecard.pass_score != judge.agreement.pass_mark
        or scorecard.hashes.get("judge") != run_hashes(snapshot, judged=True).get("judge")
    )


def limit_findings(scorecard: Scorecard) -> Iterator[Finding]:
    if scorecard.cases < scorecard.suite_cases:
        detail = f"Only {scorecard.cases} of the suite's {scorecard.suite_cases} cases were run."
        flags = scorecard.selection.flags if scorecard.selection else "--limit"
        remedy = f"Run it without {flags}."
        if scorecard.stopped_early:
            remedy = f"Finish it with --resume {scorecard.run}."
        yield Finding("coverage", detail, remedy)


def stop_findings(scorecard: Scorecard) -> Iterator[Finding]:
    """After these stops a run does not pass, whatever `min_coverage` forgives."""
    for stop in _stops(scorecard):
        if stop.endswith(TEAM_OVER_BUDGET):
            remedy = f"Once it is raised or the month is over, use --resume {scorecard.run}."
            yield Finding("coverage", TEAM_OVER_BUDGET, remedy)
        elif UNKNOWN_TEAM_COST in stop:
            yield Finding("coverage", stop, "Have it report its usage or its cost, and run again.")
        elif LATE_SPANS in stop:
            yield Finding("coverage", stop, AFTER_LATE_SPANS)


def was_stopped(scorecard: Scorecard, targets: Iterable[str]) -> bool:
    """By a person, a crash, a budget or a refused key. It may be whole, if that came last."""
    cards = filter(None, map(scorecard.targets.get, targets))
    return any(_was_cut_off(card, scorecard) for card in cards) or any(
        stop.startswith(RUN_STOPPED) or stop.endswith(OVER_BUDGET) or UNKNOWN_COST in stop
        for stop in _stops(scorecard)
    )


def _was_cut_off(card: TargetCard, scorecard: Scorecard) -> bool:
    return bool(card.statuses.get("cancelled")) or card.rows < scorecard.cases * scorecard.repeats


def _stops(scorecard: Scorecard) -> Iterator[str]:
    return (each.detail for each in scorecard.warnings if each.code == "stopped")


def absent_targets(gate: Gate | None, scorecard: Scorecard) -> Iterator[Finding]:
    for name in gate.targets if gate else ():
        if name not in scorecard.targets:
            yield Finding(
                "coverage", f"{name} is gated but did not run.", "Run it too.", target=name
            )


def target_coverage(
    name: str, scorecard: Scorecard, least: float, *, crashes_stand: bool = False
) -> Iterator[Finding]:
    """A lost call makes every check err. It is reported once, and not again for each of them."""
    card, planned = scorecard.targets[name], scorecard.cases * scorecard.repeats
    remedy = CRASHED if crashes_stand and card.faults.crashes else _resume(scorecard)
    lost = _lost(card, planned)
    answered = planned - sum(lost.values())
    short = _short(answered, planned, least)
    if short:
        causes = ", ".join(f"{count} {cause}" for cause, count in lost.items())
        detail = f"{name}: {answered} of {planned} scored ({causes}), {_needs(least)}."
        yield Finding("coverage", detail, remedy, target=name)
    lost_calls = card.rows - answered
    for check, rate in card.checks.items():
        if _short(rate.scored, rate.rows, least) and not (short and rate.errors <= lost_calls):
            detail = f"has {rate.scored} of {rate.rows} scored, {_needs(least)}."
            mend = f"Read its errors in the report. {remedy if lost else 'Mend it, and regrade.'}"
            yield Measure(name, "check", check).finding("coverage", detail, mend)


def standing_crashes(card: TargetCard, gate: Gate) -> int:
    """Unless crashes are allowed for, an answer that came after one does not cover its row."""
    return card.answered_after_crash if gate.max_crashes is None else 0


def crash_coverage(
    name: str, scorecard: Scorecard, gate: Gate, *, every_row: bool
) -> Iterator[Finding]:
    card, planned = scorecard.targets[name], scorecard.cases * scorecard.repeats
    if not (crashed := standing_crashes(card, gate)):
        return
    covered = planned - sum(_lost(card, planned).values()) - crashed
    least = 1 if every_row else gate.min_coverage
    if _short(covered, planned, least):
        detail = (
            f"{name} crashed on {counted(crashed, 'row')} before it answered, which leaves "
            f"{covered} of {planned} covered, {_needs(least)}."
        )
        yield Finding("coverage", detail, CRASHED, target=name, rule="max_crashes")


def partial_findings(gate: Gate | None, scorecard: Scorecard) -> Iterator[Finding]:
    """Why a run is not a whole one: it left out cases or targets, or too few rows were scored."""
    yield from limit_findings(scorecard)
    yield from stop_findings(scorecard)
    yield from absent_targets(gate, scorecard)
    for name, card in scorecard.targets.items():
        least = gate.min_coverage if gate and not _was_cut_off(card, scorecard) else 1
        yield from target_coverage(name, scorecard, least)


def dimension_coverage(measure: Measure, scorecard: Scorecard, least: float) -> Iterator[Finding]:
    rate = scorecard.targets[measure.target].dimensions.get(measure.name)
    planned = scorecard.cases * scorecard.repeats
    if rate is None:
        remedy = "Name a model under `judge.chain`, and run without --no-judge."
        yield measure.finding("coverage", "was not judged.", remedy)
    elif _short(rate.scored, planned, least):
        detail = f"has {rate.scored} of {planned} scored, {_needs(least)}."
        remedy = (
            f"Each row says why. After an outage, use --resume {scorecard.run}; "
            "for answers of the judge's own family, add another family to the chain."
        )
        if rate.too_long:
            detail += f" Too long for the judge: {counted(rate.too_long, 'row')}."
            remedy += " For long rows, give it a larger context and `judge.max_characters`."
        yield measure.finding("coverage", detail, remedy)


def _resume(scorecard: Scorecard) -> str:
    remedy = f"Mend the cause, then run again with --resume {scorecard.run}."
    if first := scorecard.answers_of:
        return f"{remedy} A regrade asks no target: for answers, resume {first} and regrade that."
    return remedy


def _lost(card: TargetCard, planned: int) -> dict[str, int]:
    lost = card.lost
    return lost | {"not stored": planned - card.rows} if card.rows < planned else lost


def _short(scored: int, rows: int, least: float) -> bool:
    """However little a policy asks for, no scored row at all is not enough."""
    return not scored or scored / rows < least - TOLERANCE


def _needs(least: float) -> str:
    share = "all" if least == 1 else percent(least) if least else "some"
    return f"and {share} must be"
