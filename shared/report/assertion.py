"""A run that did not pass, as the message of a failed test."""

from collections.abc import Iterator

from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.phrasing import counted
from calibrant.shared.report.failures import (
    case_label,
    listed_errors,
    listed_failures,
    reasons_of,
    steps_of,
)
from calibrant.shared.report.text import plain
from calibrant.shared.report.wording import headline, meaning
from calibrant.shared.scorecard.model import Scorecard

_FAILURES = 10
_MESSAGES = 5
_LONGEST_REASON = 300


def objection(card: Scorecard, verdict: Verdict, *, ruled: bool) -> str | None:
    """None for a pass. Unless the answers are `ruled` by a gate, every check has to pass."""
    failing = len(card.failures) + card.failures_omitted
    if verdict.verdict != "pass":
        heading = f"{headline(verdict)[0]}: {card.suite}. {meaning(verdict)}"
    elif ruled:
        return None
    elif failing:
        heading = (
            f"Failed: {card.suite}. With no rule on a check or a dimension, every check must pass, "
            f"and {counted(failing, 'row')} did not."
        )
    elif all(target.overall.scored == target.rows for target in card.targets.values()):
        return None
    else:
        heading = f"Untested: {card.suite}. No rule and no check applies to some of its rows."
    return "\n".join([heading, *_details(card, verdict)])


def _details(card: Scorecard, verdict: Verdict) -> Iterator[str]:
    for reason in verdict.reasons:
        yield f"  {reason.code}: {plain(reason.detail)} {plain(reason.remedy)}"
    for note in verdict.notes:
        yield f"  note, {note.code}: {plain(note.detail)}"
    for name, target in card.targets.items():
        errors, more = listed_errors(target, _MESSAGES)
        yield from [f"Failed calls of {name}:"] if errors else ()
        yield from (f"  {rows}: {plain(message)}" for rows, message in errors)
        yield from [f"  {more}"] if more else ()
    listed, left_out = listed_failures(card, _FAILURES)
    if listed:
        yield "Failing cases:"
    for failure in listed:
        why = "; ".join(f"{name}: {plain(r, _LONGEST_REASON)}" for name, r in reasons_of(failure))
        yield f"  {plain(case_label(failure, card))} ({failure.target})  {plain(why)}"
        yield from (f"    at {step}: {plain(did)}" for step, did in steps_of(failure))
    if left_out:
        yield f"  and {left_out:,} more"
    if listed:
        yield f"`calibrant show {card.run} CASE` prints a case whole."
