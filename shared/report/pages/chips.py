"""How one target did on a case, over all its repeats, in a few words."""

from collections.abc import Collection, Sequence

import msgspec

from calibrant.shared.report.selection import CHECKS
from calibrant.shared.report.wording import TONES, Tone, how_it_ended
from calibrant.shared.rows import ANSWERED, Outcome, Row

_FLIPS = {"lost": "↓ worse", "gained": "↑ better", "lower": "↓ lower", "higher": "↑ higher"}
_GRAVEST_FIRST: tuple[Outcome, ...] = ("fail", "error", "pass")


class Chip(msgspec.Struct, frozen=True):
    text: str
    tone: str
    remarks: list[str]
    """What the judge and the baseline add."""


def chip_of(
    rows: Sequence[Row], facets: Sequence[frozenset[str]], repeats: int, blame: Tone
) -> Chip:
    """Its sign is that of the checks, or of the judge where there are none.

    It has no tick if the judge disagrees, a repeat is yet to come, or the verdict holds `blame`
    against it.
    """
    pairs = list(zip(rows, facets, strict=True))
    outcomes = [_outcome(own, CHECKS if row.checks else "") for row, own in pairs]
    notes = [f"{outcomes.count('pass')} of {repeats}"] if repeats > 1 else []
    notes += [f"{repeats - len(rows)} to come"] if len(rows) < repeats else []
    notes += sorted({how_it_ended(row) for row in rows} - {"ok"})
    judged = {_judged(own) for row, own in pairs if row.status in ANSWERED}
    remarks = ["judged low"] if "fail" in judged else ["not judged"] if "error" in judged else []
    tone = TONES[_worst(outcomes)]
    if tone == "good" and (remarks or len(rows) < repeats):
        tone = "quiet"
    if blame and tone != "bad":
        tone = blame
    remarks += [words for way, words in _FLIPS.items() if f"={way}" in facets[0]]
    alarm = "" if all(row.status in ANSWERED for row in rows) else " alarm"
    text = f"{rows[0].target}: {', '.join(notes)}" if notes else rows[0].target
    return Chip(text, tone + alarm, remarks)


def _outcome(facets: frozenset[str], measure: str) -> Outcome:
    """What nothing has measured has not passed."""
    return _worst([outcome for outcome in _GRAVEST_FIRST if f"{measure}={outcome}" in facets])


def _judged(facets: frozenset[str]) -> str:
    results = {facet.rpartition("=")[2] for facet in facets if facet.startswith("judge:")}
    return next((outcome for outcome in _GRAVEST_FIRST if outcome in results), "")


def _worst(outcomes: Collection[Outcome]) -> Outcome:
    return next((outcome for outcome in _GRAVEST_FIRST if outcome in outcomes), "error")
