"""What stands in for a verdict on a window of production's traces. It is never a pass."""

from collections.abc import Iterator

from msgspec.structs import replace

from calibrant.shared.gate.decide import decide
from calibrant.shared.gate.verdict import Finding, Note, Verdict
from calibrant.shared.phrasing import counted
from calibrant.shared.runs import Monitored
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.snapshot import Snapshot


def window_verdict(snapshot: Snapshot, window: Monitored, scorecard: Scorecard) -> Verdict:
    """Released clients know no further verdict or code, so it is inconclusive for `coverage`."""
    ungated = decide(snapshot, None, scorecard)
    reason = Finding(
        "coverage",
        "These are production's traces, and not the golden set.",
        "For a release verdict, run the suite.",
        rule="monitor",
    )
    # Their own remedies are to resume or to regrade.
    gaps = (Note("unscored", gap.detail) for gap in ungated.reasons)
    return replace(
        ungated,
        verdict="inconclusive",
        reasons=(reason,),
        advisories=(),
        notes=(*window_notes(window), *gaps, *ungated.notes),
        gated=False,
        monitor=window.name,
    )


def window_notes(window: Monitored) -> Iterator[Note]:
    times = f"{window.opened_at:%Y-%m-%d %H:%M} to {window.closed_at:%Y-%m-%d %H:%M} UTC"
    yield Note("monitor", f"Window {window.window:,} of the monitor {window.name}, {times}.")
    for name, why in window.left_out.items():
        yield Note("left_out", f"Left out {name}: {why}.")
    for reason, count in window.unread.items():
        detail = f"{counted(count, 'more trace')} held no episode ({reason})."
        yield Note("unread", f"{detail} {window.why_unread.get(reason, '')}".strip())
    if window.scored_in_part:
        yield Note("scored_in_part", scored_in_part(window.scored_in_part))
    if window.masked:
        yield Note(
            "masked",
            f"Text was masked in {counted(window.masked, 'episode')}. There a check that reads it "
            "can fail or err but not pass, and the judge is not asked.",
        )
    if parts := ", ".join(window.ignore_masks_in).replace("_", " "):
        yield Note("masked", f"Any masked text in the {parts} was graded as it stands.")


def scored_in_part(count: int) -> str:
    return (
        f"This monitor has scored {counted(count, 'trace')} without spans that came later, so its "
        "rates may be too high. Raise `quiet_s` above the delay of the slowest exporter."
    )
